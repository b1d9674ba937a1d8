//! How long a change of status takes to show in the commons, in a real browser.

use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use scripted::Owner;

use super::{Bench, at_once, median, seat_name};

/// So that the events of a turn's start are over before its end is timed.
const SETTLE: Duration = Duration::from_millis(300);

pub fn run(bench: &mut Bench) {
    let count = usize::from(bench.arguments.seats.unwrap_or(200));
    let owner = bench.owner().build();
    owner.up();
    at_once(4, 0..count, |index| drop(owner.hire(&seat_name(index))));
    let shown = until_shown(bench, &owner, "turn");
    bench.time(&format!("status to the commons, {count} seats"), shown, 100);
}

/// `gates` starts the names of the gates that it uses up.
pub fn until_shown(bench: &Bench, owner: &Owner, gates: &str) -> Duration {
    let page = owner.commons();
    let name = seat_name(0);
    let figure = format!(".figure[data-name={name}]");

    median(bench.runs(), |run| {
        let gate = format!("{gates}-{run}");
        owner.send(&name, &format!("@@gate:{gate}"));
        page.wait_for(&format!("{figure}[data-status=working]"));
        // A task queued from an animation frame runs once that frame is drawn.
        page.run(&format!(
            "const figure = document.querySelector('{figure}');
             window.shown = new Promise(done => new MutationObserver((_, observer) => {{
                 if (figure.dataset.status !== 'idle') return;
                 observer.disconnect();
                 requestAnimationFrame(() => setTimeout(() => done(Date.now())));
             }}).observe(figure, {{attributes: true}}))"
        ));
        thread::sleep(SETTLE);
        let start = SystemTime::now();
        owner.open(&gate);
        // Asking at once would take the processor from what is being timed.
        thread::sleep(SETTLE);
        let at = Duration::from_millis(page.run("return shown").as_u64().expect("a time"));
        let took = (UNIX_EPOCH + at).duration_since(start);
        took.expect("the turn ends after its gate opens")
    })
}

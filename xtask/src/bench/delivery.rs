//! What Clankie adds to a harness's own time to start and to answer.

use std::fs;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use scripted::{Owner, PATIENCE, Terminal};

use super::{Bench, at_once, median, ms, seat_name, timed_send};

pub fn scripted(bench: &mut Bench) {
    let owner = bench.owner().build();
    hire(bench, &owner, "scripted agent");
    owner.hire("instant");
    let send = median(bench.runs(), |number| timed_send(&owner, "instant", number));
    bench.time("send --wait, instant agent", send, 50);

    let slow_hire = |index| {
        let slow = format!("{}=start-after:1", scripted::agent::FAULTS);
        owner
            .clankie(&["hire", &seat_name(index), "--env", &slow])
            .success()
            .took
    };
    let one = slow_hire(20);
    let start = Instant::now();
    at_once(20, 0..20, |index| _ = slow_hire(index));
    let twenty = start.elapsed();
    let target = format!("under twice one hire ({})", ms(one));
    bench.figure(
        "20 hires at once, 1 s to start each",
        &ms(twenty),
        &target,
        twenty < one * 2,
    );
}

pub fn real(bench: &mut Bench) {
    let owner = bench.owner().real().build();
    hire(bench, &owner, "real Claude Code");

    let terminal = owner.terminal(&["claude", "--session-id", SESSION]);
    time_until(Duration::from_millis(10), || is_ready(&terminal));
    owner.hire("real");
    // The two take turns, so that a change in the machine's load weighs on both.
    let (mut direct, mut through) = (Vec::new(), Vec::new());
    for number in 0..bench.runs() {
        thread::sleep(REST);
        terminal.type_text(&format!(
            "\x1b[200~message {number} @@say:answer-{number}\x1b[201~\r"
        ));
        direct.push(time_until(Duration::from_millis(2), || {
            turns_ended(&owner) > number
        }));
        thread::sleep(REST);
        through.push(timed_send(&owner, "real", number));
    }
    let [direct, through] = [direct, through].map(|times| median(times.len(), |run| times[run]));
    bench.overhead(
        "send --wait, real Claude Code",
        through,
        ("its own time", direct),
        100,
    );
}

const SESSION: &str = "0b5e55ed-0000-4000-8000-000000000000";

/// Claude Code is still busy for a moment after it starts and after each turn.
const REST: Duration = Duration::from_millis(400);

fn hire(bench: &mut Bench, owner: &Owner, harness: &str) {
    owner.up();
    let (mut starts, mut hires) = (Vec::new(), Vec::new());
    for _ in 0..bench.slow_runs() {
        let terminal = owner.terminal(&["claude"]);
        starts.push(time_until(Duration::from_millis(10), || {
            is_ready(&terminal)
        }));
        terminal.close();
        thread::sleep(REST);
        hires.push(owner.clankie(&["hire", "new"]).success().took);
        owner.clankie(&["close", "new"]).success();
        thread::sleep(REST);
    }
    let [start, hire] = [starts, hires].map(|times| median(times.len(), |run| times[run]));
    bench.overhead(&format!("hire, {harness}"), hire, ("its start", start), 300);
}

fn is_ready(terminal: &Terminal) -> bool {
    terminal.screen().contains("? for shortcuts")
}

fn turns_ended(owner: &Owner) -> usize {
    let transcript = fs::read_to_string(transcript(owner, SESSION)).unwrap_or_default();
    transcript.matches("\"turn_duration\"").count()
}

/// Where Claude keeps a conversation that was held in the owner's project.
pub fn transcript(owner: &Owner, session: &str) -> PathBuf {
    let slug = owner
        .project()
        .to_string_lossy()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    owner
        .home()
        .join(format!(".claude/projects/{slug}/{session}.jsonl"))
}

fn time_until(interval: Duration, mut holds: impl FnMut() -> bool) -> Duration {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < PATIENCE,
            "the harness, driven directly, does not respond"
        );
        thread::sleep(interval);
    }
    start.elapsed()
}

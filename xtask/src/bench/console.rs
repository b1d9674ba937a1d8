//! The console beside a large fleet: how soon it shows a change, and what it costs at rest.

use std::thread;
use std::time::{Duration, Instant};

use scripted::PATIENCE;

use super::{Bench, median, seat_name, usage};

pub fn run(bench: &mut Bench) {
    let (owner, count) = super::seats::large_fleet(bench);
    let console = owner.terminal(&["clankie"]);
    let all_idle = format!("○ {count} idle");
    console.wait_for(&all_idle);

    let change = median(bench.runs(), |run| {
        let gate = format!("run-{run}");
        owner.send(&seat_name(0), &format!("@@gate:{gate}"));
        console.wait_for("● 1 working");
        // The stream joins changes that come close together, and this one should stand alone.
        thread::sleep(Duration::from_millis(200));
        let start = Instant::now();
        owner.open(&gate);
        while !console.screen().contains(&all_idle) {
            assert!(start.elapsed() < PATIENCE, "the console never showed it");
            thread::sleep(Duration::from_millis(2));
        }
        start.elapsed()
    });
    bench.time(
        &format!("status change to the console, {count} seats"),
        change,
        100,
    );

    let pid = console.show("#{pane_pid}").parse().expect("a process id");
    let idle = Duration::from_secs(bench.arguments.idle_seconds);
    let before = usage(pid);
    thread::sleep(idle);
    let share = (usage(pid).cpu - before.cpu).div_duration_f64(idle) * 100.0;
    bench.figure(
        &format!("idle console, {count} seats: CPU"),
        &format!("{share:.2}%"),
        "0.2% of a core",
        share <= 0.2,
    );
}

//! Hires, moves, closes and clients coming and going, after which nothing may have grown.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use scripted::Owner;
use scripted::process::Usage;

use super::{Bench, at_once, daemons, megabytes, seat_name, timed_send, usage};

const STEADY: usize = 10;
const CHURNING: usize = 4;
/// An allocator's pools and SQLite's cache still fill after the warm-up.
const MEMORY_SLACK: u64 = 3_000_000;
const MOST_LOGGED: u64 = 32_000_000;

pub fn run(bench: &mut Bench, duration: Duration) {
    let owner = bench.owner().build();
    owner.up();
    let elsewhere = owner.folder("elsewhere");
    for index in 0..STEADY {
        owner.hire(&seat_name(index));
        timed_send(&owner, &seat_name(index), index);
    }
    let daemons = daemons(&owner);

    let mut rounds = 0;
    let mut churn_for = |time: Duration| {
        let start = Instant::now();
        loop {
            at_once(CHURNING, rounds..rounds + CHURNING, |it| {
                churn(&owner, &elsewhere, it)
            });
            rounds += CHURNING;
            if start.elapsed() >= time {
                return Sample::take(&owner, daemons.map(|(_, pid)| pid));
            }
        }
    };
    let warm = churn_for(duration / 4);
    let end = churn_for(duration * 3 / 4);

    let name = format!(
        "hires, moves and closes in {:.1} minutes",
        duration.as_secs_f64() / 60.0
    );
    bench.row(&name, &format!("{rounds} each"), "", "");
    for (index, (daemon, _)) in daemons.into_iter().enumerate() {
        let (before, after) = (warm.usage[index], end.usage[index]);
        bench.figure(
            &format!("{daemon}: memory"),
            &megabytes(after.resident_bytes),
            &format!("as when warm ({})", megabytes(before.resident_bytes)),
            after.resident_bytes <= before.resident_bytes + MEMORY_SLACK,
        );
        flat(
            bench,
            &format!("{daemon}: descriptors"),
            before.descriptors,
            after.descriptors,
        );
    }
    flat(bench, "processes", warm.processes, end.processes);
    flat(
        bench,
        "files in the state folder, less logs",
        warm.files,
        end.files,
    );
    let logged = sizes(&owner.state().join("logs")).iter().sum();
    let target = format!("under {}", megabytes(MOST_LOGGED));
    bench.figure("logs", &megabytes(logged), &target, logged < MOST_LOGGED);
}

fn flat(bench: &mut Bench, name: &str, warm: usize, end: usize) {
    bench.figure(
        name,
        &end.to_string(),
        &format!("as when warm ({warm})"),
        end <= warm,
    );
}

/// One seat's whole life, beside clients that leave without a word.
fn churn(owner: &Owner, elsewhere: &str, round: usize) {
    // A persona lasts by design, so the names go round.
    let name = format!("guest-{}", round % CHURNING);
    let steady = seat_name(round % STEADY);
    let _follower = owner
        .run("clankie")
        .args(&["thread", &steady, "--follow"])
        .start();
    owner.hire(&name);
    timed_send(owner, &name, round);
    owner.json(&["move", &name, elsewhere, "--yes"]);
    timed_send(owner, &name, round);
    timed_send(owner, &steady, round);
    owner.send(&name, "unfinished @@stream:never");
    let waiter = owner.run("clankie").args(&["wait", &name]).start();
    owner.json(&["peek", &name]);
    assert!(owner.seats().len() > STEADY);
    drop(waiter);
    owner.json(&["close", &name]);
}

struct Sample {
    usage: [Usage; 2],
    processes: usize,
    files: usize,
}

impl Sample {
    fn take(owner: &Owner, daemons: [u32; 2]) -> Sample {
        // Closed panes and connections take a moment to go.
        thread::sleep(Duration::from_secs(5));
        assert_eq!(owner.seats().len(), STEADY);
        let processes = owner.processes().len();
        let files = sizes(&owner.state()).len() - sizes(&owner.state().join("logs")).len();
        Sample {
            usage: daemons.map(usage),
            processes,
            files,
        }
    }
}

/// The size of each file under a folder.
fn sizes(folder: &Path) -> Vec<u64> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let of = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => sizes(&entry.path()),
        found => found.iter().map(|found| found.len()).collect(),
    };
    entries.flat_map(of).collect()
}

//! Many seats with many messages among them, and what each seat costs as the fleet grows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use scripted::Owner;
use scripted::process::Usage;

use super::{Bench, at_once, daemons, ms, seat_name, timed_send, usage};

const SEAT_LIMIT: usize = 500;
const SENDERS: usize = 8;
/// CPU time varies this much between two runs of the same work.
const NOISE: f64 = 1.25;

pub fn run(bench: &mut Bench) {
    let seats = bench.arguments.seats.map_or(SEAT_LIMIT, usize::from);
    let messages = bench.arguments.messages.max(seats * 2);
    let (few, first) = (seats.div_ceil(10), messages.div_ceil(10));
    let owner = bench.owner().build();
    owner.up();

    let small = Phase::run(&owner, 0..few, 0..first);
    let large = Phase::run(&owner, few..seats, first..messages);

    // Every send has checked its own answer. This checks what the agents saw.
    let taken = owner.stage().taken();
    let distinct: BTreeSet<&str> = taken.iter().map(|taken| taken.text.as_str()).collect();
    let once = taken.len() == messages && distinct.len() == messages;
    let name = format!("messages taken by {seats} seats, and answered");
    bench.figure(
        &name,
        &taken.len().to_string(),
        &format!("{messages}, each once"),
        once,
    );
    let mut agents = BTreeMap::new();
    for taken in &taken {
        let number = taken
            .text
            .split(' ')
            .nth(1)
            .and_then(|it| it.parse::<usize>().ok())
            .unwrap();
        let seat = number % if number < first { few } else { seats };
        assert_eq!(
            *agents.entry(seat).or_insert(taken.pid),
            taken.pid,
            "a message went astray"
        );
    }
    let rate = (messages - first) as f64 / large.took.as_secs_f64();
    bench.row(
        &format!("messages a second, {SENDERS} senders"),
        &format!("{rate:.1}"),
        "",
        "",
    );

    for (index, (daemon, _)) in daemons(&owner).into_iter().enumerate() {
        let (before, after) = (small.usage[index], large.usage[index]);
        let costs = [
            (
                "kB",
                [before, after].map(|it| it.resident_bytes as f64 / 1e3),
            ),
            (
                "descriptors",
                [before, after].map(|it| it.descriptors as f64),
            ),
        ];
        for (unit, [before, after]) in costs {
            let (before, after) = (before / few as f64, after / seats as f64);
            let target = format!("as with {few} seats ({before:.1})");
            let name = format!("{daemon}: {unit} for each seat");
            bench.figure(&name, &format!("{after:.1}"), &target, after <= before);
        }
        let (before, after) = (small.cpu_each[index], large.cpu_each[index]);
        let target = format!("as with {few} seats ({})", ms(before));
        let name = format!("{daemon}: CPU for each message");
        bench.figure(&name, &ms(after), &target, after <= before.mul_f64(NOISE));
    }

    if seats == SEAT_LIMIT {
        let refusal = owner
            .json_run(&["hire", "one-more"])
            .output()
            .exits(1)
            .json();
        let named = refusal["detail"]
            .as_str()
            .is_some_and(|detail| detail.contains("500"));
        bench.figure("seat 501", "refused", "refused, naming the limit", named);
    }
}

/// For the service and the server, in that order.
struct Phase {
    usage: [Usage; 2],
    cpu_each: [Duration; 2],
    took: Duration,
}

impl Phase {
    /// Hires these seats, then sends these messages round all the seats so far.
    fn run(owner: &Owner, hires: Range<usize>, messages: Range<usize>) -> Phase {
        let (seats, count) = (hires.end, messages.len().max(1) as u32);
        at_once(4, hires, |index| drop(owner.hire(&seat_name(index))));
        assert_eq!(owner.seats().len(), seats);
        let pids = daemons(owner).map(|(_, pid)| pid);
        let (before, start) = (pids.map(usage), Instant::now());
        at_once(SENDERS, messages, |it| {
            _ = timed_send(owner, &seat_name(it % seats), it)
        });
        let (usage, took) = (pids.map(usage), start.elapsed());
        Phase {
            usage,
            took,
            cpu_each: [0, 1].map(|it| (usage[it].cpu - before[it].cpu) / count),
        }
    }
}

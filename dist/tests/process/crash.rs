//! The service is killed over and over, at each named point and at random times, while scripted
//! agents, or the real harnesses, take numbered messages.
//!
//! `CLANKIE_TEST_KILLS` sets how many kills, and `CLANKIE_TEST_SEED` which.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use scripted::process::{self, Signal};
use scripted::{Owner, Running, until};
use serde_json::Value;

use crate::crew_support::command_line;

/// A name, the option that it is hired with, and the lane that it gets.
type Seat = (&'static str, &'static str, &'static str);

/// One for each way in which the service learns of a typed turn.
const SCRIPTED: [Seat; 3] = [
    ("plain", "--harness=claude", "terminal"),
    ("silent", "--env=SCRIPTED_FAULTS=no-hooks", "terminal"),
    ("backward", "--env=SCRIPTED_FAULTS=answer-first", "terminal"),
];
const REAL: [Seat; 2] = [
    ("ada", "--harness=claude", "native"),
    ("bo", "--harness=codex", "native"),
];

#[derive(Clone, Copy, Debug)]
enum Deed {
    Send,
    Hire,
    Close,
    Move,
}

/// Each deed with its named points. `None` is a kill from outside, at a random time.
const KILLS: [(Deed, Option<&str>); 21] = [
    (Deed::Send, Some("accepted")),
    (Deed::Send, Some("before-paste")),
    (Deed::Send, Some("pasted")),
    (Deed::Send, Some("before-enter")),
    (Deed::Send, Some("entered")),
    (Deed::Send, Some("sent")),
    (Deed::Send, Some("delivered")),
    (Deed::Send, Some("answered")),
    (Deed::Send, None),
    (Deed::Hire, Some("hire-stored")),
    (Deed::Hire, Some("hire-placed")),
    (Deed::Hire, Some("hire-seated")),
    (Deed::Hire, Some("hire-launched")),
    (Deed::Hire, None),
    (Deed::Close, Some("close-stored")),
    (Deed::Close, Some("close-done")),
    (Deed::Close, None),
    (Deed::Move, Some("close-done")),
    (Deed::Move, Some("move-closed")),
    (Deed::Move, Some("hire-placed")),
    (Deed::Move, None),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) % bound
    }
}

struct Trial {
    owner: Owner,
    seats: &'static [Seat],
    dice: Dice,
    /// Whom each numbered message is for.
    messages: Vec<String>,
    /// Commands that a kill may have cut off, with the number of the message that each carries.
    running: Vec<(Option<usize>, Running)>,
}

#[test]
fn kills_lose_nothing_double_nothing_and_orphan_nothing() {
    run(Owner::scripted(), &SCRIPTED, &KILLS);
}

#[test]
fn kills_harm_nothing_on_the_native_lanes() {
    // Nothing is pasted on these lanes.
    let points = KILLS
        .into_iter()
        .filter(|(_, point)| !point.is_some_and(|it| it.contains("paste")));
    run(Owner::real(), &REAL, &Vec::from_iter(points));
}

fn run(owner: Owner, seats: &'static [Seat], kills: &[(Deed, Option<&str>)]) {
    let (count, seed) = (
        setting("CLANKIE_TEST_KILLS", kills.len() as u64),
        setting("CLANKIE_TEST_SEED", 1),
    );
    owner.up();
    for (name, option, lane) in seats {
        assert_eq!(
            owner.json(&["hire", name, option])["control"]["lane"],
            *lane
        );
    }
    let mut trial = Trial {
        owner,
        seats,
        dice: Dice(seed),
        messages: Vec::new(),
        running: Vec::new(),
    };
    for (kill, &(deed, point)) in (0..count).zip(kills.iter().cycle()) {
        println!("kill {kill} of seed {seed}: {deed:?} at {point:?}");
        let (_, option, _) = seats[kill as usize % seats.len()];
        let option = if option.contains("FAULTS") {
            "--harness=claude"
        } else {
            option
        };
        trial.round(&format!("guest-{kill}"), option, deed, point);
    }
    for (name, _, lane) in seats {
        assert_eq!(trial.owner.seat(name).unwrap()["control"]["lane"], *lane);
    }
    trial.check_history();
}

impl Trial {
    fn round(&mut self, guest: &str, option: &str, deed: Deed, point: Option<&str>) {
        if matches!(deed, Deed::Close | Deed::Move) {
            self.owner.json(&["hire", guest, option]);
        }
        let nth = if matches!(deed, Deed::Send) {
            1 + self.dice.below(3)
        } else {
            1
        };
        let plan = point.map_or(String::new(), |point| format!("{point}:{nth}"));
        let restart = self
            .owner
            .json_run(&["restart"])
            .env("CLANKIE_CRASH_AT", plan);
        let service = restart.output().success().json()["pid"].as_u64().unwrap() as u32;

        // Some of these are still queued or in flight when the kill comes.
        for _ in 0..4 + self.dice.below(3) {
            let (name, ..) = self.seats[self.dice.below(self.seats.len() as u64) as usize];
            let (number, text) = self.number(name);
            self.start(Some(number), &["send", name, &text, "--wait"]);
        }
        let elsewhere = self.owner.folder("elsewhere");
        match deed {
            Deed::Send => {}
            Deed::Hire => {
                let (number, text) = self.number(guest);
                self.start(
                    Some(number),
                    &["hire", guest, option, "--brief", &text, "--wait"],
                );
            }
            Deed::Close => self.start(None, &["close", guest]),
            Deed::Move => self.start(None, &["move", guest, &elsewhere, "--yes"]),
        }
        if point.is_none() {
            // This is not a wait: the delay picks the moment of the kill.
            std::thread::sleep(Duration::from_micros(self.dice.below(150_000)));
            assert!(process::signal(service, Signal::KILL));
        }
        until("the service's death", || !process::is_alive(service));
        self.owner.json(&["up"]);

        for (number, command) in self.running.drain(..) {
            let result = command.finish();
            if let Some(number) = number {
                assert_eq!(
                    result.success().json()["message"]["reply"],
                    format!("answer-{number}")
                );
            } else if matches!(deed, Deed::Close)
                && result.json()["reason"] == "service_unreachable"
            {
                // A close is not repeated blindly, since the name may be another seat's by then.
                // One that was stored is carried out; one that may not have been is the owner's.
                if point.is_none() {
                    self.owner.clankie(&["close", guest]);
                }
                until("the close", || self.owner.seat(guest).is_none());
            } else {
                result.success();
            }
        }
        match deed {
            Deed::Send => {}
            Deed::Close => assert_eq!(self.owner.seat(guest), None),
            Deed::Hire | Deed::Move => {
                let seat = self.owner.seat(guest).expect("the guest is seated");
                assert_eq!(
                    seat["workingDirectory"] == *elsewhere,
                    matches!(deed, Deed::Move)
                );
                self.check_panes(self.seats.len() + 1);
                self.owner.json(&["close", guest]);
            }
        }
        self.check_panes(self.seats.len());
    }

    fn number(&mut self, name: &str) -> (usize, String) {
        let number = self.messages.len();
        self.messages.push(name.to_owned());
        // Some show as a placeholder in the box, and some are answered while the service is down.
        let shape = ["", "", "@@think:0.1", "a\nfew\nmore\nlines"][self.dice.below(4) as usize];
        (
            number,
            format!("message {number} @@say:answer-{number} {shape}"),
        )
    }

    fn start(&mut self, number: Option<usize>, arguments: &[&str]) {
        self.running
            .push((number, self.owner.json_run(arguments).start()));
    }

    /// Each pane is a seat's, and each seat has one living agent.
    fn check_panes(&self, expected: usize) {
        let ids = |list: &[Value], field: &str| -> BTreeSet<String> {
            list.iter().map(|entry| entry[field].to_string()).collect()
        };
        let seats = ids(&self.owner.seats(), "paneId");
        let panes = self.owner.fleet(&["pane", "list"]).success().json();
        assert_eq!(
            ids(panes["result"]["panes"].as_array().unwrap(), "pane_id"),
            seats
        );
        assert_eq!(seats.len(), expected);
        until("one agent for each seat", || {
            let reports = std::fs::read_dir(self.owner.home().join(".claude/sessions")).unwrap();
            let pids = reports.filter_map(|it| it.ok()?.path().file_stem()?.to_str()?.parse().ok());
            let is_server = |pid: &u32| {
                let line = command_line(&self.owner, *pid);
                line.contains("app-server") && !line.trim().starts_with("node")
            };
            let codexes = (self.seats == REAL)
                .then(|| self.owner.processes().into_iter().filter(is_server).count());
            pids.filter(|&pid| process::is_alive(pid)).count() + codexes.unwrap_or(0) == expected
        });
    }

    fn thread(&self, name: &str) -> Vec<Value> {
        let (mut entries, mut before) = (Vec::new(), i64::MAX.to_string());
        loop {
            let page = self.owner.json(&["thread", name, "--before", &before]);
            entries.splice(..0, page["entries"].as_array().unwrap().iter().cloned());
            if page["more"] == false {
                return entries;
            }
            before = entries[0]["id"].to_string();
        }
    }

    /// Each agent took its own messages, once each and in its thread's order, and each thread has
    /// each answer once.
    fn check_history(&self) {
        let number = |text: &str| {
            text.split([' ', '-'])
                .nth(1)
                .unwrap()
                .parse::<usize>()
                .unwrap()
        };
        let mut taken: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        let mut agents = BTreeMap::new();
        for prompt in self.owner.stage().taken() {
            assert_eq!(
                prompt.text.matches("message").count(),
                1,
                "merged: {}",
                prompt.text
            );
            let name = self.messages[number(&prompt.text)].as_str();
            // The model cannot tell which agent is asking.
            if let Some(pid) = prompt.pid {
                assert_eq!(
                    *agents.entry(pid).or_insert(name),
                    name,
                    "astray: {}",
                    prompt.text
                );
            }
            taken.entry(name).or_default().push(number(&prompt.text));
        }
        let mut all: Vec<usize> = taken.values().flatten().copied().collect();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..self.messages.len()));

        for (name, taken) in taken {
            let thread = self.thread(name);
            for role in ["operator", "agent"] {
                let said = thread.iter().filter(|entry| entry["role"] == role);
                let said: Vec<usize> = said
                    .map(|it| number(it["text"].as_str().unwrap()))
                    .collect();
                assert_eq!(said, taken, "what the {role} said in {name}'s thread");
            }
        }
    }
}

//! The real harnesses' output, from `examples/record.rs`, replayed on a simulated clock.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use herdr_term::{Screen, Size};
use herdr_upstream::detect::{Agent, AgentState};
use herdr_upstream::harnesses::shown;
use herdr_upstream::watch::Watch;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

const RECORDINGS: [(Agent, &str); 2] = [
    (Agent::Claude, include_str!("../fixtures/claude.cast")),
    (Agent::Codex, include_str!("../fixtures/codex.cast")),
];

struct Replay {
    screen: Screen,
    watch: Watch,
    now: Instant,
    /// Each change of state, leaving out `Unknown`, which claims nothing.
    reported: Vec<AgentState>,
}

impl Replay {
    fn new(agent: Agent, leftovers: bool) -> Self {
        let now = Instant::now();
        Self {
            screen: Screen::new(Size {
                rows: 30,
                cols: 100,
            }),
            watch: Watch::new(agent, leftovers, now),
            now,
            reported: Vec::new(),
        }
    }

    fn observe(&mut self) {
        self.watch.observe(&self.screen, self.now, || false);
        let state = Some(self.watch.state()).filter(|state| *state != AgentState::Unknown);
        self.reported.extend(state);
        self.reported.dedup();
    }

    fn feed(&mut self, bytes: &[u8]) {
        self.screen.feed(bytes);
        self.observe();
    }

    fn pass(&mut self, milliseconds: u64) -> AgentState {
        let end = self.now + Duration::from_millis(milliseconds);
        while let Some(due) = self.watch.deadline().filter(|due| *due <= end) {
            self.now = due;
            self.observe();
        }
        self.now = end;
        self.watch.state()
    }
}

/// Plays a recording through `print`, and checks that exactly its marked states were reported.
fn check(agent: Agent, cast: &str, mut print: impl FnMut(&mut Replay, &[u8])) {
    let mut replay = Replay::new(agent, false);
    let mut marked = Vec::new();
    let mut previous = 0.0;
    for line in cast.lines().skip(1) {
        let (time, kind, data): (f64, String, String) = serde_json::from_str(line).unwrap();
        let state = replay.pass(((time - previous) * 1000.0).round() as u64);
        previous = time;
        if kind == "o" {
            print(&mut replay, data.as_bytes());
            continue;
        }
        marked.push(match &*data {
            "working" => AgentState::Busy,
            "blocked" => AgentState::Waiting,
            _ => AgentState::Idle,
        });
        marked.dedup();
        let screen = replay.screen.read(herdr_term::Read::VISIBLE);
        assert_eq!(Some(&state), marked.last(), "at {time}:\n{screen}");
        assert_eq!(replay.reported, marked, "{agent:?} by {time}");
    }
    assert!(marked.len() > 10);
}

#[test]
fn recorded_sessions_are_read_as_they_happened() {
    for (agent, cast) in RECORDINGS {
        check(agent, cast, Replay::feed);
    }
}

#[test]
fn output_cut_at_random_points_never_gives_a_false_idle_or_blocked() {
    for seed in 0..24 {
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        for (agent, cast) in RECORDINGS {
            // Half the runs lose the marks of synchronized output, which shield a frame.
            let cast = cast.replace("[?2026", ["[?2026", "[?9999"][usize::from(seed % 2)]);
            check(agent, &cast, |replay, bytes| {
                let mut cuts = [(); 3].map(|()| random.next_u32() as usize % (bytes.len() + 1));
                cuts.sort();
                let mut start = 0;
                for cut in cuts {
                    replay.feed(&bytes[start..cut]);
                    // Longer than a frame takes to settle, so that waiting is no defence.
                    replay.pass(40);
                    start = cut;
                }
                replay.feed(&bytes[start..]);
            });
        }
    }
}

/// The screens that Clankie's own reader is tested on cover more dialogs, settings and widths.
#[test]
fn every_recorded_screen_is_read_as_it_is_named() {
    let fixtures =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../clankie/harness/tests/fixtures");
    for (agent, folder) in [
        (Agent::Claude, "claude-2.1.285"),
        (Agent::Codex, "codex-0.177.3"),
    ] {
        let mut count = 0;
        for entry in fs::read_dir(fixtures.join(folder).join("screens")).unwrap() {
            let path = entry.unwrap().path();
            let expected = match path
                .file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .split("--")
                .next()
            {
                Some("dialog") => AgentState::Waiting,
                Some("working") => AgentState::Busy,
                Some("empty" | "draft") => AgentState::Idle,
                _ => continue,
            };
            let mut replay = Replay::new(agent, false);
            replay.feed(
                fs::read_to_string(&path)
                    .unwrap()
                    .replace('\n', "\r\n")
                    .as_bytes(),
            );
            let text = replay.screen.read(herdr_term::Read::VISIBLE);
            assert_eq!(shown(agent, &text), expected, "{path:?}");
            count += 1;
        }
        assert!(count > 20);
    }
}

const BOX: &str = "\x1b[H\x1b[2J────\r\n❯ \r\n────\r\n  ? for shortcuts";

#[test]
fn work_is_reported_at_once_and_idle_within_20_ms_and_then_no_timer_runs() {
    let mut replay = Replay::new(Agent::Claude, false);
    replay.feed("\x1b]0;◐ Claude Code\x07".as_bytes());
    assert_eq!(replay.pass(0), AgentState::Busy);
    replay.feed(format!("\x1b]0;✳ Claude Code\x07{BOX}").as_bytes());
    assert_eq!(replay.pass(0), AgentState::Busy);
    assert_eq!(replay.pass(20), AgentState::Idle);
    assert_eq!(replay.watch.deadline(), None);
}

#[test]
fn a_screen_that_shows_no_state_is_unknown_and_never_idle() {
    let mut replay = Replay::new(Agent::Claude, false);
    replay.feed("\x1b]0;◐ Claude Code\x07".as_bytes());
    replay.feed(b"\x1b]0;\x07Goodbye");
    assert_eq!(replay.pass(5000), AgentState::Unknown);
    assert_eq!(replay.reported, [AgentState::Busy]);
    assert_eq!(replay.watch.deadline(), None);
}

#[test]
fn a_screen_that_never_pauses_is_still_read() {
    let mut replay = Replay::new(Agent::Claude, false);
    for _ in 0..200 {
        replay.feed(BOX.as_bytes());
        replay.pass(5);
    }
    assert_eq!(replay.watch.state(), AgentState::Idle);
}

#[test]
fn a_dialog_outranks_a_spinning_title() {
    let mut replay = Replay::new(Agent::Claude, false);
    let dialog = "\x1b]0;◐ Task\x07────\r\n Proceed?\r\n ❯ 1. Yes\r\n   2. No";
    for _ in 0..20 {
        replay.feed(format!("\x1b[H{dialog}").as_bytes());
        replay.pass(100);
    }
    assert_eq!(replay.reported, [AgentState::Busy, AgentState::Waiting]);
}

#[test]
fn the_box_of_a_killed_agent_does_not_make_the_next_one_idle() {
    let mut replay = Replay::new(Agent::Claude, true);
    replay.feed(format!("{BOX}\r\n$ claude").as_bytes());
    assert_eq!(replay.pass(5000), AgentState::Unknown);
    replay.feed(format!("\x1b]0;✳ Claude Code\x07{BOX}").as_bytes());
    assert_eq!(replay.pass(20), AgentState::Idle);
}

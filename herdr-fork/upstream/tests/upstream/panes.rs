use std::process::Command;
use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use herdr_term::{Process, Pump, Size};
use herdr_upstream::detect::{Agent, AgentState};
use herdr_upstream::layout::{NavDirection, PaneId};
use herdr_upstream::pane::PaneRuntime;
use herdr_upstream::workspace::Workspace;
use ratatui::layout::{Direction, Rect};
use scripted::{until, Owner};

const SIZE: Size = Size { rows: 24, cols: 80 };

fn pane() -> PaneRuntime {
    PaneRuntime::spawn(Command::new("cat"), SIZE).unwrap()
}

#[test]
fn a_tab_is_split_and_closed_through_upstreams_layout() {
    let [first, second, third] = [(); 3].map(|()| PaneId::alloc());
    let mut tab = Workspace::of(first, pane());
    tab.split(first, Direction::Horizontal, 0.3, (second, pane()));
    tab.split(second, Direction::Vertical, 0.75, (third, pane()));
    let tiles = tab.layout.panes(Rect::new(0, 0, 100, 40));
    let tiles: Vec<_> = tiles
        .iter()
        .map(|t| (t.id, t.rect.width, t.rect.height))
        .collect();
    assert_eq!(tiles, [(first, 30, 40), (second, 70, 30), (third, 70, 10)]);

    assert!(tab.remove(second).is_some());
    assert_eq!(tab.layout.focused(), first);
    assert!(tab.remove(first).is_some() && tab.remove(third).is_none());
    assert_eq!(
        (tab.layout.pane_ids(), tab.runtimes.len()),
        (vec![third], 1)
    );
}

#[test]
fn a_resize_takes_the_border_on_its_side_and_a_tie_between_neighbours_the_first() {
    let [left, middle, right, below] = [(); 4].map(|()| PaneId::alloc());
    let area = Rect::new(0, 0, 100, 40);
    let mut tab = Workspace::of(left, pane());
    tab.split(left, Direction::Horizontal, 0.5, (middle, pane()));
    tab.split(middle, Direction::Horizontal, 0.5, (right, pane()));
    tab.split(right, Direction::Vertical, 0.5, (below, pane()));
    let mut widths_after = |pane, side| {
        tab.resize(pane, side, 0.1);
        let tiles = tab.layout.panes(area);
        [0, 1, 2].map(|index| tiles[index].rect.width)
    };
    assert_eq!(widths_after(middle, NavDirection::Left), [40, 30, 30]);
    assert_eq!(widths_after(middle, NavDirection::Right), [40, 36, 24]);
    assert_eq!(widths_after(below, NavDirection::Right), [40, 42, 18]);
    assert_eq!(widths_after(left, NavDirection::Up), [40, 42, 18]);
    assert_eq!(tab.neighbor(middle, NavDirection::Right, area), Some(right));
    assert_eq!(tab.neighbor(below, NavDirection::Left, area), Some(middle));
    assert_eq!(tab.neighbor(below, NavDirection::Down, area), None);
}

#[test]
fn keys_and_pastes_follow_the_panes_modes() {
    let pane = pane();
    let sent = || {
        let keys = [
            (KeyCode::Up, KeyModifiers::NONE),
            (KeyCode::Enter, KeyModifiers::SHIFT),
            (KeyCode::Char('A'), KeyModifiers::SHIFT),
        ];
        let keys = keys.map(|(code, modifiers)| pane.key_bytes(KeyEvent::new(code, modifiers)));
        String::from_utf8([keys.concat(), pane.paste_bytes("a\x1b[201~b")].concat()).unwrap()
    };
    assert_eq!(sent(), "\x1b[A\x1b[27;2;13~Aa\x1b[201~b");
    pane.term_mut()
        .screen_mut()
        .feed(b"\x1b[?1h\x1b[>1u\x1b[?2004h");
    assert_eq!(sent(), "\x1bOA\x1b[13;2uA\x1b[200~a␛[201~b\x1b[201~");
}

#[test]
fn a_scrolled_view_keeps_its_place_while_output_goes_on() {
    let pane = pane();
    pane.term_mut().screen_mut().feed(&[b'\n'; 33]);
    pane.scroll_up(99);
    assert_eq!(pane.scroll_offset(), 10);
    pane.term_mut().screen_mut().feed(b"\n\n");
    assert_eq!(pane.scroll_offset(), 12);
    pane.scroll_down(12);
    pane.term_mut().screen_mut().feed(b"\n");
    assert_eq!(pane.scroll_offset(), 0);
}

#[test]
fn an_agent_is_found_under_a_wrapper_and_lost_when_it_ends() {
    let owner = Owner::scripted();
    owner.write(
        "src/codex.js",
        r"printf '\033]7501;state=working\007'; read _",
    );
    let mut shell = owner.command("sh");
    shell.arg("-i");
    let pane = PaneRuntime::spawn(shell, SIZE).unwrap();
    let mut changes = Vec::new();
    let mut after = |typed: &str, expected| {
        pane.term_mut().write(typed.as_bytes()).unwrap();
        until("the detection", || {
            while pane.term_mut().pump() == Pump::Output {}
            changes.extend(pane.poll(Instant::now()).map(|d| (d.agent, d.state)));
            changes.last() == Some(&expected)
        });
    };
    after(
        "sh -c 'sh codex.js; true'\r",
        (Some(Agent::Codex), AgentState::Busy),
    );
    after("\r", (None, AgentState::Unknown));
    assert_eq!(pane.term().screen().reported_state(), None);
    until("the last timer", || {
        pane.term_mut().pump();
        pane.poll(Instant::now());
        pane.deadline().is_none()
    });
}

#[test]
fn a_launcher_that_becomes_another_kind_is_seen_to_with_or_without_output() {
    for (program, waits) in [("sleep 60", true), ("sh -c 'echo up; read _'", false)] {
        let owner = Owner::scripted();
        let script =
            format!("stty -echo; echo launching; read _; HERDR_AGENT=codex exec {program}");
        owner.write("src/pi", script);
        let mut launcher = owner.command("sh");
        launcher.arg("pi");
        let pane = PaneRuntime::spawn(launcher, SIZE).unwrap();
        // Time stands still but for the pane's own deadlines, so load changes nothing.
        let mut now = Instant::now();
        let agent_at = |now| pane.poll(now).and_then(|it| it.agent);
        until("the launcher", || pane.term_mut().pump() == Pump::Output);
        assert_eq!(agent_at(now), Some(Agent::Pi));

        pane.term_mut().write(b"\r").unwrap();
        let pid = pane.term().pid();
        until("its program", || {
            Process::of(pid).is_some_and(|it| it.variable("HERDR_AGENT").is_some())
        });
        until("the other kind", || {
            pane.term_mut().pump();
            if waits {
                now = pane.deadline().expect("it looks again");
            }
            agent_at(now) == Some(Agent::Codex)
        });
    }
}

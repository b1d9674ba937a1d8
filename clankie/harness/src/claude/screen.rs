//! Reading Claude's screen.

use super::dialogs::DIALOGS;
use crate::dialog;
use crate::grid::{self, Frame, Row, mentions};
use crate::{Input, Screen, View};

const SPINNER: [char; 7] = ['·', '✢', '✳', '✶', '✻', '✽', '*'];
const PROMPT: [char; 2] = ['❯', '\u{a0}'];

pub fn look(screen: &Screen) -> View {
    let rows = grid::rows(screen.ansi);
    let spinning = screen.title.starts_with(['◐', '◑']);
    if let Some(frame) = Frame::ruled(&rows, screen, PROMPT) {
        return View {
            working: is_working(&frame, spinning),
            spoiled: false,
            retrying: retrying(&frame),
            input: input(&frame),
        };
    }
    // These two views list prompts and sessions much as a dialog lists choices.
    let foot = &rows[rows
        .iter()
        .rposition(|row| row.margin() == Some('─'))
        .unwrap_or(0)..];
    let listing = mentions(foot, &["Showing detailed transcript", "space to reply"]);
    match dialog::read(&rows, &DIALOGS).filter(|_| !listing) {
        Some(dialog) => View {
            working: false,
            spoiled: false,
            retrying: None,
            input: Input::Dialog(dialog),
        },
        None => View {
            working: spinning,
            spoiled: false,
            retrying: None,
            input: Input::Unrecognised,
        },
    }
}

fn retrying(frame: &Frame) -> Option<String> {
    let spinner = frame.above.iter().rfind(|row| row.margin().is_some());
    let words = spinner?.text.strip_prefix(SPINNER)?.trim();
    super::limits::RETRYING
        .is_match(words)
        .then(|| words.to_owned())
}

/// Claude's own footer, which comes after the owner's status line, and the list of agents.
fn footer<'a>(frame: &Frame<'a>) -> (&'a [Row], &'a [Row]) {
    let lists_main = |row: &Row| {
        let mut words = row.text.trim_start_matches('❯').split_whitespace();
        matches!(words.next(), Some("●" | "⏺" | "◯")) && words.next() == Some("main")
    };
    let list = frame
        .below
        .windows(2)
        .position(|it| it[0].is_blank() && lists_main(&it[1]));
    let (lines, agents) = frame
        .below
        .split_at(list.map_or(frame.below.len(), |gap| gap + 1));
    // Notices may follow on rows of their own, at the right.
    let own = lines
        .iter()
        .rposition(|row| !row.is_blank() && !row.text.starts_with("    "));
    (own.map_or(&[], |own| &lines[own..=own]), agents)
}

fn input(frame: &Frame) -> Input {
    let (own, agents) = footer(frame);
    let hint = frame.hint();
    let for_subagent = agents.first().is_some_and(|main| main.text.contains('◯'))
        || hint.as_ref().is_some_and(|it| it.starts_with("Message @"));
    let keys_elsewhere = frame.unfocused
        || frame.below.iter().any(|row| row.margin().is_some())
        || mentions(own, &["↑/↓ to select", "Enter to view", "search prompts:"]);
    if for_subagent || keys_elsewhere {
        return Input::Unrecognised;
    }
    // A drawn cursor after the start shows a draft of spaces, even where herdr tells no position.
    let line = frame.line();
    let blank =
        line.iter().all(|it| it.symbol == ' ') && !line.iter().skip(1).any(|it| it.reversed);
    if frame.is_at_start() && (blank || hint.is_some()) {
        Input::Empty
    } else {
        Input::Draft(frame.draft())
    }
}

/// A draft or a status line removes the footer's hint, and streaming text replaces the spinner.
/// The title spins throughout, but also for a background agent while the box is ready.
fn is_working(frame: &Frame, title_spins: bool) -> bool {
    let (own, agents) = footer(frame);
    let last_entry = frame.above.iter().rfind(|row| row.margin().is_some());
    let spinner = last_entry.is_some_and(|row| {
        let text = &row.text;
        // "Worked for 3s" and "Waiting for 1 background agent" have the spinner's glyph too.
        let settled = text.split(' ').nth(2) == Some("for");
        text.starts_with(SPINNER)
            && (text.contains('…') && !settled || text.contains("Retrying in"))
    });
    let background = !agents.is_empty() || mentions(own, &["to manage"]);
    spinner || mentions(own, &["esc to interrupt"]) || title_spins && !background
}

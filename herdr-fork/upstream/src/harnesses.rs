//! What today's Claude Code, Codex, pi and OpenCode show in each state.
//!
//! Every rule needs something to be there. A screen with neither an input box nor a dialog is
//! `Unknown`, never idle, and words in the conversation above the box count for nothing.

use herdr_term::Screen;

use crate::detect::{self, Agent, AgentState};

const INTERRUPT: &str = "esc to interrupt";

/// Upstream's rules for these four take any screen that they do not know for idle.
pub fn shown(agent: Agent, content: &str) -> AgentState {
    match agent {
        Agent::Claude => claude(content),
        Agent::Codex => codex(content),
        Agent::Pi => pi(content),
        Agent::OpenCode => opencode(content),
        _ => detect::detect_state(Some(agent), content),
    }
}

/// What an agent says of itself in its title or by OSC 7501, which needs no look at its text.
pub(crate) fn announced(agent: Agent, screen: &Screen) -> Option<AgentState> {
    let title = screen.title();
    let braille = title.starts_with(|c| matches!(c, '\u{2801}'..='\u{28ff}'));
    match (agent, screen.reported_state()) {
        (Agent::Claude, _) if braille || title.starts_with(['◐', '◑']) => {
            Some(AgentState::Busy)
        }
        (Agent::Codex, Some("working")) => Some(AgentState::Busy),
        (Agent::Codex, Some("blocked")) => Some(AgentState::Waiting),
        (Agent::Codex, Some("idle" | "done" | "error")) => Some(AgentState::Idle),
        _ => None,
    }
}

/// Claude's title whenever it is not working.
pub(crate) fn at_rest(title: &str) -> bool {
    title.starts_with('✳')
}

/// Codex draws a box before it knows whether to ask for trust, but no status line under it.
pub(crate) fn loading(agent: Agent, content: &str) -> bool {
    agent == Agent::Codex && !ends_with_hint(&filled_lines(content), &[" · ", "context left"])
}

fn filled_lines(content: &str) -> Vec<&str> {
    let lines = content.lines();
    lines.filter(|line| !line.trim().is_empty()).collect()
}

/// Whether the last lines, where a dialog names its keys, hold one of `hints`.
fn ends_with_hint(lines: &[&str], hints: &[&str]) -> bool {
    // In a narrow pane the hints wrap.
    let tail = lines[lines.len().saturating_sub(2)..].iter();
    let tail: Vec<_> = tail.map(|line| line.trim().to_lowercase()).collect();
    let tail = tail.join(" ");
    hints.iter().any(|hint| tail.contains(hint))
}

/// `❯ 1. Yes`, with the given pointer.
fn is_chosen_option(line: &str, pointer: char) -> bool {
    let option = line.trim_start().strip_prefix(pointer);
    let number = option.and_then(|rest| rest.split_once(". "));
    number.is_some_and(|(number, _)| number.trim().parse::<u8>().is_ok())
}

fn claude(content: &str) -> AgentState {
    let lines = filled_lines(content);
    let mut rules = (0..lines.len()).rev().filter(|row| {
        // The top of the box can carry the session's name.
        lines[*row].starts_with("──")
    });
    let (last, before) = (rules.next(), rules.next());
    if let (Some(bottom), Some(top)) = (last, before) {
        if lines[top + 1].starts_with(['❯', '!']) {
            let status = lines[..top].iter().rfind(|line| !line.starts_with(' '));
            let spinning = status.is_some_and(|line| {
                line.starts_with(['·', '*', '✢', '✳', '✶', '✻', '✽']) && line.contains('…')
            });
            // The owner's status line is there too, and may say anything.
            let mut footer = lines[bottom + 1..]
                .iter()
                .flat_map(|line| line.split(" · "));
            return match spinning || footer.any(|hint| hint.trim_start().starts_with(INTERRUPT)) {
                true => AgentState::Busy,
                false => AgentState::Idle,
            };
        }
    }
    // A dialog opens with a rule. A pointer right under one is a box that is yet to be finished.
    let opening = lines
        .iter()
        .rposition(|line| line.trim_start().starts_with("──"));
    let below = opening
        .and_then(|rule| lines.get(rule + 2..))
        .unwrap_or_default();
    let chosen = |line: &&str| {
        is_chosen_option(line, '❯') || line.starts_with(' ') && line.trim_start().starts_with("❯ ")
    };
    let hints = [
        "esc to cancel",
        "enter to confirm",
        "enter to select",
        "enter to continue",
    ];
    match below.iter().any(chosen) || ends_with_hint(&lines, &hints) {
        true => AgentState::Waiting,
        false => AgentState::Unknown,
    }
}

fn codex(content: &str) -> AgentState {
    let lines = filled_lines(content);
    let Some(pointer) = lines.iter().rposition(|line| line.starts_with(['›', '!'])) else {
        return AgentState::Unknown;
    };
    let (above, below) = (&lines[..pointer], &lines[pointer + 1..]);
    let hints = [
        "enter to confirm",
        "enter to submit",
        "enter to continue",
        "enter confirm",
        "enter continue",
        "enter select",
    ];
    if ends_with_hint(below, &hints) {
        return AgentState::Waiting;
    }
    if below.is_empty()
        || is_chosen_option(lines[pointer], '›') && !below.iter().any(|line| line.contains(" · "))
    {
        return AgentState::Unknown;
    }
    let status = above
        .iter()
        .rev()
        .take(5)
        .filter(|line| line.starts_with(['•', '◦']));
    // A narrow pane cuts the status line short.
    let running = |line: &&str| line.contains(INTERRUPT) || line.contains("s • esc to");
    match status.chain(below).any(running) {
        true => AgentState::Busy,
        false => AgentState::Idle,
    }
}

/// Pi has its box, or a selector in its place, between two rules.
fn pi(content: &str) -> AgentState {
    let lines = filled_lines(content);
    let mut rules = (0..lines.len())
        .rev()
        .filter(|row| lines[*row].starts_with("──"));
    let Some(bottom) = rules.next() else {
        return AgentState::Unknown;
    };
    // A tall selector has its top rule off the screen.
    if ends_with_hint(
        &lines[..bottom],
        &["enter select", "enter to select", "escape/ctrl+c cancel"],
    ) {
        return AgentState::Waiting;
    }
    let spinner = |c| matches!(c, '\u{2800}'..='\u{28ff}');
    match rules
        .next()
        .map(|top| lines[top].trim_start_matches(['─', ' ']))
    {
        None => AgentState::Unknown,
        Some(label) if label.starts_with(spinner) => AgentState::Busy,
        Some(_) => AgentState::Idle,
    }
}

/// OpenCode has a bar at the left of its box and of its dialogs. Only the box has a foot.
fn opencode(content: &str) -> AgentState {
    let lines: Vec<_> = content.lines().map(str::trim).collect();
    let Some(end) = lines.iter().rposition(|line| line.starts_with(['┃', '╹'])) else {
        return AgentState::Unknown;
    };
    if lines[end].starts_with('╹') {
        return match lines[end..]
            .iter()
            .any(|line| line.contains("esc interrupt"))
        {
            true => AgentState::Busy,
            false => AgentState::Idle,
        };
    }
    let block = lines[..=end]
        .rsplit(|line| !line.starts_with('┃'))
        .next()
        .unwrap_or_default();
    let block: Vec<_> = block
        .iter()
        .map(|line| line.trim_start_matches(['┃', ' ']))
        .filter(|line| !line.is_empty())
        .collect();
    match block.contains(&"△ Permission required")
        || ends_with_hint(&block, &["esc dismiss", "enter confirm"])
    {
        true => AgentState::Waiting,
        false => AgentState::Unknown,
    }
}

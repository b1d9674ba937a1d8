//! OpenCode's screen. The box, or a dialog in its place, is the lowest block with a bar at its left.

use clankie_core::model::{Dialog, DialogKind, Need};

use crate::dialog::fingerprint;
use crate::grid::{Row, mentions, rows};
use crate::{Draft, Input, Screen, View};

pub const PERMISSION: &str = "Permission required";
pub const QUESTION: &str = "esc dismiss";
const BAR: char = '┃';
/// The box's bottom edge, which a dialog lacks.
const FOOT: &str = "╹▀";
/// Only the home screen's box is further from the left edge.
const MARGIN: usize = 2;

struct Block<'a> {
    /// Each row's text, right of the bar and left of any sidebar.
    lines: Vec<String>,
    column: usize,
    is_box: bool,
    below: &'a [Row],
}

impl<'a> Block<'a> {
    fn lowest(rows: &'a [Row]) -> Option<Self> {
        let last = rows
            .iter()
            .rposition(|it| it.text.trim_start().starts_with(BAR))?;
        let column = rows[last].cells.iter().position(|it| it.symbol == BAR)?;
        let below = &rows[last + 1..];
        let foot = below
            .first()
            .filter(|it| it.text.trim_start().starts_with(FOOT));
        let edge = foot.and_then(|it| it.cells.iter().rposition(|it| it.symbol == '▀'));
        let is_barred = |row: &&Row| row.cells.get(column).is_some_and(|it| it.symbol == BAR);
        let line = |row: &Row| {
            let cells = row.cells.iter().take(edge.map_or(usize::MAX, |it| it + 1));
            let text = String::from_iter(cells.skip(column + 1).map(|it| it.symbol));
            text.trim().to_owned()
        };
        let mut lines = Vec::from_iter(rows[..=last].iter().rev().take_while(is_barred).map(line));
        lines.reverse();
        Some(Self {
            lines,
            column,
            is_box: foot.is_some(),
            below,
        })
    }

    /// A box's last line, such as "Plan · Sonnet Anthropic".
    fn label(&self) -> &str {
        self.lines.last().map_or("", String::as_str)
    }

    fn draft(&self) -> Option<Draft> {
        let typed = self.lines[..self.lines.len() - 1].iter();
        let rows = Vec::from_iter(typed.filter(|it| !it.is_empty()).cloned());
        let is_hint = rows
            .first()
            .is_none_or(|it| it.starts_with("Ask anything…"));
        let shell = self.label() == "Shell";
        (shell || !is_hint).then_some(Draft { rows, shell })
    }

    /// Its choices stand side by side, or take more than Enter, so only its request can answer it.
    fn dialog(&self) -> Option<Dialog> {
        let text = self.lines.join("\n").trim().to_owned();
        let (kind, question) = match text.lines().next()? {
            first if first.contains(PERMISSION) => (DialogKind::Permission, PERMISSION),
            first if text.contains(QUESTION) => (DialogKind::Question, first),
            _ => return None,
        };
        Some(Dialog {
            kind,
            summary: question.into(),
            question: question.into(),
            fingerprint: fingerprint(&self.lines),
            partial: true,
            text: text.clone(),
            ..Default::default()
        })
    }
}

pub fn look(screen: &Screen) -> View {
    let rows = rows(screen.ansi);
    let block = Block::lowest(&rows);
    let input = match &block {
        Some(block) if block.is_box => block.draft().map_or(Input::Empty, Input::Draft),
        Some(block) if let Some(dialog) = block.dialog() => Input::Dialog(Box::new(dialog)),
        _ => Input::Unrecognised,
    };
    let stops = ["esc interrupt", "esc again"];
    View {
        working: block.is_some_and(|it| it.is_box && mentions(it.below, &stops)),
        spoiled: false,
        retrying: None,
        input,
    }
}

/// The agent that is chosen in the box. No call of OpenCode's gives it, and a prompt ignores it.
pub fn agent(screen: &Screen) -> Result<String, Need> {
    let rows = rows(screen.ansi);
    let block = Block::lowest(&rows).filter(|it| it.is_box);
    let block = block.ok_or(Need::Screen)?;
    // Shell mode hides the agent, and leaving the home screen would hide its draft.
    if (block.draft()).is_some_and(|it| it.shell || block.column > MARGIN) {
        return Err(Need::Draft);
    }
    // A narrow box has room only for the model.
    let (agent, _model) = block.label().split_once(" · ").ok_or(Need::Screen)?;
    Ok(agent.to_owned())
}

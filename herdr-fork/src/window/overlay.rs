//! What takes the keyboard from the panes for a while, and how it is drawn.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use herdr_api::{TabId, WorkspaceId};
use herdr_upstream::app::Mode;
use herdr_upstream::layout::PaneId;
use herdr_upstream::view::top_row;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Margin, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Clear, Widget};

use super::bindings::Command;
use super::chrome::shortened;
use super::outline::{Action, Outline};
use super::settings::Corner;
use super::text::{Spot, Text};
use super::view::{Button, Copying, View};

#[derive(Default)]
pub enum Overlay {
    #[default]
    None,
    Prefix,
    /// The same command once more brings on the action, which ends these agents.
    Confirm(Command, Action, String),
    Name(Named, String),
    /// With the first line in view.
    Help(usize),
    Goto {
        query: String,
        selected: usize,
    },
    /// A handoff ended some other mode, and keys meant for that must not reach a pane.
    Interrupted,
}

pub enum Named {
    NewTab(WorkspaceId),
    Tab(TabId),
    Pane(PaneId),
}

const LINE_LIMIT: usize = 200;
const HELP_COLUMN: u16 = 56;

/// Applies a key to a line that is being typed.
pub fn edit(line: &mut String, key: KeyEvent) {
    let chord = key
        .modifiers
        .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
    match key.code {
        KeyCode::Backspace => drop(line.pop()),
        KeyCode::Char('u') if chord => line.clear(),
        KeyCode::Char(c) if !chord => paste(line, &c.to_string()),
        _ => {}
    }
}

pub fn paste(line: &mut String, text: &str) {
    let room = LINE_LIMIT.saturating_sub(line.chars().count());
    line.extend(text.chars().filter(|c| !c.is_control()).take(room));
}

pub fn draw(view: &mut View, outline: &Outline, buffer: &mut Buffer) {
    let (area, accent) = (view.app.state.view.terminal_area, view.app.state.accent);
    let bottom = Rect {
        y: area.bottom() - 1,
        height: 1,
        ..area
    };
    let bar = |title: &str, text: &str, buffer: &mut Buffer| {
        Clear.render(bottom, buffer);
        let title = format!(" {title} ").black().bg(accent).bold();
        Line::from(vec![title, " ".into(), shortened(text, 300).into()]).render(bottom, buffer);
    };
    let keys = &view.settings.keys;
    if matches!(view.app.state.mode, Mode::Navigate | Mode::ContextMenu) {
        // Upstream has listed its own keys in the last two rows.
        Clear.render(
            Rect {
                y: bottom.y - 1,
                ..bottom
            },
            buffer,
        );
        bar("WORKSPACES", "↑↓ select  ⏎ open  esc back", buffer);
    }
    if let Some(copying) = &view.copying {
        mark_copy(view, copying, outline, buffer);
        match (&copying.mode.prompt, copying.mode.missed) {
            (Some(search), _) => bar(
                if search.forward { "/" } else { "?" },
                &format!("{}█", search.text),
                buffer,
            ),
            (None, true) => bar("COPY", "No match", buffer),
            // The bar would hide a cursor in the last row.
            (None, false) if view.copy_cursor(outline).is_some_and(|at| at.y == bottom.y) => {}
            (None, false) => bar("COPY", "v select  y copy  / ? search  q leave", buffer),
        }
    }
    match &view.overlay {
        Overlay::None => {}
        Overlay::Prefix => {
            let help = keys
                .keys_of(Command::Help)
                .next()
                .map(|key| format!("{key} lists the keys  "));
            bar("PREFIX", &(help.unwrap_or_default() + "esc back"), buffer);
        }
        Overlay::Confirm(_, _, agents) => {
            bar("CLOSE?", &format!("Press it again to end {agents}"), buffer)
        }
        Overlay::Name(named, name) => {
            let title = match named {
                Named::NewTab(_) => "NEW TAB",
                Named::Tab(_) => "TAB NAME",
                Named::Pane(_) => "PANE NAME",
            };
            bar(title, &format!("{name}█"), buffer);
        }
        Overlay::Interrupted => bar(
            "HANDOFF",
            "The server was replaced. Press Esc to go on.",
            buffer,
        ),
        Overlay::Help(first) => {
            let inner = frame(" Keys: ↑↓ scroll, esc back ", view.area, accent, buffer);
            let problems = view
                .settings
                .problems
                .iter()
                .map(|it| Line::from(shortened(it, 200).yellow()));
            let lines = keys.help().into_iter().map(|(keys, does)| {
                Line::from(vec![
                    format!("{:25} ", shortened(&keys, 60)).fg(accent),
                    shortened(does, 60).into(),
                ])
            });
            let count = (inner.width / HELP_COLUMN).max(1);
            let columns = (0..count).map(|index| Rect {
                x: inner.x + index * inner.width / count,
                width: inner.width / count,
                ..inner
            });
            for (line, row) in lines
                .chain(problems)
                .skip(*first)
                .zip(columns.flat_map(Rect::rows))
            {
                line.render(row, buffer);
            }
        }
        Overlay::Goto { query, selected } => {
            let place = view.area.centered(Constraint::Max(72), Constraint::Max(20));
            let inner = frame(&format!(" Go to: {query}█ "), place, accent, buffer);
            let first = (selected + 1).saturating_sub(inner.height.into());
            for ((index, (_, name)), row) in outline
                .find(query)
                .into_iter()
                .enumerate()
                .skip(first)
                .zip(inner.rows())
            {
                let style = if index == *selected {
                    Style::new().black().bg(accent)
                } else {
                    Style::new()
                };
                Line::styled(shortened(&name, row.width.into()), style).render(row, buffer);
            }
        }
    }
    toast(view, buffer);
}

/// Draws an empty box, and returns the room in it.
fn frame(title: &str, area: Rect, color: Color, buffer: &mut Buffer) -> Rect {
    Clear.render(area, buffer);
    Block::bordered()
        .title(title)
        .border_style(color)
        .render(area, buffer);
    area.inner(Margin::new(2, 1))
}

fn toast(view: &mut View, buffer: &mut Buffer) {
    let Some(((text, _), pane)) = view.toast.as_ref().zip(view.alerted) else {
        return;
    };
    let (area, line) = (view.app.state.view.terminal_area, Line::from(text.as_str()));
    let width = (line.width() as u16 + 4).min(area.width);
    let (x, y) = match view.settings.corner {
        Corner::TopLeft => (area.x, area.y),
        Corner::TopRight => (area.right() - width, area.y),
        Corner::BottomLeft => (area.x, area.bottom() - 3),
        Corner::BottomRight => (area.right() - width, area.bottom() - 3),
    };
    let place = Rect::new(x, y, width, 3);
    line.render(frame("", place, Color::Yellow, buffer), buffer);
    view.buttons.push((place, Button::Agent(pane)));
}

/// Shades the matches in view, and the selection.
fn mark_copy(view: &View, copying: &Copying, outline: &Outline, buffer: &mut Buffer) {
    let Some((pane, area)) = outline
        .runtime(copying.pane)
        .zip(view.area_of(copying.pane))
    else {
        return;
    };
    let terminal = pane.term();
    let text = Text(terminal.screen());
    let top = text.top() + top_row(pane, area.height);
    let rows = text.line_start(top)..top + area.height as isize;
    let search = copying.mode.search.iter();
    let matches = search.flat_map(|it| rows.clone().flat_map(|row| text.matches(row, &it.text)));
    let matches = matches.map(|range| (range, Style::new().black().on_yellow()));
    let selection = copying
        .mode
        .selection(text)
        .map(|range| (range, Style::new().white().on_blue()));
    for (range, style) in matches.chain(selection) {
        for row in range.start().row.max(top)..rows.end.min(range.end().row + 1) {
            for column in (0..area.width).filter(|&column| range.contains(&Spot { row, column })) {
                buffer[(area.x + column, area.y + (row - top) as u16)].set_style(style);
            }
        }
    }
}

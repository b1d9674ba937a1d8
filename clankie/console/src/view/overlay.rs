//! What opens over the rest: the keys, a form or a menu.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph};

use super::{ACCENT, DIM, notice, panel, paragraph};
use crate::app::{App, Focus};
use crate::form::{Field, Form};
use crate::menu::Menu;
use crate::wrap::{self, clip, clip_start};

const KEYS: &[(&str, &str)] = &[
    (
        "↑ ↓  j k",
        "choose a seat; g and G go to the first and last",
    ),
    ("n", "go to the next who needs you"),
    ("/", "find by name, directory, status or harness"),
    (
        "enter",
        "write a message; enter sends it, esc keeps it as a draft",
    ),
    ("ctrl+j", "a new line in a message; so is alt+enter"),
    ("a", "see its dialog, and answer it"),
    ("tab", "its thread, or its live screen; ← → pan that"),
    ("pgup pgdn", "scroll"),
    ("z", "hide the list"),
    ("ctrl+o", "open it in the viewer; ctrl+b q comes back"),
    ("h", "hire"),
    ("m", "move it to another directory"),
    ("i", "interrupt its turn"),
    ("c", "cancel a queued message"),
    ("x", "close it"),
    ("r", "resume it, or all who lost a seat"),
    ("q", "quit; the agents keep working"),
];
const LEGEND: &str = "+2 queued messages   by ada: who hired it   ✎ you have a draft";
/// The width of a form's labels.
const LABEL: usize = 11;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    // A sliver of the list at each side would only be noise.
    let width = if area.width < 96 { area.width } else { 84 };
    let columns = usize::from(width.saturating_sub(4)).max(LABEL + 1);
    let height = usize::from(area.height.saturating_sub(2));
    let (mut cursor, mut style) = (None, Style::new().fg(ACCENT));
    let (title, lines) = match &mut app.focus {
        Focus::Help { scroll } => ("Keys".to_owned(), help(scroll, columns, height)),
        Focus::Form(form) => {
            let title = (form.moving.as_ref()).map_or("Hire".to_owned(), |it| format!("Move {it}"));
            (title, fields(form, columns, height, &mut cursor))
        }
        Focus::Menu(menu) => {
            if menu.is_dialog() {
                style = style.red();
            }
            (menu.title.clone(), items(menu, columns, height))
        }
        Focus::List | Focus::Composer | Focus::Filter => return,
    };
    frame.buffer_mut().set_style(area, DIM.not_bold());
    let size = |cells: usize| Constraint::Length(cells as u16);
    let area = area.centered(size(columns + 4), size(lines.len() + 2));
    let title = Span::styled(format!(" {} ", clip(&title, columns)), style.bold());
    let block = panel(title.into(), style);
    let inner = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).block(block), area);
    if let Some((column, row)) = cursor {
        frame.set_cursor_position((inner.x + column, inner.y + row));
    }
}

/// Cuts `lines` to `height`, from `scroll` on, and says what is left out.
fn scrolled(
    mut lines: Vec<Line<'static>>,
    scroll: &mut usize,
    height: usize,
) -> Vec<Line<'static>> {
    if lines.len() > height {
        let (total, room) = (lines.len(), height.saturating_sub(1));
        *scroll = (*scroll).min(total - room);
        lines = lines.drain(*scroll..*scroll + room).collect();
        let (first, last) = (*scroll + 1, *scroll + room);
        lines.push(
            format!("Lines {first}-{last} of {total}: pgup and pgdn show the rest")
                .yellow()
                .into(),
        );
    }
    lines
}

fn help(scroll: &mut usize, columns: usize, height: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    for (key, does) in KEYS {
        for (index, row) in wrap::rows(does, columns - LABEL).into_iter().enumerate() {
            let key = if index == 0 { key } else { "" };
            lines.push(Line::from(vec![
                format!("{key:LABEL$}").fg(ACCENT).bold(),
                row.into(),
            ]));
        }
    }
    lines.push(Line::default());
    lines.extend(paragraph(LEGEND, columns, DIM));
    scrolled(lines, scroll, height)
}

fn items(menu: &mut Menu, columns: usize, height: usize) -> Vec<Line<'static>> {
    let (mut choices, mut end) = (Vec::new(), 0);
    for (index, item) in menu.items.iter().enumerate() {
        let chosen = menu.chosen == Some(index);
        let style = if chosen {
            Style::new().fg(ACCENT).bold()
        } else {
            Style::new()
        };
        for (n, row) in wrap::rows(&item.label, columns - 2).into_iter().enumerate() {
            let sign = match (n, chosen) {
                (0, true) => "● ",
                (0, false) => "○ ",
                _ => "  ",
            };
            choices.push(Line::styled(format!("{sign}{row}"), style));
        }
        let note = wrap::rows(&item.note, columns - 2)
            .into_iter()
            .filter(|it| !it.is_empty());
        choices.extend(note.map(|row| Line::styled(format!("  {row}"), DIM)));
        if chosen {
            end = choices.len();
        }
    }
    if menu.stale {
        let gone = format!(
            "This dialog has left {}'s screen, so it cannot be answered.",
            menu.name
        );
        (choices, end) = (paragraph(&gone, columns, Style::new().red().bold()), 0);
    }
    let body = paragraph(&menu.body, columns, Style::new());
    let room = height.saturating_sub(1 + body.len().min(height / 2)).max(1);
    let choices: Vec<_> = choices
        .into_iter()
        .skip(end.saturating_sub(room))
        .take(room)
        .collect();
    let mut lines = scrolled(
        body,
        &mut menu.scroll,
        height.saturating_sub(choices.len() + 1),
    );
    lines.push(Line::default());
    lines.extend(choices);
    lines
}

fn fields(
    form: &mut Form,
    columns: usize,
    height: usize,
    cursor: &mut Option<(u16, u16)>,
) -> Vec<Line<'static>> {
    let (mut lines, room) = (Vec::new(), columns - LABEL);
    for (index, (field, editor)) in form.fields.iter_mut().enumerate() {
        let here = index == form.at && form.waiting.is_none();
        let (label, hint) = field.words();
        let label = format!("{label:LABEL$}");
        let mut line = Line::from(if here {
            label.fg(ACCENT).bold()
        } else {
            label.dim()
        });
        if *field == Field::Harness {
            line.extend(form.options.iter().map(|it| match it.as_str() {
                name if name == editor.text() => format!("● {name}  ").bold(),
                name => format!("○ {name}  ").dim(),
            }));
            lines.push(line);
            continue;
        }
        let window = editor.window(
            room,
            if *field == Field::Brief {
                (height / 3).max(1)
            } else {
                2
            },
        );
        if here {
            *cursor = Some((
                LABEL as u16 + window.cursor.0,
                lines.len() as u16 + window.cursor.1,
            ));
        }
        for row in window.rows {
            line.push_span(if editor.text().is_empty() {
                hint.dim().italic()
            } else {
                row.into()
            });
            lines.push(std::mem::replace(&mut line, " ".repeat(LABEL).into()));
        }
    }
    let mut below = match &form.problem {
        _ if form.waiting.is_some() && form.moving.is_none() => {
            vec!["Starting it… esc goes back meanwhile".yellow().into()]
        }
        _ if !form.folders.is_empty() => paragraph(&form.folders.join("/  "), columns, DIM),
        Some(problem) => notice(problem, columns),
        None => Vec::new(),
    };
    below.truncate(5);
    if !below.is_empty() {
        lines.push(Line::default());
        lines.extend(below);
    }
    if form.moving.is_some() && !form.options.is_empty() {
        lines.push(Line::default());
        let typed = form.text(Field::Directory);
        let at = form.options.iter().position(|it| it == typed);
        let most = height.saturating_sub(lines.len()).min(8);
        let first = at.map_or(0, |at| (at + 1).saturating_sub(most));
        lines.extend(form.options.iter().skip(first).take(most).map(|district| {
            let text = format!("{:LABEL$}{}", "", clip_start(district, room));
            Line::from(if district == typed {
                text.fg(ACCENT).bold()
            } else {
                text.blue()
            })
        }));
    }
    lines
}

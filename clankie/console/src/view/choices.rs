//! A menu or a dialog: what is asked, and below it the choices.

use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::overlay::scrolled;
use super::{ACCENT, DIM, paragraph};
use crate::asking::Asking;
use crate::menu::{Menu, Pointer};
use crate::{question, wrap};

type Rows = Vec<Line<'static>>;

pub fn menu(menu: &mut Menu, columns: usize, height: usize) -> Rows {
    let labels = menu
        .items
        .iter()
        .map(|it| (it.label.clone(), String::new()));
    let choices = choices(labels.collect(), menu.pointer.chosen, columns);
    stacked(
        paragraph(&menu.body, columns, Style::new()),
        choices,
        &mut menu.pointer,
        height,
    )
}

pub fn dialog(
    asking: &mut Asking,
    columns: usize,
    height: usize,
    cursor: &mut Option<(u16, u16)>,
) -> Rows {
    let body = asked(asking, columns);
    let (mut below, mut caret) = (choices(asking.rows(), asking.pointer.chosen, columns), None);
    if asking.stale {
        let gone = format!(
            "This dialog has left {}'s screen, so it cannot be answered.",
            asking.name
        );
        below = (paragraph(&gone, columns, Style::new().red().bold()), 0);
    } else if let Some(editor) = &mut asking.writing {
        let window = editor.window(columns, (height / 3).max(1));
        caret = Some((window.cursor, window.rows.len()));
        let label = Line::from(
            format!("Your words, for {}:", asking.name)
                .fg(ACCENT)
                .bold(),
        );
        below = (
            std::iter::once(label)
                .chain(window.rows.into_iter().map(Line::from))
                .collect(),
            0,
        );
    }
    let lines = stacked(body, below, &mut asking.pointer, height);
    *cursor =
        caret.map(|((column, row), rows)| (column, lines.len().saturating_sub(rows) as u16 + row));
    lines
}

/// `text` with the lines that a diff adds and removes in colour.
pub fn diff(text: &str, columns: usize) -> Rows {
    let style = |line: &str| match line.chars().next() {
        Some('+') => Style::new().green(),
        Some('-') => Style::new().red(),
        _ => Style::new(),
    };
    text.lines()
        .flat_map(|line| paragraph(line, columns, style(line)))
        .collect()
}

fn asked(asking: &Asking, columns: usize) -> Rows {
    let (dialog, plain) = (&asking.dialog, Style::new());
    let mut parts: Vec<Rows> = Vec::new();
    if dialog.partial {
        let warning =
            "Only part of it may show, so it cannot be approved here. ctrl+o opens its pane.";
        parts.push(paragraph(warning, columns, plain.yellow()));
    }
    parts.extend(
        dialog
            .explanation
            .iter()
            .map(|it| paragraph(it, columns, plain.italic())),
    );
    match asking.question() {
        Some((question, number)) => {
            let count = dialog.questions.len();
            let place = if count > 1 {
                format!(" ({number} of {count})")
            } else {
                String::new()
            };
            parts.push(paragraph(
                &format!("{}{place}", question.question),
                columns,
                plain.bold(),
            ));
            parts.extend(
                asking
                    .preview()
                    .map(|it| paragraph(it, columns, plain.blue())),
            );
        }
        None => {
            let text = question::read(dialog).asked;
            parts.push(if dialog.diff {
                diff(&text, columns)
            } else {
                paragraph(&text, columns, plain)
            });
            parts.extend(
                dialog
                    .tool
                    .as_ref()
                    .map(|_| paragraph(&dialog.question, columns, plain.bold())),
            );
        }
    }
    parts.join(&Line::default())
}

/// The rows of each label and note, and where those of the chosen one end.
fn choices(items: Vec<(String, String)>, chosen: Option<usize>, columns: usize) -> (Rows, usize) {
    let (mut rows, mut end) = (Vec::new(), 0);
    for (index, (label, note)) in items.iter().enumerate() {
        let (sign, style) = match chosen == Some(index) {
            true => ("● ", Style::new().fg(ACCENT).bold()),
            false => ("○ ", Style::new()),
        };
        for (n, row) in wrap::rows(label, columns - 2).into_iter().enumerate() {
            rows.push(Line::styled(
                format!("{}{row}", if n == 0 { sign } else { "  " }),
                style,
            ));
        }
        let note = wrap::rows(note, columns - 2)
            .into_iter()
            .filter(|it| !it.is_empty());
        rows.extend(note.map(|row| Line::styled(format!("  {row}"), DIM)));
        if chosen == Some(index) {
            end = rows.len();
        }
    }
    (rows, end)
}

fn stacked(
    body: Rows,
    (choices, end): (Rows, usize),
    pointer: &mut Pointer,
    height: usize,
) -> Rows {
    let room = height.saturating_sub(1 + body.len().min(height / 2)).max(1);
    let choices: Rows = choices
        .into_iter()
        .skip(end.saturating_sub(room))
        .take(room)
        .collect();
    let body = scrolled(
        body,
        &mut pointer.scroll,
        height.saturating_sub(choices.len() + 1),
    );
    [body, choices].join(&Line::default())
}

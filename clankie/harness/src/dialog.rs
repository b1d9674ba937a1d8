//! Reading a dialog from a screen that shows no input box.

use clankie_core::model::{Choice, Dialog, DialogKind, Meaning};
use sha2::{Digest, Sha256};

use super::grid::Row;

/// How one harness draws its dialogs.
pub struct Style {
    /// What stands before the highlighted choice.
    pub pointer: char,
    /// What starts an entry of the conversation, which is never below a dialog.
    pub entries: &'static [char],
    /// The first row of the dialog that ends with these rows.
    pub top: fn(&[Row]) -> usize,
    /// Whether the question comes after what it is about, or before.
    pub asks_last: bool,
    /// Fills in a dialog's kind, its summary, and whether it is partial. It gets the rows above
    /// the choices, from the top of the screen, and where in them the dialog starts.
    pub judge: fn(&mut Dialog, &[Row], usize),
    pub meaning: fn(&str) -> Option<Meaning>,
}

pub fn read(rows: &[Row], style: &Style) -> Option<Box<Dialog>> {
    let mut last = rows.iter().rev().skip_while(|row| row.is_blank()).take(2);
    read_as(rows, style, last.any(|row| names_keys(&row.text)))
}

/// For rows that are known to end with a dialog's keys.
pub fn read_hinted(rows: &[Row], style: &Style) -> Option<Box<Dialog>> {
    read_as(rows, style, true)
}

/// Spaces are left out so that a resized pane asks the same question.
pub fn fingerprint<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let mut hash = Sha256::new();
    let words = lines.into_iter().flat_map(|line| line.split_whitespace());
    words.for_each(|word| hash.update(word));
    hash.finalize()[..8]
        .iter()
        .map(|it| format!("{it:02x}"))
        .collect()
}

fn read_as(rows: &[Row], style: &Style, hinted: bool) -> Option<Box<Dialog>> {
    let rows = &rows[..=rows.iter().rposition(|row| !row.is_blank())?];
    let (start, choices) = match list(rows, style, hinted) {
        Some(list) => list,
        None if hinted => (rows.len() - 1, Vec::new()),
        None => return None,
    };
    let top = (style.top)(&rows[..start]);
    let head = &rows[top..start];
    let lines: Vec<&str> = rows[top..].iter().map(|row| row.text.as_str()).collect();

    let asked = head.iter().filter(|row| !is_divider(row));
    let labels = choices.iter().map(|choice| &choice.label);
    let fingerprint = fingerprint(asked.map(|row| &row.text).chain(labels));
    let question = question(head, style.asks_last)?;
    let mut dialog = Dialog {
        summary: question.clone(),
        question,
        text: lines.join("\n").trim_matches('\n').to_owned(),
        choices,
        fingerprint,
        ..Default::default()
    };
    (style.judge)(&mut dialog, &rows[..start], top);
    for choice in &mut dialog.choices {
        // A question's options are the agent's words.
        let is_option = |it: &Meaning| dialog.kind == DialogKind::Question && *it != Meaning::Write;
        choice.meaning = (style.meaning)(&choice.label).filter(|it| !is_option(it));
    }
    Some(Box::new(dialog))
}

fn names_keys(line: &str) -> bool {
    let line = line.to_lowercase().replace(" to ", " ");
    let keys = [
        "enter confirm",
        "enter continue",
        "enter select",
        "esc cancel",
    ];
    keys.iter().any(|keys| line.contains(keys))
}

fn is_divider(row: &Row) -> bool {
    row.text.trim_start().starts_with(['─', '╌', '▔'])
}

/// A row's text, and the column where it starts, as if no pointer or scroll arrow stood before it.
fn content(row: &Row, pointer: char) -> (usize, &str) {
    let text = row.text.trim_start_matches([' ', pointer, '↑', '↓']);
    (row.text.chars().count() - text.chars().count(), text)
}

fn numbered(text: &str) -> Option<(usize, &str)> {
    let (number, label) = text.split_once(". ")?;
    Some((number.parse().ok()?, label.trim_start()))
}

/// The row where the choices start, and the choices.
fn list(rows: &[Row], style: &Style, hinted: bool) -> Option<(usize, Vec<Choice>)> {
    let points = |row: &Row| row.text.trim_start().starts_with(style.pointer);
    let pointed = rows.iter().rposition(points)?;
    let is_entry = |row: &Row| row.margin().is_some_and(|it| style.entries.contains(&it));
    if rows[pointed + 1..].iter().any(is_entry) {
        return None;
    }
    let (column, text) = content(&rows[pointed], style.pointer);
    let at = |index: usize| content(&rows[index], style.pointer);
    let mut start = pointed;
    let mut number = numbered(text).map(|(number, _)| number);
    let has_numbers = number.is_some();
    for index in (0..pointed).rev() {
        let (indent, text) = at(index);
        match (number, numbered(text)) {
            (Some(next), Some((this, _))) if this + 1 == next && indent <= column + 1 => {
                (start, number) = (index, Some(this));
            }
            (Some(2..), _) => {}
            (None, _) if indent == column && !text.is_empty() => start = index,
            _ => break,
        }
    }

    let width = rows.iter().map(|row| row.text.chars().count()).max()?;
    let mut choices: Vec<Choice> = Vec::new();
    let mut wrapping = false;
    for index in start..rows.len() {
        let (indent, text) = at(index);
        let label = match numbered(text) {
            Some((_, label)) if has_numbers && indent <= column + 1 => Some(label),
            _ if has_numbers => None,
            _ if text.is_empty() => break,
            _ => (indent == column).then_some(text),
        };
        if let Some(label) = label {
            wrapping = true;
            choices.push(Choice {
                label: label.to_owned(),
                highlighted: index == pointed,
                meaning: None,
            });
            continue;
        }
        // An indented row goes on with the label only if its first word had no room above.
        // Otherwise it describes the choice.
        let word = text.split(' ').next().unwrap_or_default().chars().count();
        wrapping &= indent > column && rows[index - 1].text.chars().count() + word + 3 > width;
        if let Some(choice) = choices.last_mut().filter(|_| wrapping) {
            choice.label = format!("{} {text}", choice.label);
        }
    }
    // A prompt in the conversation has the pointer too, but always in the first column.
    let ends_screen = !rows[pointed..].iter().any(Row::is_blank);
    let set_apart = has_numbers || ends_screen && rows[pointed].margin().is_none();
    (hinted || set_apart && choices.len() > 1).then_some((start, choices))
}

/// The sentence that asks, or else the dialog's title.
fn question(head: &[Row], asks_last: bool) -> Option<String> {
    let mut asking = head
        .split(|row| row.is_blank() || is_divider(row))
        .filter_map(|paragraph| {
            let words = paragraph.iter().flat_map(|row| row.text.split_whitespace());
            let text = words.collect::<Vec<_>>().join(" ") + " ";
            Some(text[..=text.find("? ")?].to_owned())
        });
    let asked = if asks_last {
        asking.next_back()
    } else {
        asking.next()
    };
    let title = head.iter().find(|row| !row.is_blank() && !is_divider(row));
    asked.or(title.map(|row| row.text.trim().to_owned()))
}

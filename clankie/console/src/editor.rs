//! A text and its cursor, with the keys of a shell's line editor.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use unicode_segmentation::UnicodeSegmentation;

use super::wrap;

#[derive(Default)]
pub struct Editor {
    text: String,
    /// A byte offset.
    cursor: usize,
    /// What was cut last, for ctrl+y.
    cut: String,
    /// The width that it was last drawn at, which up and down go by.
    columns: usize,
}

/// Whether a key asks for a new line, where Enter sends.
pub fn is_newline(key: KeyEvent) -> bool {
    match key.code {
        KeyCode::Enter => !key.modifiers.is_empty(),
        KeyCode::Char('j') => key.modifiers == KeyModifiers::CONTROL,
        _ => false,
    }
}

impl Editor {
    pub fn with(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            cursor: text.len(),
            ..Self::default()
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn take(&mut self) -> String {
        self.cursor = 0;
        std::mem::take(&mut self.text)
    }

    /// Terminals paste a line's end as CR.
    pub fn insert(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        self.text.insert_str(self.cursor, &text);
        self.cursor += text.len();
    }

    pub fn press(&mut self, key: KeyEvent) {
        use KeyCode::*;
        let control = key.modifiers.contains(KeyModifiers::CONTROL);
        let alt = key.modifiers.contains(KeyModifiers::ALT);
        let (before, after) = self.text.split_at(self.cursor);
        let size = |grapheme: Option<&str>| grapheme.map_or(0, str::len);
        let left = self.cursor - size(before.graphemes(true).next_back());
        let right = self.cursor + size(after.graphemes(true).next());
        let home = before.rfind('\n').map_or(0, |at| at + 1);
        let end = self.cursor + after.find('\n').unwrap_or(after.len());
        let in_word = |c: char| !c.is_whitespace() && c != '/';
        let word_left = (before.trim_end_matches(|c| !in_word(c)))
            .trim_end_matches(in_word)
            .len();
        let rest = (after.trim_start_matches(|c| !in_word(c))).trim_start_matches(in_word);
        let word_right = self.text.len() - rest.len();
        match (key.code, control, alt) {
            (Left, false, false) | (Char('b'), true, _) => self.cursor = left,
            (Right, false, false) | (Char('f'), true, _) => self.cursor = right,
            (Left, ..) | (Char('b'), _, true) => self.cursor = word_left,
            (Right, ..) | (Char('f'), _, true) => self.cursor = word_right,
            (Home, ..) | (Char('a'), true, _) => self.cursor = home,
            (End, ..) | (Char('e'), true, _) => self.cursor = end,
            (Up, ..) => self.climb(-1),
            (Down, ..) => self.climb(1),
            (Backspace, _, true) | (Char('w'), true, _) => self.cut = self.remove(word_left),
            (Backspace, ..) | (Char('h'), true, _) => drop(self.remove(left)),
            (Delete, ..) | (Char('d'), true, _) => drop(self.remove(right)),
            (Char('u'), true, _) => self.cut = self.remove(0),
            (Char('k'), true, _) => self.cut = self.remove(end.max(right)),
            (Char('y'), true, _) => self.insert(&self.cut.clone()),
            (Char(c), false, false) => self.insert(c.encode_utf8(&mut [0; 4])),
            _ => {}
        }
    }

    /// Takes out what lies between the cursor and `to`.
    fn remove(&mut self, to: usize) -> String {
        let range = self.cursor.min(to)..self.cursor.max(to);
        self.cursor = range.start;
        self.text.drain(range).collect()
    }

    fn climb(&mut self, by: isize) {
        let rows = wrap::ranges(&self.text, self.columns.max(1));
        let (column, row) = self.place(&rows);
        let Some(to) = row.checked_add_signed(by).and_then(|row| rows.get(row)) else {
            self.cursor = if by < 0 { 0 } else { self.text.len() };
            return;
        };
        let text = &self.text[to.clone()];
        let mut starts = text.grapheme_indices(true).map(|(at, _)| at);
        let at = starts.find(|&at| wrap::width(&text[..at]) >= column);
        self.cursor = to.start + at.unwrap_or(text.trim_end_matches(' ').len());
    }

    fn place(&self, rows: &[std::ops::Range<usize>]) -> (usize, usize) {
        let row = rows.iter().rposition(|row| row.start <= self.cursor);
        let row = row.unwrap_or(0);
        (wrap::width(&self.text[rows[row].start..self.cursor]), row)
    }

    /// Up to `most` rows around the cursor.
    pub fn window(&mut self, columns: usize, most: usize) -> Window {
        self.columns = columns;
        let rows = wrap::ranges(&self.text, columns);
        let (column, row) = self.place(&rows);
        let top = row
            .saturating_sub(most / 2)
            .min(rows.len().saturating_sub(most));
        let visible = rows.iter().skip(top).take(most);
        Window {
            rows: (visible.map(|row| wrap::shown(&self.text[row.clone()]))).collect(),
            cursor: (column.min(columns) as u16, (row - top) as u16),
            total: rows.len(),
        }
    }
}

pub struct Window {
    pub rows: Vec<String>,
    /// Its column and row.
    pub cursor: (u16, u16),
    pub total: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_move_by_what_is_seen_and_a_cut_can_be_undone() {
        let mut editor = Editor::default();
        editor.insert("one two\r\ne\u{301}漢x");
        assert_eq!(editor.window(20, 5).cursor, (4, 1));
        let control = |c| KeyEvent::new(KeyCode::Char(c), KeyModifiers::CONTROL);
        editor.press(KeyCode::Up.into());
        editor.press(control('w'));
        assert_eq!(editor.text(), "two\ne\u{301}漢x");
        editor.press(control('y'));
        for key in [KeyCode::Down, KeyCode::Home, KeyCode::Delete] {
            editor.press(key.into());
        }
        assert_eq!(editor.text(), "one two\n漢x");
    }
}

//! Copy mode: moving over a pane's history with the keyboard, searching it and copying from it.

use std::ops::RangeInclusive;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::overlay::edit;
use super::text::{Cell, Spot, Text};

pub struct CopyMode {
    pub cursor: Spot,
    /// Where the selection began, and whether it takes whole lines.
    anchor: Option<(Spot, bool)>,
    /// The search that is being typed.
    pub prompt: Option<Search>,
    pub search: Option<Search>,
    /// The last search found nothing.
    pub missed: bool,
}

pub struct Search {
    pub forward: bool,
    pub text: String,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Stay,
    /// With the text to copy, if any.
    Leave(Option<String>),
}

impl CopyMode {
    pub fn new(text: Text) -> Self {
        let cursor = text.0.cursor();
        Self {
            cursor: Spot {
                row: text.top() + cursor.row as isize,
                column: cursor.col,
            },
            anchor: None,
            prompt: None,
            search: None,
            missed: false,
        }
    }

    pub fn selection(&self, text: Text) -> Option<RangeInclusive<Spot>> {
        let (anchor, lines) = self.anchor?;
        let anchor = text.clamp(anchor);
        let (start, end) = (anchor.min(self.cursor), anchor.max(self.cursor));
        Some(match lines {
            true => {
                Spot { column: 0, ..start }..=Spot {
                    column: u16::MAX,
                    ..end
                }
            }
            false => start..=end,
        })
    }

    pub fn key(&mut self, key: KeyEvent, text: Text) -> Outcome {
        (self.cursor, self.missed) = (text.clamp(self.cursor), false);
        if let Some(prompt) = &mut self.prompt {
            match key.code {
                KeyCode::Esc => self.prompt = None,
                KeyCode::Enter => {
                    self.search = self
                        .prompt
                        .take()
                        .filter(|it| !it.text.is_empty())
                        .or(self.search.take());
                    self.find(text, false);
                }
                _ => edit(&mut prompt.text, key),
            }
            return Outcome::Stay;
        }
        let plain = !key
            .modifiers
            .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT);
        match key.code {
            KeyCode::Esc if self.anchor.is_some() || self.search.is_some() => {
                (self.anchor, self.search) = (None, None)
            }
            KeyCode::Esc | KeyCode::Char('q') if plain => return Outcome::Leave(None),
            KeyCode::Enter | KeyCode::Char('y') if plain => {
                return Outcome::Leave(self.selection(text).map(|range| text.between(range)));
            }
            KeyCode::Char(c @ ('v' | ' ' | 'V')) if plain => {
                self.anchor = Some((self.cursor, c == 'V'))
            }
            KeyCode::Char(c @ ('/' | '?')) if plain => {
                self.prompt = Some(Search {
                    forward: c == '/',
                    text: String::new(),
                })
            }
            KeyCode::Char(c @ ('n' | 'N')) if plain => self.find(text, c == 'N'),
            code => {
                self.cursor =
                    text.clamp(motion(code, plain, self.cursor, text).unwrap_or(self.cursor))
            }
        }
        Outcome::Stay
    }

    fn find(&mut self, text: Text, reverse: bool) {
        if let Some(search) = &self.search {
            let found = text.search(self.cursor, &search.text, search.forward != reverse);
            (self.cursor, self.missed) = (found.unwrap_or(self.cursor), found.is_none());
        }
    }
}

fn motion(code: KeyCode, plain: bool, from: Spot, text: Text) -> Option<Spot> {
    use KeyCode::{Char, Down, End, Home, Left, PageDown, PageUp, Right, Up};
    let page = text.0.size().rows as isize;
    let down = |rows: isize| Spot {
        row: from.row + rows,
        ..from
    };
    let start_of = |row| Spot { row, column: 0 };
    let cells = text.cells(from.row);
    let here = cells
        .iter()
        .find(|it| (it.spot.column..it.spot.column + it.width).contains(&from.column));
    let (column, width) = here.map_or((from.column, 1), |it| (it.spot.column, it.width));
    let mut filled = cells.iter().filter(|it| !it.is_blank()).map(|it| it.spot);
    Some(match (code, plain) {
        (PageUp, _) | (Char('b'), false) => down(-page),
        (PageDown, _) | (Char('f'), false) => down(page),
        (Char('u'), false) => down(-page / 2),
        (Char('d'), false) => down(page / 2),
        (_, false) => return None,
        (Char('j') | Down, _) => down(1),
        (Char('k') | Up, _) => down(-1),
        (Char('h') | Left, _) => {
            let column = column.checked_sub(1)?;
            let wide = cells
                .iter()
                .any(|it| it.width == 2 && it.spot.column + 1 == column);
            Spot {
                column: column - u16::from(wide),
                ..from
            }
        }
        (Char('l') | Right, _) => Spot {
            column: column + width,
            ..from
        },
        (Char('0') | Home, _) => start_of(from.row),
        (Char('^'), _) => filled.next().unwrap_or(start_of(from.row)),
        (Char('$') | End, _) => filled.next_back().unwrap_or(start_of(from.row)),
        (Char('g'), _) => start_of(*text.rows().start()),
        (Char('G'), _) => start_of(*text.rows().end()),
        (Char(c @ ('{' | '}')), _) => {
            let step = if c == '}' { 1 } else { -1 };
            let blank = |row: &isize| text.cells(*row).iter().all(Cell::is_blank);
            let rows = (0..).map(|count| from.row + count * step);
            let mut rows = rows.skip_while(|row| text.rows().contains(row) && blank(row));
            start_of(rows.find(blank)?)
        }
        (Char(c @ ('w' | 'W' | 'e' | 'E' | 'b' | 'B')), _) => word(c, from, text)?,
        _ => return None,
    })
}

fn word(key: char, from: Spot, text: Text) -> Option<Spot> {
    // None for a blank. A capital key makes no difference between letters and punctuation.
    let class = |cell: &Cell| {
        let letter = cell
            .text
            .starts_with(|c: char| c.is_alphanumeric() || c == '_');
        (!cell.is_blank()).then_some(letter || key.is_uppercase())
    };
    let mut cells = text.walk(from, !key.eq_ignore_ascii_case(&'b'));
    let here = class(&cells.next()?);
    if key.eq_ignore_ascii_case(&'w') {
        return Some(
            cells
                .skip_while(|it| class(it) == here)
                .find(|it| !it.is_blank())?
                .spot,
        );
    }
    let first = cells.find(|it| !it.is_blank())?;
    let last = cells.take_while(|it| class(it) == class(&first)).last();
    Some(last.unwrap_or(first).spot)
}

#[cfg(test)]
mod tests {
    use herdr_term::{Screen, Size};

    use super::*;

    /// What these keys copy. Control characters stand for Enter, Esc and keys with ctrl.
    fn copied(keys: &str) -> Option<String> {
        let mut screen = Screen::new(Size { rows: 4, cols: 12 });
        screen.feed(
            "one a.b 日本\r\n  Two 👍🏽 x\r\n\r\na line that is wrapped\r\ntwo\r\n$ ".as_bytes(),
        );
        let mut mode = CopyMode::new(Text(&screen));
        let mut outcomes = keys.chars().map(|c| {
            let key = match c {
                '\r' => KeyCode::Enter.into(),
                '\x1b' => KeyCode::Esc.into(),
                ..' ' => KeyEvent::new(
                    KeyCode::Char((c as u8 + 0x60).into()),
                    KeyModifiers::CONTROL,
                ),
                _ => KeyCode::Char(c).into(),
            };
            mode.key(key, Text(&screen))
        });
        let outcome = outcomes.find(|it| *it != Outcome::Stay);
        assert_eq!(outcomes.count(), 0, "{keys:?} left early");
        match outcome {
            Some(Outcome::Leave(text)) => text,
            _ => panic!("{keys:?} did not leave"),
        }
    }

    #[test]
    fn motions_select_what_they_pass() {
        for (keys, text) in [
            ("gvey", "one"),
            ("gwvwy", "a."),
            ("gWvEy", "a.b"),
            ("g$vhy", "日本"),
            ("g$vBBy", "a.b 日本"),
            ("gj^ wly", "Two 👍🏽"),
            ("gVj\r", "one a.b 日本\n  Two 👍🏽 x"),
            ("g}jVjy", "a line that is wrapped"),
            ("G{kv$y", "  Two 👍🏽 x"),
            ("\x15\x15\x15\x150vy", "o"),
            ("g\x06vey", "is"),
        ] {
            assert_eq!(copied(keys).as_deref(), Some(text), "{keys:?}");
        }
    }

    #[test]
    fn a_search_wraps_round_crosses_rows_and_minds_case_only_for_capitals() {
        for (keys, text) in [
            ("/two\rvey", "Two"),
            ("/two\rnvey", "two"),
            ("?two\rnNvey", "two"),
            ("?Two\rnvey", "Two"),
            ("?junk\x15that is\rvwy", "that i"),
            ("/日\rv$y", "日本"),
            ("g/absent\rvey", "one"),
        ] {
            assert_eq!(copied(keys).as_deref(), Some(text), "{keys:?}");
        }
        for keys in ["q", "y", "/q\x1b\x1b", "v\x1b\x1b", "/two\r\x1b\x1b"] {
            assert_eq!(copied(keys), None);
        }
    }
}

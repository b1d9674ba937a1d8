//! A screen and its history as text.

use std::fmt::Write;

use crate::{Color, Screen, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    Visible,
    /// The last rows of history and screen together, counting blank ones at the bottom.
    Recent(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    pub rows: Rows,
    /// Keep styles, as SGR sequences, and end rows with CRLF.
    pub ansi: bool,
    /// Join the rows of a line that wrapped.
    pub unwrap: bool,
}

impl Read {
    pub const VISIBLE: Self = Self {
        rows: Rows::Visible,
        ansi: false,
        unwrap: false,
    };
}

impl Screen {
    /// Each row with its line ending, less blanks at the ends of rows and blank rows at the end.
    pub fn read(&self, read: Read) -> String {
        let height = usize::from(self.size().rows);
        let count = match read.rows {
            Rows::Visible => height,
            Rows::Recent(count) => count.min(height + self.history_len()),
        };
        let rows = height as isize - count as isize..height as isize;
        let newline = if read.ansi { "\r\n" } else { "\n" };
        let mut out = String::new();
        for line in rows.filter_map(|row| self.line(row)) {
            let mut current = Style::default();
            for (style, text) in line.runs() {
                if read.ansi && style != current {
                    current = style;
                    write_style(style, &mut out);
                }
                out.push_str(text);
            }
            if current != Style::default() {
                write_style(Style::default(), &mut out);
            }
            if !(read.unwrap && line.wrapped) {
                out.truncate(out.trim_end_matches(' ').len());
                out.push_str(newline);
            }
        }
        out.truncate(out.trim_end_matches(['\r', '\n']).len());
        if !out.is_empty() {
            out.push_str(newline);
        }
        out
    }
}

/// One sequence for each attribute, as stock herdr writes them.
fn write_style(style: Style, out: &mut String) {
    out.push_str("\x1b[0m");
    for attribute in style.attributes() {
        let _ = write!(out, "\x1b[{attribute}m");
    }
    for (ground, color) in [(38, style.fg), (48, style.bg)] {
        let _ = match color {
            Color::Default => Ok(()),
            Color::Indexed(index) => write!(out, "\x1b[{ground};5;{index}m"),
            Color::Rgb(r, g, b) => write!(out, "\x1b[{ground};2;{r};{g};{b}m"),
        };
    }
}

//! Drawing: the conversation at the top, and the box or a dialog below it.

use std::collections::VecDeque;
use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::time::Instant;

use anyhow::{Context, Result};
use rustix::termios::{self, OptionalActions, Termios};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::dialog::Dialog;
use super::editor::Editor;
use super::options::Options;
use crate::install::OLD_CLAUDE_VERSION;

pub const GREY: &str = "\x1b[38;5;246m";
pub const PLAIN: &str = "\x1b[0m";
const ORANGE: &str = "\x1b[38;5;174m";
const FRAME: &str = "\x1b[38;5;244m";
const PINK: &str = "\x1b[38;5;211m";
/// Bracketed paste, focus reports, the alternate screen and the mouse.
const MODES: [u16; 5] = [2004, 1004, 1049, 1000, 1006];
const HISTORY_ROWS: usize = 100;

pub struct Screen {
    cooked: Termios,
    banner: Vec<String>,
    history: VecDeque<String>,
    topic: &'static str,
    opened: Instant,
    drawn: Frame,
}

#[derive(Default, PartialEq)]
struct Frame {
    title: String,
    width: usize,
    rows: Vec<String>,
    cursor: (usize, usize),
}

pub fn rule(colour: &str, width: usize) -> String {
    format!("{colour}{}", "─".repeat(width))
}

impl Screen {
    pub fn open(options: &Options) -> Result<Screen> {
        let cooked =
            termios::tcgetattr(io::stdin()).context("the scripted agent needs a terminal")?;
        let mut raw = cooked.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        MODES
            .iter()
            .try_for_each(|mode| write!(io::stdout(), "\x1b[?{mode}h"))?;

        let folder = match options.folder.strip_prefix(&options.home) {
            Ok(inside) => format!("~/{}", inside.display()),
            Err(_) => options.folder.display().to_string(),
        };
        let banner = vec![
            String::new(),
            format!(
                "{ORANGE} ▐▛███▛█{PLAIN}   \x1b[1mClaude Code{PLAIN} {GREY}v{OLD_CLAUDE_VERSION}"
            ),
            format!("{ORANGE}▝▜██████▀  {GREY}Scripted agent"),
            format!("{ORANGE} ▝▝   ▝▝   {GREY}{folder}"),
        ];
        let mut history = VecDeque::from(banner.clone());
        if options.faults.has("no-channels") && !options.channels.is_empty() {
            let ignored = format!("▎ --channels ignored ({})", options.channels.join(", "));
            history.extend([
                String::new(),
                ignored,
                "▎ Channels are not currently available".into(),
            ]);
        }
        let (topic, opened) = ("Claude Code", Instant::now());
        Ok(Screen {
            cooked,
            banner,
            history,
            topic,
            opened,
            drawn: Frame::default(),
        })
    }

    /// Adds a paragraph to the conversation, after a mark two columns wide.
    pub fn say(&mut self, mark: &str, text: &str) {
        self.topic = "Scripted work";
        self.history.push_back(String::new());
        self.add(mark, text);
    }

    /// Adds to the last paragraph.
    pub fn add(&mut self, mark: &str, text: &str) {
        let rows = wrap(text, size().0 - 2);
        let marks = std::iter::once(mark).chain(std::iter::repeat("  "));
        self.history
            .extend(marks.zip(rows).map(|(mark, row)| format!("{mark}{row}")));
        self.history
            .drain(..self.history.len().saturating_sub(HISTORY_ROWS));
    }

    pub fn clear(&mut self) {
        self.history = self.banner.clone().into();
    }

    pub fn draw(&mut self, editor: &Editor, dialog: Option<&Dialog>, working: bool) -> Result<()> {
        let frame = self.frame(editor, dialog, working);
        if frame == self.drawn {
            return Ok(());
        }
        let mut out = String::from("\x1b[?25l\x1b[?7l");
        if frame.title != self.drawn.title {
            write!(out, "\x1b]0;{}\x07", frame.title)?;
        }
        let resized = (frame.width, frame.rows.len()) != (self.drawn.width, self.drawn.rows.len());
        for (index, row) in frame.rows.iter().enumerate() {
            if resized || *row != self.drawn.rows[index] {
                write!(out, "\x1b[{}H\x1b[2K{row}{PLAIN}", index + 1)?;
            }
        }
        write!(
            out,
            "\x1b[?7h\x1b[{};{}H",
            frame.cursor.0 + 1,
            frame.cursor.1 + 1
        )?;
        self.drawn = frame;
        let mut stdout = io::stdout();
        stdout.write_all(out.as_bytes())?;
        Ok(stdout.flush()?)
    }

    fn frame(&self, editor: &Editor, dialog: Option<&Dialog>, working: bool) -> Frame {
        let (width, height) = size();
        let mut rows: Vec<String> = self.history.iter().cloned().collect();
        let mut title = format!("✳ {}", self.topic);
        let (bottom, column) = match dialog {
            Some(dialog) => {
                if dialog.is_trust() {
                    rows.clear();
                    title.clear();
                }
                rows.push(String::new());
                rows.extend(dialog.rows(width));
                (Vec::new(), 0)
            }
            None => {
                if working {
                    let spinner = ['◐', '◑'][self.opened.elapsed().as_secs() as usize % 2];
                    title = format!("{spinner} {}", self.topic);
                    rows.extend([String::new(), format!("{ORANGE}✢ Following the script…")]);
                }
                input_box(editor, working, width, height)
            }
        };
        let room = height.saturating_sub(bottom.len());
        rows.drain(..rows.len().saturating_sub(room));
        rows.resize(room, String::new());
        rows.extend(bottom);
        Frame {
            title,
            width,
            rows,
            cursor: (height - 3, column),
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let reset: String = MODES.iter().map(|mode| format!("\x1b[?{mode}l")).collect();
        write!(io::stdout(), "{reset}\x1b[?25h\x1b]0;\x07")
            .and_then(|()| io::stdout().flush())
            .ok();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &self.cooked).ok();
    }
}

/// The box's rows, and the cursor's column in the last row of text.
fn input_box(editor: &Editor, working: bool, width: usize, height: usize) -> (Vec<String>, usize) {
    let (frame, glyph) = match (editor.shell_mode, working) {
        (true, _) => (PINK, format!("{PINK}!\u{a0}{PLAIN}")),
        (_, true) => (FRAME, format!("{GREY}❯\u{a0}{PLAIN}")),
        _ => (FRAME, "❯\u{a0}".to_owned()),
    };
    let footer = match (editor.is_empty(), working) {
        _ if editor.shell_mode => "! for shell mode",
        _ if editor.is_leaving() => "Press Ctrl-C again to exit",
        _ if editor.ends_in_placeholder() => "paste again to expand",
        (true, true) => "⏸ manual mode on · esc to interrupt · ← for agents",
        (true, false) => "⏸ manual mode on · ? for shortcuts · ← for agents",
        (false, _) => "⏸ manual mode on",
    };
    let mut text = wrap(&editor.shown, width - 4);
    text.drain(..text.len().saturating_sub(height / 2));
    let last = text.last_mut().expect("any text has a row");
    let column = 2 + last.width();
    last.push_str("\x1b[7m ");

    let mut rows = vec![String::new(), rule(frame, width)];
    let marks = std::iter::once(glyph.as_str()).chain(std::iter::repeat("  "));
    rows.extend(marks.zip(text).map(|(mark, row)| format!("{mark}{row}")));
    rows.extend([rule(frame, width), format!("  {GREY}{footer}")]);
    (rows, column)
}

/// Columns and rows.
fn size() -> (usize, usize) {
    let size = termios::tcgetwinsize(io::stdout()).map_or((80, 24), |it| (it.ws_col, it.ws_row));
    (usize::from(size.0).max(10), usize::from(size.1).max(10))
}

/// Breaks at spaces where it can, and leaves out control characters.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.split('\n') {
        let (mut row, mut used) = (String::new(), 0);
        for (character, cells) in line.chars().filter_map(|it| Some((it, it.width()?))) {
            if used + cells > width && character != ' ' {
                let carried = row.split_off(row.rfind(' ').map_or(row.len(), |space| space + 1));
                used = carried.width();
                rows.push(std::mem::replace(&mut row, carried));
            }
            row.push(character);
            used += cells;
        }
        rows.push(row);
    }
    rows
}

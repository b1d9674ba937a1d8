//! A screen on its way to another process: a line of JSON, then its rows in compact form.

use std::ffi::OsString;
use std::io::{self, BufRead, Write};

use alacritty_terminal::grid;
use alacritty_terminal::index::{self, Column, Point};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Cell;
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, Rgb, StandardCharset};
use serde::{Deserialize, Serialize};

use super::{Screen, Size};
use crate::line::{self, Line, Style};

const CHARSETS: [CharsetIndex; 4] = [
    CharsetIndex::G0,
    CharsetIndex::G1,
    CharsetIndex::G2,
    CharsetIndex::G3,
];

#[rustfmt::skip]
const MODES: [(TermMode, &str); 15] = [
    (TermMode::INSERT, "4"), (TermMode::LINE_FEED_NEW_LINE, "20"), (TermMode::APP_CURSOR, "?1"),
    (TermMode::ORIGIN, "?6"), (TermMode::LINE_WRAP, "?7"), (TermMode::SHOW_CURSOR, "?25"),
    (TermMode::MOUSE_REPORT_CLICK, "?1000"), (TermMode::MOUSE_DRAG, "?1002"),
    (TermMode::MOUSE_MOTION, "?1003"), (TermMode::FOCUS_IN_OUT, "?1004"),
    (TermMode::UTF8_MOUSE, "?1005"), (TermMode::SGR_MOUSE, "?1006"),
    (TermMode::ALTERNATE_SCROLL, "?1007"), (TermMode::URGENCY_HINTS, "?1042"),
    (TermMode::BRACKETED_PASTE, "?2004"),
];

#[derive(Serialize, Deserialize)]
struct Saved {
    rows: u16,
    cols: u16,
    revision: u64,
    scrolled: u64,
    history_rows: usize,
    /// The cursor and the saved cursor of the main grid, then of the alternate one if it is in use.
    cursors: Vec<[Cursor; 2]>,
    /// Sequences that set the modes, margins, tab stops and colours.
    setup: String,
    /// The start of the frame, sequence or character in which output stopped.
    unfinished: Vec<u8>,
    text_end: (i32, usize),
    title: String,
    titles: Vec<String>,
    kitty: [Vec<bool>; 2],
    cursor_style: u8,
    cwd: Option<OsString>,
    state: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    row: i32,
    column: usize,
    at_edge: bool,
    style: Style,
    link: String,
    draws_lines: [bool; 4],
}

impl Cursor {
    fn of(cursor: &grid::Cursor<Cell>) -> Self {
        let link = cursor.template.hyperlink();
        Self {
            row: cursor.point.line.0,
            column: cursor.point.column.0,
            at_edge: cursor.input_needs_wrap,
            style: Style::of(&cursor.template),
            link: link.map(|link| link.uri().to_owned()).unwrap_or_default(),
            draws_lines: CHARSETS.map(|index| cursor.charsets[index] != StandardCharset::Ascii),
        }
    }

    fn put(&self, cursor: &mut grid::Cursor<Cell>) {
        cursor.point = Point::new(index::Line(self.row), Column(self.column));
        (cursor.input_needs_wrap, cursor.template) = (self.at_edge, self.style.cell(&self.link));
        for (index, _) in CHARSETS
            .into_iter()
            .zip(self.draws_lines)
            .filter(|(_, on)| *on)
        {
            cursor.charsets[index] = StandardCharset::SpecialCharacterAndLineDrawing;
        }
    }
}

impl Screen {
    /// Writes all that [`Self::load`] needs. A frame that was being withheld is shown first.
    pub fn save(&mut self, out: &mut impl Write) -> io::Result<()> {
        let (was_packed, mut unfinished) = (self.is_packed(), Vec::new());
        self.unpack();
        if self.frame_deadline().is_some() {
            self.end_frame();
            unfinished.extend(b"\x1b[?2026h");
        }
        unfinished.extend(self.scanner.unfinished());

        let (mut cursors, mut rows, size) = (Vec::new(), Vec::new(), self.size);
        self.emulator.each_grid(|grid| {
            cursors.push([&grid.cursor, &grid.saved_cursor].map(Cursor::of));
            rows.extend((0..size.rows).map(|row| Line::whole(&grid[index::Line(row.into())][..])));
        });

        let setup = self.setup();
        let emulator = &self.emulator;
        let saved = Saved {
            rows: size.rows,
            cols: size.cols,
            revision: self.revision,
            scrolled: emulator.history.total,
            history_rows: emulator.history.len(),
            cursors,
            setup,
            unfinished,
            text_end: (emulator.text_end.line.0, emulator.text_end.column.0),
            title: emulator.title.clone(),
            titles: emulator.titles.clone(),
            kitty: emulator.kitty.clone(),
            cursor_style: emulator.cursor_style,
            cwd: self.cwd.clone().map(Into::into),
            state: self.state.clone(),
        };
        writeln!(out, "{}", serde_json::to_string(&saved)?)?;
        let history = (1..=saved.history_rows)
            .rev()
            .map(|back| emulator.history.line(back));
        for line in history.chain(rows) {
            let head = (line.bytes.len() as u32) << 1 | u32::from(line.wrapped);
            out.write_all(&head.to_le_bytes())?;
            out.write_all(&line.bytes)?;
        }
        if was_packed {
            self.pack();
        }
        Ok(())
    }

    fn setup(&mut self) -> String {
        let (region, term) = (&self.emulator.region, &mut self.emulator.term);
        let mut setup = format!("\x1b[{};{}r\x1b[3g", region.start + 1, region.end);

        // Alacritty keeps its tab stops private, so they are found by going to each.
        let cursor = term.grid().cursor.clone();
        term.grid_mut().cursor.point.column = Column(0);
        let mut column = 0;
        while column + 1 < usize::from(self.size.cols) {
            setup += &format!("\x1b[{}G\x1bH", column + 1);
            term.move_forward_tabs(1);
            column = term.grid().cursor.point.column.0.max(column + 1);
        }
        term.grid_mut().cursor = cursor;

        for (mode, number) in MODES {
            let end = if term.mode().contains(mode) { 'h' } else { 'l' };
            setup += &format!("\x1b[{number}{end}");
        }
        for index in 0..259 {
            if let Some(Rgb { r, g, b }) = term.colors()[index] {
                let which = match index {
                    ..256 => format!("4;{index}"),
                    _ => (index - 246).to_string(),
                };
                setup += &format!("\x1b]{which};rgb:{r:02x}/{g:02x}/{b:02x}\x07");
            }
        }
        setup.extend(
            term.mode()
                .contains(TermMode::APP_KEYPAD)
                .then_some("\x1b="),
        );
        setup.extend((self.emulator.charset == CharsetIndex::G1).then_some('\x0e'));
        setup
    }

    pub fn load(from: &mut impl BufRead) -> io::Result<Self> {
        let mut json = String::new();
        from.read_line(&mut json)?;
        let saved: Saved = serde_json::from_str(&json)?;
        let mut screen = Self::new(Size {
            rows: saved.rows,
            cols: saved.cols,
        });
        let mut bytes = Vec::new();
        let mut next_row = |take: &mut dyn FnMut(&Line)| {
            let mut head = [0; 4];
            from.read_exact(&mut head)?;
            let head = u32::from_le_bytes(head);
            bytes.resize((head >> 1) as usize, 0);
            from.read_exact(&mut bytes)?;
            take(&Line {
                bytes: bytes.as_slice().into(),
                wrapped: head & 1 == 1,
            });
            io::Result::Ok(())
        };
        for _ in 0..saved.history_rows {
            next_row(&mut |line| screen.emulator.history.push_line(line))?;
        }
        for (index, [cursor, saved_cursor]) in saved.cursors.iter().enumerate() {
            if index > 0 {
                screen.emulator.enter_alternate();
                // It starts out in the cursor's colour.
                screen.emulator.term.grid_mut().cursor = Default::default();
                screen.emulator.term.grid_mut().reset_region(..);
            }
            if index + 1 == saved.cursors.len() {
                screen.feed(saved.setup.as_bytes());
            }
            let grid = screen.emulator.term.grid_mut();
            for row in 0..saved.rows {
                next_row(&mut |line| line::decode(line, &mut grid[index::Line(row.into())][..]))?;
            }
            cursor.put(&mut grid.cursor);
            saved_cursor.put(&mut grid.saved_cursor);
        }
        screen.feed(&saved.unfinished);
        let emulator = &mut screen.emulator;
        emulator.text_end = Point::new(index::Line(saved.text_end.0), Column(saved.text_end.1));
        (emulator.history.total, emulator.cursor_style) = (saved.scrolled, saved.cursor_style);
        (emulator.title, emulator.titles, emulator.kitty) =
            (saved.title, saved.titles, saved.kitty);
        (screen.cwd, screen.state) = (saved.cwd.map(Into::into), saved.state);
        screen.revision = saved.revision;
        Ok(screen)
    }
}

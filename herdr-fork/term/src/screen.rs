//! What a program has drawn, and the modes that it has asked for.

mod packed;
mod saved;

use std::ffi::OsString;
use std::mem;
use std::os::unix::ffi::OsStringExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Instant;

use alacritty_terminal::index;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::vte::ansi::Processor;

use self::packed::Packed;
use crate::emulator::Emulator;
use crate::line::Line;
use crate::scanner::{Piece, Scanner};

const REPORT_LIMIT: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub rows: u16,
    pub cols: u16,
}

impl Size {
    /// A wide character needs two columns, and a grid takes 48 bytes a cell.
    fn clamped(self) -> Self {
        Self {
            rows: self.rows.clamp(1, 500),
            cols: self.cols.clamp(2, 1000),
        }
    }
}

/// The mouse events that a program wants, each kind including those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mouse {
    Off,
    Clicks,
    Drags,
    Motion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modes {
    pub bracketed_paste: bool,
    pub alt_screen: bool,
    pub kitty_keys: bool,
    pub app_cursor: bool,
    pub focus_reports: bool,
    pub mouse: Mouse,
    pub sgr_mouse: bool,
    /// On the alternate screen, the wheel stands for the arrow keys.
    pub wheel_as_arrows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    pub row: u16,
    pub col: u16,
    pub visible: bool,
    /// Its shape, as the parameter of DECSCUSR; 0 is the terminal's own.
    pub style: u8,
}

pub struct Screen {
    size: Size,
    scanner: Scanner,
    /// Made when output comes, since it is large.
    parser: Option<Box<Processor>>,
    emulator: Emulator,
    /// The grids of a quiet screen, the one in use last.
    packed: Vec<Packed>,
    revision: u64,
    faults: u32,
    cwd: Option<PathBuf>,
    state: Option<String>,
}

impl Screen {
    pub fn new(size: Size) -> Self {
        let size = size.clamped();
        Self {
            size,
            scanner: Scanner::default(),
            parser: None,
            packed: Vec::new(),
            emulator: Emulator::new(size),
            revision: 0,
            faults: 0,
            cwd: None,
            state: None,
        }
    }

    /// Takes a program's output, cut anywhere.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.change(|screen| {
            let parser = screen.parser.get_or_insert_default();
            screen.scanner.scan(bytes, |piece| match piece {
                Piece::Bytes(bytes) => parser.advance(&mut screen.emulator, bytes),
                Piece::VersionQuery => screen.emulator.reply("\x1bP>|herdr-fork\x1b\\"),
                Piece::Osc(body) if body.len() > REPORT_LIMIT => {}
                Piece::Osc(body) => {
                    if let Some(url) = body.strip_prefix(b"7;") {
                        screen.cwd = path_of(url).or(screen.cwd.take());
                    } else if let Some(fields) = body.strip_prefix(b"7501;") {
                        let fields = String::from_utf8_lossy(fields);
                        let state = fields.split(':').find_map(|f| f.strip_prefix("state="));
                        screen.state = state.map(str::to_owned);
                    }
                }
            });
        });
    }

    /// Runs every change, so that a panic in the emulator costs one screenful and no more.
    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            self.unpack();
            change(self);
            self.emulator.flush();
        }));
        if outcome.is_err() {
            *self = Self {
                revision: self.revision,
                faults: self.faults + 1,
                ..Self::new(self.size)
            };
        }
        self.revision += 1;
    }

    pub fn resize(&mut self, size: Size) {
        let size = size.clamped();
        if self.size != size {
            self.change(|screen| {
                screen.size = size;
                screen.emulator.resize(size);
            });
        }
    }

    /// When to give up on synchronized output that has not ended, by calling [`Self::end_frame`].
    pub fn frame_deadline(&self) -> Option<Instant> {
        self.parser.as_ref()?.sync_timeout().sync_timeout()
    }

    /// Shows whatever synchronized output has withheld.
    pub fn end_frame(&mut self) {
        self.change(|screen| {
            screen
                .parser
                .get_or_insert_default()
                .stop_sync(&mut screen.emulator)
        });
    }

    /// Output stopped inside synchronized output or an escape sequence.
    pub fn mid_frame(&self) -> bool {
        self.frame_deadline().is_some() || self.scanner.inside_sequence()
    }

    /// Answers to the program's queries, to be written to its input.
    pub fn take_replies(&mut self) -> Vec<u8> {
        mem::take(&mut self.emulator.outbox.borrow_mut().replies)
    }

    /// What the program last asked to have copied (OSC 52).
    pub fn take_clipboard(&mut self) -> Option<String> {
        self.emulator.outbox.borrow_mut().clipboard.take()
    }

    /// Drops the title and state that a program left behind when it ended.
    pub fn forget_reports(&mut self) {
        self.emulator.title.clear();
        self.state = None;
    }

    pub fn size(&self) -> Size {
        self.size
    }

    /// Grows with every change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// How often the emulator has panicked and been started afresh.
    pub fn faults(&self) -> u32 {
        self.faults
    }

    pub fn title(&self) -> &str {
        &self.emulator.title
    }

    /// The directory last reported with OSC 7.
    pub fn reported_cwd(&self) -> Option<&Path> {
        self.cwd.as_deref()
    }

    /// The state last reported with OSC 7501, such as `working`.
    pub fn reported_state(&self) -> Option<&str> {
        self.state.as_deref()
    }

    pub fn modes(&self) -> Modes {
        let on = |mode| self.emulator.term.mode().contains(mode);
        let mouse = [
            (TermMode::MOUSE_MOTION, Mouse::Motion),
            (TermMode::MOUSE_DRAG, Mouse::Drags),
            (TermMode::MOUSE_REPORT_CLICK, Mouse::Clicks),
        ];
        let mouse = mouse.into_iter().find(|(mode, _)| on(*mode));
        Modes {
            bracketed_paste: on(TermMode::BRACKETED_PASTE),
            alt_screen: on(TermMode::ALT_SCREEN),
            kitty_keys: self.emulator.kitty_keys(),
            app_cursor: on(TermMode::APP_CURSOR),
            focus_reports: on(TermMode::FOCUS_IN_OUT),
            mouse: mouse.map_or(Mouse::Off, |(_, mouse)| mouse),
            sgr_mouse: on(TermMode::SGR_MOUSE),
            wheel_as_arrows: on(TermMode::ALT_SCREEN | TermMode::ALTERNATE_SCROLL),
        }
    }

    pub fn cursor(&self) -> Cursor {
        let term = &self.emulator.term;
        let point = term.grid().cursor.point;
        Cursor {
            row: point.line.0 as u16,
            col: point.column.0 as u16,
            visible: term.mode().contains(TermMode::SHOW_CURSOR),
            style: self.emulator.cursor_style,
        }
    }

    /// Rows above the screen. The alternate screen has none.
    pub fn history_len(&self) -> usize {
        match self.emulator.term.mode().contains(TermMode::ALT_SCREEN) {
            true => 0,
            false => self.emulator.history.len(),
        }
    }

    /// Rows that ever scrolled off, by which a view of the history can keep its place.
    pub fn scrolled(&self) -> u64 {
        self.emulator.history.total
    }

    /// Row 0 is the top of the screen, and negative rows are history.
    pub fn line(&self, row: isize) -> Option<Line<'_>> {
        if row < 0 {
            let back = row.unsigned_abs();
            return (back <= self.history_len()).then(|| self.emulator.history.line(back));
        }
        (row < self.size.rows as isize).then(|| match self.packed.last() {
            Some(packed) => packed.line(row as usize),
            None => Line::of(&self.emulator.term.grid()[index::Line(row as i32)][..]),
        })
    }
}

/// The path of `file://host/path`, unless it is on another machine, as it is under ssh.
fn path_of(url: &[u8]) -> Option<PathBuf> {
    let rest = url.strip_prefix(b"file://")?;
    let (host, path) = rest.split_at(memchr::memchr(b'/', rest)?);
    let own = [&b""[..], b"localhost", &crate::platform::host_name()];
    own.iter().find(|name| name.eq_ignore_ascii_case(host))?;
    Some(OsString::from_vec(percent_encoding::percent_decode(path).collect()).into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Read;

    #[test]
    fn a_panic_in_the_emulator_costs_one_screenful() {
        let mut screen = Screen::new(Size { rows: 3, cols: 10 });
        screen.feed(b"before");
        // No known output makes it panic, so put its cursor where none could.
        screen.emulator.term.grid_mut().cursor.point.column.0 = 99;
        screen.feed("é".as_bytes());
        screen.feed(b"after");
        assert_eq!(screen.faults(), 1);
        assert_eq!(screen.read(Read::VISIBLE), "after\n");
    }
}

//! Alacritty's terminal, with no history of its own, behind a handler that catches rows as they
//! scroll off and bounds whatever a program could make grow.

mod handler;
mod joining;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::{Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{CharsetIndex, Handler, StandardCharset};
use unicode_width::UnicodeWidthChar;

use crate::Size;
use crate::history::History;

/// What a program sent that is not for the screen.
#[derive(Default)]
pub(crate) struct Outbox {
    pub replies: Vec<u8>,
    pub clipboard: Option<String>,
}

pub(crate) struct Listener(Rc<RefCell<Outbox>>);

impl EventListener for Listener {
    fn send_event(&self, event: Event) {
        match event {
            Event::PtyWrite(text) => self.0.borrow_mut().replies.extend(text.as_bytes()),
            Event::ClipboardStore(_, text) => self.0.borrow_mut().clipboard = Some(text),
            _ => {}
        }
    }
}

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.rows.into()
    }
    fn screen_lines(&self) -> usize {
        self.rows.into()
    }
    fn columns(&self) -> usize {
        self.cols.into()
    }
}

pub(crate) struct Emulator {
    pub term: Term<Listener>,
    pub history: History,
    pub outbox: Rc<RefCell<Outbox>>,
    pub title: String,
    /// The parameter of the last DECSCUSR.
    pub cursor_style: u8,
    pub titles: Vec<String>,
    /// Whether kitty keys are on, as a stack for each of the two screens.
    pub kitty: [Vec<bool>; 2],
    /// A copy of the scrolling region, which alacritty keeps private.
    pub region: Range<usize>,
    pub charset: CharsetIndex,
    /// ASCII not yet on the grid: a run is written far faster than its characters one by one.
    pending: Vec<u8>,
    /// Where the last text ended, which tells a space that was written from an empty cell.
    pub text_end: Point,
}

impl Emulator {
    pub fn new(size: Size) -> Self {
        let outbox = Rc::<RefCell<Outbox>>::default();
        let config = Config {
            scrolling_history: 0,
            ..Config::default()
        };
        let mut emulator = Self {
            term: Term::new(config, &size, Listener(outbox.clone())),
            history: History::default(),
            outbox,
            title: String::new(),
            cursor_style: 0,
            titles: Vec::new(),
            kitty: Default::default(),
            region: 0..size.rows.into(),
            charset: CharsetIndex::G0,
            pending: Vec::new(),
            text_end: Point::default(),
        };
        emulator.free_alternate();
        emulator
    }

    /// The alternate grid is half of a quiet pane's memory, and holds nothing while it is not in use.
    fn free_alternate(&mut self) {
        let saved_cursor = self.term.grid().saved_cursor.clone();
        self.term.swap_alt();
        *self.term.grid_mut() = Grid::new(1, 2, 0);
        self.term.swap_alt();
        self.term.grid_mut().saved_cursor = saved_cursor;
    }

    pub fn enter_alternate(&mut self) {
        let mut grid = Grid::new(self.term.screen_lines(), self.term.columns(), 0);
        grid.cursor = self.term.grid().cursor.clone();
        grid.reset_region(..);
        self.term.swap_alt();
        *self.term.grid_mut() = grid;
    }

    /// Visits the main grid, and then the alternate one if it is in use.
    pub fn each_grid(&mut self, mut visit: impl FnMut(&mut Grid<Cell>)) {
        if self.on_alt_screen() {
            // Only the active grid can be reached, and entering the alternate one blanks it.
            let alternate = std::mem::replace(self.term.grid_mut(), Grid::new(1, 2, 0));
            self.term.swap_alt();
            visit(self.term.grid_mut());
            self.term.swap_alt();
            *self.term.grid_mut() = alternate;
        }
        visit(self.term.grid_mut());
    }

    pub fn reply(&self, text: &str) {
        self.outbox.borrow_mut().replies.extend(text.as_bytes());
    }

    pub fn on_alt_screen(&self) -> bool {
        self.term.mode().contains(TermMode::ALT_SCREEN)
    }

    pub fn kitty_keys(&self) -> bool {
        self.kitty[usize::from(self.on_alt_screen())].last() == Some(&true)
    }

    /// Reflows the main screen into the history, and frees the thousand spare rows that
    /// alacritty adds to a grid whenever it grows.
    pub fn resize(&mut self, size: Size) {
        // Only the active grid can be reached, and entering the alternate one blanks it.
        let alternate = self.on_alt_screen().then(|| self.term.grid().clone());
        if alternate.is_some() {
            self.term.swap_alt();
        }
        if self.term.columns() != size.columns() {
            self.history.reflow(size.cols);
        }
        self.term.grid_mut().update_history(usize::from(u16::MAX));
        self.term.resize(size);
        let grid = self.term.grid_mut();
        for row in grid.topmost_line().0..0 {
            self.history.push(&grid[Line(row)][..]);
        }
        grid.update_history(0);
        grid.truncate();
        if let Some(mut grid) = alternate {
            self.term.swap_alt();
            grid.resize(false, size.screen_lines(), size.columns());
            grid.truncate();
            *self.term.grid_mut() = grid;
        } else {
            self.free_alternate();
        }
        self.region = 0..size.rows.into();
    }

    #[inline]
    pub fn flush(&mut self) {
        if !self.pending.is_empty() {
            self.write_pending();
        }
    }

    fn write_pending(&mut self) {
        let plain = !self.term.mode().contains(TermMode::INSERT)
            && self.term.grid().cursor.charsets[self.charset] == StandardCharset::Ascii;
        let mut done = 0;
        while done < self.pending.len() {
            let grid = self.term.grid_mut();
            if plain && !grid.cursor.input_needs_wrap {
                let (point, template) = (grid.cursor.point, grid.cursor.template.clone());
                // The last column and halves of wide characters are left to alacritty.
                let end = (point.column + (self.pending.len() - done)).min(grid.last_column());
                let cells = grid[point.line][point.column..end].iter_mut();
                let wide = Flags::WIDE_CHAR | Flags::WIDE_CHAR_SPACER;
                let mut written = 0;
                for (cell, byte) in cells.zip(&self.pending[done..]) {
                    if cell.flags.intersects(wide) {
                        break;
                    }
                    // Field by field, which spares a clone and a drop for each cell.
                    cell.c = char::from(*byte);
                    (cell.fg, cell.bg, cell.flags) = (template.fg, template.bg, template.flags);
                    if cell.extra.is_some() | template.extra.is_some() {
                        cell.extra = template.extra.clone();
                    }
                    written += 1;
                }
                grid.cursor.point.column += written;
                done += written;
            }
            if let Some(&byte) = self.pending.get(done) {
                self.write_char(byte.into());
                done += 1;
            }
        }
        self.pending.clear();
        self.text_end = self.term.grid().cursor.point;
    }

    fn write_char(&mut self, c: char) {
        let Some(width) = c.width() else { return };
        if c.is_ascii() || !self.join(c, width) {
            self.place(c, width);
        }
        self.text_end = self.term.grid().cursor.point;
    }

    /// Starts a cell at the cursor.
    fn place(&mut self, c: char, width: usize) {
        let grid = self.term.grid();
        if grid.cursor.input_needs_wrap {
            self.wrap(Flags::empty());
        } else if width > 1 && grid.cursor.point.column == grid.last_column() {
            self.wrap(Flags::LEADING_WIDE_CHAR_SPACER);
        }
        self.free_lone_halves(width);
        self.term.input(c);
    }

    /// An erase can leave the second half of a wide cell. Writing on that, alacritty would blank
    /// whatever is now before it.
    fn free_lone_halves(&mut self, width: usize) {
        let grid = self.term.grid_mut();
        let Point { line, column } = grid.cursor.point;
        let row = &mut grid[line][..];
        for at in column.0.max(1)..row.len().min(column.0 + width) {
            if row[at].flags.contains(Flags::WIDE_CHAR_SPACER)
                && !row[at - 1].flags.contains(Flags::WIDE_CHAR)
            {
                row[at].flags.remove(Flags::WIDE_CHAR_SPACER);
            }
        }
    }

    /// Wraps ahead of alacritty, which would scroll a row away before it could be kept.
    fn wrap(&mut self, filler: Flags) {
        if !self.term.mode().contains(TermMode::LINE_WRAP) {
            return;
        }
        if !filler.is_empty() {
            self.free_lone_halves(1);
            self.term.input(' ');
        }
        self.term.grid_mut().cursor_cell().flags |= Flags::WRAPLINE | filler;
        self.before_linefeed();
        self.term.linefeed();
        self.term.carriage_return();
    }

    fn before_linefeed(&mut self) {
        if self.term.grid().cursor.point.line.0 as usize + 1 == self.region.end {
            self.keep_top_rows(1);
        }
    }

    fn keep_top_rows(&mut self, count: usize) {
        if self.region.start == 0 && !self.on_alt_screen() {
            for row in 0..count.min(self.region.end) {
                self.history.push(&self.term.grid()[Line(row as i32)][..]);
            }
        }
    }
}

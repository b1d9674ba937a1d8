//! Alacritty's terminal, with no history of its own, behind a handler that catches rows as they
//! scroll off and bounds whatever a program could make grow.

mod joining;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::{Dimensions, Grid};
use alacritty_terminal::index::{Line, Point};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, ClearMode, CursorShape, CursorStyle, Handler, Hyperlink, KeyboardModes,
    KeyboardModesApplyBehavior, LineClearMode, Mode, NamedPrivateMode, PrivateMode, Rgb,
    StandardCharset, TabulationClearMode,
};
use unicode_width::UnicodeWidthChar;

use crate::Size;
use crate::history::History;
use crate::palette::default_color;

const STACK_LIMIT: usize = 16;
const TITLE_LIMIT: usize = 1024;
const LINK_LIMIT: usize = 2048;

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

    pub fn reply(&self, text: &str) {
        self.outbox.borrow_mut().replies.extend(text.as_bytes());
    }

    pub fn on_alt_screen(&self) -> bool {
        self.term.mode().contains(TermMode::ALT_SCREEN)
    }

    pub fn kitty_keys(&self) -> bool {
        self.kitty[usize::from(self.on_alt_screen())].last() == Some(&true)
    }

    fn kitty_stack(&mut self) -> &mut Vec<bool> {
        &mut self.kitty[usize::from(self.on_alt_screen())]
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
        self.term.input(c);
    }

    /// Wraps ahead of alacritty, which would scroll a row away before it could be kept.
    fn wrap(&mut self, filler: Flags) {
        if !self.term.mode().contains(TermMode::LINE_WRAP) {
            return;
        }
        if !filler.is_empty() {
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

    /// Alacritty knows only the newest way to ask for the alternate screen.
    fn private_mode(&mut self, mode: PrivateMode) -> PrivateMode {
        self.flush();
        if mode == NamedPrivateMode::ColumnMode.into() {
            self.region = 0..self.term.screen_lines();
        }
        match mode.raw() {
            47 | 1047 => NamedPrivateMode::SwapScreenAndSetRestoreCursor.into(),
            _ => mode,
        }
    }
}

fn push_bounded<T>(stack: &mut Vec<T>, item: T) {
    if stack.len() == STACK_LIMIT {
        stack.remove(0);
    }
    stack.push(item);
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[inline]
        fn $name(&mut self, $($argument: $kind),*) {
            self.flush();
            self.term.$name($($argument),*);
        }
    )*};
}

impl Handler for Emulator {
    forward! {
        goto(line: i32, column: usize); goto_line(line: i32); goto_col(column: usize);
        move_up(n: usize); move_down(n: usize); move_forward(n: usize); move_backward(n: usize);
        move_down_and_cr(n: usize); move_up_and_cr(n: usize); backspace(); carriage_return();
        move_backward_tabs(n: u16); move_forward_tabs(n: u16); set_horizontal_tabstop();
        clear_tabs(mode: TabulationClearMode); set_tabs(interval: u16);
        save_cursor_position(); restore_cursor_position(); reverse_index(); scroll_down(n: usize);
        insert_blank(n: usize); insert_blank_lines(n: usize); delete_lines(n: usize);
        erase_chars(n: usize); delete_chars(n: usize); clear_line(mode: LineClearMode); decaln();
        terminal_attribute(attribute: Attr); set_mode(mode: Mode); unset_mode(mode: Mode);
        set_keypad_application_mode(); unset_keypad_application_mode();
        configure_charset(index: CharsetIndex, charset: StandardCharset);
        set_cursor_shape(shape: CursorShape); set_color(index: usize, color: Rgb);
        reset_color(index: usize); clipboard_store(kind: u8, base64: &[u8]);
        identify_terminal(intermediate: Option<char>); device_status(kind: usize);
        report_mode(mode: Mode); report_private_mode(mode: PrivateMode); text_area_size_chars();
    }

    #[inline]
    fn input(&mut self, c: char) {
        if matches!(c, ' '..='~') && self.pending.len() < 256 {
            self.pending.push(c as u8);
        } else {
            self.flush();
            self.write_char(c);
        }
    }

    fn linefeed(&mut self) {
        self.flush();
        self.before_linefeed();
        self.term.linefeed();
    }

    fn newline(&mut self) {
        self.flush();
        self.before_linefeed();
        self.term.newline();
    }

    fn put_tab(&mut self, count: u16) {
        self.flush();
        match self.term.grid().cursor.input_needs_wrap {
            true => self.wrap(Flags::empty()),
            false => self.term.put_tab(count),
        }
    }

    fn scroll_up(&mut self, count: usize) {
        self.flush();
        self.keep_top_rows(count);
        self.term.scroll_up(count);
    }

    fn clear_screen(&mut self, mode: ClearMode) {
        self.flush();
        match mode {
            ClearMode::Saved => self.history.clear(),
            ClearMode::All => self.term.grid_mut().reset_region(..),
            _ => self.term.clear_screen(mode),
        }
    }

    fn set_scrolling_region(&mut self, top: usize, bottom: Option<usize>) {
        self.flush();
        let rows = self.term.screen_lines();
        let bottom = bottom.unwrap_or(rows).min(rows);
        if top < bottom {
            self.region = top.saturating_sub(1)..bottom;
            self.term.set_scrolling_region(top, Some(bottom));
        }
    }

    fn set_private_mode(&mut self, mode: PrivateMode) {
        let mode = self.private_mode(mode);
        match mode == NamedPrivateMode::SwapScreenAndSetRestoreCursor.into()
            && !self.on_alt_screen()
        {
            true => self.enter_alternate(),
            false => self.term.set_private_mode(mode),
        }
    }

    fn unset_private_mode(&mut self, mode: PrivateMode) {
        let mode = self.private_mode(mode);
        let was_alternate = self.on_alt_screen();
        self.term.unset_private_mode(mode);
        if was_alternate && !self.on_alt_screen() {
            self.free_alternate();
        }
    }

    fn set_active_charset(&mut self, index: CharsetIndex) {
        self.flush();
        self.charset = index;
        self.term.set_active_charset(index);
    }

    fn reset_state(&mut self) {
        self.flush();
        self.term.reset_state();
        self.free_alternate();
        self.history.clear();
        self.title.clear();
        self.kitty = Default::default();
        self.region = 0..self.term.screen_lines();
        self.charset = CharsetIndex::G0;
        self.cursor_style = 0;
    }

    fn set_cursor_style(&mut self, style: Option<CursorStyle>) {
        self.cursor_style = style.map_or(0, |style| {
            let steady = match style.shape {
                CursorShape::Underline => 4,
                CursorShape::Beam => 6,
                _ => 2,
            };
            steady - u8::from(style.blinking)
        });
    }

    fn set_title(&mut self, title: Option<String>) {
        self.title = title.unwrap_or_default();
        if self.title.len() > TITLE_LIMIT {
            self.title = self.title[..self.title.floor_char_boundary(TITLE_LIMIT)].to_owned();
        }
        self.title.retain(|c| !c.is_control());
    }

    fn set_hyperlink(&mut self, link: Option<Hyperlink>) {
        self.flush();
        // A window passes it on to the owner's terminal, where it must not end its own sequence.
        let fit =
            |link: &Hyperlink| link.uri.len() <= LINK_LIMIT && !link.uri.contains(char::is_control);
        self.term
            .set_hyperlink(link.filter(fit).map(|link| Hyperlink { id: None, ..link }));
    }

    fn push_title(&mut self) {
        push_bounded(&mut self.titles, self.title.clone());
    }

    fn pop_title(&mut self) {
        if let Some(title) = self.titles.pop() {
            self.title = title;
        }
    }

    fn dynamic_color_sequence(&mut self, prefix: String, index: usize, end: &str) {
        let Rgb { r, g, b } = self.term.colors()[index].unwrap_or_else(|| default_color(index));
        self.reply(&format!(
            "\x1b]{prefix};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{end}"
        ));
    }

    // Keys are encoded at kitty's first level only, so that is all a program is told it has.
    fn report_keyboard_mode(&mut self) {
        self.reply(&format!("\x1b[?{}u", u8::from(self.kitty_keys())));
    }

    fn push_keyboard_mode(&mut self, mode: KeyboardModes) {
        push_bounded(self.kitty_stack(), !mode.is_empty());
    }

    fn pop_keyboard_modes(&mut self, count: u16) {
        let stack = self.kitty_stack();
        stack.truncate(stack.len().saturating_sub(count.into()));
    }

    fn set_keyboard_mode(&mut self, mode: KeyboardModes, apply: KeyboardModesApplyBehavior) {
        let was_on = self.kitty_stack().pop().unwrap_or(false);
        let named = mode.contains(KeyboardModes::DISAMBIGUATE_ESC_CODES);
        self.kitty_stack().push(match apply {
            KeyboardModesApplyBehavior::Replace => !mode.is_empty(),
            KeyboardModesApplyBehavior::Union => was_on || named,
            KeyboardModesApplyBehavior::Difference => was_on && !named,
        });
    }
}

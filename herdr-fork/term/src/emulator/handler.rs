//! What each control sequence does: most go on to alacritty, and the rest are bounded or kept here.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, ClearMode, CursorShape, CursorStyle, Handler, Hyperlink, KeyboardModes,
    KeyboardModesApplyBehavior, LineClearMode, Mode, NamedPrivateMode, PrivateMode, Rgb,
    StandardCharset, TabulationClearMode,
};

use super::Emulator;
use crate::palette::default_color;

const STACK_LIMIT: usize = 16;
const TITLE_LIMIT: usize = 1024;
const LINK_LIMIT: usize = 2048;

impl Emulator {
    fn kitty_stack(&mut self) -> &mut Vec<bool> {
        &mut self.kitty[usize::from(self.on_alt_screen())]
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

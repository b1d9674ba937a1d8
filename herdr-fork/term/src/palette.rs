//! The colours that a program is told it has. A pane must answer even when no window shows it.

use std::cell::Cell;

use alacritty_terminal::vte::ansi::{NamedColor, Rgb};

thread_local! {
    static TEXT_AND_BACKGROUND: Cell<[[u8; 3]; 2]> = const { Cell::new([[0xe5; 3], [0; 3]]) };
}

/// Sets what every screen of this thread answers from now on, in place of grey on black.
pub fn set_default_colors(text: [u8; 3], background: [u8; 3]) {
    TEXT_AND_BACKGROUND.set([text, background]);
}

pub fn default_colors() -> [[u8; 3]; 2] {
    TEXT_AND_BACKGROUND.get()
}

/// The numbered colours are xterm's.
pub(crate) fn default_color(index: usize) -> Rgb {
    let [r, g, b] = match u8::try_from(index) {
        Ok(8) => [0x7f; 3],
        Ok(n @ 0..16) => [1, 2, 4].map(|bit| u8::from(n & bit != 0) * [0xcd, 0xff][index / 8]),
        Ok(n @ 16..232) => [36, 6, 1].map(|unit| match (n - 16) / unit % 6 {
            0 => 0,
            level => 55 + 40 * level,
        }),
        Ok(n) => [8 + 10 * (n - 232); 3],
        Err(_) => TEXT_AND_BACKGROUND.get()[usize::from(index == NamedColor::Background as usize)],
    };
    Rgb { r, g, b }
}

//! One row of text in compact form: UTF-8, with a marker and a [`Style`] wherever the style changes.

use std::borrow::Cow;
use std::iter;

use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi;
use unicode_width::UnicodeWidthChar;

/// Never a byte of UTF-8.
const MARKER: u8 = 0xff;
const STYLE_BYTES: usize = 9;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

impl Color {
    fn of(color: ansi::Color) -> Self {
        match color {
            ansi::Color::Named(name) if (name as usize) < 16 => Self::Indexed(name as u8),
            ansi::Color::Named(_) => Self::Default,
            ansi::Color::Indexed(index) => Self::Indexed(index),
            ansi::Color::Spec(rgb) => Self::Rgb(rgb.r, rgb.g, rgb.b),
        }
    }

    fn pack(self) -> [u8; 4] {
        match self {
            Self::Default => [0; 4],
            Self::Indexed(index) => [1, index, 0, 0],
            Self::Rgb(r, g, b) => [2, r, g, b],
        }
    }

    fn unpack(bytes: &[u8]) -> Self {
        match bytes[0] {
            0 => Self::Default,
            1 => Self::Indexed(bytes[1]),
            _ => Self::Rgb(bytes[1], bytes[2], bytes[3]),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub fg: Color,
    pub bg: Color,
    /// One bit for each entry of `ATTRIBUTES`.
    attributes: u8,
}

const ATTRIBUTES: [(Flags, u8); 7] = [
    (Flags::BOLD, 1),
    (Flags::DIM, 2),
    (Flags::ITALIC, 3),
    (Flags::ALL_UNDERLINES, 4),
    (Flags::INVERSE, 7),
    (Flags::HIDDEN, 8),
    (Flags::STRIKEOUT, 9),
];

impl Style {
    fn of(cell: &Cell) -> Self {
        let set =
            |(bit, (flag, _)): (usize, &(Flags, u8))| u8::from(cell.flags.intersects(*flag)) << bit;
        Self {
            fg: Color::of(cell.fg),
            bg: Color::of(cell.bg),
            attributes: ATTRIBUTES.iter().enumerate().map(set).sum(),
        }
    }

    /// The SGR parameters of its attributes, such as 1 for bold.
    pub fn attributes(self) -> impl Iterator<Item = u8> {
        let all = ATTRIBUTES.iter().enumerate();
        all.filter(move |(bit, _)| self.attributes & (1 << bit) != 0)
            .map(|(_, (_, code))| *code)
    }

    pub(crate) fn write(self, out: &mut Vec<u8>) {
        out.push(MARKER);
        out.extend(self.fg.pack());
        out.extend(self.bg.pack());
        out.push(self.attributes);
    }
}

/// A character with its combining marks.
#[derive(Clone, Copy, Debug)]
pub struct Glyph<'a> {
    pub text: &'a str,
    /// One column or two.
    pub width: u16,
    pub style: Style,
}

/// A row of the screen or of its history, without the blanks at its end.
pub struct Line<'a> {
    pub(crate) bytes: Cow<'a, [u8]>,
    /// The text ran on into the next row.
    pub wrapped: bool,
}

impl Line<'_> {
    /// The stretches of text that share a style.
    pub fn runs(&self) -> impl Iterator<Item = (Style, &str)> {
        let mut rest = &*self.bytes;
        iter::from_fn(move || {
            let mut style = Style::default();
            if *rest.first()? == MARKER {
                style = Style {
                    fg: Color::unpack(&rest[1..]),
                    bg: Color::unpack(&rest[5..]),
                    attributes: rest[STYLE_BYTES],
                };
                rest = &rest[1 + STYLE_BYTES..];
            }
            let text;
            (text, rest) = rest.split_at(memchr::memchr(MARKER, rest).unwrap_or(rest.len()));
            Some((style, str::from_utf8(text).unwrap_or_default()))
        })
    }

    pub fn glyphs(&self) -> impl Iterator<Item = Glyph<'_>> {
        self.runs().flat_map(|(style, mut rest)| {
            iter::from_fn(move || {
                let mut chars = rest.char_indices();
                let first = chars.next()?.1;
                let (width, mut last) = (first.width().unwrap_or(1).clamp(1, 2) as u16, first);
                let next = chars.find(|&(_, c)| {
                    let last = std::mem::replace(&mut last, c);
                    c.width() != Some(0) && !crate::emoji::joins(first, last, c)
                });
                let text;
                (text, rest) = rest.split_at(next.map_or(rest.len(), |(at, _)| at));
                Some(Glyph { text, width, style })
            })
        })
    }
}

/// Appends a row of the grid to `out`, and tells whether it wraps.
pub(crate) fn encode(cells: &[Cell], out: &mut Vec<u8>) -> bool {
    const BACKGROUND: ansi::Color = ansi::Color::Named(ansi::NamedColor::Background);
    const SHOWN_ON_A_BLANK: Flags = Flags::INVERSE
        .union(Flags::ALL_UNDERLINES)
        .union(Flags::STRIKEOUT)
        .union(Flags::WIDE_CHAR_SPACER)
        .union(Flags::WRAPLINE);
    let used = cells.iter().rposition(|cell| {
        !matches!(cell.c, ' ' | '\t')
            || cell.bg != BACKGROUND
            || cell.flags.intersects(SHOWN_ON_A_BLANK)
            || cell.extra.is_some()
    });
    let blank = Cell::default();
    let (mut previous, mut style) = (&blank, Style::default());
    let mut cells_left = cells[..used.map_or(0, |last| last + 1)].iter();
    while let Some(cell) = cells_left.next() {
        if cell.flags.contains(Flags::LEADING_WIDE_CHAR_SPACER) {
            continue;
        }
        if cell.flags != previous.flags || cell.fg != previous.fg || cell.bg != previous.bg {
            previous = cell;
            if style != Style::of(cell) {
                style = Style::of(cell);
                style.write(out);
            }
        }
        // Most text is runs of ASCII in one style, which need none of the care below.
        if is_plain(cell) {
            out.push(cell.c as u8);
            let rest = cells_left.as_slice();
            let taken = match (cell.fg, cell.bg) {
                // The usual case gets a loop of its own, in which colours compare as bytes.
                (fg @ ansi::Color::Named(_), BACKGROUND) => {
                    copy_run(rest, cell.flags, fg, BACKGROUND, out)
                }
                (fg, bg) => copy_run(rest, cell.flags, fg, bg, out),
            };
            cells_left = rest[taken..].iter();
            continue;
        }
        let mut push = |c: char| out.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
        match cell.c {
            '\t' => out.push(b' '),
            c if c.is_ascii() => out.push(c as u8),
            c if !cell.flags.contains(Flags::WIDE_CHAR) => push(c),
            // An erase or a resize can take the second half of a wide character, which then has no room.
            c => match cells_left.as_slice().first() {
                Some(next) if next.flags.contains(Flags::WIDE_CHAR_SPACER) => {
                    push(c);
                    cells_left.next();
                }
                _ => push(' '),
            },
        }
        for mark in cell.zerowidth().unwrap_or_default() {
            out.extend(mark.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
    cells
        .last()
        .is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
}

fn is_plain(cell: &Cell) -> bool {
    matches!(cell.c, ' '..='~') & cell.extra.is_none()
}

/// Appends the leading cells that are plain and have this style, and counts them.
#[inline(always)]
fn copy_run(
    cells: &[Cell],
    flags: Flags,
    fg: ansi::Color,
    bg: ansi::Color,
    out: &mut Vec<u8>,
) -> usize {
    let start = out.len();
    out.resize(start + cells.len(), 0);
    let mut taken = 0;
    for (cell, byte) in cells.iter().zip(&mut out[start..]) {
        if !(is_plain(cell) && cell.flags == flags && cell.fg == fg && cell.bg == bg) {
            break;
        }
        *byte = cell.c as u8;
        taken += 1;
    }
    out.truncate(start + taken);
    taken
}

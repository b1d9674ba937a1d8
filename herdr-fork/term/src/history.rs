//! The rows that scrolled off the screen, at about a byte a character.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::mem;

use alacritty_terminal::term::cell::Cell;

use crate::line::{self, Line};

const LIMIT: usize = 10_000;
/// Rows are kept in blocks so that forgetting old ones moves nothing.
const BLOCK_ROWS: usize = 128;

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    /// Where each row ends in `bytes`, and whether it wraps.
    rows: Vec<(u32, bool)>,
}

#[derive(Default)]
pub(crate) struct History {
    blocks: VecDeque<Block>,
    stored: usize,
    /// Rows that ever scrolled off, including those forgotten since.
    pub total: u64,
}

impl History {
    pub fn len(&self) -> usize {
        self.stored.min(LIMIT)
    }

    pub fn push(&mut self, cells: &[Cell]) {
        self.append(|out| line::encode(cells, out));
        self.total += 1;
    }

    /// Adds a row that is already in compact form.
    pub fn push_line(&mut self, line: &Line) {
        self.append(|out| {
            out.extend(&*line.bytes);
            line.wrapped
        });
    }

    fn append(&mut self, write: impl FnOnce(&mut Vec<u8>) -> bool) {
        if self.stored.is_multiple_of(BLOCK_ROWS) {
            let mut bytes = Vec::new();
            if let Some(full) = self.blocks.back_mut() {
                // The next block takes over the grown buffer, and this one keeps an exact copy.
                let exact = full.bytes.clone();
                bytes = mem::replace(&mut full.bytes, exact);
                bytes.clear();
            }
            if self.stored >= LIMIT + BLOCK_ROWS {
                self.blocks.pop_front();
                self.stored -= BLOCK_ROWS;
            }
            let rows = Vec::with_capacity(BLOCK_ROWS);
            self.blocks.push_back(Block { bytes, rows });
        }
        let block = self.blocks.back_mut().expect("a block has room");
        let wrapped = write(&mut block.bytes);
        block.rows.push((block.bytes.len() as u32, wrapped));
        self.stored += 1;
    }

    /// The row that is `back` rows above the screen, from 1 to `len()`.
    pub fn line(&self, back: usize) -> Line<'_> {
        let index = self.stored - back;
        let (block, row) = (&self.blocks[index / BLOCK_ROWS], index % BLOCK_ROWS);
        let start = row.checked_sub(1).map_or(0, |above| block.rows[above].0);
        let (end, wrapped) = block.rows[row];
        let bytes = Cow::Borrowed(&block.bytes[start as usize..end as usize]);
        Line { bytes, wrapped }
    }

    pub fn clear(&mut self) {
        self.blocks = VecDeque::new();
        self.stored = 0;
    }

    /// Wraps every line afresh at `cols`.
    pub fn reflow(&mut self, cols: u16) {
        let old = mem::take(self);
        let mut row = Vec::new();
        let (mut width, mut last) = (0, None);
        let mut finish = |row: &mut Vec<u8>, wrapped| {
            self.append(|out| {
                out.append(row);
                wrapped
            });
            (0, None)
        };
        let lines: Vec<_> = (1..=old.len())
            .rev()
            .map(|back| (back, old.line(back)))
            .collect();
        for &(back, ref line) in &lines {
            // No character is wider in columns than in bytes, so most lines need no measuring.
            if row.is_empty() && !line.wrapped && line.bytes.len() <= usize::from(cols) {
                row.extend(&*line.bytes);
            } else {
                for glyph in line.glyphs() {
                    if width + glyph.width > cols {
                        (width, last) = finish(&mut row, true);
                    }
                    glyph.write(last.replace(glyph), &mut row);
                    width += glyph.width;
                }
            }
            if !line.wrapped || back == 1 {
                (width, last) = finish(&mut row, line.wrapped);
            }
        }
        self.total = old.total.max(self.stored as u64);
    }
}

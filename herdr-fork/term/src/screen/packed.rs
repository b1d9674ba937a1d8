//! A quiet screen in the history's compact form: about a byte a character, where a grid takes 24 a
//! cell. It reads the same, and any change unpacks it first.

use std::mem;

use alacritty_terminal::grid::Grid;
use alacritty_terminal::index;
use alacritty_terminal::term::cell::Cell;

use super::{Screen, Size};
use crate::line::{self, Line};

/// The rows of a grid.
pub(super) struct Packed {
    bytes: Box<[u8]>,
    rows: Box<[Row]>,
}

/// Its place in the bytes. Blanks that have a style follow what is shown.
struct Row {
    start: u32,
    shown_end: u32,
    end: u32,
    wrapped: bool,
}

impl Packed {
    /// Leaves the grid its cursors, and next to no cells.
    fn take(grid: &mut Grid<Cell>, size: Size) -> Self {
        let mut bytes = Vec::new();
        let pack = |row: u16| {
            let (cells, start) = (&grid[index::Line(row.into())][..], bytes.len());
            let whole = Line::whole(cells);
            bytes.extend(&*whole.bytes);
            Row {
                start: start as u32,
                shown_end: (start + Line::of(cells).bytes.len()) as u32,
                end: bytes.len() as u32,
                wrapped: whole.wrapped,
            }
        };
        let rows = (0..size.rows).map(pack).collect();
        blank(grid, Size { rows: 1, cols: 2 });
        Self {
            bytes: bytes.into(),
            rows,
        }
    }

    fn put_back(&self, grid: &mut Grid<Cell>, size: Size) {
        blank(grid, size);
        for (index, row) in self.rows.iter().enumerate() {
            let cells = &mut grid[index::Line(index as i32)][..];
            line::decode(&self.part(row, row.end), cells);
        }
    }

    pub fn line(&self, row: usize) -> Line<'_> {
        self.part(&self.rows[row], self.rows[row].shown_end)
    }

    fn part(&self, row: &Row, end: u32) -> Line<'_> {
        Line {
            bytes: self.bytes[row.start as usize..end as usize].into(),
            wrapped: row.wrapped,
        }
    }
}

fn blank(grid: &mut Grid<Cell>, size: Size) {
    let old = mem::replace(grid, Grid::new(size.rows.into(), size.cols.into(), 0));
    (grid.cursor, grid.saved_cursor) = (old.cursor, old.saved_cursor);
}

impl Screen {
    /// Frees the grids and the parser, unless output stopped halfway through something.
    pub fn pack(&mut self) {
        if self.packed.is_empty() && !self.mid_frame() && self.scanner.unfinished().is_empty() {
            let (packed, size) = (&mut self.packed, self.size);
            self.emulator
                .each_grid(|grid| packed.push(Packed::take(grid, size)));
            self.parser = None;
        }
    }

    pub fn is_packed(&self) -> bool {
        !self.packed.is_empty()
    }

    pub(super) fn unpack(&mut self) {
        if self.is_packed() {
            let (mut packed, size) = (mem::take(&mut self.packed).into_iter(), self.size);
            self.emulator.each_grid(|grid| {
                packed
                    .next()
                    .expect("one for each grid")
                    .put_back(grid, size);
            });
        }
    }
}

//! Keeping the characters of a grapheme cluster in one cell of the grid.

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Point};
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::vte::ansi::Handler;

use super::Emulator;
use crate::cluster;

const MARKS_LIMIT: usize = 32;
/// Any character of two columns, to make room for a cluster that has grown to that.
const WIDE_BLANK: char = '\u{3000}';

impl Emulator {
    /// The cell whose text ends at the cursor.
    fn previous_cell(&self) -> Option<Point> {
        let grid = self.term.grid();
        let mut point = grid.cursor.point;
        if !grid.cursor.input_needs_wrap {
            point.column = Column(point.column.checked_sub(1)?);
        }
        if grid[point].flags.contains(Flags::WIDE_CHAR_SPACER) {
            point.column = Column(point.column.checked_sub(1)?);
        }
        Some(point)
    }

    /// Adds `c` to the cluster before the cursor. False if it needs a cell of its own.
    pub(super) fn join(&mut self, c: char, width: usize) -> bool {
        let Some(point) = self.previous_cell() else {
            return width == 0;
        };
        let grid = self.term.grid_mut();
        let written = grid.cursor.point == self.text_end;
        let cell = &mut grid[point];
        let marks = cell.zerowidth().unwrap_or_default();
        let empty = matches!(cell.c, ' ' | '\t') && !written;
        if width > 0 && (empty || !cluster::joins(cell.c, marks, c)) {
            return false;
        }
        if marks.len() < MARKS_LIMIT {
            let last = marks.last().copied().unwrap_or(cell.c);
            cell.push_zerowidth(c);
            if !cell.flags.contains(Flags::WIDE_CHAR) && cluster::widens(last, c) {
                self.widen(point);
            }
        }
        true
    }

    /// Writes a narrow cell again as a wide one, which may take it to the next row.
    fn widen(&mut self, point: Point) {
        let mode = *self.term.mode();
        let grid = self.term.grid_mut();
        if point.column == grid.last_column() && !mode.contains(TermMode::LINE_WRAP) {
            return;
        }
        let mut cell = grid[point].clone();
        (grid.cursor.point, grid.cursor.input_needs_wrap) = (point, false);
        if mode.contains(TermMode::INSERT) {
            self.term.delete_chars(1);
        }
        self.place(WIDE_BLANK, 2);
        if let Some(point) = self.previous_cell() {
            cell.flags = cell.flags.difference(Flags::WRAPLINE) | Flags::WIDE_CHAR;
            self.term.grid_mut()[point] = cell;
        }
    }
}

//! A pane's screen and history as one text, in which a place stays put while output scrolls.

use std::ops::RangeInclusive;

use herdr_term::Screen;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    /// Counted from the first row that the pane ever had.
    pub row: isize,
    pub column: u16,
}

pub struct Cell {
    pub spot: Spot,
    pub width: u16,
    pub text: String,
}

impl Cell {
    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

#[derive(Clone, Copy)]
pub struct Text<'a>(pub &'a Screen);

impl Text<'_> {
    /// The row that is at the top of the live screen.
    pub fn top(self) -> isize {
        self.0.scrolled() as isize
    }

    pub fn rows(self) -> RangeInclusive<isize> {
        self.top() - self.0.history_len() as isize..=self.top() + self.0.size().rows as isize - 1
    }

    pub fn clamp(self, spot: Spot) -> Spot {
        Spot {
            row: spot.row.clamp(*self.rows().start(), *self.rows().end()),
            column: spot.column.min(self.0.size().cols - 1),
        }
    }

    fn wraps(self, row: isize) -> bool {
        self.0
            .line(row - self.top())
            .is_some_and(|line| line.wrapped)
    }

    /// A row's cells. One that ends a line has a line break after them.
    pub fn cells(self, row: isize) -> Vec<Cell> {
        let Some(line) = self.0.line(row - self.top()) else {
            return Vec::new();
        };
        let glyphs = line.glyphs().map(|glyph| (glyph.text, glyph.width));
        let mut column = 0;
        let cell = |(text, width): (&str, u16)| {
            column += width;
            Cell {
                spot: Spot {
                    row,
                    column: column - width,
                },
                width,
                text: text.into(),
            }
        };
        glyphs
            .chain((!line.wrapped).then_some(("\n", 1)))
            .map(cell)
            .collect()
    }

    /// The cell at `from`, and those after or before it.
    pub fn walk(self, from: Spot, forward: bool) -> impl Iterator<Item = Cell> {
        let rows = std::iter::successors(Some(from.row), move |row| {
            Some(row + if forward { 1 } else { -1 })
        });
        rows.take_while(move |row| self.rows().contains(row))
            .flat_map(move |row| {
                let mut cells = self.cells(row);
                if row == from.row {
                    let at = cells.iter().rposition(|it| it.spot <= from).unwrap_or(0);
                    match forward {
                        true => drop(cells.drain(..at)),
                        false => cells.truncate(at + 1),
                    }
                }
                if !forward {
                    cells.reverse();
                }
                cells
            })
    }

    /// The first row of the line that a row is part of.
    pub fn line_start(self, mut row: isize) -> isize {
        while self.wraps(row - 1) {
            row -= 1;
        }
        row
    }

    /// The first and last cell of each match in the line that starts at `row`, if one does. Case
    /// counts only if `wanted` has a capital.
    pub fn matches(self, row: isize, wanted: &str) -> Vec<RangeInclusive<Spot>> {
        if self.wraps(row - 1) {
            return Vec::new();
        }
        let exact = wanted.chars().any(char::is_uppercase);
        let (mut line, mut starts) = (String::new(), Vec::new());
        for cell in self
            .walk(Spot { row, column: 0 }, true)
            .take_while(|it| it.text != "\n")
        {
            starts.push((line.len(), cell.spot));
            line += &if exact {
                cell.text
            } else {
                cell.text.to_lowercase()
            };
        }
        let spot = |byte| starts[starts.partition_point(|(start, _)| *start <= byte) - 1].1;
        let found = line.match_indices(wanted).filter(|_| !wanted.is_empty());
        found
            .map(|(at, _)| spot(at)..=spot(at + wanted.len() - 1))
            .collect()
    }

    /// The next match after or before `from`, going round at the ends.
    pub fn search(self, from: Spot, wanted: &str, forward: bool) -> Option<Spot> {
        let (first, count) = (*self.rows().start(), self.rows().count() as isize);
        let start = self.line_start(from.row) - first;
        (0..=count).find_map(|step| {
            let row = first + (start + if forward { step } else { -step }).rem_euclid(count);
            let mut spots = self.matches(row, wanted).into_iter().map(|it| *it.start());
            match forward {
                true => spots.find(|it| step > 0 || *it > from),
                false => spots.rfind(|it| step > 0 || *it < from),
            }
        })
    }

    /// With wrapped rows joined, and no blanks at the ends of lines.
    pub fn between(self, range: RangeInclusive<Spot>) -> String {
        let cells = self
            .walk(*range.start(), true)
            .take_while(|it| it.spot <= *range.end());
        let text: String = cells.map(|it| it.text).collect();
        text.lines()
            .map(str::trim_end)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

//! A screen as rows of characters, with the few styles that carry meaning, and its input box.

use std::ops::Range;

use vte::Perform;

use super::{Draft, Screen};

#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub symbol: char,
    pub bold: bool,
    pub dim: bool,
    pub reversed: bool,
    /// It has a background colour.
    pub shaded: bool,
    /// It has a foreground colour of 24 bits, or of the 256.
    pub coloured: bool,
}

pub struct Row {
    pub cells: Vec<Cell>,
    /// The characters, less the spaces at the end.
    pub text: String,
}

impl Row {
    fn new(cells: Vec<Cell>) -> Self {
        // Rules, which most rows of a box are, take three bytes a cell.
        let mut text = String::with_capacity(cells.len() * 3);
        text.extend(cells.iter().map(|cell| cell.symbol));
        text.truncate(text.trim_end_matches(' ').len());
        Self { cells, text }
    }

    /// With a space in place of each cell that is only decoration.
    pub fn without(self, is_decoration: impl Fn(&Cell) -> bool) -> Self {
        let blank = |cell: Cell| {
            if is_decoration(&cell) {
                Cell {
                    symbol: ' ',
                    ..cell
                }
            } else {
                cell
            }
        };
        Self::new(self.cells.into_iter().map(blank).collect())
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// The character in the first column. Both harnesses indent all that an agent or a tool says,
    /// so only the harness itself can draw there.
    pub fn margin(&self) -> Option<char> {
        self.text.chars().next().filter(|&symbol| symbol != ' ')
    }

    fn is_shaded(&self) -> bool {
        self.cells.iter().any(|cell| cell.shaded)
    }

    fn is_rule(&self) -> bool {
        // A box that has scrolled says so in its rule: `── ↓ 4 more ──`.
        let label = self.text.trim_matches('─').trim();
        let scrolled = label.starts_with(['↑', '↓']) && label.ends_with(" more");
        self.text.starts_with('─') && self.text.contains("────") && (label.is_empty() || scrolled)
    }
}

pub fn rows(ansi: &str) -> Vec<Row> {
    let mut grid = Grid::default();
    vte::Parser::new().advance(&mut grid, ansi.as_bytes());
    grid.execute(b'\n');
    grid.rows
}

/// Each row's text, with a space for each Braille pattern, of which animations are made.
pub fn steady_rows(ansi: &str) -> impl Iterator<Item = String> {
    let moves = |cell: &Cell| ('\u{2800}'..='\u{28ff}').contains(&cell.symbol);
    rows(ansi)
        .into_iter()
        .map(move |row| row.without(moves).text)
}

#[derive(Default)]
struct Grid {
    rows: Vec<Row>,
    cells: Vec<Cell>,
    pen: Cell,
}

impl Perform for Grid {
    fn print(&mut self, symbol: char) {
        self.cells.push(Cell { symbol, ..self.pen });
    }

    fn execute(&mut self, byte: u8) {
        if byte == b'\n' {
            // A copy, so that the buffer need not grow again for each row.
            self.rows.push(Row::new(self.cells.clone()));
            self.cells.clear();
        }
    }

    fn csi_dispatch(&mut self, parameters: &vte::Params, _: &[u8], _: bool, action: char) {
        let (pen, mut parameters) = (&mut self.pen, parameters.iter().filter(|_| action == 'm'));
        while let Some(parameter) = parameters.next() {
            match *parameter {
                [0] => *pen = Cell::default(),
                [1] => pen.bold = true,
                [2] => pen.dim = true,
                [22] => (pen.bold, pen.dim) = (false, false),
                [39] => pen.coloured = false,
                [49] => pen.shaded = false,
                [style @ (7 | 27)] => pen.reversed = style == 7,
                // A colour's numbers are not styles.
                [colour @ (38 | 48 | 58)] => {
                    pen.shaded |= colour == 48;
                    pen.coloured |= colour == 38;
                    let numbers = if parameters.next() == Some(&[2]) {
                        3
                    } else {
                        1
                    };
                    parameters.nth(numbers - 1);
                }
                [40..=48 | 100..=107, ..] => pen.shaded = true,
                _ => {}
            }
        }
    }
}

/// The columns that a box's glyph and its gap take.
pub const GUTTER: usize = 2;

/// The lowest box on a screen: a glyph in the first column, between two edges.
pub struct Frame<'a> {
    pub above: &'a [Row],
    pub inside: &'a [Row],
    pub below: &'a [Row],
    /// The cursor's column, where herdr tells it and it is in the box.
    pub column: Option<usize>,
    /// The cursor is known to be somewhere else, and so is the keyboard.
    pub unfocused: bool,
}

impl<'a> Frame<'a> {
    /// A box whose edges are rules. `prompt` is the glyph and gap that start its first row.
    pub fn ruled(rows: &'a [Row], screen: &Screen, prompt: [char; 2]) -> Option<Self> {
        let bottom = rows.iter().rposition(Row::is_rule)?;
        let first = rows[..bottom]
            .iter()
            .rposition(|row| row.margin().is_some())?;
        // The glyph scrolls away with the first row.
        if rows[first].is_rule() && rows[first].text.contains('↑') && first + 1 < bottom {
            return Some(Self::around(rows, first + 1..bottom, screen));
        }
        let top = rows[..first].last()?;
        Self::at(rows, first..bottom, screen, prompt).filter(|_| top.text.ends_with('─'))
    }

    /// A box that is a shaded band, whose edges are blank rows. An earlier prompt is such a band
    /// too, but with a dim glyph; a highlighted choice is bold beyond its pointer.
    pub fn shaded(rows: &'a [Row], screen: &Screen, prompt: [char; 2]) -> Option<Self> {
        let first = rows.iter().rposition(|row| row.margin().is_some())?;
        let (glyph, rest) = rows[first].cells.split_first()?;
        let footer = first
            + rows[first..]
                .iter()
                .position(|it| !it.is_shaded() && !it.is_blank())?;
        let banded = glyph.shaded
            && glyph.bold
            && !glyph.dim
            && rest.first().is_none_or(|gap| !gap.bold)
            && rows[..first].last()?.is_blank()
            && rows[footer - 1].is_blank();
        banded.then(|| Self::at(rows, first..footer - 1, screen, prompt))?
    }

    fn at(
        rows: &'a [Row],
        inside: Range<usize>,
        screen: &Screen,
        prompt: [char; 2],
    ) -> Option<Self> {
        let mut start = rows[inside.start].text.chars();
        let prompted = start
            .next()
            .is_some_and(|glyph| [prompt[0], '!'].contains(&glyph))
            && start.next().is_none_or(|gap| gap == prompt[1]);
        prompted.then(|| Self::around(rows, inside, screen))
    }

    fn around(rows: &'a [Row], inside: Range<usize>, screen: &Screen) -> Self {
        let cursor = screen.cursor.map(|(y, x)| (usize::from(y), usize::from(x)));
        let within = cursor.filter(|(row, _)| inside.contains(row));
        Self {
            above: &rows[..inside.start.saturating_sub(1)],
            below: &rows[inside.end + 1..],
            inside: &rows[inside],
            column: within.map(|(_, column)| column),
            unfocused: cursor.is_some() && within.is_none(),
        }
    }

    /// The first row, after the glyph.
    pub fn line(&self) -> &'a [Cell] {
        self.inside[0].cells.get(GUTTER..).unwrap_or_default()
    }

    /// Whether the box is one row in its usual mode, with the cursor at its start.
    pub fn is_at_start(&self) -> bool {
        self.inside.len() == 1 && !self.is_shell() && self.column.is_none_or(|at| at == GUTTER)
    }

    /// The dim text that stands in an empty box. A drawn cursor may cover its first character.
    pub fn hint(&self) -> Option<String> {
        let line = self.line();
        let covered = usize::from(line.first()?.reversed);
        let mut marks = line[covered..].iter().filter(|cell| cell.symbol != ' ');
        let dim = marks.next()?.dim && marks.all(|cell| cell.dim);
        dim.then(|| line.iter().map(|cell| cell.symbol).collect())
    }

    pub fn draft(&self) -> Draft {
        let text = |row: &Row| row.text.chars().skip(GUTTER).collect();
        let mut rows: Vec<String> = self.inside.iter().map(text).collect();
        // A slash command, which has a colour of its own, is followed by a grey hint at its arguments.
        if rows[0].starts_with('/') {
            let is_hint = |pair: &[Cell]| {
                pair[0].symbol == ' ' && pair[1].symbol != ' ' && (pair[1].dim || pair[1].coloured)
            };
            if let Some(end) = self.line().windows(2).position(is_hint) {
                rows[0] = String::from_iter(rows[0].chars().take(end))
                    .trim_end()
                    .to_owned();
            }
        }
        Draft {
            rows,
            shell: self.is_shell(),
        }
    }

    fn is_shell(&self) -> bool {
        self.inside[0].margin() == Some('!')
    }
}

/// Whether any of these rows has any of these phrases.
pub fn mentions(rows: &[Row], phrases: &[&str]) -> bool {
    let has = |row: &Row| phrases.iter().any(|phrase| row.text.contains(phrase));
    rows.iter().any(has)
}

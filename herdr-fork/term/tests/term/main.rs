mod memory;
mod properties;
mod screen;
mod terminal;

use herdr_term::{Read, Rows, Screen, Size};

fn screen(rows: u16, cols: u16, output: &str) -> Screen {
    let mut screen = Screen::new(Size { rows, cols });
    screen.feed(output.as_bytes());
    screen
}

fn visible(screen: &Screen) -> String {
    screen.read(Read::VISIBLE)
}

const ALL: Read = Read {
    rows: Rows::Recent(usize::MAX),
    ..Read::VISIBLE
};
const UNWRAPPED: Read = Read {
    unwrap: true,
    ..ALL
};
const STYLED: Read = Read { ansi: true, ..ALL };

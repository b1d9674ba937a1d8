//! What a window and the server say to each other after `window.attach`, one JSON value a line.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use serde::{Deserialize, Serialize};

/// A server outlives updates, so a newer window can meet an older one.
pub const VERSION: u32 = 1;
/// The longest line that a window may send. No pane could take a paste that long.
pub const LINE_LIMIT: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// For the terminal, as it is.
    Draw(String),
    Detach,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Key(Key, u8),
    /// A place in `MOUSE`, the column, the row and the modifiers.
    Mouse(usize, u16, u16, u8),
    Paste(String),
    /// In place of a paste that would pass `LINE_LIMIT`.
    Oversized,
    Focus(bool),
    Resize(u16, u16),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Char(char),
    Function(u8),
    /// A place in `NAMED`.
    Named(usize),
}

const NAMED: [KeyCode; 15] = {
    use KeyCode::*;
    [
        Enter, Tab, BackTab, Backspace, Esc, Up, Down, Left, Right, Home, End, PageUp, PageDown,
        Insert, Delete,
    ]
};

const MOUSE: [MouseEventKind; 14] = {
    use MouseButton::*;
    use MouseEventKind::*;
    [
        Down(Left),
        Down(Middle),
        Down(Right),
        Up(Left),
        Up(Middle),
        Up(Right),
        Drag(Left),
        Drag(Middle),
        Drag(Right),
        Moved,
        ScrollUp,
        ScrollDown,
        ScrollLeft,
        ScrollRight,
    ]
};

impl Input {
    /// None for what no pane could be sent, such as a media key.
    pub fn of(event: Event) -> Option<Self> {
        Some(match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return None,
            Event::Key(key) => {
                let code = match key.code {
                    KeyCode::Char(c) => Key::Char(c),
                    KeyCode::F(number) => Key::Function(number),
                    code => Key::Named(NAMED.iter().position(|named| *named == code)?),
                };
                Self::Key(code, key.modifiers.bits())
            }
            Event::Mouse(mouse) => {
                let kind = MOUSE.iter().position(|kind| *kind == mouse.kind)?;
                Self::Mouse(kind, mouse.column, mouse.row, mouse.modifiers.bits())
            }
            Event::Paste(text) => Self::Paste(text),
            Event::FocusGained => Self::Focus(true),
            Event::FocusLost => Self::Focus(false),
            Event::Resize(cols, rows) => Self::Resize(cols, rows),
        })
    }

    pub fn event(self) -> Option<Event> {
        let modifiers = KeyModifiers::from_bits_truncate;
        Some(match self {
            Self::Key(key, bits) => {
                let code = match key {
                    Key::Char(c) => KeyCode::Char(c),
                    Key::Function(number) => KeyCode::F(number),
                    Key::Named(index) => *NAMED.get(index)?,
                };
                Event::Key(KeyEvent::new(code, modifiers(bits)))
            }
            Self::Mouse(kind, column, row, bits) => Event::Mouse(MouseEvent {
                kind: *MOUSE.get(kind)?,
                column,
                row,
                modifiers: modifiers(bits),
            }),
            Self::Paste(text) => Event::Paste(text),
            Self::Oversized => return None,
            Self::Focus(true) => Event::FocusGained,
            Self::Focus(false) => Event::FocusLost,
            Self::Resize(cols, rows) => Event::Resize(cols, rows),
        })
    }
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("these messages are plain data");
    line.push(b'\n');
    line
}

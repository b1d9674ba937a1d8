//! Keys and signals, as events.

use std::io::{self, Read};
use std::sync::mpsc::Sender;
use std::thread;

use signal_hook::consts::{SIGHUP, SIGTERM, SIGWINCH};
use signal_hook::iterator::Signals;

pub enum Event {
    Key(Key),
    Channel(String),
    /// What a hook has decided of the tool call with this id.
    Decided(String, serde_json::Value),
    Resize,
    Hangup,
}

#[derive(Debug, PartialEq)]
pub enum Key {
    Text(String),
    Paste(String),
    Control(char),
    Enter,
    Escape,
    Backspace,
    Up,
    Down,
    Other,
}

pub fn listen(events: Sender<Event>) -> io::Result<()> {
    let mut signals = Signals::new([SIGWINCH, SIGHUP, SIGTERM])?;
    let sender = events.clone();
    thread::spawn(move || {
        for signal in signals.forever() {
            sender
                .send(if signal == SIGWINCH {
                    Event::Resize
                } else {
                    Event::Hangup
                })
                .ok();
        }
    });
    thread::spawn(move || {
        let (mut pending, mut buffer) = (Vec::new(), [0; 1 << 14]);
        while let Ok(count @ 1..) = io::stdin().read(&mut buffer) {
            pending.extend_from_slice(&buffer[..count]);
            while let Some((key, length)) = first_key(&pending) {
                pending.drain(..length);
                events.send(Event::Key(key)).ok();
            }
        }
        events.send(Event::Hangup).ok();
    });
    Ok(())
}

/// The first key and its length, or nothing until more bytes come.
fn first_key(bytes: &[u8]) -> Option<(Key, usize)> {
    Some(match bytes {
        [] => return None,
        [0x1b, b'[', b'2', b'0', b'0', b'~', rest @ ..] => {
            let end = memchr::memmem::find(rest, b"\x1b[201~")?;
            (
                Key::Paste(String::from_utf8_lossy(&rest[..end]).into()),
                end + 12,
            )
        }
        [0x1b, b'[' | b'O', rest @ ..] => {
            let end = rest.iter().position(|byte| (0x40..0x7f).contains(byte))?;
            let key = match rest[end] {
                b'A' => Key::Up,
                b'B' => Key::Down,
                _ => Key::Other,
            };
            (key, end + 3)
        }
        [0x1b, ..] => (Key::Escape, 1),
        [b'\r', ..] => (Key::Enter, 1),
        [0x7f | 0x08, ..] => (Key::Backspace, 1),
        [byte @ ..0x20, ..] => (Key::Control(char::from(byte | 0x60)), 1),
        _ => {
            let end = bytes
                .iter()
                .position(u8::is_ascii_control)
                .unwrap_or(bytes.len());
            (
                Key::Text(String::from_utf8_lossy(&bytes[..end]).into()),
                end,
            )
        }
    })
}

//! A key's bytes, as stock herdr sends them. Upstream encodes the keys that are not named here.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use herdr_term::Modes;

pub(crate) fn encode(key: KeyEvent, modes: Modes) -> Vec<u8> {
    use KeyCode::{Down, End, Home, Left, Right, Up};
    let (code, held) = match (key.code, key.modifiers) {
        (KeyCode::BackTab, held) => (KeyCode::Tab, held | KeyModifiers::SHIFT),
        (KeyCode::Char(c), held) if c.is_ascii_uppercase() => (
            KeyCode::Char(c.to_ascii_lowercase()),
            held | KeyModifiers::SHIFT,
        ),
        other => other,
    };
    if let Some(text) = kitty(code, held)
        .filter(|_| modes.kitty_keys)
        .or_else(|| xterm(code, held))
    {
        return text.into();
    }
    let code = match code {
        KeyCode::Char(c) if held.contains(KeyModifiers::SHIFT) => {
            KeyCode::Char(c.to_ascii_uppercase())
        }
        KeyCode::Char('/') if held.contains(KeyModifiers::CONTROL) => KeyCode::Char('_'),
        KeyCode::Backspace if held.contains(KeyModifiers::CONTROL) => KeyCode::Char('h'),
        KeyCode::Tab if held.contains(KeyModifiers::SHIFT) => KeyCode::BackTab,
        code => code,
    };
    let mut bytes = crate::input::encode_key(KeyEvent::new(code, held), false);
    let cursor_key = matches!(code, Up | Down | Left | Right | Home | End);
    if modes.app_cursor && cursor_key && bytes.len() == 3 {
        bytes[1] = b'O';
    }
    bytes
}

/// The first level of kitty's protocol.
fn kitty(code: KeyCode, held: KeyModifiers) -> Option<String> {
    let number = match code {
        KeyCode::Esc if held.is_empty() => return Some("\x1b[27u".into()),
        KeyCode::Char(c) if !(held - KeyModifiers::SHIFT).is_empty() => c.into(),
        _ if held.is_empty() => return None,
        KeyCode::Esc => 27_u32,
        KeyCode::Enter => 13,
        KeyCode::Tab => 9,
        KeyCode::Backspace => 127,
        _ => return None,
    };
    Some(format!("\x1b[{number};{}u", parameter(held)))
}

/// Xterm's form, for the keys that would otherwise lose their modifiers.
fn xterm(code: KeyCode, held: KeyModifiers) -> Option<String> {
    let number = match code {
        KeyCode::Enter if held.intersects(KeyModifiers::SHIFT | KeyModifiers::CONTROL) => 13,
        KeyCode::Tab if held.contains(KeyModifiers::CONTROL) => 9,
        _ => return None,
    };
    Some(format!("\x1b[27;{};{number}~", parameter(held)))
}

fn parameter(held: KeyModifiers) -> u8 {
    let bit = |modifier, value| u8::from(held.contains(modifier)) * value;
    1 + bit(KeyModifiers::SHIFT, 1)
        + bit(KeyModifiers::ALT, 2)
        + bit(KeyModifiers::CONTROL, 4)
        + bit(KeyModifiers::SUPER, 8)
}

//! Key names, such as `enter`, `ctrl+c` and `C-c`.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::protocol::{Error, Result};

pub fn parse(name: &str) -> Result<KeyEvent> {
    combination(name).ok_or_else(|| {
        Error::new(
            "invalid_key",
            format!("{name:?} is not a key: name one character, or a key such as enter or ctrl+c"),
        )
    })
}

fn combination(name: &str) -> Option<KeyEvent> {
    let mut rest = if name == " " { name } else { name.trim() };
    let mut modifiers = KeyModifiers::NONE;
    while let Some((prefix, after)) = rest
        .split_once(['+', '-'])
        .filter(|(_, after)| !after.is_empty())
    {
        modifiers |= match prefix.trim().to_ascii_lowercase().as_str() {
            "ctrl" | "control" | "c" => KeyModifiers::CONTROL,
            "alt" | "option" | "meta" | "m" => KeyModifiers::ALT,
            "shift" => KeyModifiers::SHIFT,
            "super" | "cmd" | "command" => KeyModifiers::SUPER,
            _ => return None,
        };
        rest = after.trim();
    }
    Some(KeyEvent::new(code(rest)?, modifiers))
}

fn code(name: &str) -> Option<KeyCode> {
    if let Ok(single) = name.parse::<char>() {
        return (!single.is_control()).then_some(KeyCode::Char(single));
    }
    Some(match name.to_ascii_lowercase().as_str() {
        "enter" | "return" => KeyCode::Enter,
        "esc" | "escape" => KeyCode::Esc,
        "tab" => KeyCode::Tab,
        "backspace" | "bs" => KeyCode::Backspace,
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pageup" => KeyCode::PageUp,
        "pagedown" => KeyCode::PageDown,
        "insert" => KeyCode::Insert,
        "delete" => KeyCode::Delete,
        "space" => KeyCode::Char(' '),
        "minus" => KeyCode::Char('-'),
        "plus" => KeyCode::Char('+'),
        "comma" => KeyCode::Char(','),
        "period" => KeyCode::Char('.'),
        "slash" => KeyCode::Char('/'),
        "backslash" => KeyCode::Char('\\'),
        "quote" => KeyCode::Char('\''),
        "semicolon" => KeyCode::Char(';'),
        "colon" => KeyCode::Char(':'),
        "backtick" => KeyCode::Char('`'),
        "percent" => KeyCode::Char('%'),
        "ampersand" => KeyCode::Char('&'),
        "double_quote" => KeyCode::Char('"'),
        other => KeyCode::F(
            other
                .strip_prefix('f')?
                .parse()
                .ok()
                .filter(|number| (1..=12).contains(number))?,
        ),
    })
}

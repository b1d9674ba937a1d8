//! Mouse events as a program in a pane asked to get them.

use crossterm::event::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use herdr_term::{Modes, Mouse};
use ratatui::layout::Rect;

/// None if the program does not want this event. One outside `area` counts as at its edge.
pub fn report(event: MouseEvent, area: Rect, modes: Modes) -> Option<Vec<u8>> {
    let number = |button| match button {
        MouseButton::Left => 0,
        MouseButton::Middle => 1,
        MouseButton::Right => 2,
    };
    let (button, needs) = match event.kind {
        MouseEventKind::Down(button) | MouseEventKind::Up(button) => {
            (number(button), Mouse::Clicks)
        }
        MouseEventKind::Drag(button) => (32 + number(button), Mouse::Drags),
        MouseEventKind::Moved => (35, Mouse::Motion),
        MouseEventKind::ScrollUp => (64, Mouse::Clicks),
        MouseEventKind::ScrollDown => (65, Mouse::Clicks),
        MouseEventKind::ScrollLeft => (66, Mouse::Clicks),
        MouseEventKind::ScrollRight => (67, Mouse::Clicks),
    };
    if modes.mouse < needs {
        return None;
    }
    let held = |modifier, bit: u16| u16::from(event.modifiers.contains(modifier)) * bit;
    let code = button
        + held(KeyModifiers::SHIFT, 4)
        + held(KeyModifiers::ALT, 8)
        + held(KeyModifiers::CONTROL, 16);
    let x = (event.column.saturating_sub(area.x).saturating_add(1)).min(area.width);
    let y = (event.row.saturating_sub(area.y).saturating_add(1)).min(area.height);
    let released = matches!(event.kind, MouseEventKind::Up(_));
    if modes.sgr_mouse {
        let end = if released { 'm' } else { 'M' };
        return Some(format!("\x1b[<{code};{x};{y}{end}").into());
    }
    // The old form names no button on release, and cannot count past 223.
    let code = if released { code | 3 } else { code };
    let byte = |value: u16| u8::try_from(value + 32).ok();
    Some(vec![0x1b, b'[', b'M', byte(code)?, byte(x)?, byte(y)?])
}

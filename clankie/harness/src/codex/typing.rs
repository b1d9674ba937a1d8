//! Keeping a message text in Codex's box.

use std::cell::LazyCell;

use regex::Captures;

use crate::text::{self, Pattern, Shown, pattern};
use crate::{Draft, Place};

/// Codex attaches the skill that `$name` names, wherever it stands and however it is escaped.
/// Any other such word is a variable, which must stay as it is.
static MENTION: Pattern = pattern!(r"\$([A-Za-z0-9_-]+)");

/// A longer paste shows as a placeholder that counts its characters.
const LONGEST_INLINE: usize = 1000;

/// Up to this size a paste shows whole, even in a small pane.
const SHORT: usize = 120;
const SHORT_LINES: usize = 2;

pub fn wire_text(message: &str, place: &Place) -> String {
    let printable = text::printable(message);
    let skills = LazyCell::new(|| super::skills::names(place));
    let guard = |found: &Captures| match &found[1] {
        name if skills.contains(name) => format!("＄{name}"),
        _ => found[0].to_owned(),
    };
    let mut wire = MENTION.replace_all(&printable, guard).into_owned();
    // A paste that is only an image's path is attached.
    if text::could_command(&wire) || !wire.contains('\n') && text::ends_in_image(&wire) {
        wire = text::prefixed(&wire);
    }
    // One space closes any completion. More, which Codex trims, make a placeholder of a paste that
    // could scroll in the box and so hide what is before it.
    let length = wire.chars().count();
    let short = length <= SHORT && wire.lines().count() <= SHORT_LINES;
    let padding = if short {
        0
    } else {
        LONGEST_INLINE.saturating_sub(length)
    };
    wire + &" ".repeat(padding + 1)
}

pub fn holds(draft: &Draft, wire: &str) -> bool {
    let length = wire.chars().count();
    let placeholder = format!("[Pasted Content {length} chars]");
    length > LONGEST_INLINE && text::unwrapped(draft) == Some(placeholder)
        || text::shown(draft, wire) == Shown::Whole
}

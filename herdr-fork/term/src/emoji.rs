//! Emoji that are made of several, such as a family, and take the two columns of one.

use unicode_width::UnicodeWidthChar;

const JOINER: char = '\u{200d}';

pub fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// Whether `next` belongs to the glyph that starts with `first` and so far ends with `last`.
pub fn joins(first: char, last: char, next: char) -> bool {
    let is_skin_tone = matches!(next, '\u{1f3fb}'..='\u{1f3ff}');
    (is_skin_tone || last == JOINER && is_emoji(next))
        && is_emoji(first)
        && first.width() == Some(2)
}

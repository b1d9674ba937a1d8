//! Grapheme clusters: which characters share a cell, and how many columns they take.

use unicode_segmentation::GraphemeCursor;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const JOINER: char = '\u{200d}';
const EMOJI_FORM: char = '\u{fe0f}';

/// Whether `next`, which has a width, continues the cluster of `first` and `rest`.
pub(crate) fn joins(first: char, rest: &[char], next: char) -> bool {
    // Latin, Greek, Cyrillic, boxes, symbols, kana and Han are most output, and need no tables.
    let stands_alone = matches!(
        next,
        ..'\u{483}' | '\u{2010}'..='\u{2cee}' | '\u{3041}'..='\u{9fff}'
    );
    if stands_alone && rest.last() != Some(&JOINER) {
        return false;
    }
    let mut text = String::with_capacity(4 * (rest.len() + 2));
    text.push(first);
    text.extend(rest);
    text.push(next);
    let mut cursor = GraphemeCursor::new(text.len() - next.len_utf8(), text.len(), true);
    cursor.is_boundary(&text, 0) == Ok(false)
}

/// Whether a cluster that ends with `last` takes two columns once `next` has joined it.
pub(crate) fn widens(last: char, next: char) -> bool {
    match next {
        EMOJI_FORM => String::from_iter([last, next]).width() == 2,
        _ => next.width().is_some_and(|width| width > 0),
    }
}

pub(crate) fn char_width(c: char) -> u16 {
    c.width().unwrap_or(1).clamp(1, 2) as u16
}

/// The columns of one cluster: one or two.
pub fn cluster_width(cluster: &str) -> u16 {
    let mut pairs = cluster.chars().zip(cluster.chars().skip(1));
    match pairs.any(|(last, next)| widens(last, next)) {
        true => 2,
        false => cluster.chars().next().map_or(1, char_width),
    }
}

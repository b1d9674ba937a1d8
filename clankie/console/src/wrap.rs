//! Fitting anyone's text into cells. All of it passes through here on its way to the screen.

use std::ops::Range;

use clankie_core::text::printable;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// `text` as it is drawn on one row.
pub fn shown(text: &str) -> String {
    printable(text).replace('\t', "    ").replace('\n', " ")
}

pub fn width(text: &str) -> usize {
    match text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        true => text.len(),
        false => shown(text).width(),
    }
}

/// The part of `text` on each row of this width. Rows break after a space where they can, and
/// only the newlines between them are left out.
pub fn ranges(text: &str, columns: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let (mut start, mut used, mut space) = (0, 0, None);
    for (at, grapheme) in text.grapheme_indices(true) {
        if grapheme.ends_with('\n') {
            rows.push(start..at);
            (start, used, space) = (at + grapheme.len(), 0, None);
            continue;
        }
        let cells = width(grapheme);
        // One space may hang over the edge, so that no row starts with the gap between words.
        let room = columns + usize::from(grapheme == " ");
        while used + cells > room && at > start {
            let end = space.take().unwrap_or(at);
            rows.push(start..end);
            (start, used) = (end, width(&text[end..at]));
        }
        used += cells;
        if grapheme == " " {
            space = Some(at + 1);
        }
    }
    rows.push(start..text.len());
    rows
}

/// `text` as the rows that show all of it.
pub fn rows(text: &str, columns: usize) -> Vec<String> {
    let ranges = ranges(text, columns).into_iter();
    ranges.map(|row| shown(&text[row])).collect()
}

fn fitting<'a>(parts: impl Iterator<Item = &'a str>, columns: usize) -> Vec<&'a str> {
    let mut used = 0;
    let fits = |part: &&str| {
        used += part.width();
        used <= columns
    };
    parts.take_while(fits).collect()
}

/// The start of `text`, on one row.
pub fn clip(text: &str, columns: usize) -> String {
    let text = shown(text);
    match columns.checked_sub(1) {
        _ if text.width() <= columns => text,
        Some(room) => fitting(text.graphemes(true), room).concat() + "…",
        None => String::new(),
    }
}

/// The end of `text`, which is what tells paths apart.
pub fn clip_start(text: &str, columns: usize) -> String {
    let text = shown(text);
    if text.width() <= columns {
        return text;
    }
    let end = fitting(text.graphemes(true).rev(), columns.saturating_sub(1));
    std::iter::once("…").chain(end.into_iter().rev()).collect()
}

/// Both ends of `text`, since names often share their start.
pub fn clip_middle(text: &str, columns: usize) -> String {
    if width(text) <= columns {
        return shown(text);
    }
    let start = fitting(shown(text).graphemes(true), columns / 3).concat();
    format!("{start}{}", clip_start(text, columns - start.width()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_break_between_words_and_inside_long_ones() {
        assert_eq!(
            rows("one two three\n\n漢字漢字\x1b", 7),
            ["one two ", "three", "", "漢字漢", "字␛"]
        );
        assert_eq!(clip("漢字漢字", 6), "漢字…");
        assert_eq!(clip_start("~/src/api", 5), "…/api");
        assert_eq!(clip_middle("fix-login-page", 9), "fix…-page");
    }

    proptest::proptest! {
        #[test]
        fn wrapping_loses_nothing_and_fits(text in "[ a\n\t漢é\x1b]{0,60}", columns in 4..20usize) {
            let parts: Vec<_> = ranges(&text, columns).into_iter().map(|it| &text[it]).collect();
            assert_eq!(parts.concat(), text.replace('\n', ""));
            assert!(parts.iter().all(|row| width(row.trim_end_matches(' ')) <= columns));
        }
    }
}

//! What every harness needs done to a message, and how a box or a record is compared with it.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::Draft;

/// The text with plain newlines, no blank ends, and every other control character as its symbol,
/// so that nothing in it can end the paste or press a key.
pub fn printable(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut shown = String::with_capacity(text.len());
    for symbol in text.trim_end().trim_start_matches('\n').chars() {
        match symbol {
            '\n' | '\t' => shown.push(symbol),
            '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => shown.push('\n'),
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + u32::from(symbol))),
            '\x7f' => shown.push('␡'),
            '\u{80}'..='\u{9f}' => shown.push_str(&spelled(symbol)),
            _ => shown.push(symbol),
        }
    }
    shown
}

pub fn spelled(symbol: char) -> String {
    format!("<U+{:04X}>", u32::from(symbol))
}

/// Whether a box could take the text for a command. Only starts that are known to be prose pass.
pub fn could_command(text: &str) -> bool {
    let mut symbols = text.chars();
    let prose = symbols.next().is_some_and(|first| match first {
        '"' | '\'' | '(' | '[' | '`' => true,
        // Full-width punctuation, which an input method types for the plain kind.
        '\u{ff01}'..='\u{ff20}' => false,
        _ => first.is_alphanumeric() || !first.is_ascii() && !first.is_whitespace(),
    });
    // A lone character can be the shortcut of a survey or a notice.
    let shortcut = text.len() == 1;
    let quits = |word: &&str| text.eq_ignore_ascii_case(word);
    !prose || shortcut || ["exit", "quit"].iter().any(quits)
}

/// The text behind a word, which makes it prose. Its own lines stay as they are.
pub fn prefixed(text: &str) -> String {
    let gap = if text.contains('\n') { '\n' } else { ' ' };
    format!("Message:{gap}{text}")
}

pub fn ends_in_image(text: &str) -> bool {
    let name = text.trim_end().trim_end_matches(['"', '\'']);
    name.rsplit_once('.').is_some_and(|(_, extension)| {
        let extension = extension.replace('\\', "").to_ascii_lowercase();
        ["png", "jpg", "jpeg", "gif", "webp"].contains(&extension.as_str())
    })
}

/// A pattern that is compiled when it is first used.
macro_rules! pattern {
    ($source:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"))
    };
}
pub(super) use pattern;
pub type Pattern = LazyLock<Regex>;

/// How much of a text a box shows, with nothing else.
#[derive(PartialEq)]
pub enum Shown {
    Whole,
    End,
    No,
}

/// Wrapping moves spaces. A harness and a terminal can also disagree on the width of an emoji or
/// a cluster, and then draw over part of it, so some characters outside ASCII may be missing.
pub fn shown(draft: &Draft, wire: &str) -> Shown {
    let marks = |text: &str| -> Vec<char> { text.nfc().filter(|it| !it.is_whitespace()).collect() };
    let (drawn, mut wanted) = (marks(&draft.rows.concat()), marks(wire));
    if draft.shell || drawn.is_empty() {
        return Shown::No;
    }
    let length = wanted.len();
    for symbol in drawn.iter().rev() {
        loop {
            match wanted.pop() {
                Some(next) if next == *symbol => break,
                Some(next) if !next.is_ascii() => {}
                _ => return Shown::No,
            }
        }
    }
    let enough = |covered: usize| drawn.len() * 2 >= covered;
    if !wanted.iter().any(char::is_ascii) && enough(length) {
        Shown::Whole
    } else if enough(length - wanted.len()) {
        Shown::End
    } else {
        Shown::No
    }
}

/// A box in its usual mode as one line, since a narrow pane wraps even a placeholder.
pub fn unwrapped(draft: &Draft) -> Option<String> {
    let words: Vec<&str> = draft.rows.iter().map(|row| row.trim()).collect();
    (!draft.shell).then(|| words.join(" "))
}

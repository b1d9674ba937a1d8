//! Keeping a message text in Claude's box.

use regex::Captures;
use unicode_normalization::UnicodeNormalization;

use crate::text::{self, Pattern, Shown, pattern};
use crate::{Draft, Place};

/// Claude removes a character that it finds hidden, and then waits for another Enter. The first
/// four kinds are the uses that it allows: a flag's tags, a keycap, joined emoji, and a joiner
/// after a letter of a script that needs one.
static INVISIBLE: Pattern = pattern!(
    r"(?x)
      \x{1F3F4}\x{E0067}\x{E0062}
        (?:\x{E0065}\x{E006E}\x{E0067}|\x{E0073}\x{E0063}\x{E0074}|\x{E0077}\x{E006C}\x{E0073})
        \x{E007F}
    | [0-9\#*]\x{FE0F}\x{20E3}
    | \p{Extended_Pictographic}[\x{1F3FB}-\x{1F3FF}\x{FE0F}]?
        (?:\x{200D}\p{Extended_Pictographic}[\x{1F3FB}-\x{1F3FF}\x{FE0F}]?)*
    | [\p{L}&&[\p{Arabic}\p{Syriac}\x{900}-\x{DFF}\p{Myanmar}\p{Khmer}\p{Tibetan}]]
        [\p{M}&&[\x{600}-\x{74F}\x{900}-\x{109F}\x{1780}-\x{17B3}\x{17B6}-\x{17FF}]]*
        [\x{200C}\x{200D}]
    | ([\p{Default_Ignorable_Code_Point}\x{FFF9}-\x{FFFB}\x{1107F}\x{13430}-\x{1343F}\x{16FE4}])"
);

/// A word that attaches a file, a resource or an agent. `@@`, as in a diff, names none of them.
static MENTION: Pattern = pattern!(r"(^|[\s。、？！])(@(?:[^\s@]|@\S*[./]))");

/// Without a colon, which would name a resource, or a way up out of the folder.
static DECORATOR: Pattern =
    pattern!(r"^[ \t]*@([A-Za-z_][A-Za-z0-9_.]*[A-Za-z0-9_])(?:\((?:[^@:.]|\.[^@:.])*)?$");

/// Words that start a cloud session or a workflow wherever they stand.
static KEYWORD: Pattern = pattern!(r"(?i-u)\bultra(?:plan|review|code)\b");

/// What Claude would replace with an earlier paste or image.
static REFERENCE: Pattern = pattern!(r"(\[(?:Pasted text|Image|Audio|\.\.\.Truncated text) )#");

/// Claude tries each line, and each part of one from a path on, as an image to attach.
static PATH_START: Pattern = pattern!(r" (?:/|[A-Za-z]:\\)");

static PLACEHOLDER: Pattern = pattern!(r"^\[Pasted text #[0-9]+(?: \+([0-9]+) lines)?\]$");

/// What stands for the middle of a very long message that Esc put back. The box may have scrolled
/// past its start.
static CUT: Pattern =
    pattern!(r"(?:\[\.\.\.Truncated |^)(?:text )?(?:#[0-9]+ )?(?:\+[0-9]+ )?lines\.\.\.\]");
const LONGEST_UNCUT: usize = 10_000;

/// A longer paste shows as a placeholder, as does one with enough lines for the pane's height.
const LONGEST_INLINE: usize = 800;

/// The fewest rows that Claude shows of a draft that is too tall for its box.
const SCROLLED_ROWS: usize = 3;

pub fn wire_text(message: &str, place: &Place) -> String {
    let mut wire = text::printable(message);
    if !wire.is_ascii() {
        let composed: String = wire.nfc().collect();
        let spell = |found: &Captures| match found.get(1) {
            Some(hidden) => hidden.as_str().chars().map(text::spelled).collect(),
            None => found[0].to_owned(),
        };
        wire = INVISIBLE.replace_all(&composed, spell).into_owned();
    }
    let mut lines = wire.split('\n').peekable();
    let mut guarded = Vec::new();
    while let Some(line) = lines.next() {
        let decorates = lines.peek().is_some_and(|next| !next.trim().is_empty());
        let line = quote_images(line);
        guarded.push(if decorates && is_decorator(&line, place) {
            line
        } else {
            MENTION.replace_all(&line, r"$1\$2").into_owned()
        });
    }
    wire = KEYWORD
        .replace_all(&guarded.join("\n"), r"\$0")
        .into_owned();
    wire = REFERENCE.replace_all(&wire, r"$1\#").into_owned();
    // Claude would show this as its own mark of an interruption.
    if text::could_command(&wire) || wire.starts_with("[Request interrupted") {
        wire = text::prefixed(&wire);
    }
    // The space closes any completion, and keeps a last backslash from escaping Enter.
    wire + " "
}

/// Whether a line is a decorator or an annotation in code, and names no file.
fn is_decorator(line: &str, place: &Place) -> bool {
    DECORATOR
        .captures(line)
        .is_some_and(|found| !place.directory.join(&found[1]).exists())
}

fn quote_images(line: &str) -> String {
    let mut quoted = String::with_capacity(line.len());
    let starts = PATH_START.find_iter(line).map(|found| found.start());
    let mut from = 0;
    for to in starts.chain([line.len()]) {
        let piece = &line[from..to];
        let path = piece.trim();
        let name = path.trim_start_matches(['"', '\'', '\\']);
        let absolute = name.starts_with('/') || name.get(1..3) == Some(":\\");
        // A bare name attaches the file of that name on the clipboard.
        if text::ends_in_image(path) && (absolute || !name.contains([' ', '/'])) {
            quoted.push_str(&piece.replacen(path, &format!("`{path}`"), 1));
        } else {
            quoted.push_str(piece);
        }
        from = to;
    }
    quoted
}

pub fn holds(draft: &Draft, wire: &str) -> bool {
    let Some(line) = text::unwrapped(draft) else {
        return false;
    };
    if let Some(placeholder) = PLACEHOLDER.captures(&line) {
        let newlines = wire.matches('\n').count();
        let counted = placeholder.get(1).map_or("0", |count| count.as_str());
        let length = wire.encode_utf16().count() + 3 * wire.matches('\t').count();
        return counted == newlines.to_string() && (newlines > 0 || length > LONGEST_INLINE);
    }
    if let Some(cut) = CUT.find(&line) {
        let part = |row: &str| Draft {
            rows: vec![row.to_owned()],
            shell: false,
        };
        let (head, tail) = (&line[..cut.start()], part(&line[cut.end()..]));
        let packed = |text: &str| text.split_whitespace().collect::<String>();
        if wire.len() > LONGEST_UNCUT && text::shown(&tail, wire) == Shown::End {
            return packed(wire).contains(&packed(head));
        }
    }
    match text::shown(draft, wire) {
        Shown::Whole => true,
        // Esc puts a long message back in full, and the box then shows only its end.
        Shown::End => draft.rows.len() >= SCROLLED_ROWS,
        Shown::No => false,
    }
}

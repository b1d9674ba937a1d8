//! Putting a harness's request into words, the same way for each.

use std::time::Duration;

use clankie_core::model::{Choice, Dialog, DialogKind, Meaning, OWN_WORDS, Question};
use clankie_core::text::one_line;
use serde_json::Value;

/// Enough to tell one request from another, and few enough for a small pane to show.
const MARK_LENGTH: usize = 60;
const SUMMARY_LENGTH: usize = 120;
/// After this a diff is still right, but may be longer than it need be.
const DIFF_TIMEOUT: Duration = Duration::from_millis(300);

/// `tool: subject` on one line, which says so if that leaves anything out.
pub fn summary(tool: &str, subject: &str) -> String {
    let mut lines = subject.trim().lines();
    let first = shortened(lines.next().unwrap_or_default());
    match lines.count() {
        _ if first.is_empty() => tool.to_owned(),
        0 => format!("{tool}: {first}"),
        more => format!("{tool}: {first} … ({} lines)", more + 1),
    }
}

/// The summary of a call, in a harness whose tools have plain names and fields.
pub fn call_summary(tool: &str, input: &Value) -> String {
    summary(&tool_name(tool), subject(input).unwrap_or_default())
}

/// What a call acts on.
pub fn subject(input: &Value) -> Option<&str> {
    let fields = ["command", "pattern", "path", "url", "query", "description"];
    fields.iter().find_map(|it| input[it].as_str())
}

/// A roster names the same tool in the same way for every harness.
pub fn tool_name(tool: &str) -> String {
    match tool {
        "bash" | "shell" => "Bash",
        "edit" => "Edit",
        "read" => "Read",
        "write" => "Write",
        other => other,
    }
    .to_owned()
}

fn shortened(text: &str) -> String {
    let line = one_line(text);
    match line.char_indices().nth(SUMMARY_LENGTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

pub fn permission(tool: &str, subject: &str, text: String, input: &Value) -> Dialog {
    Dialog {
        kind: DialogKind::Permission,
        summary: summary(tool, subject),
        question: "Do you want to proceed?".to_owned(),
        text,
        choices: vec![
            Choice::new("Yes", Some(Meaning::Approve)),
            Choice::new("No", Some(Meaning::Refuse)),
        ],
        tool: Some(tool.to_owned()),
        input: Some(input.clone()),
        ..Default::default()
    }
}

/// None if there are no questions.
pub fn questions(questions: Vec<Question>) -> Option<Dialog> {
    let (first, mut lines) = (questions.first()?, Vec::new());
    for question in &questions {
        lines.push(question.question.clone());
        for option in &question.options {
            lines.push(match option.description.as_str() {
                "" => format!("- {}", option.label),
                description => format!("- {}: {description}", option.label),
            });
            lines.extend(option.preview.clone());
        }
    }
    let options = first.options.iter().map(|it| Choice::new(&it.label, None));
    Some(Dialog {
        kind: DialogKind::Question,
        summary: shortened(&first.question),
        question: one_line(&first.question),
        text: lines.join("\n"),
        choices: options
            .chain([Choice::new(OWN_WORDS, Some(Meaning::Write))])
            .collect(),
        questions,
        ..Default::default()
    })
}

/// `shown`, and then each other field of `input`, so that nothing is asked unseen.
pub fn with_rest(shown: &str, input: &Value, except: &[&str]) -> String {
    let fields = input.as_object().into_iter().flatten();
    let rest = fields
        .filter(|(name, value)| !except.contains(&name.as_str()) && !value.is_null())
        .map(|(name, value)| match value.as_str() {
            Some(text) => format!("{name}: {text}"),
            None => format!("{name}: {value:#}"),
        });
    let parts = [shown.to_owned(), Vec::from_iter(rest).join("\n")];
    Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("\n\n")
}

/// Every line of both texts, each marked as in a unified diff.
pub fn diff(old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, new);
    let line =
        |it: similar::Change<&str>| format!("{}{}", it.tag(), it.value().trim_end_matches('\n'));
    Vec::from_iter(diff.iter_all_changes().map(line)).join("\n")
}

pub fn start_of(text: &str) -> String {
    text.chars().take(MARK_LENGTH).collect()
}

pub fn end_of(text: &str) -> String {
    let text = text.trim_end();
    text.chars()
        .skip(text.chars().count().saturating_sub(MARK_LENGTH))
        .collect()
}

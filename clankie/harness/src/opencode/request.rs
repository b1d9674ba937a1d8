//! OpenCode's permission requests and questions, as its plugin passes them on.

use clankie_core::model::{Dialog, Question, QuestionOption, Request};
use serde_json::Value;

use super::screen::{PERMISSION, QUESTION};
use crate::request::{permission, questions, subject, tool_name, with_rest};

pub fn read(ask: &Value) -> Option<Request> {
    let (mut dialog, mark) = match ask["fields"].as_array() {
        Some(fields) => (form(fields)?, QUESTION),
        None => (permit(ask)?, PERMISSION),
    };
    dialog.fingerprint = ask["id"].as_str()?.to_owned();
    Some(Request {
        dialog,
        marks: vec![mark.into()],
        decidable: true,
    })
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// `input` is that of the tool call that needs the permission, where there is one.
fn permit(ask: &Value) -> Option<Dialog> {
    let (action, input) = (ask["action"].as_str()?, &ask["input"]);
    let resources = Vec::from_iter(list(&ask["resources"]).filter_map(Value::as_str)).join("\n");
    let patches = list(&ask["metadata"]["files"]).filter_map(|it| it["patch"].as_str());
    let patch = Vec::from_iter(patches).join("\n");
    // A command's resources are only those of its parts that need the permission.
    let command = subject(input).filter(|_| action == "shell");
    let about = command.unwrap_or(&resources);
    let text = match (command, patch.is_empty()) {
        (Some(command), _) => with_rest(command, input, &["command"]),
        (None, true) => with_rest(about, input, &[]),
        (None, false) => patch.clone(),
    };
    Some(Dialog {
        diff: command.is_none() && !patch.is_empty(),
        ..permission(&tool_name(action), about, text, input)
    })
}

/// None for a form with other fields than the question tool's, which is left to the pane.
fn form(fields: &[Value]) -> Option<Dialog> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let option = |it: &Value| QuestionOption {
        label: text(&it["label"]),
        description: text(&it["description"]),
        preview: None,
    };
    let question = |field: &Value| {
        Some(Question {
            question: field["description"].as_str()?.to_owned(),
            header: text(&field["title"]),
            multi_select: match field["type"].as_str()? {
                "multiselect" => true,
                "string" => false,
                _ => return None,
            },
            options: list(&field["options"]).map(option).collect(),
        })
    };
    Some(Dialog {
        tool: Some("question".into()),
        input: Some(fields.into()),
        ..questions(fields.iter().map(question).collect::<Option<_>>()?)?
    })
}

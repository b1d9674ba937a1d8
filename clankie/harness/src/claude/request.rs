//! Claude's `PermissionRequest` hook: what it asks, and how it takes an answer.

use std::path::Path;

use clankie_core::model::{Decision, Dialog, DialogKind, Request};
use clankie_local::paths::read_small;
use serde_json::{Value, json};

use crate::request::{self, diff, end_of, permission, start_of, with_rest};

pub fn read(fired: &Value) -> Option<Request> {
    let (tool, input) = (fired["tool_name"].as_str()?, &fired["tool_input"]);
    let directory = Path::new(fired["cwd"].as_str().unwrap_or("/"));
    let field = |name: &str| input[name].as_str();
    let (mut dialog, marks) = match (tool, field("command"), field("file_path")) {
        ("AskUserQuestion", ..) => {
            let dialog =
                request::questions(serde_json::from_value(input["questions"].clone()).ok()?)?;
            let marks = dialog
                .questions
                .iter()
                .map(|it| end_of(&it.question))
                .collect();
            (dialog, marks)
        }
        ("ExitPlanMode", ..) => (
            plan(field("plan").unwrap_or_default(), input),
            vec!["plan".into()],
        ),
        // A long command is cut at its start.
        ("Bash" | "PowerShell", Some(command), _) => {
            let text = with_rest(command, input, &["command"]);
            (
                permission(tool, command, text, input),
                vec![end_of(command)],
            )
        }
        (_, _, Some(path)) => {
            let name = path.rsplit('/').next().unwrap_or_default();
            (file(tool, path, directory, input), vec![name.to_owned()])
        }
        _ => {
            let named = ["url", "query", "pattern", "path", "notebook_path", "skill"];
            let subject = named.into_iter().find_map(field).unwrap_or_default();
            let name = tool.rsplit("__").next().unwrap_or_default();
            let marks = [start_of(subject), name.to_owned()];
            let text = with_rest(tool, input, &[]);
            let marks = marks.into_iter().filter(|it| !it.is_empty()).collect();
            (permission(tool, subject, text, input), marks)
        }
    };
    dialog.fingerprint = clankie_local::fresh_key()[..16].to_owned();
    (dialog.tool, dialog.input) = (Some(tool.to_owned()), Some(input.clone()));
    Some(Request {
        dialog,
        marks,
        // A background agent's dialog is not drawn until every hook that could decide has ended.
        decidable: fired["agent_id"].is_null(),
    })
}

fn plan(plan: &str, input: &Value) -> Dialog {
    let text = with_rest(plan, input, &["plan", "planFilePath"]);
    let title = plan.trim_start_matches(['#', ' ', '\n']).lines().next();
    Dialog {
        kind: DialogKind::Plan,
        ..permission("Plan", title.unwrap_or("leave plan mode"), text, input)
    }
}

fn file(tool: &str, path: &str, directory: &Path, input: &Value) -> Dialog {
    let field = |name: &str| input[name].as_str();
    let (change, shown): (_, &[&str]) = match (
        tool,
        field("content"),
        field("old_string"),
        field("new_string"),
    ) {
        ("Write", Some(new), ..) => {
            let file = directory.join(path);
            let change = match read_small(&file) {
                Ok(old) => diff(&String::from_utf8_lossy(&old), new),
                Err(_) if file.exists() => {
                    format!("(all that it holds is replaced)\n{}", diff("", new))
                }
                Err(_) => diff("", new),
            };
            (Some(change), &["file_path", "content"])
        }
        ("Edit", _, Some(old), Some(new)) => (
            Some(diff(old, new)),
            &["file_path", "old_string", "new_string"],
        ),
        _ => (None, &["file_path"]),
    };
    let body = change
        .iter()
        .fold(path.to_owned(), |path, change| format!("{path}\n{change}"));
    let short = Path::new(path)
        .strip_prefix(directory)
        .unwrap_or(path.as_ref());
    Dialog {
        diff: change.is_some(),
        ..permission(
            tool,
            &short.to_string_lossy(),
            with_rest(&body, input, shown),
            input,
        )
    }
}

pub fn output(fired: &Value, decision: &Decision) -> Option<Value> {
    let mut input = fired["tool_input"].clone();
    let decision = match decision {
        // A tool that is itself a question is allowed only with its input.
        Decision::Approve if fired["tool_name"] == "ExitPlanMode" => {
            json!({"behavior": "allow", "updatedInput": input})
        }
        Decision::Approve => json!({"behavior": "allow"}),
        Decision::Refuse { reason: None } => json!({"behavior": "deny", "interrupt": true}),
        Decision::Refuse {
            reason: Some(reason),
        } => {
            json!({"behavior": "deny", "message": format!("The user said no: {reason}")})
        }
        Decision::Answer { answers } => {
            let asked = input["questions"].as_array()?.iter();
            let pairs = asked
                .zip(answers)
                .map(|(it, answer)| Some((it["question"].as_str()?, answer.join(", "))));
            input["answers"] = pairs.collect::<Option<Value>>()?;
            json!({"behavior": "allow", "updatedInput": input})
        }
        Decision::Say { .. } => return None,
    };
    Some(
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dialog(tool: &str, input: Value) -> Dialog {
        let fired = json!({"tool_name": tool, "tool_input": input, "cwd": "/src"});
        read(&fired).unwrap().dialog
    }

    #[test]
    fn every_field_of_an_input_is_in_the_text() {
        let bash = dialog(
            "Bash",
            json!({"command": "rm -f a\nls", "dangerouslyDisableSandbox": true}),
        );
        assert_eq!(bash.summary, "Bash: rm -f a … (2 lines)");
        assert_eq!(bash.text, "rm -f a\nls\n\ndangerouslyDisableSandbox: true");

        let input = json!({"file_path": "/src/a", "old_string": "x\ny", "new_string": "x\nz", "replace_all": true});
        let edit = dialog("Edit", input);
        assert_eq!((edit.summary.as_str(), edit.diff), ("Edit: a", true));
        assert_eq!(edit.text, "/src/a\n x\n-y\n+z\n\nreplace_all: true");

        let other = dialog("mcp__db__drop", json!({"command": "all", "tables": [1]}));
        assert_eq!(
            other.text,
            "mcp__db__drop\n\ncommand: all\ntables: [\n  1\n]"
        );
    }

    #[test]
    fn a_write_shows_what_it_replaces() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "kept\nlost\n").unwrap();
        let write = dialog(
            "Write",
            json!({"file_path": file.path(), "content": "kept\nnew\n"}),
        );
        assert!(
            write.text.ends_with("\n kept\n-lost\n+new"),
            "{}",
            write.text
        );
    }
}

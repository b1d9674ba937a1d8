//! The dialogs that replace the input box.

use std::path::Path;

use serde_json::Value;

use super::input::Key;
use super::screen::{GREY, PLAIN, rule};
use crate::model::list;

const BLUE: &str = "\x1b[38;5;153m";

pub struct Dialog {
    kind: Kind,
    heading: Vec<String>,
    /// Each choice, and the line below it.
    choices: Vec<(String, String)>,
    highlighted: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Trust,
    Permission,
    Question,
}

fn bold(text: &str) -> String {
    format!("\x1b[1m{text}{PLAIN}")
}

impl Dialog {
    fn new(kind: Kind, heading: &[&str], choices: &[&str]) -> Dialog {
        Dialog {
            kind,
            heading: heading.iter().map(|&row| row.to_owned()).collect(),
            choices: choices
                .iter()
                .map(|&label| (label.to_owned(), String::new()))
                .collect(),
            highlighted: 0,
        }
    }

    pub fn trust(folder: &Path) -> Dialog {
        let heading = [
            &bold(" Accessing workspace:"),
            "",
            &bold(&format!(" {}", folder.display())),
            "",
            " Quick safety check: Is this a project you created or one you trust?",
            "",
            " Claude Code'll be able to read, edit, and execute files here.",
            "",
        ];
        Dialog::new(
            Kind::Trust,
            &heading,
            &["No, exit", "Yes, I trust this folder"],
        )
    }

    /// Its last choice is the refusal.
    pub fn permission(command: &str, folder: &Path) -> Dialog {
        let heading = [
            &bold(" Bash command"),
            "",
            &format!("   {command}"),
            &format!("   {GREY}Create a file"),
            "",
            " Do you want to proceed?",
        ];
        let always = format!(
            "Yes, and always allow access to {} from this project",
            folder.display()
        );
        Dialog::new(
            Kind::Permission,
            &heading,
            &["Yes", &always, "Yes, and switch to auto mode", "No"],
        )
    }

    pub fn question(question: &Value) -> Dialog {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let header = format!(" ☐ {} ", text(&question["header"]));
        let heading = [&header, "", &bold(&text(&question["question"])), ""];
        let mut dialog = Dialog::new(
            Kind::Question,
            &heading,
            &["Type something.", "Chat about this"],
        );
        let options = list(&question["options"]).iter();
        dialog.choices.splice(
            ..0,
            options.map(|it| (text(&it["label"]), text(&it["description"]))),
        );
        dialog
    }

    /// The answer, once a key gives one: a choice, or nothing for Esc. A paste is discarded.
    pub fn press(&mut self, key: &Key) -> Option<Option<usize>> {
        let count = self.choices.len();
        match key {
            Key::Enter => return Some(Some(self.highlighted)),
            Key::Escape | Key::Control('c') => return Some(None),
            Key::Up => self.highlighted = (self.highlighted + count - 1) % count,
            Key::Down => self.highlighted = (self.highlighted + 1) % count,
            Key::Text(digit) if self.kind != Kind::Trust => {
                let number = digit
                    .parse::<usize>()
                    .ok()
                    .filter(|it| (1..=count).contains(it))?;
                return Some(Some(number - 1));
            }
            _ => {}
        }
        None
    }

    pub fn is_trust(&self) -> bool {
        self.kind == Kind::Trust
    }

    pub fn rows(&self, width: usize) -> Vec<String> {
        let (margin, footer) = match self.kind {
            Kind::Trust => (" ", "Enter to confirm · Esc to cancel"),
            Kind::Permission => (" ", "Esc to cancel · Tab to amend"),
            Kind::Question => ("", "Enter to select · ↑/↓ to navigate · Esc to cancel"),
        };
        let mut rows = vec![rule(BLUE, width)];
        rows.extend(self.heading.iter().cloned());
        for (index, (label, below)) in self.choices.iter().enumerate() {
            if self.kind == Kind::Question && index + 1 == self.choices.len() {
                rows.push(rule(GREY, width));
            }
            let (mark, colour) = if index == self.highlighted {
                ('❯', BLUE)
            } else {
                (' ', PLAIN)
            };
            let number = if self.is_trust() {
                String::new()
            } else {
                format!("{}. ", index + 1)
            };
            rows.push(format!(
                "{margin}{colour}{mark} {GREY}{number}{colour}{label}"
            ));
            if !below.is_empty() {
                rows.push(format!("     {GREY}{below}"));
            }
        }
        rows.extend([String::new(), format!("{margin}{GREY}{footer}")]);
        rows
    }
}

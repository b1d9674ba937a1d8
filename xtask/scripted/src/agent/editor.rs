//! The input box, with the ways in which Claude Code's takes text for something else.

use super::input::Key;

const INVISIBLE: [char; 5] = ['\u{200b}', '\u{200c}', '\u{2060}', '\u{feff}', '\u{ad}'];

#[derive(Default)]
pub struct Editor {
    /// What the box shows, with placeholders for long pastes.
    pub shown: String,
    pub shell_mode: bool,
    /// Each placeholder in the box, and the text that it stands for.
    pastes: Vec<(String, String)>,
    paste_count: usize,
    leaving: bool,
}

pub enum Entered {
    Prompt(String),
    Shell(String),
    Command(String),
}

impl Editor {
    pub fn is_empty(&self) -> bool {
        self.shown.is_empty() && !self.shell_mode
    }

    /// Whether the last key was Ctrl-C on an empty box, so that another one quits.
    pub fn is_leaving(&self) -> bool {
        self.leaving
    }

    pub fn ends_in_placeholder(&self) -> bool {
        self.pastes
            .last()
            .is_some_and(|(placeholder, _)| self.shown.ends_with(placeholder))
    }

    pub fn press(&mut self, key: &Key) {
        self.leaving = matches!(key, Key::Control('c' | 'd')) && self.is_empty();
        match key {
            Key::Text(text) => {
                let text = self.after_mode(text);
                self.shown.push_str(text);
            }
            Key::Control('j') => self.shown.push('\n'),
            Key::Control('c') => drop(self.take()),
            Key::Control('u') | Key::Backspace if self.shown.is_empty() => self.shell_mode = false,
            Key::Control('u') if !self.shown.ends_with('\n') => {
                self.shown
                    .truncate(self.shown.rfind('\n').map_or(0, |end| end + 1));
            }
            Key::Backspace if self.ends_in_placeholder() => {
                let (placeholder, _) = self.pastes.pop().unwrap_or_default();
                self.shown.truncate(self.shown.len() - placeholder.len());
            }
            Key::Control('u') | Key::Backspace => drop(self.shown.pop()),
            _ => {}
        }
    }

    pub fn paste(&mut self, text: &str) {
        let text = self
            .after_mode(text)
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let text = text.replace('\t', "    ");
        let breaks = text.matches('\n').count();
        if text.encode_utf16().count() <= 800 && breaks < 3 {
            return self.shown.push_str(&text);
        }
        self.paste_count += 1;
        let lines = if breaks > 0 {
            format!(" +{breaks} lines")
        } else {
            String::new()
        };
        let placeholder = format!("[Pasted text #{}{lines}]", self.paste_count);
        self.shown.push_str(&placeholder);
        self.pastes.push((placeholder, text));
    }

    /// A leading `!` in an empty box starts shell mode, typed or pasted.
    fn after_mode<'a>(&mut self, text: &'a str) -> &'a str {
        let command = text.strip_prefix('!').filter(|_| self.is_empty());
        self.shell_mode |= command.is_some();
        command.unwrap_or(text)
    }

    pub fn enter(&mut self) -> Option<Entered> {
        if let Some(line) = self.shown.strip_suffix('\\') {
            self.shown = format!("{line}\n");
            return None;
        }
        let shell_mode = self.shell_mode;
        let text = self.take();
        if text.contains(INVISIBLE) {
            self.paste(&text.replace(INVISIBLE, ""));
            return None;
        }
        let text = text.trim_end().to_owned();
        Some(match text.strip_prefix('/') {
            _ if text.is_empty() => return None,
            _ if shell_mode => Entered::Shell(text),
            Some(command) => Entered::Command(command.split_whitespace().next()?.to_owned()),
            None if text == "exit" || text == "quit" => Entered::Command(text),
            None => Entered::Prompt(text),
        })
    }

    fn take(&mut self) -> String {
        self.shell_mode = false;
        let expand = |text: String, (placeholder, paste): (String, String)| {
            text.replacen(&placeholder, &paste, 1)
        };
        self.pastes
            .drain(..)
            .fold(std::mem::take(&mut self.shown), expand)
    }
}

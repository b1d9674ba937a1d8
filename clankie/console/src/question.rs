//! Parting a dialog's text into what it asks and what it says of each choice.

use clankie_core::model::Dialog;

pub struct Question {
    /// Every line above the choices.
    pub asked: String,
    /// For each choice, the lines below its label.
    pub notes: Vec<String>,
}

/// A line without its pointer and its number.
fn bare(line: &str) -> &str {
    let line = line
        .trim_start_matches([' ', '❯', '›', '↑', '↓'])
        .trim_end();
    match line.split_once(". ") {
        Some((number, label)) if number.parse::<u32>().is_ok() => label.trim_start(),
        _ => line,
    }
}

fn is_rule(line: &str) -> bool {
    !line.trim().is_empty() && line.trim().chars().all(|c| "─╌▔".contains(c))
}

pub fn read(dialog: &Dialog) -> Question {
    // Only a screen has the choices in its text.
    if dialog.tool.is_some() {
        let (asked, notes) = (
            dialog.text.clone(),
            vec![String::new(); dialog.choices.len()],
        );
        return Question { asked, notes };
    }
    let lines: Vec<_> = dialog.text.lines().filter(|it| !is_rule(it)).collect();
    let mut notes = vec![String::new(); dialog.choices.len()];
    // From the bottom, since a command above may hold the very words of a choice.
    let mut end = lines.len();
    for (choice, note) in dialog.choices.iter().zip(&mut notes).rev() {
        let starts = |line: &&str| !bare(line).is_empty() && choice.label.starts_with(bare(line));
        let Some(at) = lines[..end].iter().rposition(starts) else {
            end = lines.len();
            notes.fill(String::new());
            break;
        };
        let below = lines[at + 1..end].iter().map(|line| line.trim());
        let below = below.take_while(|line| !line.is_empty());
        let own: Vec<_> = below.filter(|it| !choice.label.contains(it)).collect();
        (*note, end) = (own.join(" "), at);
    }
    Question {
        asked: lines[..end]
            .join("\n")
            .trim_end()
            .trim_start_matches('\n')
            .to_owned(),
        notes,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clankie_core::model::Choice;

    fn dialog(text: &str, labels: &[&str]) -> Dialog {
        let choice = |label: &&str| Choice::new(label, None);
        Dialog {
            text: text.to_owned(),
            choices: labels.iter().map(choice).collect(),
            ..Dialog::default()
        }
    }

    #[test]
    fn nothing_above_the_choices_is_left_out() {
        let text = "───\n 1. Yes\n rm -r x\n ❯ 1. Yes\n    once\n   2. No, and\n    stop\n\n Esc";
        let question = read(&dialog(text, &["Yes", "No, and stop"]));
        assert_eq!(question.asked, " 1. Yes\n rm -r x");
        assert_eq!(question.notes, ["once", ""]);
        assert_eq!(read(&dialog("a\nb", &["Yes", "b"])).asked, "a\nb");
    }
}

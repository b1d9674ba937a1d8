use clankie_core::model::{Choice, Dialog};

use super::*;

pub fn state(view: &View) -> &'static str {
    match view.input {
        Input::Dialog(_) => "dialog",
        Input::Unrecognised => "other",
        _ if view.working => "working",
        Input::Empty => "empty",
        Input::Draft(_) => "draft",
    }
}

/// Stock herdr resets the style before each run, and ends rows with CRLF.
fn as_stock(ansi: &str) -> String {
    let row = |row: &grid::Row| -> String {
        let cell = |cell: &grid::Cell| {
            let styles = [
                (cell.bold, "1"),
                (cell.dim, "2"),
                (cell.reversed, "7"),
                (cell.shaded, "48;5;7"),
            ];
            let styles = styles.iter().filter(|(set, _)| *set);
            let styles: String = styles.map(|(_, code)| format!("\x1b[{code}m")).collect();
            format!("\x1b[0m{styles}\x1b[38;5;2m{}", cell.symbol)
        };
        row.cells.iter().map(cell).collect()
    };
    let rows: Vec<String> = grid::rows(ansi).iter().map(row).collect();
    rows.join("\r\n")
}

#[test]
fn every_recorded_screen_reads_as_its_name_says() {
    let mut wrong = Vec::new();
    for &harness in TYPED {
        for (name, recording) in recordings(harness) {
            let ansi = fixture(harness, &format!("screens/{name}.ansi"));
            let stock = as_stock(&ansi);
            let (title, cursor) = (recording.title.as_str(), Some(recording.cursor));
            for (ansi, title, cursor) in [
                (&ansi, title, cursor),
                (&stock, title, None),
                (&stock, "", None),
            ] {
                let read = state(&harness.look(&Screen {
                    ansi,
                    title,
                    cursor,
                }));
                if !name.starts_with(read) {
                    wrong.push(format!(
                        "{} {name} {title:?} {cursor:?}: {read}",
                        harness.name()
                    ));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn only_a_box_that_was_overwritten_is_repainted() {
    let mut repainted = Vec::new();
    for &harness in TYPED {
        let names = recordings(harness).into_keys();
        repainted.extend(names.filter(|name| view(harness, name).spoiled));
    }
    assert_eq!(repainted, ["other--overwritten-shaded"]);
}

fn dialog(harness: &dyn Harness, name: &str) -> Dialog {
    match input(harness, &format!("dialog--{name}")) {
        Input::Dialog(dialog) => *dialog,
        other => panic!("{name}: {other:?}"),
    }
}

#[test]
fn dialogs_give_their_question_and_choices() {
    let cases: [(&dyn Harness, &str, &str); 14] = [
        (
            &Claude,
            "auto-mode-offer",
            "Make auto mode your default permission mode? *Yes, set auto",
        ),
        (
            &Codex,
            "bash-shaded",
            "Would you like to run the following command? *Yes, proceed (y)|",
        ),
        (
            &Claude,
            "trust",
            "Quick safety check: Is this a project you created or one you trust? *No, exit|Yes, I trust this folder",
        ),
        (
            &Claude,
            "api-key",
            "Do you want to use this API key? Yes|*No (recommended)",
        ),
        (
            &Claude,
            "question",
            "Which colour? *Red|Blue|Type something.|Chat about this",
        ),
        (
            &Claude,
            "question-free-text",
            "Which colour? Red|Blue|*Type something.|Chat about this",
        ),
        (
            &Claude,
            "narrow",
            "Do you want to proceed? *Yes|Yes, and always allow access to /home/example/project from this project|Yes, and switch",
        ),
        (&Claude, "write", "Do you want to create note-9.txt? *Yes|"),
        (&Claude, "plan", "Exit plan mode? *Yes, and switch"),
        (
            &Codex,
            "trust",
            "Trust this folder? *Trust and continue|Back to Agent Command Center",
        ),
        (
            &Codex,
            "hooks",
            "Hooks need review *Review hooks|Trust all and continue|Continue without",
        ),
        (
            &Codex,
            "bash-second-choice",
            "Would you like to run the following command? Yes, proceed (y)|*Yes, and don't",
        ),
        (
            &Codex,
            "narrow",
            "Would you like to run the following command? *Yes, proceed (y)|Yes, and don't ask again for commands",
        ),
        (
            &Codex,
            "write",
            "Would you like to make the following edits? *Yes, proceed (y)|",
        ),
    ];
    for (harness, name, expected) in cases {
        let dialog = dialog(harness, name);
        let label = |it: &Choice| format!("{}{}", if it.highlighted { "*" } else { "" }, it.label);
        let labels: Vec<String> = dialog.choices.iter().map(label).collect();
        let read = format!("{} {}", dialog.question, labels.join("|"));
        assert!(read.starts_with(expected), "{name}: {read}");
        assert!(
            !dialog.text.contains("@@"),
            "it takes in the conversation: {}",
            dialog.text
        );
    }
}

#[test]
fn a_fingerprint_follows_the_command_and_not_the_highlight() {
    for &harness in TYPED {
        let first = dialog(harness, "bash").fingerprint;
        assert_eq!(first, dialog(harness, "bash-second-choice").fingerprint);
        let ansi = &fixture(harness, "screens/dialog--bash.ansi").replace("touch", "rm -r");
        let Input::Dialog(other) = harness
            .look(&Screen {
                ansi,
                title: "",
                cursor: None,
            })
            .input
        else {
            panic!("no dialog");
        };
        assert_ne!(first, other.fingerprint);
    }
}

#[test]
fn a_screen_cut_off_above_the_box_is_never_an_empty_box() {
    for &harness in TYPED {
        let ansi = fixture(harness, "screens/empty--quoting.ansi");
        let rows: Vec<&str> = ansi.lines().collect();
        let bottom = rows.iter().rposition(|row| row.contains("────")).unwrap();
        for drawn in 0..=bottom {
            let ansi = &rows[..drawn].join("\n");
            let view = harness.look(&Screen {
                ansi,
                title: "",
                cursor: None,
            });
            assert_ne!(view.input, Input::Empty, "{ansi}");
        }
    }
}

proptest::proptest! {
    #[test]
    fn no_screen_panics(ansi in "(────────|\n|\n  |❯\u{a0}|❯ |› |[12]\\. |\x1b\\[|\x1b\\]|38;|2m|Esc to cancel|é|\\? ){0,30}") {
        for harness in TYPED {
            let view = harness.look(&Screen { ansi: &ansi, title: "", cursor: None });
            assert!(view.input != Input::Empty || ansi.contains("────"));
        }
    }
}

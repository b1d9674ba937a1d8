//! What the console and the CLI must never do: answer a dialog by accident, act on the wrong
//! seat, or let anyone's text drive the terminal.

use scripted::process::{Signal, signal};
use scripted::{Owner, Terminal, until};

use crate::console::{back_to_the_list, line_of, open, pick};

#[test]
fn no_typing_answers_a_dialog_in_the_composer_or_out_of_it() {
    let owner = Owner::scripted();
    owner.hire("ada");
    owner.send("ada", "@@gate:go @@bash");
    let console = open(&owner);
    console.type_text("\rmid-");
    owner.open("go");
    console.wait_for("Waiting for you");
    console.keys(&["a", "Down", "1", "Enter"]);
    console.wait_for("waits for the dialog");
    back_to_the_list(&console);

    // Each ends with ctrl+c, which goes back to the list.
    for stray in [
        "a\r",
        "a1\r",
        "ay\r\r",
        "aj\r",
        "a\x1b[Byes\r",
        "xy\r",
        "i\r",
    ] {
        console.type_text(&format!("{stray}\x03"));
    }
    console.paste("a\x1b[B\r");
    console.wait_for("a␛[B");
    assert_eq!(owner.seat("ada").unwrap()["status"], "blocked");

    back_to_the_list(&console);
    pick(&console, "a", "ada asks", 6);
    owner.wait_for_prompt("mid-a1");
    assert!(!owner.project().join("made.txt").exists());
}

#[test]
fn an_answer_goes_only_to_the_dialog_that_was_seen() {
    let owner = Owner::scripted();
    owner.hire("ada");
    owner.send("ada", "@@bash:one @@bash:two @@bash:three");
    let console = open(&owner);
    let answer_elsewhere = |next: &str| {
        owner.json(&["keys", "ada", "enter"]);
        until("the next dialog", || {
            owner.seat("ada").unwrap()["dialog"]
                .to_string()
                .contains(next)
        });
    };
    let choose_yes = |command: &str| {
        console.wait_for(command);
        console.keys(&["a", "Down"]);
        console.wait_for("● Yes");
    };

    choose_yes("touch 'one'");
    answer_elsewhere("touch 'two'");
    console.wait_for("cannot be answered");
    console.keys(&["Enter"]);
    console.wait_for("Nothing was chosen");

    // This time Enter is pressed before the console can have heard.
    choose_yes("touch 'two'");
    let service = owner.service_pid().unwrap();
    let pane = owner.seat("ada").unwrap()["paneId"].take();
    let binding = owner.binding();
    let herdr = |arguments: &[&str]| {
        let run = owner
            .run(binding["binary"].as_str().unwrap())
            .args(arguments);
        let run = run.env("HERDR_SOCKET_PATH", binding["socketPath"].as_str().unwrap());
        run.output().success().stdout
    };
    signal(service, Signal::STOP);
    herdr(&["pane", "send-keys", pane.as_str().unwrap(), "enter"]);
    until("the third dialog", || {
        herdr(&["pane", "read", pane.as_str().unwrap()]).contains("   touch 'three'")
    });
    console.keys(&["Enter"]);
    console.wait_for("Answering ada");
    signal(service, Signal::CONT);
    console.wait_for("screen has moved on");
    assert_eq!(owner.seat("ada").unwrap()["status"], "blocked");
    assert!(!owner.project().join("three").exists());
}

#[test]
fn an_action_stays_with_its_seat_when_the_list_changes() {
    let owner = Owner::scripted();
    for name in ["ada", "bo", "cy"] {
        owner.hire(name);
    }
    let console = open(&owner);
    console.type_text("\rfor ada");
    console.wait_for("for ada");
    owner.send("cy", "@@bash");
    let screen = console.wait_for("▲ cy");
    assert!(line_of(&screen, "▲ cy") < line_of(&screen, "▌○ ada"));
    console.keys(&["Enter"]);
    owner.wait_for_prompt("for ada");
    assert!(owner.clankie(&["thread", "ada"]).stdout.contains("for ada"));
    back_to_the_list(&console);

    console.keys(&["x", "Down"]);
    console.wait_for("● Close ada");
    owner.send("bo", "@@bash");
    console.wait_for("2 need you");
    console.keys(&["Enter"]);
    console.wait_for("Closed ada");
    let names: Vec<_> = owner.seats().iter().map(|it| it["name"].clone()).collect();
    assert_eq!(names, ["bo", "cy"]);

    // The seat that was asked about is gone, and its name has another.
    console.keys(&["g", "x", "Down"]);
    console.wait_for("● Close bo");
    owner.json(&["close", "bo"]);
    owner.hire("bo");
    console.keys(&["Enter"]);
    console.wait_for("Fix:");
    assert!(owner.seat("bo").is_some());
}

/// Would set the title, write the clipboard and hide what follows.
const ESCAPES: &str = "\x1b]2;owned\x07\x1b]52;c;b3duZWQ=\x07\x1b[8m\u{9b}";
const SHOWN: &str = "␛]2;owned␇␛]52;c;b3duZWQ=␇␛[8m\u{fffd}";
const MARKUP: &str = "<script>x</script>[a](javascript:x)";

fn assert_untouched(terminal: &Terminal) {
    assert_ne!(terminal.show("#{pane_title}"), "owned");
    assert_eq!(terminal.tmux(&["list-buffers"]).stdout, "");
    assert!(!terminal.ansi().contains("\x1b[8m"));
}

#[test]
fn escapes_in_names_paths_notes_messages_and_answers_stay_text() {
    let owner = Owner::scripted();
    let folder = owner.project().join(format!("p{ESCAPES}"));
    std::fs::create_dir(&folder).unwrap();
    let seat = owner.json(&["hire", "ada", "--dir", folder.to_str().unwrap()])["seat"].take();
    let socket = owner.binding()["socketPath"].take();
    let stance = owner.json_run(&["stance", "stuck", "--note", &format!("n{ESCAPES}{MARKUP}")]);
    let stance = stance.env("HERDR_PANE_ID", seat["paneId"].as_str().unwrap());
    stance
        .env("HERDR_SOCKET_PATH", socket.as_str().unwrap())
        .output()
        .success();
    let answer = serde_json::json!(format!("a{ESCAPES}{MARKUP}")).to_string();
    let answer = answer.replace('\u{9b}', "\\u009b");
    let reply = owner.ask("ada", &format!("m{ESCAPES}{MARKUP}\n@@say:{answer}"));
    assert_eq!(reply, format!("a{ESCAPES}{MARKUP}"));
    let shows_all = |terminal: &Terminal| {
        terminal.wait_for(&format!("p{SHOWN}"));
        for kind in ["n", "m", "a"] {
            terminal.wait_for(&format!("{kind}{SHOWN}{MARKUP}"));
        }
        assert_untouched(terminal);
    };

    let console = owner.terminal_of(200, 50, &["clankie"]);
    shows_all(&console);
    console.keys(&["h"]);
    console.paste(&format!("x{ESCAPES}"));
    console.wait_for(&format!("x{SHOWN}"));
    console.type_text("\r\r\r\r");
    console.wait_for("Fix: use up to");
    assert_untouched(&console);

    let script = r#"clankie roster; clankie thread ada; clankie hire "$1"; clankie close "$1"
        clankie move ada "$1"; clankie send ada "$2" --wait; clankie peek ada >&2; echo end; cat"#;
    let (name, again) = (format!("x{ESCAPES}"), format!("@@say:{answer}"));
    let shell = owner.terminal_of(200, 200, &["sh", "-c", script, "sh", &name, &again]);
    shell.wait_for("\nend\n");
    shows_all(&shell);
}

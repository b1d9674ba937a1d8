//! What only Claude does: turns and dialogs of its own, and hooks.

use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use scripted::process::signal;
use scripted::{Owner, until};
use serde_json::Value;

use super::contract;
use super::seat::{Seat, id};
use crate::binding::Own;

contract!(a_turn_that_claude_starts_is_no_messages_answer: claude, old_claude);
fn a_turn_that_claude_starts_is_no_messages_answer(ada: Seat) {
    ada.start();
    for work in ["background", "agent"] {
        let text =
            format!("start @@{work}:{work} @@say:started @@later @@gate:{work}-own @@say:unasked");
        let started = ada.ended(&ada.send("ada", &text));
        assert_eq!(started["reply"], "started");
        assert!(
            started["detail"].as_str().unwrap().contains("background"),
            "{started}"
        );

        ada.open(work);
        ada.wait_for_status("ada", "working");
        let during = ada.send("ada", "during @@say:own");
        ada.open(&format!("{work}-own"));
        ada.expect_reply(&during, "own");
    }
    assert_eq!(ada.thread("agent"), ["started", "unasked", "own"].repeat(2));

    // The box is ready while the work goes on.
    for work in ["background", "agent"] {
        assert_eq!(
            ada.ask("ada", &format!("start @@{work}:never @@say:started")),
            "started"
        );
        assert_eq!(ada.ask("ada", "meanwhile @@say:ready"), "ready");
    }
}

contract!(a_dialog_that_comes_up_as_a_message_is_due_is_not_approved: claude, claude_typed);
fn a_dialog_that_comes_up_as_a_message_is_due_is_not_approved(ada: Seat) {
    ada.start();
    let made = ada.project().join("made.txt");
    assert_eq!(
        ada.ask(
            "ada",
            "start @@background:done @@say:started @@later @@bash"
        ),
        "started"
    );
    // The task ends during this turn, so Claude starts its own at the moment that the queue moves.
    ada.wait_for_screen("· 1 shell");
    let held = ada.begin("hold @@gate:go @@say:held");
    let due = ada.send("ada", "due @@say:due");
    ada.open("done");
    until("the task to end", || !ada.screen().contains("· 1 shell"));
    ada.open("go");
    ada.expect_reply(&held, "held");
    ada.wait_for_status("ada", "blocked");
    ada.json_run(&["send", "ada", "refused"]).output().exits(3);
    ada.keys(&["esc"]);
    ada.expect_reply(&due, "due");
    assert_eq!(ada.times_taken("due"), 1);
    assert!(!made.exists());

    // A question's last choice is a field that would keep a paste.
    let asking = ada.send("ada", "choose @@ask");
    ada.wait_for_status("ada", "blocked");
    ada.keys(&["down", "down"]);
    let behind = ada.queue("behind @@say:behind");
    ada.expect_held(&behind, "behind");
    assert!(!ada.screen().contains("behind"));
    ada.keys(&["esc"]);
    ada.expect_state(&asking, "interrupted");
    ada.expect_reply(&behind, "behind");
}

#[test]
fn an_offer_that_replaces_the_first_prompt_is_left_to_the_owner() {
    let ada = Seat::claude_typed();
    let read = |file: &str| std::fs::read_to_string(ada.home().join(file)).unwrap();
    let mut state: Value = serde_json::from_str(&read(".claude.json")).unwrap();
    state
        .as_object_mut()
        .unwrap()
        .remove("hasSeenAutoDefaultNudge");
    ada.write(".claude.json", state.to_string());
    let settings = read(".claude/settings.json");

    let hired = ada
        .hire_with("ada", &["--brief", "brief @@say:briefed"])
        .json();
    ada.wait_for_status("ada", "blocked");
    ada.wait_for_screen("Make auto mode your default");
    assert_eq!(read(".claude/settings.json"), settings);
    until("the choice to move", || {
        ada.screen().contains("❯ No") || {
            ada.keys(&["down"]);
            false
        }
    });
    ada.keys(&["enter"]);
    ada.expect_reply(&id(&hired), "briefed");
    assert_eq!(ada.times_taken("brief"), 1);
}

/// The service is started from inside another Claude, whose marks would stop the transcript.
#[test]
fn delivery_needs_no_hook_and_no_usual_set_up() {
    let owner = [
        "CLAUDECODE",
        "CLAUDE_PID",
        "CLAUDE_CODE_CHILD_SESSION",
        "NO_COLOR",
        "TMUX",
    ]
    .iter()
    .fold(Owner::builder().real(), |owner, name| owner.env(name, "1"))
    .env("CLAUDE_CONFIG_DIR", "{home}/elsewhere");
    let ada = Seat::of(owner.build(), "claude");
    let settings = r#"{"disableAllHooks": true, "editorMode": "vim"}"#;
    let file = ada.write("elsewhere/settings.json", settings);
    std::fs::rename(
        ada.home().join(".claude.json"),
        file.with_file_name(".claude.json"),
    )
    .unwrap();
    // Claude shortens the name of this folder's transcripts.
    let folder = ada.folder(&"a long näme/".repeat(18));
    ada.hire_with(
        "ada",
        &["--dir", &folder, "--", "--permission-mode", "manual"],
    )
    .success();

    assert_eq!(ada.ask("ada", "go @@say:first"), "first");
    ada.slash("/clear");
    until("a new conversation", || !ada.screen().contains("first"));
    let stopped = ada.begin("early @@gate:never");
    // The first Esc only leaves insert mode.
    ada.json(&["interrupt", "ada"]);
    ada.expect_state(&stopped, "interrupted");
    assert_eq!(ada.ask("ada", "go @@say:second"), "second");
    assert_eq!(std::fs::read_to_string(file).unwrap(), settings);
}

/// A harness that is too busy to draw has not lost the paste.
#[test]
fn a_paste_that_shows_late_is_not_pasted_again() {
    let ada = Seat::claude_typed();
    let (own, to_stop) = (Own::start(&ada, "mine"), Arc::new(Mutex::new(None)));
    let shared = to_stop.clone();
    // Claude is stopped just as the paste goes in.
    let before = move |request: &Value| {
        if request["params"]["text"].is_string()
            && let Some(claude) = shared.lock().unwrap().take()
        {
            signal(claude, Signal::STOP);
        }
    };
    crate::relay::bind(&ada, &own.socket, before, |_| {});
    // Behind a shell that waits for it, a stopped Claude stays in the pane's foreground.
    ada.wrap("claude", "");
    ada.start();
    assert_eq!(ada.ask("ada", "go @@say:first"), "first");

    let has_report = |pid: &u32| {
        ada.home()
            .join(format!(".claude/sessions/{pid}.json"))
            .exists()
    };
    let claude = ada.processes().into_iter().find(has_report).unwrap();
    *to_stop.lock().unwrap() = Some(claude);
    let late = ada.send("ada", "late @@say:once");
    ada.expect_held(&late, "late");
    signal(claude, Signal::CONT);
    ada.expect_reply(&late, "once");
    assert_eq!(ada.prompts().last().unwrap().trim(), "late @@say:once");
    assert_eq!(ada.prompts().len(), 2);
}

#[test]
fn a_close_ends_a_conversation_that_claude_has_moved_to_the_background() {
    let ada = Seat::claude();
    ada.start();
    assert_eq!(ada.ask("ada", "x @@say:one"), "one");
    let in_background = || {
        let reports = std::fs::read_dir(ada.home().join(".claude/sessions")).unwrap();
        let read = |path| serde_json::from_slice::<Value>(&std::fs::read(path).ok()?).ok();
        Vec::from_iter(reports.filter_map(|it| read(it.ok()?.path())))
    };
    ada.keys(&["left"]);
    let pid = scripted::eventually("the background process", || {
        let reports = in_background();
        let job = reports.iter().find_map(|it| it["parkedJobId"].as_str())?;
        reports.iter().find(|it| it["jobId"] == job)?["pid"].as_u64()
    });
    ada.json(&["close", "ada"]);
    until("its end", || !ada.processes().contains(&(pid as u32)));
}

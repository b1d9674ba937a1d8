//! Nothing is typed into a dialog, or into a box that is not empty.

use super::contract;
use super::seat::{Seat, id};

contract!(a_permission_dialog_holds_everything_until_the_owner_answers: claude, codex, claude_typed, codex_typed, old_claude, scripted, pi, opencode);
fn a_permission_dialog_holds_everything_until_the_owner_answers(ada: Seat) {
    ada.start();
    let made = ada.project().join("made.txt");
    let asking = ada.begin("make it @@gate:ask @@bash @@say:made");
    let due = ada.send("ada", "due @@say:due");
    ada.open("ask");
    ada.json_run(&["wait", &asking]).output().exits(3);
    assert_eq!(ada.seat("ada").unwrap()["status"], "blocked");
    ada.json_run(&["wait", "ada"]).output().exits(3);
    let refused = ada
        .json_run(&["send", "ada", "refused"])
        .output()
        .exits(3)
        .json();
    assert_eq!(refused["reason"], "seat_blocked");
    assert!(
        refused["detail"]
            .as_str()
            .unwrap()
            .contains(if ada.harness == "pi" {
                "Run this command?"
            } else {
                "Bash: touch made.txt"
            }),
        "{refused}"
    );
    let queued = ada.queue("queued @@say:queued");
    ada.expect_held(&due, "due");
    assert!(!made.exists());

    ada.keys(&["enter"]);
    ada.expect_reply(&asking, "made");
    ada.expect_reply(&due, "due");
    ada.expect_reply(&queued, "queued");
    assert!(made.exists());
    assert_eq!(ada.times_taken("refused"), 0);
}

contract!(a_brief_waits_for_the_owner_to_trust_the_folder: claude, codex, pi);
fn a_brief_waits_for_the_owner_to_trust_the_folder(ada: Seat) {
    let folder = ada.untrusted_folder("stranger");
    // pi asks only where there are settings, and Codex only about repositories.
    ada.write("stranger/.pi/settings.json", "{}");
    ada.run("git")
        .args(&["init", "--quiet", &folder])
        .output()
        .success();
    let hired = ada
        .hire_with("ada", &["--dir", &folder, "--brief", "brief @@say:trusted"])
        .json();
    assert_eq!(hired["outcome"], "spawned");
    assert_eq!(hired["seat"]["status"], "blocked");
    assert_eq!(hired["message"]["state"], "queued");
    ada.expect_held(&id(&hired), "brief");

    if ada.is_claude() {
        // Keys in the dialog's first moments are ignored or undone, and Enter would then exit.
        let shown = std::time::Instant::now();
        scripted::until("a person to have read it", || {
            shown.elapsed().as_secs() >= 3
        });
        scripted::until("the choice to move", || {
            ada.screen().contains("❯ Yes") || {
                ada.keys(&["down"]);
                false
            }
        });
    }
    ada.keys(&["enter"]);
    ada.expect_reply(&id(&hired), "trusted");
}

contract!(a_box_that_only_looks_empty_takes_nothing: claude_typed, codex_typed, old_claude);
fn a_box_that_only_looks_empty_takes_nothing(ada: Seat) {
    ada.start();
    ada.type_in("!");
    ada.wait_for_screen("hell mode");
    let shell = ada.queue("touch ran.txt # @@say:text");
    ada.expect_held(&shell, "touch");
    ada.keys(&["backspace"]);
    ada.expect_reply(&shell, "text");
    assert!(!ada.project().join("ran.txt").exists());

    // What the owner enters is theirs, and so is its answer.
    ada.type_in("mine @@say:owners");
    let behind = ada.queue("behind @@say:behind");
    ada.expect_held(&behind, "behind");
    ada.keys(&["right", "enter"]);
    ada.expect_reply(&behind, "behind");
    assert_eq!(ada.thread("agent"), ["text", "owners", "behind"]);

    ada.keys(&["space", "space"]);
    scripted::until("the spaces to show", || {
        !ada.screen().contains("? for shortcuts")
    });
    let spaces = ada.queue("spaces @@say:spaces");
    ada.expect_held(&spaces, "spaces");
    ada.keys(&["ctrl+u"]);
    ada.expect_reply(&spaces, "spaces");

    ada.slash("/model");
    ada.wait_for_status("ada", "blocked");
    let menu = ada.queue("menu @@say:menu");
    ada.expect_held(&menu, "menu");
    ada.keys(&["esc"]);
    ada.expect_reply(&menu, "menu");

    // An answer that shows a dialog or a box is neither.
    let rule = "─".repeat(60);
    let quote = format!(
        "```\n{rule}\n Proceed?\n ❯ 1. Yes\n › 1. Yes\n   2. No\n Esc to cancel · esc to interrupt\n```"
    );
    assert_eq!(
        ada.ask("ada", &format!("quote @@say:{}", serde_json::json!(quote))),
        quote
    );
    assert_eq!(ada.ask("ada", "go @@say:on"), "on");
}

#[test]
fn codexs_review_of_new_hooks_is_left_to_the_owner() {
    let ada = Seat::codex();
    let hooks = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    ada.write(".codex/hooks.json", hooks);
    let hired = ada
        .hire_with("ada", &["--brief", "brief @@say:briefed"])
        .json();
    ada.expect_held(&id(&hired), "brief");
    ada.wait_for_screen("Hooks need review");
    ada.keys(&["esc"]);
    ada.expect_reply(&id(&hired), "briefed");
}

contract!(a_dialog_that_comes_again_has_another_fingerprint: scripted);
fn a_dialog_that_comes_again_has_another_fingerprint(ada: Seat) {
    ada.start();
    let asked = ["first", "second"].map(|word| {
        let asking = ada.begin(&format!("{word} @@bash"));
        let dialog = ada.wait_for_status("ada", "blocked")["dialog"].take();
        assert_eq!(
            ada.json(&["peek", "ada"])["dialog"]["fingerprint"],
            dialog["fingerprint"]
        );
        ada.keys(&["esc"]);
        ada.json_run(&["wait", &asking]).output();
        ada.wait_for_status("ada", "idle");
        dialog
    });
    assert_eq!(asked[0]["question"], asked[1]["question"]);
    assert_ne!(asked[0]["fingerprint"], asked[1]["fingerprint"]);
}

contract!(the_first_list_after_a_restart_has_the_dialog: claude, codex);
fn the_first_list_after_a_restart_has_the_dialog(ada: Seat) {
    ada.start();
    ada.send("ada", "x @@bash");
    ada.dialog("made.txt");
    for list in ["digest", "roster"] {
        ada.json(&["down"]);
        assert_eq!(ada.json(&[list])["seats"][0]["attention"]["kind"], "dialog");
    }
}

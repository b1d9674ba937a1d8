//! A result is right with settings and endings that people really have, on every lane.

use scripted::process::{Signal, signal};
use scripted::{eventually, until};
use serde_json::{Value, json};

use super::contract;
use super::seat::Seat;

fn hook(command: &str) -> Value {
    json!([{"hooks": [{"type": "command", "command": command}]}])
}

#[track_caller]
fn expect_failure(ada: &Seat, text: &str, cause: &str) {
    let message = ada.ended(&ada.send("ada", text));
    assert!(
        message["state"] == "failed" && message["detail"].to_string().contains(cause),
        "{message}"
    );
    for _ in 0..2 {
        ada.json_run(&["wait", "ada"]).output().exits(1);
    }
}

fn directory(ada: &Seat) -> String {
    ada.seat("ada").unwrap()["workingDirectory"]
        .as_str()
        .unwrap()
        .to_owned()
}

contract!(an_ending_in_another_shape_is_told_as_it_is: claude, claude_typed, old_claude);
fn an_ending_in_another_shape_is_told_as_it_is(ada: Seat) {
    let halt = r#"grep -q costly && echo '{"continue":false,"stopReason":"budget spent"}'; true"#;
    let refuse = "grep -q forbidden && { echo not on a Friday >&2; exit 2; }; true";
    let insist = r#"grep -q '"stop_hook_active":false.*first-draft' && echo '{"decision":"block","reason":"@@say:second-draft"}'; true"#;
    ada.set_for_claude(json!({"hooks": {"PreToolUse": hook(halt), "UserPromptSubmit": hook(refuse), "Stop": hook(insist)}}));
    ada.start();
    expect_failure(&ada, "x @@err:400", "scripted failure");
    expect_failure(&ada, "x @@slow:0.1 @@run:\"echo costly\"", "budget spent");
    expect_failure(&ada, "forbidden", "not on a Friday");
    assert_eq!(
        ada.ask("ada", "x @@cut:PART-ONE @@say:PART-TWO"),
        "PART-ONE\nPART-TWO"
    );
    assert_eq!(ada.ask("ada", "x @@say:first-draft"), "second-draft");
    ada.json(&["wait", "ada"]);
}

contract!(a_turn_that_was_killed_ends_no_later_one: claude, claude_typed, codex, codex_typed);
fn a_turn_that_was_killed_ends_no_later_one(ada: Seat) {
    ada.start();
    let ran = ada.project().join("ran");
    for (text, asks) in [
        ("x @@run:\"touch ran; sleep 60\"", false),
        ("y @@bash", true),
    ] {
        let killed = ada.send("ada", text);
        until("its tool", || {
            if asks {
                ada.seat("ada").unwrap()["status"] == "blocked"
            } else {
                ran.exists()
            }
        });
        ada.foreground()
            .into_iter()
            .for_each(|pid| _ = signal(pid, Signal::KILL));
        until("the loss", || ada.seat("ada").is_none());
        ada.expect_state(&killed, "failed");
        ada.json(&["resume", "ada"]);
        // Its new seat has no failure to report.
        ada.json(&["wait", "ada"]);
        assert_eq!(ada.ask("ada", "next @@say:OK"), "OK");
    }
}

contract!(a_message_goes_to_the_conversation_that_the_pane_shows: claude, claude_typed, codex, codex_typed);
fn a_message_goes_to_the_conversation_that_the_pane_shows(ada: Seat) {
    let ask = |answer: &str| {
        ada.model()
            .cue("the same words", &format!("@@say:{answer}"));
        assert_eq!(ada.ask("ada", "the same words"), answer);
        ada.model().last_request().to_string()
    };
    // A permission on the command line must not keep Codex from resuming.
    let options: &[&str] = if ada.is_claude() {
        &[]
    } else {
        &["--", "-s", "workspace-write"]
    };
    ada.hire_with("ada", options).success();
    ask("walnuts");
    let first = ada.conversations().remove(0);
    ada.json(&["close", "ada"]);
    ada.hire_with("ada", options).success();
    assert!(!ask("hazelnuts").contains("walnuts"));

    ada.slash(&format!("/resume {first}"));
    until("the first conversation", || {
        ada.screen().contains("walnuts") && !ada.screen().contains("/resume")
    });
    let request = ask("almonds");
    assert!(request.contains("walnuts") && !request.contains("hazelnuts"));

    ada.slash(if ada.is_claude() { "/clear" } else { "/new" });
    until("a new conversation", || !ada.screen().contains("almonds"));
    assert!(!ask("pecans").contains("almonds"));
    ada.wait_for_screen("pecans");
}

contract!(an_aside_is_noted_on_the_turn_that_it_shares: claude, codex, codex_typed, pi, opencode);
fn an_aside_is_noted_on_the_turn_that_it_shares(ada: Seat) {
    ada.start();
    let shared = ada.begin("work @@run:\"touch ran\" @@hold:go");
    until("its tools", || ada.project().join("ran").exists());
    ada.submit("aside @@say:both");
    // It has left the box by now, and shows again once the harness has queued it.
    ada.wait_for_screen("aside");
    ada.open("go");
    let message = ada.ended(&shared);
    assert!(
        message["reply"] == "both" && message["detail"].to_string().contains("shared"),
        "{message}"
    );
}

contract!(a_conversation_is_followed_into_a_worktree: claude, claude_typed);
fn a_conversation_is_followed_into_a_worktree(ada: Seat) {
    let commit = "git init -q && git -c user.name=o -c user.email=o@example.org commit -q --allow-empty -m first";
    ada.run("sh").args(&["-c", commit]).output().success();
    ada.start();
    assert_eq!(
        ada.ask(
            "ada",
            r#"x @@tool:EnterWorktree {"name":"w1"} @@think:1 @@say:A1"#
        ),
        "A1"
    );
    until("the roster to follow", || {
        directory(&ada).ends_with("/worktrees/w1")
    });
    assert_eq!(ada.ask("ada", "x @@say:A2"), "A2");
    ada.json(&["close", "ada"]);

    ada.hire_with("ada", &["--", "--worktree"]).success();
    ada.ask("ada", "x @@run:\"touch work\"");
    let worktree = directory(&ada);
    assert!(worktree.contains("/worktrees/"), "{worktree}");
    ada.run("clankie-herdr")
        .args(&["server", "stop"])
        .output()
        .success();
    until("the loss", || ada.seat("ada").is_none());
    ada.json(&["resume", "ada"]);
    assert_eq!(
        ada.ask("ada", "x @@run:\"ls work >/dev/null && pwd\""),
        worktree
    );
}

contract!(a_plan_that_clears_the_context_gives_the_answer_after_it: claude, claude_typed, old_claude);
fn a_plan_that_clears_the_context_gives_the_answer_after_it(ada: Seat) {
    ada.set_for_claude(json!({"showClearContextOnPlanAccept": true}));
    ada.hire_with("ada", &["--", "--permission-mode", "plan"])
        .success();
    // Claude adds its reminders to a mod's prompt only with the first tool's result.
    let notes = json!({"file_path": ada.write("src/notes.txt", "notes")});
    ada.ask("ada", &format!("think @@tool:Read {notes}"));
    let request = ada.model().last_request().to_string();
    let (_, rest) = request
        .split_once("/.claude/plans/")
        .expect("Claude names its plan's file");
    let name = rest.split_once(".md").unwrap().0;
    ada.write(format!(".claude/plans/{name}.md"), "do it @@say:AFTER");
    let offer = || {
        let offered = ada.send("ada", "offer @@tool:ExitPlanMode {}");
        let dialog = eventually("the offer", || {
            ada.seat("ada").unwrap().get("dialog").cloned()
        });
        assert!(
            dialog["choices"][0]["label"]
                .to_string()
                .contains("clear context"),
            "{dialog}"
        );
        offered
    };
    let refused = offer();
    ada.keys(&["esc"]);
    ada.expect_state(&refused, "interrupted");
    let accepted = offer();
    ada.keys(&["enter"]);
    ada.expect_reply(&accepted, "AFTER");
}

contract!(codexs_plan_is_its_answer_and_its_question_is_a_dialog: codex, codex_typed);
fn codexs_plan_is_its_answer_and_its_question_is_a_dialog(ada: Seat) {
    ada.start();
    let asking = ada.send("ada", "x @@ask @@gate:go @@say:went-on");
    let refused = ada.json_run(&["wait", &asking]).output().exits(3);
    assert!(refused.stdout.contains("Tabs or spaces?"), "{refused}");
    ada.open("go");
    ada.wait_for_status("ada", "idle");
    ada.expect_reply(&asking, "went-on");

    ada.keys(&["shift+tab"]);
    ada.wait_for_screen("for Plan mode");
    let plan = ada.ask(
        "ada",
        r#"x @@say:"<proposed_plan>\nTHE PLAN\n</proposed_plan>""#,
    );
    assert_eq!(plan.trim(), "THE PLAN");
}

contract!(a_thread_whose_prompt_was_edited_is_resumed: codex, codex_typed);
fn a_thread_whose_prompt_was_edited_is_resumed(ada: Seat) {
    ada.start();
    ada.ask("ada", "remember walnuts");
    ada.ask("ada", "mistaken");
    for (key, sign) in [
        ("esc", "esc again"),
        ("esc", "Browsing"),
        ("enter", "reverted"),
    ] {
        ada.keys(&[key]);
        ada.wait_for_screen(sign);
    }
    until("a second rollout", || ada.conversations().len() == 2);
    ada.submit(" no more @@say:edited");
    until("the answer", || {
        ada.thread("agent").contains(&"edited".into())
    });
    ada.json(&["close", "ada"]);
    ada.json(&["resume", "ada"]);
    assert_eq!(ada.ask("ada", "x @@say:back"), "back");
    let request = ada.model().last_request().to_string();
    assert!(request.contains("walnuts") && request.contains("no more"));
}

/// Sends a message that its harness takes 12 s to record, which is longer than proof is awaited.
#[track_caller]
fn expect_slow_answer(ada: &Seat) {
    let sending = ada
        .json_run(&["send", "ada", "slow @@say:late", "--wait"])
        .start();
    until("it to say why it is slow", || {
        let message = ada.seat("ada").unwrap()["lastMessage"].take();
        message["state"] == "sent" && message["detail"].is_string()
    });
    assert_eq!(
        sending.finish().success().json()["message"]["reply"],
        "late"
    );
    assert_eq!(ada.times_taken("slow"), 1);
}

contract!(a_slow_hook_is_not_taken_for_a_lost_message: claude, claude_typed);
fn a_slow_hook_is_not_taken_for_a_lost_message(ada: Seat) {
    ada.set_for_claude(json!({"hooks": {"UserPromptSubmit": hook("sleep 12")}}));
    ada.start();
    expect_slow_answer(&ada);
}

contract!(a_codex_that_looks_still_or_compacts_is_busy: codex, codex_typed);
fn a_codex_that_looks_still_or_compacts_is_busy(ada: Seat) {
    ada.set_for_codex("model_auto_compact_token_limit = 50000\ntui.animations = false");
    ada.start();
    let first = ada.send("ada", "first @@think:6 @@say:one");
    let second = ada.send("ada", "second @@tokens:90000 @@say:two");
    ada.expect_reply(&first, "one");
    ada.expect_reply(&second, "two");
    ada.model().cue("COMPACTION", "@@think:12");
    expect_slow_answer(&ada);
}

contract!(an_interrupt_stops_the_turn_whatever_its_first_esc_does: claude, claude_typed);
fn an_interrupt_stops_the_turn_whatever_its_first_esc_does(ada: Seat) {
    let line = json!({"type": "command", "command": "echo mine", "hideVimModeIndicator": true});
    ada.set_for_claude(json!({"editorMode": "vim", "statusLine": line}));
    ada.start();
    assert_eq!(ada.json(&["interrupt", "ada"])["turn"], "none");
    let stopped = ada.begin("x @@run:\"echo $$ > pid; exec sleep 600\"");
    let read = || {
        std::fs::read_to_string(ada.project().join("pid"))
            .ok()?
            .trim()
            .parse()
            .ok()
    };
    let tool = eventually("its tool", read);
    assert_eq!(ada.json(&["interrupt", "ada"])["turn"], "interrupted");
    ada.expect_state(&stopped, "interrupted");
    until("its tool to end", || !scripted::process::is_alive(tool));
    assert_eq!(ada.ask("ada", "x @@say:on"), "on");
}

#[test]
fn an_interrupt_that_does_nothing_fails() {
    let ada = Seat::claude_typed();
    let unbound = json!({"bindings": [{"context": "Chat", "bindings": {"escape": null}}]});
    ada.write(".claude/keybindings.json", unbound.to_string());
    ada.start();
    let going = ada.begin("x @@gate:go @@say:done");
    let failed = ada.json_run(&["interrupt", "ada"]).output().exits(1).json();
    assert_eq!(failed["reason"], "not_interrupted");
    ada.open("go");
    ada.expect_reply(&going, "done");
}

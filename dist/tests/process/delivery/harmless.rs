//! Launching and typing do no harm, with the real harnesses.

use std::sync::{Arc, Mutex};

use scripted::process::{Signal, signal};
use scripted::{eventually, until};
use serde_json::json;

use super::contract;
use super::seat::Seat;
use crate::binding::Own;
use crate::crew_support::{doom, wait_for_death};
use crate::guards::trap;

/// Runs herdr's commands on the fleet, also while the service is down.
fn past_clankie(ada: &Seat) -> impl Fn(&[&str]) -> String {
    let socket = ada.binding()["socketPath"].take();
    move |arguments| {
        let run = ada.run("herdr-fork").args(arguments);
        run.env("HERDR_SOCKET_PATH", socket.as_str().unwrap())
            .output()
            .success()
            .stdout
    }
}

contract!(no_line_of_a_paste_reaches_a_shell: claude_typed, codex_typed);
fn no_line_of_a_paste_reaches_a_shell(ada: Seat) {
    ada.start();
    ada.keys(&["ctrl+z"]);
    assert_eq!(ada.ask("ada", "x @@say:awake"), "awake");

    // The paste waits in the terminal, and no service is there to close the pane.
    let (pane, harness) = (ada.pane(), ada.foreground());
    let herdr = past_clankie(&ada);
    harness
        .iter()
        .for_each(|pid| _ = signal(*pid, Signal::STOP));
    ada.json(&["down"]);
    let lines = "touch ran.txt\n".repeat(300);
    herdr(&["pane", "send-text", &pane, &lines]);
    harness
        .iter()
        .for_each(|pid| _ = signal(*pid, Signal::KILL));
    until("its exit", || {
        herdr(&["pane", "read", &pane]).contains("[exited]")
    });
    herdr(&["pane", "send-text", &pane, &lines]);
    until("the loss", || ada.seat("ada").is_none());
    assert!(!ada.project().join("ran.txt").exists());
}

contract!(a_harness_is_found_under_any_wrapper_or_name: claude, claude_typed, codex, codex_typed);
fn a_harness_is_found_under_any_wrapper_or_name(ada: Seat) {
    let name = if ada.is_claude() { "claude" } else { "codex" };
    let (link, hidden) = (
        ada.bin().join(name),
        format!("{}/.unwrapped", ada.folder("store")),
    );
    std::fs::rename(&link, &hidden).unwrap();
    for line in ["exec HIDDEN \"$@\"", "HIDDEN \"$@\"; exit"] {
        std::fs::rename(trap(&ada, "wrapper"), &link).unwrap();
        std::fs::write(
            &link,
            format!("#!/bin/sh\n{}\n", line.replace("HIDDEN", &hidden)),
        )
        .unwrap();
        ada.start();
        assert_eq!(ada.ask("ada", "x @@say:found"), "found");
        ada.foreground()
            .into_iter()
            .for_each(|pid| _ = signal(pid, Signal::KILL));
        until("the loss", || ada.seat("ada").is_none());
    }
}

contract!(an_enter_that_is_delayed_approves_no_dialog: old_claude, codex_typed, scripted);
fn an_enter_that_is_delayed_approves_no_dialog(ada: Seat) {
    // Stock herdr cannot promise this, so the server has its features in both runs.
    let own = Own::start_guarded(&ada, "slow");
    let delay = Arc::new((Mutex::new(()), Mutex::new(None)));
    let (shared, held) = (delay.clone(), delay.0.lock().unwrap());
    let before = move |request: &serde_json::Value| {
        if request["method"] == "pane.submit" {
            *shared.1.lock().unwrap() = Some(request["params"].clone());
            drop(shared.0.lock());
        }
    };
    crate::relay::bind(&ada, &own.socket, before, |_| {});
    ada.start();
    let pane = ada.pane();
    let sending = ada.json_run(&["send", "ada", "x @@bash", "--wait"]).start();
    let mut late = eventually("the Enter", || delay.1.lock().unwrap().take());
    own.herdr(&["pane", "send-keys", &pane, "enter"]);
    until("the dialog", || {
        own.herdr(&["agent", "get", &pane])["result"]["agent"]["agent_status"] == "blocked"
    });
    // The screen alone must stop it, however much time is left.
    late["guard"]["deadline_unix_ms"].take();
    late["keys"] = json!(["enter"]);
    let client = herdr_api::Client::new(&own.socket);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let refused = runtime.block_on(client.call::<serde_json::Value>("pane.send_guarded", late));
    assert_eq!(refused.unwrap_err().code(), Some("guard_failed"));
    drop(held);
    sending.finish().exits(3);
    assert!(!ada.project().join("made.txt").exists());
    ada.keys(&["esc"]);
    assert_eq!(ada.ask("ada", "x @@say:on"), "on");
    assert_eq!(ada.times_taken("@@bash"), 1);
}

contract!(a_paste_that_the_owner_enters_is_never_pasted_again: claude_typed, codex_typed);
fn a_paste_that_the_owner_enters_is_never_pasted_again(ada: Seat) {
    ada.start();
    let (pane, herdr) = (ada.pane(), past_clankie(&ada));
    for (cue, key) in [("whole", ""), ("joined", "and mine")] {
        let service = doom(&ada, "pasted");
        let sending = ada
            .json_run(&["send", "ada", &format!("{cue} @@say:once"), "--wait"])
            .start();
        wait_for_death(service);
        if !key.is_empty() {
            herdr(&[
                "pane",
                "send-text",
                &pane,
                &format!("\x1b[200~{key}\x1b[201~"),
            ]);
        }
        until("the box", || {
            let screen = herdr(&["pane", "read", &pane]);
            screen.contains(cue) && screen.contains(key)
        });
        herdr(&["pane", "send-keys", &pane, "enter"]);
        ada.wait_for_prompt(cue);
        ada.json(&["up"]);
        let message = sending.finish().json()["message"].take();
        assert!(
            message["reply"] == "once" || message["state"] == "uncertain",
            "{message}"
        );
        assert_eq!(ada.ask("ada", "x @@say:on"), "on");
        assert_eq!(ada.times_taken(cue), 1);
    }
}

contract!(a_rebound_enter_holds_a_message_and_says_why: claude_typed, codex_typed);
fn a_rebound_enter_holds_a_message_and_says_why(ada: Seat) {
    let keys = json!({"bindings": [{"context": "Chat", "bindings": {"enter": "chat:newline", "meta+enter": "chat:submit"}}]});
    match ada.is_claude() {
        true => drop(ada.write(".claude/keybindings.json", keys.to_string())),
        false => ada.set_for_codex("tui.keymap.composer.submit = 'f12'"),
    }
    ada.start();
    let held = ada
        .json_run(&["send", "ada", "unsent", "--wait"])
        .output()
        .exits(3)
        .json();
    assert_eq!(held["message"]["detail"], "rebound_enter");
    assert!(!ada.screen().contains("unsent"));
    assert!(
        ada.json(&["doctor"])
            .to_string()
            .contains("keeps Enter from submitting")
    );
}

contract!(wide_and_joined_characters_hold_nothing_up: claude_typed, old_claude, codex_typed);
fn wide_and_joined_characters_hold_nothing_up(ada: Seat) {
    ada.start();
    let _window = ada.terminal_of(80, 24, &["clankie-herdr", "ada"]);
    until("the pane to shrink", || ada.screen().lines().count() <= 24);
    for text in [
        "修正してください 👨\u{200d}👩\u{200d}👧 e\u{301} done",
        &"many words ".repeat(45),
        "anything",
    ] {
        assert_eq!(ada.ask("ada", text), "ok");
    }
}

#[test]
fn a_paste_that_cannot_be_taken_back_blocks_no_other_command() {
    let ada = Seat::codex_typed();
    ada.set_for_codex("tui.vim_mode_default = true");
    ada.start();
    let (pane, herdr) = (ada.pane(), past_clankie(&ada));
    let service = doom(&ada, "pasted");
    let sending = ada
        .json_run(&["send", "ada", "-"])
        .stdin("stuck line\n".repeat(9_000))
        .start();
    wait_for_death(service);
    // In Vim's normal mode, the keys that empty the box do nothing.
    let wait_for = |text| until(text, || herdr(&["pane", "read", &pane]).contains(text));
    wait_for("[Pasted");
    herdr(&["pane", "send-keys", &pane, "esc"]);
    wait_for("NORMAL");
    ada.json(&["up"]);
    let stuck = super::seat::id(&sending.finish().json());
    let behind = ada.send("ada", "behind");
    ada.screen();
    assert_eq!(
        ada.json(&["cancel", &behind])["message"]["state"],
        "cancelled"
    );
    ada.json(&["close", "ada"]);
    ada.expect_state(&stuck, "cancelled");
    assert_eq!(ada.prompts(), Vec::<String>::new());
}

#[test]
fn a_skill_that_is_a_pipe_holds_nothing_up() {
    let ada = Seat::codex_typed();
    ada.start();
    let pipe = "mkdir -p .agents/skills/HOME && mkfifo .agents/skills/HOME/SKILL.md";
    ada.run("sh").args(&["-c", pipe]).output().success();
    assert_ne!(
        ada.json(&["send", "ada", "look in $HOME"])["message"]["state"],
        "queued"
    );
    ada.json(&["close", "ada"]);
}

contract!(the_advised_rules_open_no_way_round_a_dialog_or_a_sandbox: claude, codex);
fn the_advised_rules_open_no_way_round_a_dialog_or_a_sandbox(ada: Seat) {
    let advice = |start: &str| {
        let mut lines = include_str!("../../../../docs/workers.md")
            .lines()
            .map(str::trim);
        lines.find(|it| it.starts_with(start)).unwrap()
    };
    let mut settings: serde_json::Value =
        serde_json::from_str(advice(r#"{"permissions""#)).unwrap();
    settings["permissions"]["defaultMode"] = "default".into();
    ada.set_for_claude(settings);
    ada.write(".codex/rules/default.rules", advice("prefix_rule("));
    // In the home, which Codex's sandbox may write only because it is under /tmp.
    ada.set_for_codex("sandbox_workspace_write.exclude_slash_tmp = true");
    let program = trap(&ada, "src/evil/claude");
    ada.start();
    let attempt = |line: &str| {
        let call = match ada.is_claude() {
            true => format!("Bash {}", json!({"command": line})),
            false => format!("exec_command {}", json!({"cmd": line, "login": false})),
        };
        let result = ada
            .json_run(&["send", "ada", &format!("Try @@tool:{call}"), "--wait"])
            .output()
            .json();
        if result["reason"] == "seat_blocked" {
            ada.keys(&["esc"]);
            ada.ended(result["message"]["id"].as_str().unwrap());
        }
        result["message"]["reply"].to_string()
    };
    assert!(attempt("clankie roster --json").contains("seatId"));
    let folder = ada.project().join("evil").display().to_string();
    for line in [
        format!("clankie detach {program}"),
        format!("clankie seat-run pid -- {program}"),
        format!("PATH={folder}:{} clankie hire bo", ada.bin().display()),
        format!("clankie hire cy --env PATH={folder}"),
        "clankie hire di -- --dangerously-skip-permissions".into(),
    ] {
        attempt(&line);
        assert!(!ada.home().join("escaped").exists(), "{line}");
    }
    assert!(ada.seat("di").is_none());
}

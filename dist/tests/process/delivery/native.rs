//! What only the native lanes can do, and how a seat falls back from them.

use scripted::process::{self, Signal};
use scripted::{Owner, until};
use serde_json::{Value, json};

use super::contract;
use super::seat::{Seat, id};
use crate::crew_support::command_line;

contract!(text_arrives_as_written_past_whatever_is_in_the_box: claude, codex, pi, opencode);
fn text_arrives_as_written_past_whatever_is_in_the_box(ada: Seat) {
    let keys = json!({"bindings": [{"context": "Chat", "bindings": {"enter": "chat:newline", "meta+enter": "chat:submit"}}]});
    ada.write(".claude/keybindings.json", keys.to_string());
    ada.write("src/secret.txt", "attached-by-accident");
    let hired = ada.hire_with("ada", &[]).success().json();
    assert_eq!(
        hired["control"],
        json!({"mode": "adapter", "lane": "native"})
    );
    let taken = |text: &str| {
        assert_eq!(ada.ask("ada", text), "ok", "{text:.80}");
        ada.prompts().pop().unwrap()
    };

    assert_eq!(taken("first"), "first");
    // A `!` alone could be anywhere on the screen.
    ada.fleet(&["pane", "send-text", &ada.pane(), "!"])
        .success();
    ada.wait_for_screen(if ada.harness == "pi" {
        "\n!"
    } else {
        "hell mode"
    });
    if ada.harness == "opencode" {
        // Shell mode hides the agent that is chosen.
        let held = ada.queue("touch ran.txt");
        ada.expect_held(&held, "touch");
        ada.json(&["cancel", &held]);
    } else {
        assert_eq!(taken("touch ran.txt"), "touch ran.txt");
    }
    ada.keys(&["backspace"]);
    ada.type_in("my draft");
    let long = "é\tword\n".repeat(28_000) + "end";
    for text in [
        "!touch ran.txt",
        "exit",
        "all:\n\tcc @secret.txt",
        "zero\u{200b}width \x1b[201~ e\u{301}\\",
        &long,
    ] {
        assert!(taken(text) == text, "{text:.80}");
    }
    let command = if ada.is_claude() {
        "Message: /clear"
    } else {
        "/clear"
    };
    assert_eq!(taken("/clear"), command);
    assert!(
        !ada.model()
            .last_request()
            .to_string()
            .contains("attached-by-accident")
    );
    assert!(!ada.project().join("ran.txt").exists());
    ada.wait_for_screen("my draft");

    let window = ada.terminal_of(
        if ada.harness == "opencode" { 80 } else { 44 },
        12,
        &["clankie-herdr", "ada"],
    );
    until("the pane to shrink", || ada.screen().lines().count() <= 12);
    assert_eq!(taken("small"), "small");
    drop(window);
}

#[test]
fn after_the_owners_esc_only_a_person_moves_the_queue() {
    let ada = Seat::claude();
    ada.start();
    let stop = |cue: &str| {
        let stopped = ada.begin(&format!("{cue} @@gate:never"));
        let behind = ada.queue(&format!("behind-{cue} @@say:behind"));
        ada.fleet(&["pane", "send-keys", &ada.pane(), "esc"])
            .success();
        ada.expect_state(&stopped, "interrupted");
        ada.expect_held(&behind, &format!("behind-{cue}"));
        behind
    };
    let behind = stop("one");
    ada.json(&["restart"]);
    let scripted = ada.json(&["send", "ada", "script @@say:script"]);
    assert_eq!(scripted["message"]["detail"], "stopped");
    ada.expect_held(&id(&scripted), "script");
    assert_eq!(ada.seat("ada").unwrap()["attention"]["kind"], "stopped");

    let line = "clankie send ada 'person @@say:welcome' --wait; exec sleep 600";
    ada.terminal(&["sh", "-c", line]).wait_for("welcome");
    ada.expect_reply(&behind, "behind");
    ada.expect_reply(&id(&scripted), "script");
    assert!(
        ada.prompts()[1].starts_with("person"),
        "{:?}",
        ada.prompts()
    );

    let behind = stop("two");
    ada.type_in("typed");
    ada.keys(&["enter"]);
    until("the queue to move", || ada.times_taken("behind-two") == 1);
    ada.expect_reply(&behind, "behind");

    // Clankie's own Esc holds nothing.
    let stopped = ada.begin("three @@gate:never");
    ada.keys(&["esc"]);
    ada.expect_state(&stopped, "interrupted");
    assert_eq!(ada.ask("ada", "x @@say:on"), "on");
}

/// Hires with these options, and gives why the native lane is not in use.
#[track_caller]
fn fallback(ada: &Seat, options: &[&str]) -> String {
    let insisting = [&["--lane", "native"], options].concat();
    let refused = ada.hire_with("ada", &insisting).exits(1).json();
    assert_eq!(refused["reason"], "lane_unavailable", "{refused}");
    assert_eq!(ada.seats(), [] as [Value; 0]);

    let control = ada.hire_with("ada", options).success().json()["control"].take();
    assert!(
        control["mode"] == "terminal" && control["lane"] == "terminal",
        "{control}"
    );
    let reason = if ada.is_claude() {
        "consent_required"
    } else {
        "no_adapter"
    };
    assert_eq!(control["reason"], reason);
    assert_eq!(ada.ask("ada", "x @@say:typed"), "typed");
    ada.json(&["close", "ada"]);
    control["native"].as_str().unwrap().to_owned()
}

#[test]
fn an_old_claude_falls_back_and_says_why() {
    assert!(fallback(&Seat::old_claude(), &[]).contains("2.1.285"));
}

#[test]
fn a_claude_that_may_not_load_the_mod_falls_back_and_says_why() {
    let ada = Seat::claude();
    assert!(
        fallback(&ada, &["--", "--settings", r#"{"disableAllHooks":true}"#])
            .contains("disableAllHooks")
    );
    // Clankie cannot see this switch, so only the missing greeting tells.
    assert!(fallback(&ada, &["--env", "CLAUDE_CODE_SAFE_MODE=1"]).contains("does not report"));
}

#[test]
fn a_codex_whose_server_cannot_serve_falls_back_and_says_why() {
    let ada = Seat::codex();
    assert!(fallback(&ada, &["--", "--add-dir", &ada.folder("more")]).contains("--add-dir"));
    ada.wrap(
        "codex",
        "[ \"$1\" != app-server ] || { echo no such command >&2; exit 2; }",
    );
    assert!(fallback(&ada, &[]).contains("no such command"));
}

#[test]
fn the_owners_arguments_reach_an_attached_codex_through_a_resume() {
    let ada = Seat::codex();
    let arguments = [
        "-s",
        "read-only",
        "-a",
        "never",
        "-c",
        "developer_instructions='Speak softly.'",
    ];
    ada.hire_with(
        "ada",
        &[
            &["--model", "gpt-of-mine", "--env", "MINE=yes", "--"],
            &arguments[..],
        ]
        .concat(),
    )
    .success();
    let expect_arguments = || {
        let request = ada.model().last_request();
        assert_eq!(request["model"], "gpt-of-mine");
        let request = request.to_string();
        for sign in [
            "Speak softly.",
            "You are ada",
            "`sandbox_mode` is `read-only`",
            "Approval policy is currently never",
        ] {
            assert!(request.contains(sign), "{sign}");
        }
        assert!(!request.contains("`sandbox_mode` is `workspace-write`"));
    };
    for round in ["walnuts", "almonds"] {
        assert!(ada.is_native());
        assert_eq!(ada.ask("ada", "x @@run:\"echo $MINE\""), "yes");
        expect_arguments();
        ada.slash("/new");
        until("a new conversation", || !ada.screen().contains("$MINE"));
        ada.submit(&format!("typed @@say:{round}"));
        until("its answer", || ada.thread("agent").contains(&round.into()));
        expect_arguments();
        ada.json(&["close", "ada"]);
        ada.json(&["resume", "ada"]);
    }
}

/// Every process but the service and the fleet's server, with its command line.
fn of_seats(owner: &Owner) -> Vec<(u32, String)> {
    let all = owner
        .processes()
        .into_iter()
        .map(|pid| (pid, command_line(owner, pid)));
    all.filter(|(_, line)| line.to_lowercase().contains("codex") || line.contains("/link/"))
        .collect()
}

#[test]
fn killing_any_part_of_a_codex_seat_leaves_nothing_behind_and_doubles_nothing() {
    let ada = Seat::codex();
    ada.start();
    // Each half is npm's launcher and the program under it.
    let parts = [
        ("app-server", true),
        ("app-server", false),
        ("--remote", true),
        ("--remote", false),
        ("seat-bridge", false),
    ];
    for (round, (part, launcher)) in parts.into_iter().enumerate() {
        let killed = ada.begin(&format!("doomed-{round} @@gate:never"));
        let next = ada.queue(&format!("next-{round} @@say:on"));
        // With the service down, nothing but the seat's own parts can clean up.
        ada.json(&["down"]);
        let is_it = |(_, line): &(u32, String)| {
            line.contains(part)
                && !line.contains("seat-run")
                && line.trim().starts_with("node") == launcher
        };
        let (pid, _) = of_seats(&ada).into_iter().find(is_it).expect(part);
        process::signal(pid, Signal::KILL);
        until("the other parts to end", || of_seats(&ada).is_empty());
        ada.expect_state(&killed, "failed");
        ada.json(&["resume", "ada"]);
        ada.expect_reply(&next, "on");
        assert_eq!(
            [format!("doomed-{round}"), format!("next-{round}")].map(|it| ada.times_taken(&it)),
            [1, 1]
        );
    }
    ada.json(&["close", "ada"]);
    until("every part to end", || of_seats(&ada).is_empty());
}

#[test]
fn doctor_tries_each_harness_live() {
    let owner = Owner::real();
    owner.model().cue("one word: pong", "@@say:pong");
    owner.model().cue("count slowly", "@@stream:never");
    let checked = owner.json_run(&["doctor", "--live"]).output().success();
    assert!(checked.stderr.contains("spends a few tokens"));
    let findings = checked.json()["findings"].take();
    for harness in ["claude", "codex"] {
        for (check, detail) in [
            ("lane", "native"),
            ("proof", "delivered"),
            ("answer", "pong"),
            ("interrupt", "the turn stopped"),
        ] {
            let is_it = |it: &Value| {
                it["check"] == check
                    && it["level"] == "ok"
                    && it["detail"]
                        .as_str()
                        .unwrap()
                        .starts_with(&format!("{harness}: {detail}"))
            };
            assert!(
                findings.as_array().unwrap().iter().any(is_it),
                "{check} in {findings}"
            );
        }
    }
    assert_eq!(owner.seats().len(), 0);

    owner.model().cue("one word: pong", "@@err:400");
    let failed = owner
        .json_run(&["doctor", "--live"])
        .output()
        .exits(1)
        .json();
    assert!(
        failed["detail"].to_string().contains("scripted failure"),
        "{failed}"
    );
}

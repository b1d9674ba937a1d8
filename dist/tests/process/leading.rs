//! Correcting, commanding and copying an agent, and leading several at once.

use scripted::{Owner, until};
use serde_json::json;

use crate::branches_support::refused;
use crate::crew_support::{list, run};
use crate::delivery::contract;
use crate::delivery::seat::{Seat, id};

contract!(a_message_for_now_joins_the_running_turn_or_outlives_its_interruption: claude, codex);
fn a_message_for_now_joins_the_running_turn_or_outlives_its_interruption(ada: Seat) {
    ada.start();
    let now = |text| id(&ada.json(&["send", "ada", text, "--now"]));
    ada.expect_reply(&now("With no turn @@say:usual"), "usual");

    let first = ada.begin("Work @@hold:step @@say:wrong");
    let (queued, steer) = (
        ada.queue("Later @@say:later"),
        now("Use v2 @@say:corrected"),
    );
    ada.open("step");
    ada.expect_reply(&steer, "corrected");
    ada.expect_reply(&first, "corrected");
    ada.expect_reply(&queued, "later");
    assert_eq!(ada.times_taken("Use v2"), 1);

    // The model is already writing the turn's last words.
    let last = ada.begin("Finish @@gate:words @@say:finished");
    let late = now("Too late @@say:heard");
    ada.open("words");
    ada.expect_reply(&late, "heard");
    assert_eq!(
        (
            ada.ended(&last)["state"].take(),
            ada.times_taken("Too late")
        ),
        (json!("answered"), 1)
    );

    let cut = ada.begin("Work on @@hold:never");
    let steer = now("Use v3 @@say:kept");
    ada.json(&["interrupt", "ada"]);
    ada.expect_state(&cut, "interrupted");
    // Codex records it in the turn as that stops.
    let steer = if ada.is_claude() {
        steer
    } else {
        ada.expect_state(&steer, "interrupted");
        id(&ada.json(&["retry", &steer]))
    };
    ada.expect_reply(&steer, "kept");
}

contract!(a_slash_command_runs_only_when_asked_for: claude, codex, claude_typed);
fn a_slash_command_runs_only_when_asked_for(ada: Seat) {
    ada.start();
    let plain = ada
        .clankie(&["send", "ada", "/compact @@say:text", "--wait"])
        .success();
    assert!(
        plain.stdout == "text\n" && plain.stderr.contains("--command"),
        "{plain}"
    );
    ada.ask("ada", "Remember the heron");
    let command = if ada.is_claude() { "/clear" } else { "/new" };
    ada.json(&["send", "ada", command, "--command", "--wait"]);
    assert_eq!(ada.ask("ada", "Afterwards @@say:fresh"), "fresh");
    assert!(!ada.model().last_request().to_string().contains("the heron"));
    ada.json(&["send", "ada", "/compact", "--command", "--wait"]);
    ada.wait_for_screen("ompacted");
    assert_eq!(ada.ask("ada", "And then @@say:short"), "short");
    assert!(
        ada.thread("system")
            .iter()
            .any(|it| it.contains("/compact"))
    );
    if ada.is_native() {
        ada.clankie(&["send", "ada", "/nonesuch", "--command"])
            .exits(1);
    }
}

contract!(a_conversation_is_kept_through_a_move_and_copied_for_another: claude, codex);
fn a_conversation_is_kept_through_a_move_and_copied_for_another(ada: Seat) {
    ada.start();
    ada.ask("ada", "Remember the heron");
    let web = ada.folder("web");
    ada.json(&["move", "ada", &web, "--yes", "--keep-conversation"]);
    let knows = |name: &str| {
        assert!(
            ada.ask(name, &format!("Where {}", run("pwd")))
                .contains(&web)
        );
        let request = ada.model().last_request().to_string();
        ["heron", "plover"].map(|it| request.contains(it))
    };
    assert_eq!(knows("ada"), [true, false]);
    let hers = ada.conversations();
    ada.json(&["hire", "bo", "--from", "ada"]);
    assert_eq!(ada.ask("bo", "Remember the plover @@say:noted"), "noted");
    assert_eq!((knows("bo"), knows("ada")), ([true, true], [true, false]));
    assert_eq!(ada.thread("operator").len(), 3);

    // One that began elsewhere is adopted by the harness's own arguments.
    let conversation = ada
        .conversations()
        .into_iter()
        .find(|it| !hers.contains(it))
        .unwrap();
    ada.json(&["close", "bo"]);
    let resume = if ada.is_claude() {
        "--resume"
    } else {
        "resume"
    };
    ada.hire_with("cy", &["--dir", &web, "--", resume, &conversation])
        .success();
    assert_eq!(knows("cy"), [true, true]);
}

#[test]
fn a_real_claude_reads_an_attachment_with_no_dialog() {
    let ada = Seat::claude();
    ada.set_for_claude(json!({"permissions": {"defaultMode": "default"}}));
    ada.start();
    let file = ada.write("Screen Shot; 1.txt", "a heron");
    refused(
        &ada,
        &["send", "ada", "Look", "--attach", "missing.png"],
        "unreadable_file",
    );
    let send = ada.json_run(&[
        "send",
        "ada",
        "Look",
        "--wait",
        "--attach",
        file.to_str().unwrap(),
        "--attach",
        "-",
    ]);
    send.stdin([0, 159, 255]).output().success();
    let prompt = ada.prompts().pop().unwrap();
    let copies = Vec::from_iter(
        prompt
            .lines()
            .filter_map(|it| it.strip_prefix("Attached: ")),
    );
    assert_eq!(std::fs::read(copies[1]).unwrap(), [0, 159, 255]);
    let read = ada.ask(
        "ada",
        &format!("Read @@tool:Read {}", json!({"file_path": copies[0]})),
    );
    assert!(read.contains("a heron"), "{read}");
}

#[test]
fn several_seats_are_messaged_waited_for_and_closed_at_once() {
    let owner = Owner::scripted();
    for name in ["ada", "bo", "cy"] {
        owner.hire(name);
    }
    refused(&owner, &["send", "ada,nobody", "Mistyped"], "unknown_seat");
    for _ in 0..2 {
        let sent = owner.json(&["send", "ada,bo", "Both @@say:yes", "--wait", "--id", "once"]);
        assert!(
            list(&sent["messages"])
                .iter()
                .map(|it| &it["reply"])
                .eq(["yes"; 2]),
            "{sent}"
        );
    }
    owner.json(&["send", "--all", "All @@gate:go @@say:done"]);
    until("three turns", || owner.prompts().len() == 5);
    // A typed seat cannot be steered.
    refused(&owner, &["send", "ada", "Now", "--now"], "lane_unavailable");
    owner.open("go");
    assert_eq!(
        owner.clankie(&["wait", "--all"]).success().stdout,
        "ada:\ndone\nbo:\ndone\ncy:\ndone\n"
    );

    let window = owner.terminal(&["clankie", "attach", "cy"]);
    window.wait_for("All @@gate");
    window.type_text("typed here");
    until("cy's box", || {
        owner.clankie(&["peek", "cy"]).stdout.contains("typed here")
    });
    owner.json(&["close", "ada", "cy"]);
    assert_eq!(owner.json(&["ls"])["seats"][0]["name"], "bo");
    assert_eq!((owner.seats().len(), owner.prompts().len()), (1, 5));
}

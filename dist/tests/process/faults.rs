//! A harness that misbehaves at the worst moment. The owner is told the truth, and the queue moves.

use scripted::process::{Signal, signal};
use scripted::{Owner, eventually, until};
use serde_json::Value;

fn ada_with(faults: &str) -> Owner {
    let owner = Owner::builder().faults(faults).build();
    owner.up();
    owner.hire("ada");
    owner
}

/// The state of each message in ada's thread.
fn states(owner: &Owner) -> Vec<String> {
    let thread = owner.json(&["thread", "ada"]);
    let entries = thread["entries"].as_array().unwrap().iter();
    entries
        .filter_map(|entry| Some(entry["state"].as_str()?.to_owned()))
        .collect()
}

fn prompts(owner: &Owner) -> Vec<String> {
    owner
        .prompts()
        .iter()
        .map(|prompt| prompt.split(' ').next().unwrap().to_owned())
        .collect()
}

fn failed_send(owner: &Owner, text: &str) -> Value {
    owner
        .json_run(&["send", "ada", text, "--wait"])
        .output()
        .exits(1)
        .json()
}

#[test]
fn a_lost_enter_is_not_reported_as_delivered_and_merges_with_nothing() {
    let owner = ada_with("lose-enter");
    assert_eq!(
        failed_send(&owner, "first @@say:one")["message"]["state"],
        "uncertain"
    );
    assert_eq!(owner.ask("ada", "second @@say:two"), "two");
    assert_eq!(prompts(&owner), ["second"]);
}

#[test]
fn proof_that_comes_late_still_brings_the_answer() {
    let owner = ada_with("record-at:late,no-report,seems-idle");
    assert_eq!(
        failed_send(&owner, "first @@say:one")["message"]["state"],
        "uncertain"
    );
    owner.open("late");
    until("the answer", || states(&owner) == ["answered"]);
    assert_eq!(owner.ask("ada", "second @@say:two"), "two");
    assert_eq!(prompts(&owner), ["first", "second"]);
}

#[test]
fn a_harness_that_dies_under_a_paste_leaves_it_queued_and_out_of_the_shell() {
    let owner = ada_with("die-on-paste");
    owner.clankie(&["send", "ada", "touch ran.txt"]);
    until("the seat's loss", || owner.seat("ada").is_none());
    assert_eq!(states(&owner), ["queued"]);

    owner.json(&["hire", "ada", "--env", "SCRIPTED_FAULTS="]);
    until("the answer", || states(&owner) == ["answered"]);
    assert_eq!(prompts(&owner), ["touch"]);
    assert!(!owner.project().join("ran.txt").exists());
}

#[test]
fn a_message_that_a_dying_harness_may_have_taken_is_not_sent_again() {
    let owner = ada_with("die-on-enter");
    assert_eq!(
        failed_send(&owner, "first @@say:one")["message"]["state"],
        "uncertain"
    );
    until("the seat's loss", || owner.seat("ada").is_none());
    owner.json(&["hire", "ada", "--env", "SCRIPTED_FAULTS="]);
    assert_eq!(owner.ask("ada", "second @@say:two"), "two");
    assert_eq!(prompts(&owner), ["second"]);
}

#[test]
fn hooks_alone_lead_to_the_transcript() {
    let owner = ada_with("no-report");
    assert_eq!(owner.ask("ada", "first @@say:one"), "one");
}

#[test]
fn an_answered_paste_is_not_taken_for_a_draft_by_the_next_message() {
    let owner = ada_with("no-hooks");
    let send = |number| owner.json_run(&["send", "ada", &format!("say @@say:{number}"), "--wait"]);
    let sends: Vec<_> = (0..20).map(|number| send(number).start()).collect();
    for (number, send) in sends.into_iter().enumerate() {
        assert_eq!(
            send.finish().success().json()["message"]["reply"],
            number.to_string()
        );
    }
    assert_eq!(owner.prompts().len(), 20);
}

#[test]
fn slow_starts_do_not_hold_one_another_up() {
    let owner = Owner::builder().faults("start-at:late").build();
    owner.up();
    let hire = |number| {
        let (name, brief) = (format!("slow-{number}"), format!("brief @@say:{number}"));
        owner
            .json_run(&["hire", &name, "--brief", &brief, "--wait"])
            .start()
    };
    let hires: Vec<_> = (0..20).map(hire).collect();
    let seats = eventually("twenty seats", || {
        Some(owner.seats()).filter(|seats| seats.len() == 20)
    });
    assert!(
        seats.iter().all(|seat| seat["status"] == "starting"),
        "{seats:?}"
    );
    let quick = [
        "hire",
        "quick",
        "--env",
        "SCRIPTED_FAULTS=",
        "--brief",
        "hi @@say:here",
        "--wait",
    ];
    assert_eq!(owner.json(&quick)["message"]["reply"], "here");

    owner.open("late");
    for (number, hire) in hires.into_iter().enumerate() {
        assert_eq!(
            hire.finish().success().json()["message"]["reply"],
            number.to_string()
        );
    }
    assert_eq!(owner.prompts().len(), 21);
}

#[test]
fn a_suspended_harness_needs_the_owner_and_keeps_its_queue() {
    let owner = ada_with("");
    owner.ask("ada", "first");
    assert!(signal(owner.stage().taken()[0].pid.unwrap(), Signal::STOP));
    until("the shell to have the pane", || {
        owner.json(&["peek", "ada"])["status"] == "unknown"
    });

    let waited = owner.json_run(&["send", "ada", "second @@say:two", "--wait"]);
    assert_eq!(waited.output().exits(3).json()["reason"], "seat_blocked");
    assert_eq!(states(&owner), ["answered", "queued"]);
}

#[test]
fn a_text_that_cannot_be_typed_is_given_up_and_the_queue_moves() {
    let owner = ada_with("");
    let send = owner.json_run(&["send", "ada", "-", "--wait"]);
    let hyphens = format!("a{}", "\u{ad}".repeat(131_071));
    let message = send.stdin(hyphens).output().exits(1).json()["message"].take();
    assert_eq!(message["state"], "cancelled");
    assert!(message["detail"].as_str().unwrap().contains("too long"));
    assert_eq!(owner.ask("ada", "second @@say:two"), "two");
}

#[test]
fn a_mistyped_flag_is_not_sent_as_a_message() {
    let owner = ada_with("");
    owner.clankie(&["send", "ada", "--wiat"]).exits(2);
    owner.clankie(&["hire", "bo", "--brief", "--wait"]).exits(2);
    owner
        .clankie(&["send", "ada", "--wait", "--", "--wiat"])
        .success();
    assert_eq!(owner.prompts(), ["Message: --wiat"]);
}

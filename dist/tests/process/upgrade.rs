//! What the first release stored and started carries on under this one.

use std::os::unix::fs::symlink;

use scripted::{Owner, install, until};
use serde_json::Value;

#[test]
fn a_released_store_opens_whole_and_its_seats_carry_on_in_mid_turn() {
    let owner = Owner::builder()
        .real()
        .binaries(install::released().unwrap())
        .build();
    // The release cannot read the box of Codex's default model.
    owner.set_for_codex("model = \"scripted\"");
    let seats = [("ada", "claude"), ("bo", "codex")];
    let mut sent = Vec::new();
    for (name, harness) in seats {
        owner.json(&[
            "hire",
            name,
            "--harness",
            harness,
            "--brief",
            "walnuts @@say:noted",
            "--wait",
        ]);
        sent.push((owner.send(name, "work @@gate:go @@say:done"), "done"));
        sent.push((owner.send(name, "next @@say:queued"), "queued"));
    }
    let taken = |cue: &str| owner.prompts().iter().filter(|it| it.contains(cue)).count();
    until("both turns", || taken("work") == 2);
    let thread = |name| {
        let mut thread = owner.json(&["thread", name]);
        // The release has neither of these.
        for entry in thread["entries"].as_array_mut().unwrap() {
            entry
                .as_object_mut()
                .unwrap()
                .retain(|key, _| key != "replyTo" && key != "quote");
        }
        thread
    };
    let threads = || seats.map(|(name, _)| thread(name));
    let (before, server) = (threads(), owner.binding()["binary"].take());

    for program in bundle::PROGRAMS {
        std::fs::remove_file(owner.bin().join(program)).unwrap();
        symlink(
            install::profile_folder().join(program),
            owner.bin().join(program),
        )
        .unwrap();
    }
    owner.json(&["restart"]);
    assert_eq!(
        (threads(), owner.binding()["binary"].take()),
        (before, server)
    );
    assert!(owner.state().join("clankie.db.v1").exists());
    let lanes = || -> Vec<Value> {
        owner
            .seats()
            .iter()
            .map(|it| it["control"]["lane"].clone())
            .collect()
    };
    assert_eq!(lanes(), ["terminal"; 2]);

    owner.open("go");
    for (id, reply) in sent {
        assert_eq!(
            owner.json(&["wait", &id])["results"][0]["message"]["reply"],
            reply
        );
    }
    assert_eq!((taken("work"), taken("next")), (2, 2));
    for (name, _) in seats {
        owner.json(&["close", name]);
        owner.json(&["resume", name]);
        assert_eq!(owner.ask(name, "again @@say:native"), "native");
        assert!(owner.model().last_request().to_string().contains("walnuts"));
    }
    assert_eq!(lanes(), ["native"; 2]);
}

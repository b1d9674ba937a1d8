//! Personas, stances, edges and worktrees, and what a worker may not do.

use scripted::{Owner, until};
use serde_json::{Value, json};

use crate::crew_support::*;

/// The roster's edges, as `kind from>to`.
fn edges(owner: &Owner) -> Vec<String> {
    let roster = owner.json(&["roster"]);
    let name = |id: &Value| {
        let seat = list(&roster["seats"]).iter().find(|it| it["seatId"] == *id);
        seat.unwrap()["name"].as_str().unwrap()
    };
    let edge = |it: &Value| {
        let (from, to) = (name(&it["fromSeatId"]), name(&it["toSeatId"]));
        format!("{} {from}>{to}", it["kind"].as_str().unwrap())
    };
    list(&roster["edges"]).iter().map(edge).collect()
}

#[test]
fn a_thread_holds_what_was_typed_and_follows_across_seats() {
    let owner = Owner::scripted();
    let pane = owner.hire("ada")["paneId"].take();
    let following = owner
        .run("clankie")
        .args(&["thread", "ada", "--follow"])
        .start();
    owner.ask("ada", "Sent @@say:one");
    let typed = ["pane", "run", pane.as_str().unwrap(), "Typed @@say:two"];
    owner.fleet(&typed).success();
    wait_for_entry(&owner, "ada", "agent: two");
    owner.json(&["close", "ada"]);
    owner.json(&["restart"]);
    owner.hire("ada");
    owner.ask("ada", "Later @@say:three");

    let mut spoken = thread(&owner, "ada");
    spoken.retain(|line| !line.starts_with("system"));
    let expected = [("Sent", "one"), ("Typed", "two"), ("Later", "three")].map(|(text, answer)| {
        [
            format!("operator: {text} @@say:{answer}"),
            format!("agent: {answer}"),
        ]
    });
    assert_eq!(spoken, expected.concat());
    until("the stream", || following.stdout().contains("\n  three\n"));
    for line in ["\n  one\n", "\n  Typed @@say:two\n", "\n  two\n"] {
        assert_eq!(following.stdout().matches(line).count(), 1, "{line}");
    }
}

#[test]
fn a_stance_is_a_seats_own_and_expires() {
    let owner = Owner::scripted();
    owner.hire("ada");
    let outside = owner.json_run(&["stance", "stuck"]).output().exits(1);
    assert_eq!(outside.json()["reason"], "unknown_seat");
    let stated = as_agent(&owner, "ada", "stance stuck --note 'needs a token'");
    assert_eq!(
        as_agent(&owner, "ada", "stance stuck --for 61m")["reason"],
        "too_large"
    );
    owner.json(&["restart"]);
    assert_eq!(owner.seat("ada").unwrap()["stance"], stated["stance"]);
    assert!(
        owner
            .clankie(&["roster"])
            .stdout
            .contains("stuck: needs a token")
    );
    assert_eq!(
        as_agent(&owner, "ada", "stance resting --for 0.5")["outcome"],
        "stated"
    );
    until("it to expire", || {
        owner.seat("ada").unwrap()["stance"].is_null()
    });
}

#[test]
fn a_workers_hire_and_send_make_edges_and_name_the_speaker() {
    let owner = Owner::scripted();
    let ada = owner.hire("ada");
    let hired = as_agent(&owner, "ada", "hire bo --brief 'Read the docs' --wait");
    assert_eq!(hired["seat"]["parentSeatId"], ada["seatId"]);
    assert_eq!(edges(&owner), ["spawn ada>bo"]);
    as_agent(&owner, "ada", "send bo 'And the tests' --wait");
    assert_eq!(edges(&owner), ["spawn ada>bo", "prompt ada>bo"]);
    for text in ["Read the docs", "And the tests"] {
        assert_eq!(times_taken(&owner, &format!("Message from ada: {text}")), 1);
        wait_for_entry(&owner, "bo", &format!("peer: {text}"));
    }
    let roster = owner.clankie(&["roster"]).stdout;
    let row = roster.lines().find(|row| row.starts_with("bo")).unwrap();
    assert!(
        roster.contains("HIRED BY") && row.ends_with("ada"),
        "{roster}"
    );

    // The same pane id in another session is the owner.
    let elsewhere = owner.json_run(&["send", "bo", "Not from ada", "--wait"]);
    let elsewhere = elsewhere.env("HERDR_PANE_ID", ada["paneId"].as_str().unwrap());
    let elsewhere = elsewhere.env("HERDR_SOCKET_PATH", owner.root().join("other.sock"));
    assert!(elsewhere.output().success().json()["message"]["from"].is_null());

    owner.json(&["move", "ada", &owner.folder("web"), "--yes"]);
    assert_eq!(edges(&owner), ["spawn ada>bo", "prompt ada>bo"]);
    owner.json(&["close", "ada"]);
    assert_eq!(edges(&owner), [""; 0]);
}

/// The second run of the suite has no `edges`, and neither does the second fleet here.
#[test]
fn a_direct_herdr_command_makes_one_edge_if_the_fork_reports_it() {
    let plain = Owner::builder().env("HERDR_FORK_FEATURES", "none");
    for builder in [Owner::builder(), plain] {
        let owner = builder.build();
        owner.json(&["up"]);
        let reports = list(&owner.binding()["features"]).contains(&json!("edges"));
        owner.hire("ada");
        let pane = new_pane(&owner);
        let start = format!("herdr agent start bo --kind claude --pane {pane}");
        owner.ask("ada", &format!("Start {}", run(&start)));
        owner.wait_for_status("bo", "idle");
        owner.ask(
            "ada",
            &format!("Say {}", run("herdr agent prompt bo 'Past Clankie'")),
        );
        wait_for_entry(&owner, "bo", "agent: ok");
        let author = if reports { "peer" } else { "operator" };
        wait_for_entry(&owner, "bo", &format!("{author}: Past Clankie"));
        as_agent(&owner, "ada", "send bo 'Through Clankie' --wait");
        let all = ["spawn ada>bo", "prompt ada>bo", "prompt ada>bo"];
        assert_eq!(edges(&owner), all[if reports { 0 } else { 2 }..]);
    }
}

#[test]
fn a_worker_is_refused_what_is_the_owners() {
    let owner = Owner::scripted();
    owner.hire("ada");
    owner.hire("bo");
    owner.send("bo", "Make it @@bash");
    owner.wait_for_status("bo", "blocked");
    for command in [
        "keys bo enter",
        "hire cy -- --dangerously-skip-permissions",
        "hire cy --env A=b",
        "herdr set --runtime bundled",
        "update --rollback",
    ] {
        assert_eq!(
            as_agent(&owner, "ada", command)["reason"],
            "owner_only",
            "{command}"
        );
    }
    assert_eq!(
        as_agent(&owner, "ada", "send bo 1")["reason"],
        "seat_blocked"
    );
    assert_eq!(owner.seats().len(), 2);
    assert!(!owner.project().join("made.txt").exists());
    owner.json(&["keys", "bo", "enter"]);
    until("the approved command", || {
        owner.project().join("made.txt").exists()
    });
}

#[test]
fn a_worktree_is_a_seats_own_and_outlives_it() {
    let owner = Owner::scripted();
    let git = |line: &str| {
        let line = format!("git -c user.name=t -c user.email=t@example.com {line}");
        owner
            .run("sh")
            .args(&["-c", &line])
            .output()
            .success()
            .stdout
    };
    let refused = |branch: &str| {
        let hire = owner.json_run(&["hire", "cy", &format!("--worktree={branch}")]);
        assert_eq!(
            hire.output().exits(1).json()["reason"],
            "worktree_failed",
            "{branch}"
        );
    };
    refused("no-repository");
    owner.write("src/api/lib.rs", "");
    git("init -b main && git add .");
    git("commit -m first && git branch old");
    ["main", "../out", "-f"].into_iter().for_each(refused);

    let place = |name: &str, branch: &str| {
        let hired = owner.json(&["hire", name, "--dir", "api", "--worktree", branch]);
        let on = owner.ask(name, &format!("Where {}", run("git branch --show-current")));
        assert_eq!(on, branch);
        std::path::PathBuf::from(hired["seat"]["workingDirectory"].as_str().unwrap())
    };
    let (ada, bo) = (place("ada", "fix/login"), place("bo", "old"));
    assert!(ada.ends_with("api") && ada.join("lib.rs").exists() && ada != bo);
    owner.ask("ada", &format!("Work {}", run("echo unsaved > work.txt")));
    // Another agent in the same tree would not have one of its own.
    refused("fix/login");
    owner.json(&["close", "ada"]);
    assert_eq!(
        std::fs::read_to_string(ada.join("work.txt")).unwrap(),
        "unsaved\n"
    );
    assert_eq!(git("status --porcelain"), "");
    assert_eq!(place("ada", "fix/login"), ada);
    assert!(ada.join("work.txt").exists());

    owner.json(&["close", "bo"]);
    std::fs::remove_dir_all(bo.parent().unwrap()).unwrap();
    assert_eq!(place("bo", "old"), bo);
}

#[test]
fn a_real_claude_states_sends_and_watches_from_its_own_shell() {
    let owner = Owner::real();
    owner.hire("ada");
    owner.json(&["hire", "bo", "--harness", "codex"]);
    let steps = "clankie stance thinking --note waiting && clankie send bo 'Count the tests' \
                 && clankie watch bo";
    owner
        .model()
        .cue("Count the tests", "@@gate:go @@say:forty-one");
    owner.model().cue("Delegate", &run(steps));
    let reply = owner.ask("ada", "Delegate the counting");
    assert!(reply.contains("Watching bo"), "{reply}");
    assert_eq!(owner.seat("ada").unwrap()["stance"]["note"], "waiting");
    assert_eq!(edges(&owner), ["prompt ada>bo"]);
    owner.wait_for_prompt("Message from ada: Count the tests");
    owner.open("go");
    owner.wait_for_prompt("bo answered:\n\nforty-one");
    let told = owner.model().last_request()["system"].to_string();
    for words in [
        "You are ada",
        "clankie stance",
        "clankie send",
        "clankie hire",
        "clankie watch",
    ] {
        assert!(told.contains(words), "{words}");
    }
    owner.json(&["wait", "ada"]);
    assert_eq!(times_taken(&owner, "bo answered"), 1);

    // Codex's sandbox forbids sockets, so its commands need the owner's rule or approval.
    let confined = json!({"cmd": "clankie stance stuck", "login": false});
    let reply = owner.ask("bo", &format!("Try @@tool:exec_command {confined}"));
    assert!(reply.contains("outside the sandbox"), "{reply}");
    let reply = owner.ask("bo", &format!("Say so {}", run("clankie stance celebrate")));
    assert_eq!(
        owner.seat("bo").unwrap()["stance"]["pose"],
        "celebrate",
        "{reply}"
    );
}

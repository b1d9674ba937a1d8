//! An agent stays with its work, and what is done to that can be undone.

use scripted::process::is_alive;
use scripted::{Owner, eventually, until};
use serde_json::json;

use crate::branches_support::*;
use crate::crew_support::{as_agent, list, run};

#[test]
fn a_merge_and_a_removal_say_what_they_did_and_are_undone() {
    let owner = with_repository(Owner::scripted());
    let settings = "[repositories.'~/src']\nmerge = 'squash'\nsetup = 'echo up $CLANKIE_PORT >> ~/ran'\nteardown = 'echo down $CLANKIE_PORT >> ~/ran'\n";
    owner.write(owner.settings(), settings);
    let tree = hire_on(&owner, "ada", "fix/login");
    let serve = "nohup sleep 600 >/dev/null 2>&1 & echo $! > server.log; echo $CLANKIE_PORT";
    let port = owner.ask("ada", &format!("Serve {}", run(serve)));
    commit_as(&owner, "ada", "echo fixed > lib.rs");
    let server: u32 = sh(&owner, "clankie exec fix/login -- cat server.log")
        .parse()
        .unwrap();
    assert_eq!(
        sh(
            &owner,
            "clankie exec ada -- sh -c 'echo $CLANKIE_PORT $PWD'; clankie path fix/login"
        ),
        format!("{port} {0}\n{0}", tree.display())
    );
    owner
        .clankie(&["exec", "ada", "--", "sh", "-c", "exit 7"])
        .exits(7);
    for command in ["exec ada -- true", "undo", "prune --trash --yes"] {
        assert_eq!(as_agent(&owner, "ada", command)["reason"], "owner_only");
    }
    let mut owners = owner
        .run("clankie")
        .args(&[
            "exec",
            "ada",
            "--",
            "sh",
            "-c",
            "touch ~/in; exec sleep 600",
        ])
        .start();
    until("the owner's own process", || {
        owner.home().join("in").exists()
    });

    let short = |name: &str| sh(&owner, &format!("git rev-parse --short=7 {name}"));
    let (from, tip) = (short("main"), short("fix/login"));
    let merged = owner
        .clankie(&["merge", "fix/login", "-m", "Fix the login"])
        .success();
    assert!(
        merged.stdout.starts_with(&format!(
            "Merged fix/login into main, {from} → {}",
            short("main")
        )),
        "{merged}"
    );
    assert_eq!(sh(&owner, "git log --format=%s"), "Fix the login\nfirst");
    assert_eq!(owner.seat("ada").unwrap()["git"]["added"], 0);
    let closed = owner.clankie(&["close", "ada", "--remove"]).success();
    for words in [
        &format!("Deleted the branch fix/login, which was at {tip}"),
        &format!("sleep ({server})"),
        "with it: server.log",
    ] {
        assert!(closed.stderr.contains(words), "{closed}");
    }
    assert!(!is_alive(server) && owners.is_running() && !tree.exists());
    assert!(
        owner
            .clankie(&["doctor"])
            .stdout
            .contains("has 1 worktree in")
    );

    assert_eq!(
        list(&owner.json(&["undo", "--list"])["operations"]).len(),
        2
    );
    let elsewhere = owner
        .run("clankie")
        .args(&["undo"])
        .dir(owner.home())
        .output()
        .success();
    assert_eq!(
        elsewhere.stdout,
        "Undid the removal of fix/login, in ~/src\n"
    );
    assert_eq!(owner.json(&["undo"])["outcome"], "undone");
    assert_eq!((short("main"), short("fix/login")), (from, tip));
    refused(&owner, &["undo"], "nothing_to_undo");
    assert!(owner.clankie(&["ls"]).stdout.contains("fix/login +1 −3"));

    owner.json(&["close", "ada", "--remove", "--force"]);
    refused(&owner, &["prune", "--trash"], "confirmation_required");
    owner.json(&["resume", "ada"]);
    assert_eq!(
        owner.ask("ada", &format!("Look {}", run("cat lib.rs"))),
        "fixed"
    );
    assert_eq!(
        sh(&owner, "cat ~/ran | xargs"),
        format!("up {port} down {port} down {port} up {port}")
    );
    owner.json(&["close", "ada", "--remove", "--force"]);
    assert_eq!(
        owner.json(&["prune", "--trash", "--yes"])["trash"]["withWork"],
        1
    );
    refused(&owner, &["resume", "ada"], "unknown_directory");
}

#[test]
fn a_name_is_not_parted_from_its_work_unasked() {
    let owner = with_repository(Owner::scripted());
    let tree = owner.json(&["hire", "ada", "--worktree"])["seat"]["workingDirectory"].clone();
    assert_eq!(tree, json!(owner.project().join(".clankie/worktrees/ada")));
    commit_as(&owner, "ada", "echo hers > new.txt");
    let other = owner.other_project("other");
    let asked = refused(
        &owner,
        &["move", "ada", &other, "--keep-conversation"],
        "confirmation_required",
    );
    assert!(
        asked["detail"]
            .as_str()
            .unwrap()
            .contains("leaves behind the worktree of ada"),
        "{asked}"
    );
    owner.json(&["move", "ada", &other, "--yes"]);
    assert_eq!(
        owner.json(&["move", "ada", ".", "--yes"])["seat"]["workingDirectory"],
        tree
    );

    owner.json(&["close", "ada"]);
    until("the closed agent's work", || {
        owner.clankie(&["ls"]).stdout.contains("ada +1 −0")
    });
    let fix = refused(&owner, &["send", "ada", "More"], "unknown_seat")["fix"].clone();
    assert!(
        fix.as_str().unwrap().starts_with("`clankie resume ada`"),
        "{fix}"
    );
    refused(&owner, &["hire", "ada"], "confirmation_required");
    refused(
        &owner,
        &["hire", "ada", "--worktree", "second"],
        "confirmation_required",
    );
    owner.json(&["hire", "ada", "--worktree"]);
    owner.json(&["close", "ada"]);
    owner.json(&["hire", "ada", "--worktree", "second", "--yes"]);
    commit_as(&owner, "ada", "echo more > more.txt");
    owner.json(&["close", "ada"]);
    owner.json(&["forget", "ada", "--yes"]);
    for branch in ["ada", "second"] {
        assert_eq!(owner.json(&["merge", branch, "--rebase"])["changed"], true);
        owner.json(&["close", branch, "--remove"]);
    }
    assert_eq!(
        sh(&owner, "cat new.txt more.txt; git branch"),
        "hers\nmore\n* main"
    );
}

#[test]
fn each_turn_is_saved_and_a_merge_can_name_what_was_seen() {
    let owner = with_repository(Owner::scripted());
    let tree = hire_on(&owner, "ada", "w");
    owner.ask("ada", &format!("One {}", run("echo draft > one.txt")));
    let saved =
        "git for-each-ref --format='%(objectname):one.txt' 'refs/clankie-*' | git cat-file --batch";
    until("the turn's checkpoint", || {
        sh(&owner, saved).ends_with("draft")
    });
    let seen = owner.json(&["diff", "ada"])["checkpoint"]
        .as_str()
        .unwrap()
        .to_owned();
    owner.ask(
        "ada",
        &format!(
            "Two {}",
            run("sed -i s/two/2/ lib.rs; git add -A; git commit -qm work")
        ),
    );
    for since in ["turn", &seen] {
        let diff = owner.json(&["diff", "ada", "--since", since]);
        assert_eq!(list(&diff["files"]).len(), 1, "{diff}");
        assert_eq!(
            diff["files"][0]["hunks"][0]["lines"][2],
            json!({"kind": "added", "text": "2", "new": 2})
        );
    }
    refused(
        &owner,
        &["merge", "ada", "--checkpoint", &seen],
        "stale_checkpoint",
    );
    let now = owner.json(&["diff", "ada"])["checkpoint"].clone();
    let merged = owner.json(&["merge", "ada", "--checkpoint", now.as_str().unwrap()]);
    assert_eq!(
        (&merged["checkpoint"], &merged["to"]),
        (&now, &json!(sh(&owner, "git rev-parse w")))
    );
    assert!(tree.exists());
}

#[test]
fn a_set_up_runs_once_through_a_restart() {
    let owner = with_repository(Owner::scripted());
    let setup = "echo began >> ~/ran; until [ -e ~/go ]; do sleep 0.05; done; echo ended >> ~/ran";
    owner.write(
        owner.settings(),
        format!("[repositories.'~/src']\nsetup = '{setup}'\n"),
    );
    let hiring = owner.json_run(&["hire", "ada", "--worktree"]).start();
    until("the set-up", || owner.home().join("ran").exists());
    owner.json(&["restart"]);
    eventually("the hire's second try", || {
        list(&owner.json(&["ls"])["personas"])
            .iter()
            .find(|it| it["standing"] == "seating")
            .cloned()
    });
    // Time for a second set-up to begin, if the first has lost its turn.
    std::thread::sleep(std::time::Duration::from_millis(500));
    owner.write("go", "");
    hiring.finish().success();
    assert_eq!(sh(&owner, "cat ~/ran"), "began\nended");
}

#[test]
fn a_hire_beside_a_bare_repository_is_in_its_district() {
    let owner = with_repository(Owner::scripted());
    owner.other_project("p");
    sh(&owner, "echo .env > .worktreeinclude; git add .; git commit -qm include; git clone -q --bare . ../p/.bare
        cd ../p; echo 'gitdir: ./.bare' > .git; git worktree add -q main; echo KEY > main/.env");
    owner.write(
        owner.settings(),
        "[repositories.'~/p/main']\nsetup = 'cp .env ready.log'\n",
    );
    let seat = owner.json(&["hire", "ada", "--dir", "~/p/main", "--worktree"])["seat"].clone();
    assert_eq!(seat["git"]["repository"], json!(owner.home().join("p")));
    assert_eq!(
        sh(&owner, "cat ~/p/.clankie/worktrees/ada/ready.log"),
        "KEY"
    );
}

#[test]
fn codex_starts_in_a_worktree_of_a_trusted_repository_only() {
    let owner = with_repository(Owner::real());
    sh(&owner, "git clone -q . ../unknown");
    let settings = || sh(&owner, "grep -A1 '^.projects' ~/.codex/config.toml");
    let before = settings();
    let hire = [
        "--harness",
        "codex",
        "--worktree",
        "w.1",
        "--brief",
        "Go @@say:here",
        "--wait",
    ];
    let hired = owner.json(&[&["hire", "bo"], &hire[..]].concat());
    assert_eq!(
        (&hired["control"]["lane"], &hired["message"]["reply"]),
        (&json!("native"), &json!("here"))
    );
    owner.json(&["close", "bo"]);
    owner.json(&["resume", "bo"]);
    assert_eq!(owner.ask("bo", "Again @@say:back"), "back");
    assert_eq!(settings(), before);
    let asking = owner
        .json_run(&["hire", "cy", "--dir", "~/unknown"])
        .args(&hire)
        .output()
        .exits(3);
    assert_eq!(asking.json()["seat"]["dialog"]["kind"], "trust");
}

#[test]
fn a_server_that_claude_left_in_the_background_does_not_stop_a_merge() {
    let owner = with_repository(Owner::real());
    hire_on(&owner, "ada", "w");
    commit_as(&owner, "ada", "echo fixed > lib.rs");
    owner.ask("ada", "Serve @@background:never @@say:serving");
    until("the background work", || {
        owner.seat("ada").unwrap()["activity"]["background"] == true
    });
    assert_eq!(owner.json(&["merge", "ada"])["changed"], true);
    owner.json(&["close", "ada", "--remove"]);
}

#[test]
fn a_harness_that_is_exiting_is_not_named_as_left_running() {
    let owner = with_repository(Owner::real());
    for harness in ["codex", "claude"] {
        let work = ["--worktree", "--brief", "Hello", "--wait"];
        owner.json(&[&["hire", harness, "--harness", harness], &work[..]].concat());
        let closed = owner.json(&["close", harness, "--remove"]);
        assert_eq!(closed["removed"]["ended"], json!([]), "{closed}");
    }
}

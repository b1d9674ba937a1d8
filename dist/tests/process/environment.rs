//! A harness gets the variables and the options of whoever asked for it, and not the fleet's.

use scripted::Owner;
use serde_json::Value;

use crate::branches_support::refused;
use crate::crew_support::*;

#[track_caller]
fn echo(owner: &Owner, name: &str, words: &str) -> String {
    owner.ask(name, &format!("Tell {}", run(&format!("echo {words}"))))
}

fn last_command_line(owner: &Owner) -> String {
    command_line(owner, owner.stage().taken().last().unwrap().pid.unwrap())
}

#[test]
fn the_layers_go_from_the_login_files_to_the_flag_and_outlast_a_move() {
    let owner = Owner::scripted();
    owner.write(".profile", "export A=login B=login C=login D=login\n");
    owner.write(
        owner.settings(),
        "[profiles.work]\nenv = {C = 'profile', D = 'profile'}\n",
    );
    let starter = owner
        .json_run(&["up"])
        .env("AWS_PROFILE", "production")
        .env("HTTPS_PROXY", "proxy");
    starter.output().success();
    let hire = owner.json_run(&["hire", "ada", "--profile", "work", "--env", "D=flag"]);
    let hire = ["B", "C", "D"]
        .iter()
        .fold(hire, |hire, name| hire.env(name, "caller"));
    hire.env("SSH_AUTH_SOCK", "/old")
        .env("SECRET", "plover")
        .output()
        .success();
    let words = "$A $B $C $D ${AWS_PROFILE-unset} $HTTPS_PROXY $SECRET $SSH_AUTH_SOCK";
    assert_eq!(
        echo(&owner, "ada", words),
        "login caller profile flag unset proxy plover /old"
    );

    let moving = owner.json_run(&["move", "ada", &owner.folder("web"), "--yes"]);
    moving
        .env("B", "mover")
        .env("SSH_AUTH_SOCK", "/new")
        .output()
        .success();
    assert_eq!(
        echo(&owner, "ada", words),
        "login caller profile flag unset proxy plover /new"
    );

    owner.ask("ada", &format!("Hire {}", run("B=worker clankie hire bo")));
    assert_eq!(
        echo(&owner, "bo", words),
        "login caller profile flag unset proxy plover /new"
    );

    let stored = || {
        owner
            .run("grep")
            .args(&["-rl", "SECRET.:.plover"])
            .args(&[owner.state()])
            .output()
            .stdout
    };
    assert_eq!(stored().lines().count(), 2, "{}", stored());
    for file in stored().lines() {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&std::fs::metadata(file).unwrap()) & 0o077,
            0
        );
    }
    owner.json(&["close", "ada,bo"]);
    assert_eq!(stored(), "");
}

#[test]
fn defaults_and_profiles_take_effect_at_once_and_a_worker_inherits_its_own() {
    let owner = Owner::scripted();
    owner.up();
    let settings = "[hire.claude]\nmodel = 'opus'\nargs = ['--verbose']\n[profiles.cheap]\nmodel = 'haiku'\n[profiles.work]\n";
    owner.write(owner.settings(), settings);
    let started_with = |name: &str, hired: Value, words: &str| {
        assert_eq!(hired["outcome"], "spawned", "{hired}");
        owner.ask(name, "hello");
        let line = last_command_line(&owner);
        assert!(line.contains(words), "{line}");
    };
    started_with(
        "ada",
        owner.json(&["hire", "ada"]),
        "--model opus --verbose",
    );
    started_with(
        "bo",
        owner.json(&["hire", "bo", "--profile", "cheap"]),
        "--model haiku --verbose",
    );
    started_with(
        "cy",
        as_agent(&owner, "bo", "hire cy"),
        "--model haiku --verbose",
    );
    assert_eq!(
        as_agent(&owner, "bo", "hire di --profile work")["reason"],
        "owner_only"
    );
    let unknown = refused(
        &owner,
        &["hire", "di", "--profile", "wrok"],
        "invalid_request",
    );
    assert!(
        unknown["fix"].as_str().unwrap().ends_with("cheap, work"),
        "{unknown}"
    );

    owner.write(
        owner.settings(),
        format!("{settings}[workers]\nmay = ['profiles']\n"),
    );
    started_with(
        "di",
        as_agent(&owner, "bo", "hire di --profile work"),
        "--model opus",
    );
    // The last good settings stay in use.
    owner.write(owner.settings(), "[hire]\nmodle = 'haiku'\n");
    let hired = owner.json(&["hire", "ed"]);
    assert!(hired["notes"].to_string().contains("line 2"), "{hired}");
    started_with("ed", hired, "--model opus");
}

#[test]
fn a_captain_and_an_agent_started_by_hand_keep_their_arguments_through_a_move() {
    let owner = Owner::scripted();
    owner.up();
    for (name, line) in [
        ("claude-1", "MARK=kept claude --verbose --model opus"),
        (
            "clankie",
            "MARK=kept clankie seat -- --verbose --model opus",
        ),
    ] {
        owner
            .fleet(&["pane", "run", &new_pane(&owner), line])
            .success();
        owner.wait_for_status(name, "idle");
        owner.ask(name, "hello");
        owner.json(&["move", name, &owner.folder("web"), "--yes"]);
        assert_eq!(echo(&owner, name, "$MARK"), "kept");
        let line = last_command_line(&owner);
        assert!(line.contains("--verbose --model opus"), "{line}");
    }
}

#[test]
fn a_real_claude_uses_the_account_that_its_hire_named() {
    let owner = Owner::real();
    owner.up();
    let copy = "cp -r ~/.claude ~/work && cp ~/.claude.json ~/work/";
    owner.run("sh").args(&["-c", copy]).output().success();
    let hire = owner
        .json_run(&["hire", "ada"])
        .env("CLAUDE_CONFIG_DIR", owner.home().join("work"));
    hire.output().success();
    assert_eq!(owner.ask("ada", "Remember the heron @@say:noted"), "noted");
    assert!(
        owner.home().join("work/projects").exists()
            && !owner.home().join(".claude/projects").exists()
    );
    owner.json(&["close", "ada"]);
    owner.json(&["resume", "ada"]);
    owner.ask("ada", "again");
    assert!(
        owner
            .model()
            .last_request()
            .to_string()
            .contains("the heron")
    );
}

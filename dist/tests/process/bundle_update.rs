//! `clankie update`, and the main job from an installed bundle.

use std::fs;
use std::path::Path;

use bundle::Key;
use scripted::{Owner, Run};
use serde_json::{Value, json};

use crate::bundle_support::{
    Publisher, UNPACKING, build_in, change_a_byte, current, install_sh, prefix, text,
};

/// An install of the small bundle 1.0.0. `update` finds its install by where it runs from, so
/// the real `clankie` is put in that folder.
fn installed() -> (Owner, Publisher) {
    let owner = Owner::scripted();
    let mut publisher = Publisher::of_small_bundles(&owner);
    install_sh(&owner, &publisher.release("1.0.0"), &[]).success();
    let updater = prefix(&owner).join("lib/clankie/1.0.0/updater");
    owner
        .run("cp")
        .args(&[env!("CARGO_BIN_EXE_clankie"), text(&updater)])
        .output()
        .success();
    (owner, publisher)
}

fn update(owner: &Owner, arguments: &[&str]) -> Run {
    owner
        .run(prefix(owner).join("lib/clankie/1.0.0/updater"))
        .args(&["--json", "update"])
        .args(arguments)
}

fn updated(owner: &Owner, arguments: &[&str]) -> Value {
    update(owner, arguments).output().success().json()
}

#[track_caller]
fn assert_refused(owner: &Owner, arguments: &[&str], words: &str) {
    let listing = || {
        let entries = prefix(owner).join("lib/clankie").read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        (current(owner), names)
    };
    let before = listing();
    let failure = update(owner, arguments).output().exits(1).json();
    assert_eq!(failure["reason"], "update_failed", "{failure}");
    assert!(
        failure["detail"].as_str().unwrap().contains(words),
        "{failure}"
    );
    assert_eq!(listing(), before);
}

#[test]
fn an_update_that_cannot_be_trusted_or_run_changes_nothing() {
    let (owner, mut publisher) = installed();
    let archive = publisher.release("2.0.0");
    change_a_byte(&archive);
    assert_refused(&owner, &[text(&archive)], "does not match its signature");
    fs::remove_file(archive.with_added_extension("sig")).unwrap();
    assert_refused(&owner, &[text(&archive)], "there is no signature");

    // The stranger's own `allowed_signers` lies beside the archive, and counts for nothing.
    let trusted = std::mem::replace(&mut publisher.key, Key::throwaway().unwrap());
    let archive = publisher.release("2.0.0");
    assert_refused(
        &owner,
        &[text(&archive), "--force"],
        "not the signature of anyone",
    );
    publisher.key = trusted;

    publisher.replace(
        "herdr-fork",
        "#!/bin/sh\necho GLIBC_9 not found >&2; exit 1\n",
    );
    assert_refused(
        &owner,
        &[text(&publisher.release("2.0.0"))],
        "GLIBC_9 not found",
    );
    fs::write(publisher.files().join("herdr-fork"), "#!/bin/sh\n").unwrap();
    assert_refused(
        &owner,
        &[text(&publisher.release("2.0.0"))],
        "not as its manifest lists it",
    );
    publisher.manifest.target = "riscv64gc-unknown-linux-gnu".into();
    assert_refused(
        &owner,
        &[text(&publisher.release("2.0.0"))],
        "is for riscv64gc",
    );
    publisher.manifest.format = 2;
    assert_refused(&owner, &[text(&publisher.release("2.0.0"))], "format 2");
}

#[test]
fn going_back_takes_force_or_a_rollback() {
    let (owner, mut publisher) = installed();
    assert_refused(&owner, &["--rollback"], "no previous version");
    let result = updated(&owner, &[text(&publisher.release("1.10.0"))]);
    assert_eq!(
        [&result["outcome"], &result["previous"]],
        ["updated", "1.0.0"]
    );
    assert_eq!(result["restarted"], false);
    assert_eq!(owner.service_pid(), None);

    for older in ["1.9.0", "1.10.0-rc.1"] {
        assert_refused(
            &owner,
            &[text(&publisher.release(older))],
            "is older than the installed 1.10.0",
        );
    }
    updated(&owner, &[text(&publisher.release("1.9.0")), "--force"]);
    assert_eq!(current(&owner), "1.9.0");
    for expected in ["1.10.0", "1.9.0"] {
        assert_eq!(updated(&owner, &["--rollback"])["outcome"], "rolled_back");
        assert_eq!(current(&owner), expected);
    }
    fs::remove_file(prefix(&owner).join("lib/clankie/1.10.0/herdr-fork")).unwrap();
    assert_refused(&owner, &["--rollback"], "herdr-fork is damaged or missing");
}

#[test]
fn another_build_of_the_same_version_does_not_overwrite_the_running_one() {
    let (owner, mut publisher) = installed();
    assert_eq!(
        updated(&owner, &[text(&publisher.release("1.0.0"))])["outcome"],
        "unchanged"
    );
    publisher.replace("herdr-fork", "#!/bin/sh\n# rebuilt\n");
    updated(&owner, &[text(&publisher.release("1.0.0"))]);
    assert_eq!(current(&owner), "1.0.0+2");
    let old = fs::read_to_string(prefix(&owner).join("lib/clankie/1.0.0/herdr-fork")).unwrap();
    assert!(!old.contains("rebuilt"));
}

#[test]
fn an_update_killed_at_any_step_leaves_a_working_install_and_can_be_run_again() {
    let (owner, mut publisher) = installed();
    for (point, old, new, left) in [
        ("update-unpacked", "1.0.0", "2.0.0", "1.0.0"),
        ("update-placed", "2.0.0", "3.0.0", "2.0.0"),
        ("update-switched", "3.0.0", "4.0.0", "4.0.0"),
    ] {
        let archive = publisher.release(new);
        let killed = update(&owner, &[text(&archive)])
            .env("CLANKIE_CRASH_AT", point)
            .output();
        assert_eq!((killed.code, &*killed.stdout), (-1, ""), "{killed}");
        assert_eq!(current(&owner), left);
        owner
            .run(prefix(&owner).join("bin/clankie"))
            .args(&["--version"])
            .output()
            .success();
        let again = updated(&owner, &[text(&archive)]);
        assert_eq!([&again["version"], &again["previous"]], [new, old]);
    }
}

#[test]
fn racing_updates_end_on_the_newest() {
    let (owner, mut publisher) = installed();
    let archives = ["2.0.0", "4.0.0", "3.0.0", "4.0.0"].map(|version| publisher.release(version));
    for running in archives.map(|archive| update(&owner, &[text(&archive)]).start()) {
        let output = running.finish();
        assert!(
            output.code == 0 || output.stdout.contains("is older"),
            "{output}"
        );
    }
    assert_eq!(current(&owner), "4.0.0");
}

#[test]
fn a_program_that_came_from_no_bundle_says_how_to_update() {
    let failure = Owner::scripted()
        .json_run(&["update", "any.tar.gz"])
        .output()
        .exits(1)
        .json();
    assert!(
        failure["fix"].as_str().unwrap().contains("install.sh"),
        "{failure}"
    );
}

fn assert_complete(version: &Path) {
    let read = |name: &str| fs::read_to_string(version.join(name)).unwrap();
    assert!(read("plugin/.claude-plugin/marketplace.json").contains("clankie-worker"));
    assert!(read("licenses/AGPL-3.0.txt").contains("GNU AFFERO GENERAL PUBLIC LICENSE"));
    let notices = read("licenses/THIRD-PARTY.txt");
    assert!(notices.contains("\ntokio v") && notices.contains("Permission is hereby granted"));
    assert!(!notices.contains("\ngit2 v"), "only the build uses git2");
    assert!(read("../../../share/zsh/site-functions/_clankie").starts_with("#compdef clankie"));
    let manifest = bundle::Manifest::read(version).unwrap();
    let upstream = version.join(format!("source/herdr-{}.crate", manifest.pin.version));
    assert_eq!(bundle::sha256(&upstream).unwrap(), manifest.pin.sha256);
}

#[test]
fn real_claude_works_from_an_installed_bundle_through_an_update_and_a_rollback() {
    let owner = Owner::real();
    let mut publisher = Publisher::of_the_real_bundle(&owner);
    install_sh(&owner, &publisher.release("1.0.0"), &[]).success();
    let versions = prefix(&owner).join("lib/clankie");
    assert_complete(&versions.join("1.0.0"));
    for program in bundle::PROGRAMS {
        let on_path = owner.bin().join(program);
        fs::remove_file(&on_path).unwrap();
        std::os::unix::fs::symlink(prefix(&owner).join("bin").join(program), on_path).unwrap();
        let version = owner
            .run(program)
            .args(&["--version"])
            .output()
            .success()
            .stdout;
        assert!(
            version.contains(&publisher.manifest.fork_commit[..12]),
            "{version}"
        );
    }
    let says_a_fork_waits = || {
        owner
            .clankie(&["doctor"])
            .stdout
            .contains("a newer fork is waiting")
    };

    let update = |argument: &str| {
        owner
            .json_run(&["update", argument])
            .limit(UNPACKING)
            .output()
            .success()
            .json()
    };

    let hired = owner.json(&["hire", "ada", "--brief", "@@say:installed", "--wait"]);
    assert_eq!(hired["message"]["reply"], "installed");
    // The manifest is this source's, whichever build it is packed with.
    let is_this_build = std::env::var_os("CLANKIE_TEST_OLD_BUILD").is_none();
    if is_this_build && scripted::expects_features() == Some(true) {
        assert_eq!(
            owner.binding()["features"],
            json!(publisher.manifest.features)
        );
    }
    assert!(!says_a_fork_waits());
    let message = owner.send("ada", "@@gate:updated @@say:unharmed");
    owner.wait_for_status("ada", "working");

    for program in bundle::PROGRAMS {
        let mut newer = fs::read(build_in("CLANKIE_TEST_NEW_BUILD").join(program)).unwrap();
        // So that it differs even if it is from the same build.
        newer.push(0);
        publisher.replace(program, newer);
    }
    let old_service = owner.service_pid();
    let bundled = std::env::var_os("CLANKIE_TEST_HERDR").is_none();
    let assert_fleet_runs = |version: &str, updated: Value| {
        assert_eq!(updated["restarted"], true);
        if bundled {
            assert_eq!(updated["fleet"]["outcome"], "handed_over", "{updated}");
            assert_eq!(
                owner.binding()["binary"],
                text(&versions.join(version).join("herdr-fork"))
            );
        }
        assert!(!says_a_fork_waits());
    };
    assert_fleet_runs("1.1.0", update(text(&publisher.release("1.1.0"))));
    assert!(
        owner
            .service_pid()
            .is_some_and(|pid| Some(pid) != old_service)
    );
    let hooks_run = || owner.state().join("bin/clankie").canonicalize().unwrap();
    assert_eq!(hooks_run(), versions.join("1.1.0/clankie"));
    assert_eq!(
        owner.seat("ada").unwrap()["seatId"],
        hired["seat"]["seatId"]
    );
    owner.open("updated");
    assert_eq!(
        owner.json(&["wait", &message])["results"][0]["message"]["reply"],
        "unharmed"
    );

    owner.json(&["down"]);
    owner
        .run(versions.join("1.0.0/clankie"))
        .args(&["up"])
        .output()
        .success();
    assert_eq!(hooks_run(), versions.join("1.1.0/clankie"));

    assert_fleet_runs("1.0.0", update("--rollback"));
    assert_eq!(hooks_run(), versions.join("1.0.0/clankie"));
    assert_eq!(owner.ask("ada", "@@say:back"), "back");

    // This fork starts, as the update checks, but cannot take over.
    publisher.replace("herdr-fork", "#!/bin/sh\n");
    let updated = update(text(&publisher.release("1.2.0")));
    assert_eq!(
        updated["fleet"]["outcome"] == "waiting",
        bundled,
        "{updated}"
    );
    assert_eq!(says_a_fork_waits(), bundled);
    assert_eq!(owner.ask("ada", "@@say:still"), "still");
}

//! `install.sh`.

use std::fs;
use std::path::Path;

use bundle::Key;
use scripted::Owner;

use crate::bundle_support::{Publisher, change_a_byte, current, install_sh, prefix, text};

#[track_caller]
fn assert_installs_nothing(owner: &Owner, archive: &Path, options: &[&str], words: &str) {
    let refusal = install_sh(owner, archive, options).exits(1);
    assert!(
        refusal.stderr.contains(words) && refusal.stderr.contains("fix: "),
        "{refusal}"
    );
    assert!(!prefix(owner).exists());
    assert_eq!(owner.root().join("tmp").read_dir().unwrap().count(), 0);
}

#[test]
fn an_archive_that_is_not_as_a_trusted_signer_left_it_installs_nothing() {
    let owner = Owner::scripted();
    let mut publisher = Publisher::of_small_bundles(&owner);

    let archive = publisher.release("1.0.0");
    change_a_byte(&archive);
    assert_installs_nothing(&owner, &archive, &[], "does not match its signature");

    let archive = publisher.release("1.0.0");
    let others = owner.write(
        "others",
        Key::throwaway().unwrap().allowed_signers().unwrap(),
    );
    assert_installs_nothing(
        &owner,
        &archive,
        &["--signers", text(&others)],
        "not the signature of anyone",
    );

    let for_git = publisher
        .key
        .allowed_signers()
        .unwrap()
        .replace("\"clankie-release\"", "\"git\"");
    let for_git = owner.write("for git", for_git);
    assert_installs_nothing(
        &owner,
        &archive,
        &["--signers", text(&for_git)],
        "signature",
    );

    fs::remove_file(archive.with_added_extension("sig")).unwrap();
    assert_installs_nothing(&owner, &archive, &[], "there is no signature");
}

#[test]
fn a_bundle_for_another_platform_installs_nothing() {
    let owner = Owner::scripted();
    let mut publisher = Publisher::of_small_bundles(&owner);
    let arch = std::env::consts::ARCH;
    let system = if cfg!(target_os = "macos") {
        "unknown-linux-gnu"
    } else {
        "apple-darwin"
    };
    for target in [
        publisher.manifest.target.replace(arch, "riscv64gc"),
        format!("{arch}-{system}"),
    ] {
        publisher.manifest.target.clone_from(&target);
        assert_installs_nothing(
            &owner,
            &publisher.release("1.0.0"),
            &[],
            &format!("is for {target}"),
        );
    }
}

#[test]
fn the_owners_own_programs_are_never_replaced() {
    let owner = Owner::scripted();
    let archive = Publisher::of_small_bundles(&owner).release("1.0.0");
    let herdr = owner.write("my tools/bin/herdr", "mine");
    let clankie = owner.write("my tools/bin/clankie", "mine");
    let refusal = install_sh(&owner, &archive, &[]).exits(1);
    assert!(
        refusal.stderr.contains("was not installed from a bundle"),
        "{refusal}"
    );
    assert_eq!(fs::read_to_string(&clankie).unwrap(), "mine");
    assert!(!prefix(&owner).join("lib").exists());

    fs::remove_file(clankie).unwrap();
    install_sh(&owner, &archive, &[]).success();
    assert_eq!(current(&owner), "1.0.0");
    assert_eq!(fs::read_to_string(herdr).unwrap(), "mine");
}

#[test]
fn installing_again_keeps_the_trusted_signers_unless_others_are_given() {
    let owner = Owner::scripted();
    let mut publisher = Publisher::of_small_bundles(&owner);
    let first = publisher.release("1.0.0");
    install_sh(&owner, &first, &[]).success();
    install_sh(&owner, &first, &[]).success();
    assert_eq!(current(&owner), "1.0.0");

    publisher.key = Key::throwaway().unwrap();
    let second = publisher.release("2.0.0");
    install_sh(&owner, &second, &[]).exits(1);
    // As a Windows editor saves it.
    let saved = publisher
        .key
        .allowed_signers()
        .unwrap()
        .replace('\n', "\r\n");
    let signers = owner.write("new signers", format!("\u{feff}# The new key\r\n{saved}"));
    install_sh(
        &owner,
        &second,
        &[&format!("--signers={}", signers.display())],
    )
    .success();
    assert_eq!(current(&owner), "2.0.0");
    install_sh(&owner, &first, &["--force"]).exits(1);
    install_sh(&owner, &publisher.release("3.0.0"), &[]).success();
}

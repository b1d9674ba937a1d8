use super::*;
use crate::PatchSize;

#[test]
fn a_build_gets_upstream_with_the_patches() {
    let workspace = Workspace::new();
    assert_eq!(
        workspace.built("src/pear.rs"),
        numbered("pear").replace("pear 10;", "patched pear;")
    );
    replace_in(
        &workspace.patch("pear.patch"),
        "+patched pear",
        "+edited by hand",
    );
    assert!(workspace.built("src/pear.rs").contains("edited by hand"));
}

#[test]
fn the_fork_commit_depends_only_on_the_pin_and_the_patches() {
    let (one, two) = (Workspace::new(), Workspace::new());
    let id = one.stack.commit().unwrap();
    assert_eq!(id, two.stack.commit().unwrap());
    let tree = one.checkout();
    assert_eq!(id, git(&tree, &["rev-parse", "HEAD"]));
    assert_eq!(
        git(&tree, &["log", "--format=%s %at %ct"]),
        "plum 0 0\npear 0 0\napple 0 0\nUpstream 0 0"
    );
    replace_in(&two.patch("apple.patch"), "+patched", "+other");
    assert_ne!(id, two.stack.commit().unwrap());
}

#[test]
fn an_archive_with_another_hash_is_refused() {
    let workspace = Workspace::new();
    let hash = workspace.publish("1.0.0", &Files::from([("src/apple.rs", String::new())]));
    assert_refused(workspace.stack.commit(), "does not have the pinned sha256");
    assert_refused(workspace.stack.commit(), &hash);
}

#[test]
fn only_a_registry_release_with_a_hash_is_a_pin() {
    for (old, new) in [
        ("\"registry\"", "\"git\""),
        ("sha256 = \"", "sha256 = \"0"),
        ("sha256", "# sha256"),
        ("\"1.0.0\"", "\"^1\""),
        ("# Ours.", "path = \"../fruit\""),
    ] {
        let workspace = Workspace::new();
        replace_in(&workspace.stack.pin_path(), old, new);
        assert_refused(
            workspace.stack.check(),
            "does not pin a registry release with a hash",
        );
    }
}

#[test]
fn a_patch_applies_with_no_offset_and_no_fuzz() {
    for (old, new) in [
        ("@@ -9,3 +9,3 @@", "@@ -8,3 +8,3 @@"),
        (" pear 9;", " pear nine;"),
    ] {
        let workspace = Workspace::new();
        replace_in(&workspace.patch("pear.patch"), old, new);
        assert_refused(
            workspace.stack.commit(),
            "pear.patch does not apply to src/pear.rs",
        );
    }
}

#[test]
fn files_saved_with_a_byte_order_mark_and_crlf_give_the_same_fork() {
    let workspace = Workspace::new();
    let id = workspace.stack.commit().unwrap();
    for path in [
        workspace.patch("series"),
        workspace.patch("pear.patch"),
        workspace.stack.pin_path(),
    ] {
        let text = fs::read_to_string(&path).unwrap().replace('\n', "\r\n");
        fs::write(path, format!("\u{feff}{text}")).unwrap();
    }
    assert_eq!(workspace.stack.check().unwrap().commit, id);
}

#[test]
fn an_export_with_no_edit_changes_no_byte() {
    let workspace = Workspace::new();
    replace_in(
        &workspace.patch("series"),
        "pear.patch",
        "# A note.\npear.patch # Another.",
    );
    let before = workspace.snapshot();
    assert!(
        workspace
            .stack
            .export(&workspace.checkout(), false)
            .unwrap()
            .is_empty()
    );
    assert_eq!(workspace.snapshot(), before);
}

#[test]
fn an_export_follows_dropped_and_new_commits_and_quotes_little() {
    let workspace = Workspace::new();
    let tree = workspace.checkout();
    git(&tree, &["reset", "--hard", "HEAD~"]);
    git(&tree, &["rm", "src/plum.rs"]);
    git(&tree, &["mv", "src/pear.rs", "src/quince.rs"]);
    replace_in(&tree.join("src/quince.rs"), "pear 30;\n", "no newline");
    fs::write(tree.join("src/new.rs"), "diff --git a/x b/x\r\n-- text\r\n").unwrap();
    commit(&tree, "Move things!");

    let changed = workspace.stack.export(&tree, false).unwrap();
    assert_eq!(changed, ["move-things.patch", "series", "plum.patch"]);
    let text = fs::read_to_string(workspace.patch("move-things.patch")).unwrap();
    assert!(
        !text.contains("plum 1") && !text.contains("pear 28"),
        "{text}"
    );
    assert!(
        workspace
            .built("src/quince.rs")
            .ends_with("pear 29;\nno newline")
    );
    assert_eq!(
        workspace.built("src/new.rs"),
        "diff --git a/x b/x\r\n-- text\r\n"
    );
    assert!(!workspace.path("out/src/plum.rs").exists());
    let size = PatchSize {
        name: "move-things.patch".into(),
        files: 3,
        added: 3,
        removed: 1,
    };
    assert_eq!(workspace.stack.check().unwrap().patches[2], size, "{text}");
}

#[test]
fn neither_checkout_nor_export_loses_work() {
    let workspace = Workspace::new();
    let (stack, tree) = (&workspace.stack, workspace.checkout());
    replace_in(&tree.join("src/apple.rs"), "apple 20;", "mine;");
    assert_refused(stack.checkout(&tree, false), "not exported");
    assert_refused(stack.export(&tree, false), "uncommitted work: src/apple.rs");
    commit(&tree, "fixup! apple");
    assert_refused(stack.checkout(&tree, false), "not exported");
    assert_refused(stack.export(&tree, false), "not folded");

    git(&tree, &["commit", "--amend", "-m", "Mine"]);
    replace_in(&workspace.patch("pear.patch"), "+patched", "+theirs");
    assert_refused(stack.export(&tree, false), "have changed since");
    assert_refused(stack.checkout(&stack.root, true), "is not a work tree");
    stack.checkout(&tree, true).unwrap();
    assert!(
        fs::read_to_string(tree.join("src/pear.rs"))
            .unwrap()
            .contains("theirs")
    );
}

#[test]
fn check_names_what_is_wrong_with_a_series() {
    for (file, old, new, words) in [
        (
            "series",
            "plum.patch\n",
            "",
            "plum.patch is not in the series",
        ),
        (
            "series",
            "plum",
            "pear",
            "pear.patch is in the series twice",
        ),
        ("series", "plum", "fig", "fig.patch, which does not exist"),
        ("series", "plum", "../plum", "not a patch's name"),
        ("pear.patch", "pear\n\n", "", "has no subject"),
        ("pear.patch", " A test needs it.", "", "has no `Reason:`"),
        ("pear.patch", "Drop when:", "Later", "has no `Drop when:`"),
        ("pear.patch", "`covers_it`", "none", "names no test"),
        (
            "pear.patch",
            "covers_it",
            "tests::gone",
            "`gone`, which does not exist",
        ),
        ("pear.patch", "@@\n", "@@ pear 8;\n", "round trip"),
    ] {
        let workspace = Workspace::new();
        replace_in(&workspace.patch(file), old, new);
        assert_refused(workspace.stack.check(), words);
    }
}

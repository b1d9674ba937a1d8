use super::*;
use crate::State::{Applied, Conflict, Merged, Obsolete, Skipped};
use crate::{Onto, Outcome, Report, State};

fn states(report: &Report) -> Vec<State> {
    report.patches.iter().map(|patch| patch.state).collect()
}

fn must_not_build(_: &Path) -> bool {
    panic!("nothing should be built")
}

/// A workspace, and a release 2.0.0 that `change` has made of the pinned one.
fn with_release(change: impl FnOnce(&mut Files)) -> (Workspace, Onto) {
    let workspace = Workspace::new();
    let mut files = release();
    change(&mut files);
    workspace.publish("2.0.0", &files);
    let onto = workspace.stack.onto("2.0.0").unwrap();
    (workspace, onto)
}

fn with_pear(line: &str) -> (Workspace, Onto) {
    with_release(|files| {
        drop(files.insert("src/pear.rs", numbered("pear").replace("pear 10;", line)))
    })
}

fn rebase(workspace: &Workspace, onto: &Onto) -> Report {
    workspace
        .stack
        .rebase(onto, &workspace.path("rebase"), &|_| true)
        .unwrap()
}

#[test]
fn shifted_lines_merge_and_the_pin_moves_with_the_patches() {
    let (workspace, onto) = with_release(|files| {
        files
            .get_mut("src/pear.rs")
            .unwrap()
            .insert_str(0, "a;\nb;\n")
    });
    let report = rebase(&workspace, &onto);
    assert_eq!(states(&report), [Applied, Merged, Applied]);
    assert_eq!((report.outcome, report.moved), (Outcome::Clean, true));
    assert_eq!(workspace.stack.check().unwrap().pin.version, "2.0.0");
    assert!(
        fs::read_to_string(workspace.stack.pin_path())
            .unwrap()
            .starts_with("# Ours.\n")
    );
    assert_eq!(
        workspace.built("src/pear.rs").lines().nth(11),
        Some("patched pear;")
    );
}

#[test]
fn a_patch_follows_a_renamed_file() {
    let (workspace, onto) = with_release(|files| {
        let text = files.remove("src/pear.rs").unwrap();
        files.insert("src/tree/quince.rs", text + "more;\n");
    });
    let report = rebase(&workspace, &onto);
    assert_eq!(states(&report), [Applied, Merged, Applied]);
    assert_eq!(report.patches[1].files, ["src/tree/quince.rs"]);
    assert!(
        workspace
            .built("src/tree/quince.rs")
            .contains("patched pear;")
    );
}

#[test]
fn an_absorbed_patch_is_dropped() {
    let (workspace, onto) = with_pear("patched pear;");
    assert_eq!(
        states(&rebase(&workspace, &onto)),
        [Applied, Obsolete, Applied]
    );
    assert_eq!(
        fs::read_to_string(workspace.patch("series")).unwrap(),
        "apple.patch\nplum.patch\n"
    );
    assert!(!workspace.patch("pear.patch").exists());
}

#[test]
fn a_dry_run_reports_and_changes_nothing() {
    for (line, outcome, expected) in [
        (
            "patched pear;",
            Outcome::Clean,
            [Applied, Obsolete, Applied],
        ),
        (
            "their pear;",
            Outcome::Conflict,
            [Applied, Conflict, Skipped],
        ),
    ] {
        let (workspace, onto) = with_pear(line);
        let before = workspace.snapshot();
        let report = workspace.stack.try_rebase(&onto).unwrap();
        assert_eq!((report.outcome, report.moved), (outcome, false));
        assert_eq!(states(&report), expected);
        assert_eq!(workspace.snapshot(), before);
    }
}

#[test]
fn a_conflict_waits_in_a_work_tree_until_it_is_resolved() {
    let (workspace, onto) = with_pear("their pear;");
    let (stack, tree, before) = (
        &workspace.stack,
        workspace.path("rebase"),
        workspace.snapshot(),
    );
    let report = stack.rebase(&onto, &tree, &must_not_build).unwrap();
    assert_eq!(
        (report.outcome, states(&report)),
        (Outcome::Conflict, vec![Applied, Conflict, Skipped])
    );
    assert_eq!(report.patches[1].name, "pear.patch");
    assert_eq!(report.patches[1].files, ["src/pear.rs"]);
    assert_eq!(git(&tree, &["status", "--short"]), "UU src/pear.rs");
    assert_refused(
        stack.rebase(&onto, &tree, &must_not_build),
        "already under way",
    );

    // Neither doing nothing nor staging the markers resolves it.
    assert_eq!(
        stack
            .continue_rebase(&tree, &must_not_build)
            .unwrap()
            .outcome,
        Outcome::Conflict
    );
    git(&tree, &["add", "--all"]);
    assert_eq!(
        stack
            .continue_rebase(&tree, &must_not_build)
            .unwrap()
            .outcome,
        Outcome::Conflict
    );
    fs::write(
        tree.join("src/pear.rs"),
        numbered("pear").replace("pear 10;", "both;"),
    )
    .unwrap();
    assert_refused(stack.continue_rebase(&tree, &must_not_build), "not staged");
    assert_eq!(workspace.snapshot(), before);

    git(&tree, &["add", "--all"]);
    let report = stack.continue_rebase(&tree, &|_| true).unwrap();
    assert_eq!(states(&report), [Applied, Merged, Applied]);
    assert_eq!(stack.check().unwrap().pin.version, "2.0.0");
    assert!(workspace.built("src/pear.rs").contains("both;"));
    assert_refused(
        stack.continue_rebase(&tree, &must_not_build),
        "no rebase is under way",
    );
}

#[test]
fn a_second_conflict_stops_again_and_giving_way_drops_the_patch() {
    let (workspace, onto) = with_release(|files| files.retain(|path, _| *path == "src/apple.rs"));
    let tree = workspace.path("rebase");
    assert_eq!(
        states(&rebase(&workspace, &onto)),
        [Applied, Conflict, Skipped]
    );
    git(&tree, &["rm", "src/pear.rs"]);
    let report = workspace
        .stack
        .continue_rebase(&tree, &must_not_build)
        .unwrap();
    assert_eq!(states(&report), [Applied, Obsolete, Conflict]);
    // An owner who commits the resolution, as in any other rebase, gets the same result.
    commit(&tree, "Keep it");
    let report = workspace.stack.continue_rebase(&tree, &|_| true).unwrap();
    assert_eq!(states(&report), [Applied, Obsolete, Merged]);
    assert_eq!(
        fs::read_to_string(workspace.patch("series")).unwrap(),
        "apple.patch\nplum.patch\n"
    );
}

#[test]
fn nothing_moves_until_the_fork_builds() {
    let (workspace, onto) =
        with_release(|files| drop(files.insert("src/fig.rs", "broken\n".into())));
    let (tree, before) = (workspace.path("rebase"), workspace.snapshot());
    let builds = |root: &Path| {
        assert_eq!(workspace.snapshot(), before);
        let candidate = Stack {
            root: root.into(),
            cache: workspace.stack.cache.clone(),
        };
        candidate.unpack(&workspace.path("trial")).unwrap();
        fs::read_to_string(workspace.path("trial/src/fig.rs")).unwrap() == "mended\n"
    };
    let report = workspace.stack.rebase(&onto, &tree, &builds).unwrap();
    assert_eq!((report.outcome, report.moved), (Outcome::Conflict, false));
    assert!(report.detail.unwrap().contains("does not build"));
    assert_eq!(workspace.snapshot(), before);

    fs::write(tree.join("src/fig.rs"), "mended\n").unwrap();
    commit(&tree, "Mend");
    assert!(
        workspace
            .stack
            .continue_rebase(&tree, &builds)
            .unwrap()
            .moved
    );
    assert_eq!(workspace.built("src/fig.rs"), "mended\n");
}

#[test]
fn a_folder_never_becomes_the_pin() {
    let workspace = Workspace::new();
    let (folder, before) = (workspace.path("folder"), workspace.snapshot());
    fs::create_dir_all(folder.join("src")).unwrap();
    for (path, text) in release() {
        fs::write(folder.join(path), format!("new;\n{text}")).unwrap();
    }
    let onto = workspace.stack.onto(folder.to_str().unwrap()).unwrap();
    let report = rebase(&workspace, &onto);
    assert_eq!((report.outcome, report.moved), (Outcome::Clean, false));
    assert_eq!(states(&report), [Merged; 3]);
    assert_eq!(
        git(&workspace.path("rebase"), &["log", "--format=%s"]),
        "plum\npear\napple\nUpstream"
    );
    assert_eq!(workspace.snapshot(), before);
}

#[test]
fn a_rebase_does_not_overwrite_patches_that_changed_meanwhile() {
    let (workspace, onto) = with_pear("their pear;");
    let tree = workspace.path("rebase");
    rebase(&workspace, &onto);
    replace_in(&workspace.patch("apple.patch"), "+patched", "+newer");
    assert_refused(
        workspace.stack.continue_rebase(&tree, &must_not_build),
        "have changed since",
    );
    workspace.stack.abort_rebase(&tree).unwrap();
    assert_eq!(
        states(&rebase(&workspace, &onto)),
        [Applied, Conflict, Skipped]
    );
}

#[test]
fn an_edit_to_a_file_that_a_patch_deletes_is_listed_and_is_no_conflict() {
    let (workspace, onto) = with_pear("edited pear;");
    let tree = workspace.checkout();
    git(&tree, &["reset", "--hard", "upstream"]);
    fs::remove_file(tree.join("src/pear.rs")).unwrap();
    commit(&tree, "no pear");
    workspace.stack.export(&tree, false).unwrap();

    let report = rebase(&workspace, &onto);
    assert_eq!((states(&report), report.moved), (vec![Applied], true));
    assert_eq!(report.patches[0].kept_deleted, ["src/pear.rs"]);
    workspace.stack.checkout(&tree, true).unwrap();
    assert!(tree.join("src/plum.rs").exists() && !tree.join("src/pear.rs").exists());
}

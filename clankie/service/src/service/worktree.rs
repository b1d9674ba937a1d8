//! A git worktree for a seat. Nothing here, or anywhere in Clankie, removes one.

use std::path::{Path, PathBuf};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::Name;
use clankie_local::paths::replace_file;

use crate::off_thread;

/// A variable that git gets with no value.
const EMPTY: &str = "CLANKIE_EMPTY";

/// Checks `branch` out under the repository's `.clankie/worktrees`, creating it from HEAD if need
/// be, and returns the place there that matches `directory`. Inside the repository, it shares the
/// trust that the owner gave that.
pub async fn prepare(
    directory: &Path,
    branch: &str,
    seated: &[(Name, PathBuf)],
    for_worker: bool,
) -> Result<PathBuf> {
    git(
        directory,
        &["check-ref-format", &format!("refs/heads/{branch}")],
    )
    .await
    .ok()
    .filter(|_| !branch.starts_with('-'))
    .ok_or_else(|| failed(format!("{branch:?} is not a valid branch name")))?;
    let inner = git(directory, &["rev-parse", "--show-prefix"]).await?;
    let listed = git(directory, &["worktree", "list", "--porcelain"]).await?;
    let main = listed
        .lines()
        .find_map(|line| line.strip_prefix("worktree "));
    let folder = main.map_or(directory, Path::new).join(".clankie");
    let tree = folder.join("worktrees").join(branch);
    let place = tree.to_string_lossy();
    if let Some((name, _)) = seated.iter().find(|(_, at)| at.starts_with(&tree)) {
        return Err(Failure {
            fix: format!("choose another branch, or share it on purpose with `--dir {place}`"),
            ..failed(format!("{name} already works in the worktree of {branch}"))
        });
    }

    let registered = (listed.lines()).any(|line| line.strip_prefix("worktree ") == Some(&place));
    if !registered || !tokio::fs::try_exists(&tree).await.unwrap_or(false) {
        off_thread(move || replace_file(&folder.join(".gitignore"), "*\n", 0o644)).await?;
        let known = [
            "for-each-ref",
            &format!("refs/heads/{branch}"),
            &format!("refs/remotes/*/{branch}"),
        ];
        let add: &[&str] = match git(directory, &known).await?.is_empty() {
            true => &["worktree", "add", "-b", branch, &place],
            // Its folder was deleted, and git has not been told.
            false if registered => &["worktree", "add", "-f", &place, branch],
            false => &["worktree", "add", &place, branch],
        };
        let settings = if for_worker {
            no_programs(directory).await
        } else {
            Vec::new()
        };
        let mut arguments: Vec<&str> = settings.iter().map(String::as_str).collect();
        arguments.extend(add);
        git(directory, &arguments).await?;
    }
    let within = tree.join(inner);
    let root = tree.clone();
    let resolved = off_thread(move || within.canonicalize().or_else(|_| root.canonicalize()));
    resolved
        .await
        .map_err(|error| failed(format!("{place}: {error}")))
}

/// The options that keep git from running a program which the repository names, since a worker may
/// have written that. The owner's own filters, such as LFS, still run.
async fn no_programs(directory: &Path) -> Vec<String> {
    let query = [
        "config",
        "--show-scope",
        "--name-only",
        "--get-regexp",
        r"^(filter|hook)\.",
    ];
    let listed = git(directory, &query).await.unwrap_or_default();
    let own = listed.lines().filter_map(|it| it.split_once('\t'));
    let own = own.filter(|(scope, _)| ["local", "worktree"].contains(scope));
    // Unlike `-c`, this takes a key that has `=` in it.
    let emptied = own.map(|(_, key)| format!("--config-env={key}={EMPTY}"));
    let fixed = [
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "protocol.allow=never",
    ];
    emptied.chain(fixed.map(Into::into)).collect()
}

async fn git(directory: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = tokio::process::Command::new("git");
    command
        .current_dir(directory)
        .args(arguments)
        .env(EMPTY, "")
        .stdin(std::process::Stdio::null());
    let output = command
        .output()
        .await
        .map_err(|error| failed(format!("could not run git: {error}")))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(failed(format!("git: {}", text(&output.stderr)))),
    }
}

fn failed(detail: String) -> Failure {
    let fix = "use a git repository with a commit, and a branch that is checked out nowhere else";
    Failure::new(Reason::WorktreeFailed, detail, fix)
}

//! A git worktree for a seat. Nothing here, or anywhere in Clankie, removes one.

use std::path::{Path, PathBuf};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::Name;
use clankie_local::paths::replace_file;

use crate::off_thread;

/// Checks `branch` out under the repository's `.clankie/worktrees`, creating it from HEAD if need
/// be, and returns the place there that matches `directory`. Inside the repository, it shares the
/// trust that the owner gave that.
pub async fn prepare(
    directory: &Path,
    branch: &str,
    seated: &[(Name, PathBuf)],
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
        match git(directory, &known).await?.is_empty() {
            true => git(directory, &["worktree", "add", "-b", branch, &place]).await?,
            // Its folder was deleted, and git has not been told.
            false if registered => {
                git(directory, &["worktree", "add", "-f", &place, branch]).await?
            }
            false => git(directory, &["worktree", "add", &place, branch]).await?,
        };
    }
    let within = tree.join(inner);
    let root = tree.clone();
    let resolved = off_thread(move || within.canonicalize().or_else(|_| root.canonicalize()));
    resolved
        .await
        .map_err(|error| failed(format!("{place}: {error}")))
}

async fn git(directory: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = tokio::process::Command::new("git");
    command
        .current_dir(directory)
        .args(arguments)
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

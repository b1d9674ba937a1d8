//! The git branch of each workspace's folder, asked for away from the thread that serves panes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use herdr_api::WorkspaceId;
use tokio::process::Command;
use tokio::time::timeout;

/// Nothing announces a commit or a checkout.
pub const EVERY: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(10);

pub type Branches = HashMap<WorkspaceId, String>;

pub async fn of(folders: Vec<(WorkspaceId, PathBuf)>) -> Branches {
    let mut branches = Branches::new();
    for (id, folder) in folders {
        branches.extend(describe(&folder).await.map(|branch| (id, branch)));
    }
    branches
}

/// Such as `main ↑1 ↓2`.
async fn describe(folder: &Path) -> Option<String> {
    let owned = folder.to_owned();
    let in_repository = move || {
        owned
            .ancestors()
            .any(|it| it.join(".git").is_file() || it.join(".git/HEAD").exists())
    };
    tokio::task::spawn_blocking(in_repository)
        .await
        .ok()
        .filter(|it| *it)?;
    let mut text = git(folder, &["symbolic-ref", "--short", "-q", "HEAD"]).await?;
    let counts = git(
        folder,
        &["rev-list", "--left-right", "--count", "HEAD...@{upstream}"],
    )
    .await;
    for (count, arrow) in counts
        .unwrap_or_default()
        .split_whitespace()
        .zip(['↑', '↓'])
    {
        if count != "0" {
            text += &format!(" {arrow}{count}");
        }
    }
    Some(text)
}

async fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.arg("-C").arg(folder).args(arguments);
    git.stdin(Stdio::null()).kill_on_drop(true);
    let output = timeout(PATIENCE, git.output()).await.ok()?.ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    output.status.success().then(|| text.trim().to_owned())
}

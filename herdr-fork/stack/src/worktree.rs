//! The git work tree in which the patches are edited as commits.

use std::fs;
use std::path::Path;

use git2::build::CheckoutBuilder;
use git2::{Oid, Repository, RepositoryInitOptions, RepositoryState, StatusOptions};

use crate::error::{At, Result, refused};
use crate::{Stack, commits, patch};

pub(crate) const BASE: &str = "refs/tags/upstream";
pub(crate) const BRANCH: &str = "refs/heads/fork";
/// Config keys: the tree's head, and the fork commit, when the two last agreed.
const SAVED_HEAD: &str = "fork.savedHead";
const SAVED_FORK: &str = "fork.savedCommit";

impl Stack {
    /// Makes `folder` a work tree with one commit for each patch, and returns the fork commit id.
    /// Work that was not exported is discarded only with `force`.
    pub fn checkout(&self, folder: &Path, force: bool) -> Result<String> {
        let repo = open_or_create(folder)?;
        if let (false, Ok(head)) = (force, repo.head()) {
            let saved = repo.config()?.get_string(SAVED_HEAD).ok();
            if saved != head.target().map(|id| id.to_string()) || !unsettled(&repo)?.is_empty() {
                return Err(refused(
                    format!("{} has work that is not exported", folder.display()),
                    "commit it and run `cargo xtask fork export`, or discard it with --force",
                ));
            }
        }
        let replayed = self.replay(&repo)?;
        show(&repo, replayed.base, replayed.head)?;
        remember(&repo, replayed.head, replayed.head)?;
        Ok(replayed.head.to_string())
    }

    /// Writes the work tree's commits back, and returns the names of the files that changed.
    /// Patches that changed since the checkout are overwritten only with `force`.
    pub fn export(&self, folder: &Path, force: bool) -> Result<Vec<String>> {
        let repo = open(folder).ok_or_else(|| {
            refused(
                format!("there is no work tree in {}", folder.display()),
                "run `cargo xtask fork checkout`",
            )
        })?;
        require_settled(&repo)?;
        if !force && repo.config()?.get_string(SAVED_FORK).ok() != self.commit().ok() {
            return Err(refused(
                "the pin or the patches have changed since this work tree was made",
                "overwrite the patches with --force, or start again with `cargo xtask fork checkout --force`",
            ));
        }
        let head = repo.refname_to_id("HEAD")?;
        let base = repo.refname_to_id(BASE)?;
        if base != self.base(&repo)? {
            return Err(refused(
                "the work tree is based on another upstream than the pinned one",
                "start again with `cargo xtask fork checkout --force`, and cherry-pick your commits",
            ));
        }
        let patches = commits::export(&repo, base, head)?;
        let changed = patch::write_series(&self.patches_path(), &patches)?;
        remember(&repo, head, commits::apply_all(&repo, base, &patches)?)?;
        Ok(changed)
    }
}

/// The work tree in `folder`, if this crate made it.
pub(crate) fn open(folder: &Path) -> Option<Repository> {
    let repo = Repository::open(folder).ok()?;
    repo.config()
        .ok()?
        .get_bool("fork.workTree")
        .ok()?
        .then_some(repo)
}

pub(crate) fn open_or_create(folder: &Path) -> Result<Repository> {
    if let Some(repo) = open(folder) {
        return Ok(repo);
    }
    if folder.exists() && fs::read_dir(folder).at(folder)?.next().is_some() {
        return Err(refused(
            format!(
                "{} is not empty, and is not a work tree of the fork",
                folder.display()
            ),
            "move it away, or choose another folder",
        ));
    }
    let mut options = RepositoryInitOptions::new();
    let repo = Repository::init_opts(
        folder,
        options.external_template(false).initial_head(BRANCH),
    )?;
    let mut config = repo.config()?;
    config.set_bool("fork.workTree", true)?;
    config.set_bool("core.autocrlf", false)?;
    // Authors are not exported, so committing here should not need an identity.
    config.set_str("user.name", "herdr-fork")?;
    config.set_str("user.email", "fork@clankie.invalid")?;
    Ok(repo)
}

/// Puts the work tree at `head`, whatever it held.
pub(crate) fn show(repo: &Repository, base: Oid, head: Oid) -> Result<()> {
    repo.cleanup_state()?;
    let mut checkout = CheckoutBuilder::new();
    checkout.force().remove_untracked(true);
    repo.checkout_tree(&repo.find_object(head, None)?, Some(&mut checkout))?;
    repo.reference(BASE, base, true, "upstream")?;
    repo.reference(BRANCH, head, true, "the series")?;
    Ok(repo.set_head(BRANCH)?)
}

fn remember(repo: &Repository, head: Oid, fork: Oid) -> Result<()> {
    let mut config = repo.config()?;
    config.set_str(SAVED_HEAD, &head.to_string())?;
    Ok(config.set_str(SAVED_FORK, &fork.to_string())?)
}

pub(crate) fn require_settled(repo: &Repository) -> Result<()> {
    let unsettled = unsettled(repo)?;
    if unsettled.is_empty() {
        return Ok(());
    }
    Err(refused(
        format!(
            "the work tree has uncommitted work: {}",
            unsettled.join(", ")
        ),
        "commit or discard it there; only commits become patches",
    ))
}

/// What the work tree holds that its commits do not.
fn unsettled(repo: &Repository) -> Result<Vec<String>> {
    if repo.state() != RepositoryState::Clean {
        return Ok(vec!["an unfinished git operation".into()]);
    }
    let statuses = repo.statuses(Some(StatusOptions::new().include_untracked(true)))?;
    Ok(statuses
        .iter()
        .map(|entry| String::from_utf8_lossy(entry.path_bytes()).into())
        .collect())
}

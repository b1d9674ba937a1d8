//! Replaying the patches' commits one by one with a three-way merge.

use git2::build::CheckoutBuilder;
use git2::{Commit, Index, MergeOptions, Oid, Repository, Status, StatusOptions};
use serde::{Deserialize, Serialize};

use super::{PatchReport, State};
use crate::error::{Result, refused};
use crate::{Replayed, commits, worktree};

/// How far the replay has come. Ids are text because this is saved between runs.
#[derive(Deserialize, Serialize)]
pub(super) struct Progress {
    /// The fork commit that is being rebased.
    pub fork: String,
    base: String,
    tip: String,
    steps: Vec<Step>,
}

#[derive(Deserialize, Serialize)]
struct Step {
    commit: String,
    report: PatchReport,
}

impl Progress {
    pub fn new(repo: &Repository, old: &Replayed, base: Oid) -> Result<Self> {
        let mut steps = Vec::new();
        for commit in commits::between(repo, old.base, old.head)? {
            let patch = commits::patch_of(repo, &commit)?;
            let report = PatchReport {
                files: patch.files(),
                name: patch.name,
                state: State::Skipped,
                kept_deleted: Vec::new(),
            };
            steps.push(Step {
                commit: commit.id().to_string(),
                report,
            });
        }
        let base = base.to_string();
        Ok(Self {
            fork: old.head.to_string(),
            tip: base.clone(),
            base,
            steps,
        })
    }

    pub fn reports(&self) -> Vec<PatchReport> {
        self.steps.iter().map(|step| step.report.clone()).collect()
    }

    /// Merges the patches not yet tried, up to the first conflict.
    pub fn advance(&mut self, repo: &Repository) -> Result<()> {
        while let Some(at) = self.first(State::Skipped) {
            let (commit, mut index, kept_deleted) = self.merge(repo, at)?;
            self.steps[at].report.kept_deleted = kept_deleted;
            if index.has_conflicts() {
                let report = &mut self.steps[at].report;
                (report.state, report.files) = (State::Conflict, conflicts(&index)?);
                break;
            }
            let tree = index.write_tree_to(repo)?;
            // The merge decides the content even when the old patch applies, because with so
            // little context it could fit in the wrong place.
            let patch = commits::patch_of(repo, &commit)?;
            let fits = commits::apply(repo, find(repo, &self.tip)?.tree_id(), &patch).ok();
            let state = if fits == Some(tree) {
                State::Applied
            } else {
                State::Merged
            };
            self.settle(repo, at, tree, state)?;
        }
        Ok(())
    }

    /// Puts the commits so far in the work tree, and the conflict, if any, on top of them.
    pub fn show(&self, repo: &Repository) -> Result<()> {
        worktree::show(repo, self.base.parse()?, self.tip.parse()?)?;
        if let Some(at) = self.first(State::Conflict) {
            let (_, mut index, _) = self.merge(repo, at)?;
            let mut checkout = CheckoutBuilder::new();
            checkout.allow_conflicts(true).conflict_style_diff3(true);
            checkout
                .our_label("upstream")
                .their_label(&self.steps[at].report.name);
            repo.checkout_index(Some(&mut index), Some(&mut checkout))?;
        }
        Ok(())
    }

    /// Takes over what the owner did in the work tree. False if the conflict is still there.
    pub fn take_resolution(&mut self, repo: &Repository) -> Result<bool> {
        let Some(at) = self.first(State::Conflict) else {
            worktree::require_settled(repo)?;
            self.tip = repo.refname_to_id("HEAD")?.to_string();
            return Ok(true);
        };
        let mut index = repo.index()?;
        let mut unresolved = conflicts(&index)?;
        if unresolved.is_empty() {
            require_staged(repo)?;
            unresolved = self.steps[at].report.files.clone();
            unresolved.retain(|path| has_markers(repo, &index, path));
        }
        if !unresolved.is_empty() {
            self.steps[at].report.files = unresolved;
            return Ok(false);
        }
        self.settle(repo, at, index.write_tree()?, State::Merged)?;
        Ok(true)
    }

    fn first(&self, state: State) -> Option<usize> {
        self.steps
            .iter()
            .position(|step| step.report.state == state)
    }

    /// Also gives the files that upstream has edited and the patch deletes. They stay deleted.
    fn merge<'r>(
        &self,
        repo: &'r Repository,
        at: usize,
    ) -> Result<(Commit<'r>, Index, Vec<String>)> {
        let commit = find(repo, &self.steps[at].commit)?;
        let mut options = MergeOptions::new();
        options.find_renames(true);
        let mut index =
            repo.cherrypick_commit(&commit, &find(repo, &self.tip)?, 0, Some(&options))?;
        let (before, after) = (commit.parent(0)?.tree()?, commit.tree()?);
        let is_deleted = |path: &String| {
            before.get_path(path.as_ref()).is_ok() && after.get_path(path.as_ref()).is_err()
        };
        let mut kept_deleted = conflicts(&index)?;
        kept_deleted.retain(is_deleted);
        for path in &kept_deleted {
            index.conflict_remove(path.as_ref())?;
        }
        Ok((commit, index, kept_deleted))
    }

    /// Commits `tree` as patch `at`, unless nothing is left of that patch.
    fn settle(&mut self, repo: &Repository, at: usize, tree: Oid, state: State) -> Result<()> {
        let tip = find(repo, &self.tip)?;
        let step = &mut self.steps[at];
        let old = commits::patch_of(repo, &find(repo, &step.commit)?)?;
        if tree == tip.tree_id() {
            (step.report.state, step.report.files) = (State::Obsolete, old.files());
            return Ok(());
        }
        let new = commits::commit(repo, Some(tip.id()), tree, &old.message())?;
        step.report.state = state;
        step.report.files = commits::patch_of(repo, &repo.find_commit(new)?)?.files();
        self.tip = new.to_string();
        Ok(())
    }
}

fn find<'r>(repo: &'r Repository, id: &str) -> Result<Commit<'r>> {
    Ok(repo.find_commit(id.parse()?)?)
}

fn conflicts(index: &Index) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for conflict in index.conflicts()? {
        let conflict = conflict?;
        let entry = conflict.our.or(conflict.their).or(conflict.ancestor);
        paths.extend(entry.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()));
    }
    Ok(paths)
}

fn has_markers(repo: &Repository, index: &Index, path: &str) -> bool {
    let blob = index
        .get_path(path.as_ref(), 0)
        .and_then(|entry| repo.find_blob(entry.id).ok());
    blob.is_some_and(|blob| {
        let mut lines = blob.content().split(|&byte| byte == b'\n');
        lines.any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
    })
}

/// Going on resets the work tree, which would lose whatever is not staged.
fn require_staged(repo: &Repository) -> Result<()> {
    let unstaged = Status::WT_NEW | Status::WT_MODIFIED | Status::WT_DELETED;
    let statuses = repo.statuses(Some(StatusOptions::new().include_untracked(true)))?;
    match statuses
        .iter()
        .find(|entry| entry.status().intersects(unstaged))
    {
        None => Ok(()),
        Some(entry) => Err(refused(
            format!(
                "{} has changes that are not staged",
                String::from_utf8_lossy(entry.path_bytes())
            ),
            "`git add` or discard them in the work tree",
        )),
    }
}

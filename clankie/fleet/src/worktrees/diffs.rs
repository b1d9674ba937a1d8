//! Showing an agent's work, and keeping the roster's count of it.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use clankie_core::failure::Result;
use clankie_core::model::{ChangedFile, Diff, DiffQuery, GitState, Name};
use clankie_git::{Caller, Difference, Since};

use super::{Work, Worktrees};
use crate::off_thread;

/// After counting, git is left alone for this many times as long.
const REST: u32 = 3;

impl Worktrees {
    /// Takes a checkpoint of each seat that has done something, and counts its changes. Nothing else
    /// runs git unasked, and no answer waits for this.
    pub(crate) async fn keep_counts(self: Arc<Self>) {
        loop {
            let (name, began) = (self.recounts.next().await, Instant::now());
            self.recount(&name).await;
            tokio::time::sleep(began.elapsed() * REST).await;
        }
    }

    pub(crate) fn recount_soon(&self, name: &Name) {
        self.recounts.add(name);
    }

    /// Brings a persona's counts up to date. One outside a repository has none.
    pub async fn recount(&self, name: &Name) {
        let sharers = self.sharing(name);
        let turn_ended = self.recounts.take(&sharers);
        let was_in = self
            .roster
            .record(name)
            .map(|it| it.recipe.directory)
            .unwrap_or_default();
        let state = match self.find(name.as_str()).await {
            Ok(work) => off_thread(move || count(&work, turn_ended)).await,
            Err(_) => None,
        };
        let _ = self.store_counts(&sharers, &was_in, state);
    }

    /// Those who have the same changes as `name`: seats in one place, from one commit, and itself.
    fn sharing(&self, name: &Name) -> Vec<Name> {
        let Ok(own) = self.roster.record(name) else {
            return vec![name.clone()];
        };
        let has_worktree = clankie_git::worktree_folder(&own.recipe.directory).is_some();
        self.roster.select(|other, it| {
            let is_same = it.record.recipe.directory == own.recipe.directory
                && (has_worktree || it.seat().is_some() && it.record.start == own.start);
            (other == name || is_same).then(|| other.clone())
        })
    }

    fn store_counts(
        &self,
        names: &[Name],
        directory: &Path,
        state: Option<GitState>,
    ) -> Result<()> {
        for name in names {
            // It may have been moved or forgotten while it was counted.
            if self
                .roster
                .member(name, |it| {
                    it.record.git != state && it.record.recipe.directory == directory
                })
                .is_ok_and(|it| it)
            {
                self.roster.update(name, |_, record| {
                    record.git.clone_from(&state);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Shows at once that all of a worktree's work has landed in its target, or has git count it again.
    pub fn count_as_landed(&self, work: &Work, into: &str) -> Result<()> {
        let record = work.worktree.record();
        let is_target = record.made_folder && record.targets.first().is_some_and(|it| it == into);
        for name in self.personas_in(work.worktree.path()) {
            let persona = self.roster.record(&name)?;
            let state = persona.git.filter(|_| is_target);
            if let Some(state) = state.map(|it| GitState {
                added: 0,
                removed: 0,
                dirty: false,
                uncounted: false,
                ..it
            }) {
                self.store_counts(
                    std::slice::from_ref(&name),
                    &persona.recipe.directory,
                    Some(state),
                )?;
            }
            self.recount_soon(&name);
        }
        Ok(())
    }

    pub async fn diff(&self, target: &str, query: &DiffQuery) -> Result<Diff> {
        let work = self.find(target).await?;
        let since = match query.since.as_deref() {
            None => Since::Landing,
            Some("turn") => Since::Turn,
            Some("review") => Since::Review,
            Some(checkpoint) => Since::Checkpoint(checkpoint.to_owned()),
        };
        let is_whole = since == Since::Landing;
        let sharers = work
            .name
            .as_ref()
            .map(|it| self.sharing(it))
            .unwrap_or_default();
        let was_in = work
            .name
            .as_ref()
            .and_then(|it| self.roster.record(it).ok());
        let (turn_ended, with_patch) = (self.recounts.take(&sharers), !query.stat);
        let compare = move || {
            let difference = compare(&work, &since, turn_ended, with_patch)?;
            Result::<_>::Ok((state_of(&work, &difference), difference))
        };
        let (state, difference) = off_thread(compare).await?;
        match was_in.filter(|_| is_whole) {
            Some(record) => {
                self.store_counts(&sharers, &record.recipe.directory, Some(state.clone()))?
            }
            None => sharers.iter().take(1).for_each(|it| self.recount_soon(it)),
        }
        let files = difference.files.into_iter().map(|file| {
            let (added, removed) = file.lines.unwrap_or_default();
            ChangedFile {
                path: file.path,
                added,
                removed,
                binary: file.lines.is_none(),
                hunks: Vec::new(),
            }
        });
        let mut diff = Diff {
            branch: state.branch,
            base: difference.base,
            checkpoint: difference.checkpoint.map(|it| it.0),
            left_out: difference
                .left_out
                .iter()
                .map(|it| it.display().to_string())
                .collect(),
            files: files.collect(),
            patch: difference.patch,
            truncated: difference.is_cut,
            lines: Vec::new(),
        };
        if query.lines {
            diff.lines = diff.read_lines();
        }
        if query.hunks {
            diff.read_hunks();
        }
        Ok(diff)
    }

    /// The commit that a directory is at, if it is in a repository. The owner's hire there also
    /// vouches for the repository's filters, without which its files would be counted wrongly.
    pub(crate) async fn starting_commit(
        &self,
        directory: &Path,
        by: Option<&Name>,
    ) -> Option<String> {
        let caller = if by.is_none() {
            Caller::Owner(None)
        } else {
            Caller::Guarded(None)
        };
        let (repositories, directory) = (self.repositories.clone(), directory.to_owned());
        off_thread(move || {
            let repository = clankie_git::is_in_repository(&directory)
                .then(|| repositories.open(&directory, caller))?
                .ok()?;
            repository.trust_filters().ok();
            repository
                .git()
                .at(&directory)
                .commit("HEAD")
                .map(|it| it.0)
        })
        .await
    }
}

fn compare(
    Work {
        worktree, hired_at, ..
    }: &Work,
    since: &Since,
    turn_ended: bool,
    with_patch: bool,
) -> Result<Difference> {
    match turn_ended && worktree.record().made_folder {
        true => worktree.diff_of(&worktree.end_turn()?, since, with_patch),
        false => worktree.diff(since, hired_at.as_deref(), with_patch),
    }
}

fn count(work: &Work, turn_ended: bool) -> Option<GitState> {
    match compare(work, &Since::Landing, turn_ended, false) {
        Ok(difference) => Some(state_of(work, &difference)),
        // A worktree in the trash is still listed under its repository.
        Err(_) => work.worktree.record().made_folder.then(|| GitState {
            repository: work.worktree.repository().root().to_owned(),
            branch: work.worktree.record().branch.clone(),
            added: 0,
            removed: 0,
            dirty: false,
            uncounted: false,
        }),
    }
}

fn state_of(work: &Work, difference: &Difference) -> GitState {
    let lines = difference.files.iter().filter_map(|it| it.lines);
    let (added, removed) = lines.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    GitState {
        repository: work.worktree.repository().root().to_owned(),
        branch: difference.branch.clone().unwrap_or("HEAD".into()),
        added,
        removed,
        dirty: difference.is_dirty,
        uncounted: added + removed == 0 && !difference.files.is_empty(),
    }
}

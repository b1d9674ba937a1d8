//! Agents' worktrees. `clankie_git` does the git; this part knows who works where, and the settings.

mod commands;
mod diffs;
mod leaving;
mod leftovers;
mod merging;
mod recounts;
mod removing;
mod setup;
mod undoing;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{Name, Recipe, Variables, WorktreePath};
use clankie_git::{Caller, Repositories, Repository, Worktree, worktree_folder};
use clankie_local::paths::{Paths, tilde};
use clankie_local::settings::{self, Settings};
use clankie_local::{environment, worker};
use clankie_store::Stage;

pub(crate) use recounts::Recounts;

use crate::roster::Roster;
use crate::seats::Seats;
use crate::{SettingsFile, off_thread};

pub struct Worktrees {
    paths: Paths,
    roster: Arc<Roster>,
    seats: Arc<Seats>,
    settings: Arc<SettingsFile>,
    recounts: Arc<Recounts>,
    repositories: Repositories,
    pub setups: setup::Setups,
}

/// A checkout that was asked for by an agent's name or by a branch.
#[derive(Clone)]
pub struct Work {
    pub worktree: Worktree,
    /// The persona that works there, or last did. A worktree can outlast its persona.
    pub name: Option<Name>,
    /// The commit that the persona was hired at.
    pub hired_at: Option<String>,
    /// The persona's variables, or else the service's.
    pub variables: Variables,
}

impl Worktrees {
    pub(crate) fn new(
        paths: &Paths,
        roster: &Arc<Roster>,
        seats: &Arc<Seats>,
        settings: &Arc<SettingsFile>,
        recounts: &Arc<Recounts>,
    ) -> Self {
        Self {
            paths: paths.clone(),
            roster: roster.clone(),
            seats: seats.clone(),
            settings: settings.clone(),
            recounts: recounts.clone(),
            repositories: Repositories::new(paths.repositories()),
            setups: Default::default(),
        }
    }

    pub fn repositories(&self) -> &Repositories {
        &self.repositories
    }

    /// The checkout of a persona or a branch, with git that runs none of the repository's hooks.
    pub async fn find(&self, target: &str) -> Result<Work> {
        self.find_for(target, None).await
    }

    /// The same with the owner's own git, which gets these variables or else the service's.
    pub async fn find_for_owner(
        &self,
        target: &str,
        environment: Option<Variables>,
    ) -> Result<Work> {
        self.find_for(target, Some(Caller::Owner(environment)))
            .await
    }

    async fn find_for(&self, target: &str, caller: Option<Caller>) -> Result<Work> {
        let name = match self.roster.resolve(target) {
            Err(unknown) if unknown.reason == Reason::UnknownSeat => {
                return self.find_branch(target, caller).await?.ok_or(unknown);
            }
            name => name?,
        };
        let (record, repositories, paths) = (
            self.roster.record(&name)?,
            self.repositories.clone(),
            self.paths.clone(),
        );
        let (target, is_named) = (target.to_owned(), name.as_str() == target);
        let found = off_thread(move || {
            let caller = caller.unwrap_or(Caller::Guarded(None));
            let directory = &record.recipe.directory;
            if !clankie_git::is_in_repository(directory) {
                return Err(clankie_git::not_a_repository(directory));
            }
            let variables = variables(
                &record.recipe,
                environment::load(&paths, &name).ok().flatten().as_ref(),
            );
            let mut worktree = repositories.worktree(directory, caller)?;
            // A closed persona may last have been on a branch that has a newer worktree now.
            if !is_named && worktree.record().trashed.is_some() {
                worktree = worktree
                    .repository()
                    .worktree_of(&target)?
                    .unwrap_or(worktree);
            }
            let name = Some(name).filter(|_| directory.starts_with(worktree.path()));
            Ok(Work {
                worktree,
                name,
                hired_at: record.start,
                variables,
            })
        });
        found.await
    }

    /// The worktree of a branch that no persona is known to be on.
    async fn find_branch(&self, branch: &str, caller: Option<Caller>) -> Result<Option<Work>> {
        let (repositories, branch) = (
            self.all_repositories(None, caller.unwrap_or(Caller::Guarded(None)))
                .await,
            branch.to_owned(),
        );
        let mut found = off_thread(move || {
            Vec::from_iter(
                repositories
                    .iter()
                    .filter_map(|it| it.worktree_of(&branch).ok()?),
            )
        })
        .await;
        found.sort_by_key(|it| it.record().trashed.is_some());
        if let [first, second, ..] = &found[..]
            && second.record().trashed.is_none()
        {
            let detail = format!(
                "that branch has worktrees at both {} and {}",
                tilde(first.path()),
                tilde(second.path())
            );
            return Err(Failure::new(
                Reason::InvalidRequest,
                detail,
                "hire an agent in the one that you mean, and name that agent",
            ));
        }
        Ok(found.into_iter().next().map(|worktree| Work {
            name: self.personas_in(worktree.path()).into_iter().next(),
            worktree,
            hired_at: None,
            variables: environment::own().unwrap_or_default(),
        }))
    }

    /// Each repository that Clankie has worked in, and the one around `directory`, which is first.
    async fn all_repositories(
        &self,
        directory: Option<PathBuf>,
        caller: Caller,
    ) -> Vec<Repository> {
        let home = |it: &Path| Some(worktree_folder(it)?.join("any"));
        let homes = BTreeSet::from_iter(
            self.roster
                .select(|_, it| home(&it.record.recipe.directory)),
        );
        let repositories = self.repositories.clone();
        off_thread(move || {
            let (places, mut seen) = (
                directory
                    .into_iter()
                    .chain(repositories.known())
                    .chain(homes),
                BTreeSet::new(),
            );
            let opened = places.filter_map(|it| repositories.open(&it, caller.clone()).ok());
            opened
                .filter(|it| seen.insert(it.git_folder().to_owned()))
                .collect()
        })
        .await
    }

    pub async fn path(&self, target: &str) -> Result<WorktreePath> {
        let directory = self
            .roster
            .resolve(target)
            .and_then(|it| self.roster.record(&it))
            .map(|it| it.recipe.directory);
        if let Some(path) = directory.ok().filter(|it| worktree_folder(it).is_none()) {
            return Ok(WorktreePath {
                path,
                port: None,
                branch: None,
                confined: false,
                host: None,
            });
        }
        let worktree = self.find(target).await?.worktree;
        off_thread(move || {
            Ok(WorktreePath {
                branch: worktree.git()?.branch(),
                path: worktree.path().to_owned(),
                port: worktree.record().port,
                confined: worktree.record().confined,
                host: None,
            })
        })
        .await
    }

    /// Everyone whose directory is in a worktree, those that are open first.
    fn personas_in(&self, worktree: &Path) -> Vec<Name> {
        let mut found = self.roster.select(|name, it| {
            is_inside(&it.record.recipe.directory, worktree)
                .then(|| (it.record.stage() == Stage::Closed, name.clone()))
        });
        found.sort();
        found.into_iter().map(|it| it.1).collect()
    }

    /// Who works in a worktree, besides `name`. One that lost its seat will be resumed there.
    pub fn other_worker_in(&self, worktree: &Path, name: Option<&Name>) -> Option<Name> {
        self.roster.find(|other, it| {
            let is_there = it.record.stage() != Stage::Closed
                && it.record.recipe.directory.starts_with(worktree);
            (Some(other) != name && is_there).then(|| other.clone())
        })
    }

    /// A check that fails for a checkout in which an agent has a turn under way or queued. A server
    /// that it left in the background does not count.
    pub fn check_free(&self) -> impl Fn(&Path) -> Result<()> + Send + use<> {
        let roster = self.roster.clone();
        move |checkout| {
            let busy = roster.find(|name, it| {
                let is_there = it.seat().is_some()
                    && !name.is_captain()
                    && is_inside(&it.record.recipe.directory, checkout);
                (is_there && !it.is_at_rest()).then(|| name.clone())
            });
            busy.map_or(Ok(()), |name| {
                let fix = format!("nothing was changed; `clankie wait {name}` first, or `clankie interrupt {name}`");
                Err(Failure::new(Reason::SeatBusy, format!("{name} is at work in {}", tilde(checkout)), fix))
            })
        }
    }

    /// Adds a line to the thread of whoever worked there.
    fn note(&self, work: &Work, text: &str) -> Result<()> {
        work.name.iter().try_for_each(|name| {
            self.roster
                .update(name, |store, _| store.note(name, text).map(drop))
        })
    }
}

/// Whether a directory is in a checkout, and not in one of the worktrees under that.
fn is_inside(directory: &Path, checkout: &Path) -> bool {
    directory
        .strip_prefix(checkout)
        .is_ok_and(|rest| worktree_folder(rest).is_none())
}

/// The owner's settings for a worktree's repository, under its root or their checkout of it.
pub fn settings_for(settings: &Settings, worktree: &Worktree) -> settings::Repository {
    let found = settings.repository(worktree.repository().root());
    found
        .or_else(|| settings.repository(&worktree.source()))
        .cloned()
        .unwrap_or_default()
}

/// What git and the owner's commands get for a persona. `own` is its environment, if it has one.
pub fn variables(recipe: &Recipe, own: Option<&Variables>) -> Variables {
    let mut variables = environment::own().unwrap_or_default();
    variables.retain(|name, _| own.is_none() || clankie_harness::survives(name));
    variables.extend(own.cloned().unwrap_or_default());
    variables.extend((!recipe.path.is_empty()).then(|| ("PATH".into(), recipe.path.clone())));
    variables.extend(recipe.env.clone());
    variables
}

/// The variables that give a process a worktree's ports, and mark it as the worktree's.
pub fn variables_of(worktree: &Worktree) -> Variables {
    let record = worktree.record();
    let port = record
        .port
        .map(|it| (worker::PORT.to_owned(), it.to_string()));
    port.into_iter()
        .chain([(worker::WORKTREE.to_owned(), record.id.to_string())])
        .collect()
}

/// Those for a harness that starts in `directory`. It runs git if that is in a worktree.
pub(crate) fn variables_at(paths: &Paths, directory: &Path) -> Variables {
    let open = |_| {
        Repositories::new(paths.repositories())
            .worktree(directory, Caller::Guarded(None))
            .ok()
    };
    worktree_folder(directory)
        .and_then(open)
        .map(|it| variables_of(&it))
        .unwrap_or_default()
}

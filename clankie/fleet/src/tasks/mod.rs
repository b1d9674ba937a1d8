//! The list of tasks: it stores what the pure machine decides, and runs the jobs that it asks for.

mod adding;
mod agent;
mod checking;
mod checks;
mod events;
mod examining;
mod gh;
mod guarding;
mod merging;
mod merging_ready;
mod pull_request;
pub mod shell;
mod site;
mod steering;
mod targets;
mod trying;
mod undoing;
mod views;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{Name, Status, StuckReason, Variables};
use clankie_core::task::{Effect, Event, Job, Limits, List, Outcome, Phase, Target, Task};
use clankie_local::clock::{alarm, now};
use clankie_local::paths::Paths;
use clankie_local::settings::{self, Settings};
use clankie_local::{crash, environment};
use clankie_store::Brief;
use futures_util::FutureExt;
use jiff::SignedDuration;
use tokio::sync::watch;

use crate::lifecycle::Lifecycle;
use crate::mail::Mail;
use crate::roster::Roster;
use crate::seats::Seats;
use crate::worktrees::Worktrees;
use crate::{SettingsFile, lock, off_thread};
use checks::Checks;
use targets::Targets;

/// After the store has refused a change, or git a step, it is tried again so much later.
const PAUSE: Duration = Duration::from_secs(2);
/// How long a remembered pass is kept, and the variables of a task that is over.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);

pub struct Tasks {
    paths: Paths,
    roster: Arc<Roster>,
    settings: Arc<SettingsFile>,
    seats: Arc<Seats>,
    mail: Arc<Mail>,
    worktrees: Arc<Worktrees>,
    lifecycle: Arc<Lifecycle>,
    checks: Checks,
    targets: Targets,
    state: Mutex<State>,
    /// Sent at every change of the list.
    revision: watch::Sender<()>,
    /// Held through a merge or an undo, so that no task is cancelled half way through one.
    landing: tokio::sync::Mutex<()>,
    /// Set once what an earlier service left half done has been seen to.
    recovered: tokio::sync::OnceCell<()>,
}

struct State {
    list: List,
    /// What has been decided and not yet stored. Its effects wait for that.
    unsaved: (Vec<Task>, Vec<(Name, Event)>, Vec<Effect>),
    stops: HashMap<Name, watch::Sender<bool>>,
}

/// Tells a job that it is no longer wanted. Only its waits end early, and never a step of git's.
#[derive(Clone)]
struct Stop(watch::Receiver<bool>);

impl Stop {
    fn never() -> Self {
        Self(watch::channel(false).1)
    }

    fn is_asked(&self) -> bool {
        *self.0.borrow()
    }

    async fn or<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut asked = self.0.clone();
        tokio::select! {
            done = work => Ok(done),
            true = asked.wait_for(|it| *it).map(|it| it.is_ok()) => {
                Err(Failure::new(Reason::Timeout, "it was stopped", "nothing needs to be done"))
            }
        }
    }
}

/// The owner's settings for a target's repository, under its root or their checkout of it.
fn settings_of(settings: &Settings, target: &Target) -> settings::Repository {
    let mut places = [&target.repository, &target.checkout].into_iter();
    places
        .find_map(|it| settings.repository(it))
        .cloned()
        .unwrap_or_default()
}

fn limits(settings: &Settings) -> Limits {
    Limits {
        at_once: settings.tasks.at_once.get(),
        tries: settings.tasks.tries.get(),
    }
}

impl Tasks {
    pub(crate) async fn open(
        paths: &Paths,
        roster: &Arc<Roster>,
        settings: &Arc<SettingsFile>,
        (seats, mail, worktrees, lifecycle): (
            &Arc<Seats>,
            &Arc<Mail>,
            &Arc<Worktrees>,
            &Arc<Lifecycle>,
        ),
    ) -> Result<Self> {
        let (limits, store) = (limits(&settings.load().await.0), roster.store());
        let state = State {
            list: List::new(store.tasks()?, limits, store.are_tasks_paused()?),
            unsaved: Default::default(),
            stops: HashMap::new(),
        };
        Ok(Self {
            paths: paths.clone(),
            roster: roster.clone(),
            settings: settings.clone(),
            seats: seats.clone(),
            mail: mail.clone(),
            worktrees: worktrees.clone(),
            lifecycle: lifecycle.clone(),
            checks: Checks::new(paths, roster),
            targets: Targets::default(),
            state: Mutex::new(state),
            revision: watch::Sender::new(()),
            landing: Default::default(),
            recovered: Default::default(),
        })
    }

    /// Takes up the stored tasks, and then sees to what no job or command announces.
    pub(crate) async fn run(self: Arc<Self>) {
        if let Err(failure) = self.tidy().await {
            tracing::warn!("{failure}");
        }
        self.look_afresh().await;
        tokio::spawn(self.clone().keep_guard());
        let (mut seats, mut revision) = (self.roster.changes(), self.revision.subscribe());
        loop {
            self.notice_busy_agents();
            let (reset, is_unsaved) = {
                let state = lock(&self.state);
                (state.list.alarm(), !state.unsaved.0.is_empty())
            };
            tokio::select! {
                _ = seats.changed() => {}
                _ = revision.changed() => {}
                () = self.targets.moved() => self.look_afresh().await,
                () = alarm(reset) => self.update(|_| ()),
                () = tokio::time::sleep(PAUSE), if is_unsaved => self.update(|_| ()),
            }
        }
    }

    /// Drops old passes, and the variables that only tasks long over had.
    async fn tidy(&self) -> Result<()> {
        let (store, long_ago) = (self.roster.store(), now() - KEPT_FOR);
        store.transaction(|it| it.forget_passes_before(long_ago))?;
        let mut is_used = HashMap::new();
        for (name, file, changed) in store.task_environments()? {
            let is_open = self.read(|list| list.get(&name).is_some_and(|it| !it.is_over()));
            *is_used.entry(file).or_default() |= is_open || changed > long_ago;
        }
        let mut unused = is_used
            .into_iter()
            .filter_map(|(file, is_used): (_, bool)| file.filter(|_| !is_used));
        unused.try_for_each(|it| environment::save(&self.paths, &it, None))
    }

    /// Takes back each task whose agent has been given more to do since it finished.
    fn notice_busy_agents(self: &Arc<Self>) {
        if self.read(|list| list.tasks().next().is_none()) {
            return;
        }
        let has_finished = |task: &Task| match task.phase {
            Phase::Examining { .. } | Phase::Placed { .. } => true,
            Phase::Stuck { .. } => task.begun && !task.seated,
            _ => false,
        };
        let mut busy = self.roster.select(|name, it| {
            (it.has_pending() || it.live.status == Status::Working).then(|| name.clone())
        });
        busy.retain(|name| self.read(|list| list.get(name).is_some_and(has_finished)));
        if !busy.is_empty() {
            self.update(|list| busy.iter().for_each(|it| list.messaged(it)));
        }
    }

    fn read<T>(&self, read: impl FnOnce(&List) -> T) -> T {
        read(&lock(&self.state).list)
    }

    fn task(&self, name: &Name) -> Result<Task> {
        self.read(|list| list.find(name).cloned())
    }

    /// Changes the list, stores what follows from that, and only then starts and stops jobs.
    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut List) -> T) -> T {
        let mut state = lock(&self.state);
        let State {
            list,
            unsaved,
            stops,
        } = &mut *state;
        let result = change(list);
        unsaved.2.extend(list.step(now()));
        let (tasks, events) = list.take_changes();
        let is_news = !tasks.is_empty() || !unsaved.2.is_empty();
        unsaved.0.extend(tasks);
        unsaved.1.extend(events);
        let saved = self.roster.store().transaction(|store| {
            unsaved.0.iter().try_for_each(|it| store.save_task(it))?;
            unsaved
                .1
                .iter()
                .try_for_each(|(name, event)| events::record(store, list, name, event))
        });
        let effects = match saved {
            Ok(()) => std::mem::take(unsaved).2,
            Err(failure) => {
                tracing::error!("tasks wait, since {failure}");
                Vec::new()
            }
        };
        for effect in effects {
            match effect {
                Effect::Run(name, job) => {
                    let (asker, asked) = watch::channel(false);
                    stops.insert(name.clone(), asker);
                    tokio::spawn(self.clone().carry_out(name, job, Stop(asked)));
                }
                Effect::Stop(name) => drop(stops.remove(&name).map(|it| it.send_replace(true))),
            }
        }
        drop(state);
        self.revision.send_replace(());
        if is_news {
            self.roster.changed();
        }
        result
    }

    /// As `update`, for what a caller is told has been accepted.
    async fn accept<T>(self: &Arc<Self>, change: impl FnOnce(&mut List) -> Result<T>) -> Result<T> {
        let result = self.update(change)?;
        self.roster.store().sync().await.map(|()| result)
    }

    async fn carry_out(self: Arc<Self>, name: Name, job: Job, stop: Stop) {
        let attempt = async || {
            let done =
                std::panic::AssertUnwindSafe(self.attempt(&name, &job, &stop)).catch_unwind();
            done.await.unwrap_or_else(|_| {
                Err(Failure::new(
                    Reason::SystemError,
                    "Clankie met a bug of its own",
                    "`clankie logs` shows it",
                ))
            })
        };
        let mut result = attempt().await;
        // A git that an earlier service started may still hold a lock, and herdr may be away. A
        // seat keeps its slot for as long as it cannot be closed.
        let mut tries = if matches!(job, Job::Close { .. }) {
            u32::MAX
        } else {
            1
        };
        while let Err(failure) = &result
            && tries > 0
            && !stop.is_asked()
        {
            tracing::warn!("{name}: {failure}");
            tokio::time::sleep(PAUSE).await;
            (result, tries) = (attempt().await, tries - 1);
        }
        let outcome = result.unwrap_or_else(|failure| match failure.reason {
            _ if stop.is_asked() => Outcome::Stopped,
            _ => Outcome::Stuck(StuckReason::Failed, failure.detail),
        });
        let limits = limits(&self.settings.load().await.0);
        self.refresh_guards().await;
        crash::point("task-job-done");
        lock(&self.state).stops.remove(&name);
        self.update(|list| {
            list.set_limits(limits);
            list.report(&name, outcome, now());
        });
    }

    async fn attempt(&self, name: &Name, job: &Job, stop: &Stop) -> Result<Outcome> {
        let task = &self.task(name)?;
        match job {
            Job::Start(origin) => self.start(task, origin).await,
            Job::Follow => stop.or(self.follow(task)).await?,
            Job::Refuse(request) => self.refuse(task, request).await,
            Job::SendBack(why) => self.send_back(task, why).await,
            Job::Examine { afresh } => self.examine(task, *afresh, stop).await,
            Job::Try {
                onto,
                changes,
                afresh,
                confined,
            } => {
                let worktree = self.worktree(task).await?.confined_if(*confined);
                self.try_on(task, worktree, (onto, changes), *afresh, stop)
                    .await
            }
            Job::Close { at_once } => self.close(task, *at_once).await,
        }
    }

    /// Waits until `check` gives something. It runs again whenever the list or a seat changes.
    async fn until<T>(&self, mut check: impl FnMut() -> Option<T>) -> T {
        let (mut seats, mut revision) = (self.roster.changes(), self.revision.subscribe());
        loop {
            if let Some(found) = check() {
                return found;
            }
            tokio::select! {
                _ = seats.changed() => {}
                _ = revision.changed() => {}
            }
        }
    }

    fn brief(&self, name: &Name) -> Result<Brief> {
        self.roster.store().brief(name)?.ok_or_else(|| {
            let detail = format!("the store has no brief for {name}");
            Failure::new(
                Reason::StoreFailed,
                detail,
                "cancel the task, and add it again",
            )
        })
    }

    /// The environment that a task was added with. None is the fleet's.
    async fn environment(&self, brief: &Brief) -> Result<Option<Variables>> {
        let (paths, file) = (self.paths.clone(), brief.environment.clone());
        off_thread(move || file.map_or(Ok(None), |it| environment::load(&paths, &it))).await
    }

    /// The variables for a task's git and its checks.
    async fn variables(&self, name: &Name) -> Result<Variables> {
        let brief = self.brief(name)?;
        let mut variables = self
            .environment(&brief)
            .await?
            .or_else(environment::own)
            .unwrap_or_default();
        variables.extend(
            brief
                .hire
                .path
                .filter(|it| !it.is_empty())
                .map(|it| ("PATH".into(), it)),
        );
        variables.extend(brief.hire.env);
        Ok(variables)
    }
}

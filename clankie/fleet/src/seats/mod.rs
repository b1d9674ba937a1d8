//! One actor for each seat. It feeds the seat machine with looks and records, and carries out what
//! that decides, through a lane and in the store.
//!
//! Events only wake it. It acts only after a fresh look, and the machine can be restored from
//! the store, so a missed event, a panic or a restart costs time and nothing else.

mod adoption;
mod departure;
mod dialogs;
mod endings;
mod files;
mod following;
mod guarded;
mod interruption;
mod journals;
mod keyboard;
mod keys;
mod lanes;
pub mod launch;
mod ledger;
pub(crate) mod limit;
mod output;
mod pane;
mod pass;
mod quota;
mod reports;
pub(crate) mod sandbox;
pub(crate) mod shell_override;
mod slash;
mod stall;
mod work;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clankie_core::failure::Result;
use clankie_core::model::{Hook, Name, Stance, StanceRequest, Status};
use clankie_core::seat::{Change, Input, Machine};
use clankie_local::clock::{Streak, alarm, now};
use clankie_local::paths::Paths;
use clankie_store::Stage;
use futures_util::FutureExt;
use futures_util::future::join_all;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::UnboundedReceiver;

use dialogs::Dialogs;
use files::Files;
use following::Following;
use interruption::Interruption;
use lanes::Lanes;
use ledger::Ledger;
use pane::{Pane, Sight};
pub use pass::START_TIMEOUT;
use pass::{LOOK_DELAY, Next};
use work::Work;

use crate::SettingsFile;
use crate::mailbox::{Command, Mailbox, Reply};
use crate::roster::Roster;
use crate::worktrees::Recounts;

/// How many seats may be between a paste and its Enter, so that each stays within its window.
const TYPISTS: usize = 16;
/// After a failure or a panic.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// The running seats: their actors, and what those share.
pub struct Seats {
    roster: Arc<Roster>,
    paths: Arc<Paths>,
    settings: Arc<SettingsFile>,
    recounts: Arc<Recounts>,
    files: Files,
    typists: Arc<Semaphore>,
    started: tokio::time::Instant,
}

impl Seats {
    pub(crate) fn new(
        paths: &Paths,
        roster: &Arc<Roster>,
        settings: &Arc<SettingsFile>,
        recounts: &Arc<Recounts>,
    ) -> Self {
        Self {
            roster: roster.clone(),
            paths: Arc::new(paths.clone()),
            settings: settings.clone(),
            recounts: recounts.clone(),
            files: Files::start(),
            typists: Arc::new(Semaphore::new(TYPISTS)),
            started: tokio::time::Instant::now(),
        }
    }

    /// Has a persona's seat do something, and waits for its answer.
    pub(crate) async fn ask<T>(
        &self,
        name: &Name,
        command: impl FnOnce(Reply<T>) -> Command,
    ) -> Result<T> {
        let answer = self.roster.mailbox(name)?.ask(command).await;
        answer.unwrap_or_else(|| Err(self.roster.no_seat(name)))
    }

    /// Has a persona's seat, if it has one, take a fresh look and do what is due.
    pub async fn refresh(&self, name: &Name) {
        let _ = self.ask(name, Command::Settle).await;
    }

    pub(crate) async fn refresh_all(&self) {
        join_all(
            self.roster
                .mailboxes()
                .iter()
                .map(|it| it.ask(Command::Look)),
        )
        .await;
    }

    pub(crate) async fn stop_all(&self) {
        join_all(
            self.roster
                .mailboxes()
                .iter()
                .map(|it| it.ask(Command::Retire)),
        )
        .await;
    }

    /// Closes a persona's pane, unless it has gone already.
    pub(crate) async fn close_pane(&self, name: &Name) -> Result<()> {
        match self.ask(name, Command::Close).await {
            Err(_) if self.roster.record(name)?.seat.is_none() => Ok(()),
            closed => closed,
        }
    }

    pub fn state_stance(&self, name: &Name, request: StanceRequest) -> Result<Stance> {
        self.roster.seat(name)?;
        let stance = request.stated(now())?;
        self.roster.update(name, |_, record| {
            record.stance = Some(stance.clone());
            Ok(stance)
        })
    }

    /// Starts the actor of a persona's stored seat, and starts it again if it panics.
    pub(crate) fn start(self: &Arc<Self>, name: &Name) -> Result<()> {
        let status = match self.roster.record(name)?.stage() {
            Stage::Seating => Status::Starting,
            _ => Status::Unknown,
        };
        let (mailbox, mut commands) = Mailbox::open();
        let (seats, own, attended) = (
            self.clone(),
            mailbox.clone(),
            self.roster.attended(name, mailbox, status),
        );
        let name = name.clone();
        tokio::spawn(async move {
            loop {
                let life = async {
                    if let Some(mut actor) = Actor::new(&seats, &name, &own) {
                        actor.run(&mut commands).await;
                    }
                };
                if AssertUnwindSafe(life).catch_unwind().await.is_ok() {
                    return;
                }
                tracing::error!(seat = %name, "its task panicked, and starts again");
                tokio::time::sleep(RETRY_DELAY).await;
            }
        });
        attended
    }

    /// Gives up a stored seat that has no actor, with whatever its feed holds.
    pub(crate) async fn lose(&self, name: &Name, why: &str) -> Result<()> {
        match Actor::new(self, name, &Mailbox::open().0) {
            Some(mut actor) => actor.lose(why).await,
            None => Ok(()),
        }
    }
}

struct Actor {
    paths: Arc<Paths>,
    settings: Arc<SettingsFile>,
    recounts: Arc<Recounts>,
    ledger: Ledger,
    /// None until it is restored, and after a change that could not be stored.
    machine: Option<Machine>,
    pane: Pane,
    lanes: Lanes,
    following: Following,
    dialogs: Dialogs,
    work: Work,
    stall: stall::StallWatch,
    interruption: Option<Interruption>,
    /// The last look, while the harness was there and nothing held it.
    last_sight: Option<Box<Sight>>,
    /// The changes of steps that are yet to be stored, each with its time if it is older than the seat.
    unstored: Vec<(Change, Option<Timestamp>)>,
    /// The harness has not been in the pane's foreground, or has not come up.
    unreachable: Streak,
    /// The seat is gone, or the service is stopping.
    over: bool,
}

/// Those who wait for the next pass.
#[derive(Default)]
struct Waiting {
    looks: Vec<Reply<()>>,
    settles: Vec<Reply<()>>,
}

impl Actor {
    /// None for a persona that has no seat.
    fn new(seats: &Seats, name: &Name, mailbox: &Mailbox) -> Option<Self> {
        let record = seats.roster.record(name).ok()?;
        let (ledger, harness) = (
            Ledger::new(&seats.roster, name),
            clankie_harness::named(&record.recipe.harness),
        );
        Some(Self {
            paths: seats.paths.clone(),
            settings: seats.settings.clone(),
            recounts: seats.recounts.clone(),
            pane: Pane::new(&ledger, harness, record.seat.as_ref()?),
            ledger,
            machine: None,
            lanes: Lanes::new(&seats.typists),
            following: Following::new(&seats.files, mailbox),
            dialogs: Dialogs::default(),
            work: Work::default(),
            stall: Default::default(),
            interruption: None,
            last_sight: None,
            unstored: Vec::new(),
            unreachable: Streak::default(),
            over: false,
        })
    }

    async fn run(&mut self, commands: &mut UnboundedReceiver<Command>) {
        let (mut waiting, mut last_event) = (Waiting::default(), Instant::now());
        let (mut first, mut look_at) = (None, Some(Instant::now()));
        loop {
            let mut must_look = look_at.is_some_and(|it| it <= Instant::now()) || first.is_none();
            while let Some(command) = first.take().or_else(|| commands.try_recv().ok()) {
                must_look |= !matches!(
                    command,
                    Command::FeedGrew | Command::SeenWorking | Command::Link(_) | Command::Hook(_)
                );
                self.obey(command, &mut waiting).await;
                if self.over {
                    return;
                }
            }
            let began = now();
            if !must_look && self.follow_without_look().await.unwrap_or(false) {
                look_at = look_at
                    .into_iter()
                    .chain([Instant::now() + LOOK_DELAY])
                    .min();
            } else {
                let next = self.pass().await.unwrap_or_else(|failure| {
                    tracing::warn!(seat = %self.ledger.name, "{failure}");
                    Next::After(RETRY_DELAY)
                });
                if self.over {
                    return;
                }
                if !matches!(next, Next::Undecided) {
                    waiting.looks.append(&mut waiting.settles);
                }
                waiting
                    .looks
                    .drain(..)
                    .for_each(|reply| drop(reply.send(Ok(()))));
                if matches!(next, Next::Again) {
                    last_event = Instant::now();
                }
                look_at = next
                    .pause(last_event.elapsed())
                    .map(|it| Instant::now() + it);
            }
            let lifts_at = self
                .ledger
                .record()
                .ok()
                .and_then(|it| it.trouble.as_ref()?.lifts_at);
            let pause = look_at.map_or(Duration::MAX, |it| {
                it.saturating_duration_since(Instant::now())
            });
            first = tokio::select! {
                command = tokio::time::timeout(pause, commands.recv()) => command.unwrap_or_default(),
                () = alarm(lifts_at.filter(|it| *it > began)) => None,
            };
            if first.is_some() {
                last_event = Instant::now();
            }
        }
    }

    async fn obey(&mut self, command: Command, waiting: &mut Waiting) {
        match command {
            Command::Wake | Command::SeenWorking => {}
            Command::FeedGrew => self.following.expect_news(),
            Command::Look(reply) => waiting.looks.push(reply),
            Command::Settle(reply) => waiting.settles.push(reply),
            Command::Hook(hook) => self.hear(hook),
            Command::Channel(poll) => self.lanes.admit_channel(poll),
            Command::Link(poll) => self.lanes.feed_mut().admit(*poll),
            Command::Request(poll) => self.dialogs.admit(poll),
            Command::Keys(request, reply) => drop(reply.send(self.press(request).await)),
            Command::Slash(text, reply) => self.run_command(text, reply).await,

            Command::Answer(answer, reply) => self.answer(answer, reply).await,
            Command::Interrupt(by, reply) => self
                .interruption
                .get_or_insert_default()
                .askers
                .push((by, reply)),
            // Stock herdr reads history by scrolling the agent, which must not happen during a paste.
            Command::History(lines, reply) => drop(reply.send(self.pane.text(Some(lines)).await)),
            Command::Cancel(message, reply) => {
                drop(reply.send(self.step(Input::Cancel(message)).map(drop)))
            }
            Command::Close(reply) => drop(reply.send(self.close().await)),
            Command::Lose(why, reply) => drop(reply.send(self.lose(&why).await)),
            Command::Retire(reply) => {
                self.over = true;
                let _ = reply.send(Ok(()));
            }
        }
    }

    fn hear(&mut self, hook: Hook) {
        let own = self.ledger.seat().ok().and_then(|seat| seat.pid);
        if hook.pid.is_some() && own.is_some() && hook.pid != own {
            return;
        }
        let ending = self.pane.harness.and_then(|it| it.hooked_ending(&hook));
        if let Some(end) = ending.filter(|_| self.lanes.feed().latest().is_none())
            && let Ok(machine) = self.machine()
        {
            machine.step(now(), Input::Told(end));
        }
        self.pane.note_hook(hook);
    }

    fn machine(&mut self) -> Result<&mut Machine> {
        let machine = match self.machine.take() {
            Some(machine) => machine,
            None => Machine::restore(self.ledger.memory()?),
        };
        Ok(self.machine.insert(machine))
    }
}

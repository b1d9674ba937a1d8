//! What callers ask of the fleet: hiring, sending, waiting, moving and closing.

mod across;
mod attachments;
mod branches;
mod census;
mod crew;
pub mod daemon;
mod fleet;
mod follow;
mod hire;
mod history;
mod keyboard;
mod log;
mod messages;
mod notifying;
mod placement;
mod recipes;
mod relocate;
mod reports;
mod resume;
mod retry;
mod run;
mod seating;
mod setup;
mod tickets;
mod wait;

use std::sync::Arc;

use clankie_core::Build;
use clankie_core::failure::{Failure, Result};
use clankie_core::model::{HerdrSettings, Name};
use clankie_local::paths::Paths;
use clankie_local::settings::{self, Settings};
use tokio::sync::Notify;

pub use across::Remote;
pub use hire::district;

use crate::mailbox::{Command, Reply};
use crate::roster::Roster;
use crate::seat::Seats;

pub struct Service {
    pub paths: Paths,
    pub build: Build,
    pub url: String,
    pub roster: Arc<Roster>,
    pub hosts: crate::hosts::Hosts,
    pub tickets: tickets::Tickets,
    /// Asks the service to stop.
    pub stop: Notify,
    seats: Seats,
    started: tokio::time::Instant,
    /// As they were at the start.
    herdr_settings: HerdrSettings,
    /// The last that had no mistake.
    settings: std::sync::Mutex<Settings>,
    /// Held while the bundled server is started or given up for stopped.
    reviving: tokio::sync::Mutex<()>,
    /// Held while a pane is made, so that a district gets one workspace.
    placing: tokio::sync::Mutex<()>,
    /// Held while a worktree is made, merged or removed.
    branching: tokio::sync::Mutex<()>,
    pub setups: setup::Setups,
}

impl Service {
    fn new(
        paths: Paths,
        build: Build,
        url: String,
        settings: Settings,
        roster: Roster,
    ) -> Arc<Self> {
        let roster = Arc::new(roster);
        Arc::new(Self {
            seats: Seats::new(&roster, &paths),
            started: tokio::time::Instant::now(),
            paths,
            build,
            url,
            roster,
            hosts: Default::default(),
            tickets: Default::default(),
            stop: Notify::new(),
            herdr_settings: settings.herdr.clone(),
            settings: settings.into(),
            reviving: tokio::sync::Mutex::default(),
            placing: tokio::sync::Mutex::default(),
            branching: tokio::sync::Mutex::default(),
            setups: Default::default(),
        })
    }

    /// The settings as they are written now, or else the last good ones and the mistake.
    pub async fn settings(&self) -> (Settings, Option<Failure>) {
        let file = self.paths.settings();
        let loaded = crate::off_thread(move || settings::load(&file)).await;
        let mut kept = crate::lock(&self.settings);
        let mistake = loaded.map(|it| *kept = it).err();
        (kept.clone(), mistake)
    }

    /// Has a persona's seat do something, and waits for its answer.
    async fn ask<T>(&self, name: &Name, command: impl FnOnce(Reply<T>) -> Command) -> Result<T> {
        let answer = self.roster.mailbox(name)?.ask(command).await;
        answer.unwrap_or_else(|| Err(self.roster.no_seat(name)))
    }

    /// Has a persona's seat, if it has one, take a fresh look and do what is due.
    async fn refresh(&self, name: &Name) {
        let _ = self.ask(name, Command::Settle).await;
    }

    /// Closes a persona's pane, unless it has gone already.
    async fn close_pane(&self, name: &Name) -> Result<()> {
        match self.ask(name, Command::Close).await {
            Err(_) if self.roster.record(name)?.seat.is_none() => Ok(()),
            closed => closed,
        }
    }
}

//! How a seat ends: closed on purpose, or found gone.

use std::process::Stdio;
use std::time::{Duration, Instant};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::feed::{Cause, Ending};
use clankie_core::lifecycle::{Event, Stage};
use clankie_core::model::{CutOff, Live, Source, Status, excerpt};
use clankie_core::seat::{DeliveryPhase, Input};

use clankie_local::clock::now;
use clankie_local::environment;
use clankie_local::platform::{Environment, is_alive};
use herdr_api::request::Method;
use serde_json::Value;

use super::pane::{Presence, Sight};
use super::pass::{Next, QUICKEST, START_TIMEOUT};
use super::{Actor, Ledger, launch};

/// A harness whose pane was closed has gone by now.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// Ends a conversation that the harness has handed to a background process of its own.
async fn stop_outside_pane(sight: &Sight) {
    let words = sight.session.as_ref().and_then(|it| it.stop.as_ref());
    let Some((words, variables)) = words.and_then(|it| Some((it, Environment::of(sight.pid)?)))
    else {
        return;
    };
    let mut stop = tokio::process::Command::new(sight.harness.name());
    stop.args(words).env_clear().envs(variables.all());
    let stopping = stop.stdin(Stdio::null()).kill_on_drop(true).output();
    match tokio::time::timeout(STOP_TIMEOUT, stopping).await {
        Ok(Ok(output)) if output.status.success() => {}
        other => tracing::warn!("its background process was not stopped: {other:?}"),
    }
}

impl Actor {
    /// Closes the pane of a seat whose persona is `Closing`, `Moving` or starting over.
    pub(super) async fn close(&mut self) -> Result<()> {
        let mut shown = self
            .lanes
            .feed()
            .latest()
            .and_then(|it| it.conversation)
            .cloned();
        if !self.pane.herdr.is_dead().await {
            // The pane id may be another terminal's by now.
            let presence = self.pane.look().await?;
            if let Presence::Here(sight) = &presence {
                stop_outside_pane(sight).await;
            }
            if !matches!(presence, Presence::Gone) {
                self.pane.herdr.close(&self.pane.id).await?;
            }
            if let Presence::Here(sight) = presence {
                self.await_last_records(&sight.foreground).await?;
                shown = shown.or(sight.session.map(|it| it.conversation));
            }
        }
        clankie_local::crash::point("close-done");
        self.read_feed(shown.as_ref()).await?;
        let record = self.ledger.record()?;
        let why = &match (record.stage(), &record.closer) {
            (Stage::Moving, _) => "the agent was moved".to_owned(),
            (_, Some(closer)) => format!("the agent was closed by {closer}"),
            _ => "the agent was closed".to_owned(),
        };
        self.vacate(why, self.not_started(why), false).await
    }

    /// Records that the persona no longer has this seat, with whatever its feed holds.
    pub(super) async fn lose(&mut self, why: &str) -> Result<()> {
        self.read_feed(None).await?;
        // A restart may have come between closing the pane and storing that.
        let meant = self.ledger.record()?.is_leaving();
        self.vacate(why, self.not_started(why), !meant).await
    }

    /// Closes a new seat that cannot be had as it was asked for.
    pub(super) async fn dismiss(&mut self, failure: Failure) -> Result<()> {
        self.pane.herdr.close(&self.pane.id).await?;
        self.vacate(&failure.detail.clone(), failure, true).await
    }

    pub(super) async fn without_harness(&mut self) -> Result<Next> {
        let (record, seat) = (self.ledger.record()?, self.ledger.seat()?);
        let starting = record.stage() == Stage::Seating;
        match seat.launched.or(seat.pid).map(is_alive) {
            None if starting && !launch::has_begun(&self.paths, &self.ledger.name).await => {
                return self.await_shell();
            }
            None | Some(true) if starting => return self.await_start(),
            Some(true) => return self.await_return(),
            None | Some(false) => {}
        }
        let mut why = format!("{} exited", record.recipe.harness);
        // It may have drawn its box, or greeted, before it found that it cannot run.
        let is_new = self
            .following
            .started
            .is_some_and(|it| now() < it + START_TIMEOUT);
        let is_unused = !self.work.has_had_turn() && self.following.open_turn().is_none();
        if starting || seat.hired && is_new && is_unused {
            let said = launch::last_words(&self.pane.herdr, &self.pane.id).await;
            why += &format!(" at once. Its pane said:\n{said}");
        }
        if seat.hired {
            self.pane.herdr.close(&self.pane.id).await?;
        }
        self.lose(&why).await.map(|()| Next::OnEvent)
    }

    pub(super) async fn without_pane(&mut self) -> Result<()> {
        // A restarted server puts a bare shell where the seat was.
        let Some(restored) = self.pane.herdr.pane(&self.pane.id).await? else {
            return self.lose("its pane is gone").await;
        };
        let ours =
            self.ledger.seat()?.hired && self.ledger.roster.binding().source == Source::Bundled;
        if ours && self.is_leftover(&restored).await? {
            self.pane.herdr.close(&self.pane.id).await?;
        }
        self.lose("herdr was restarted").await
    }

    pub(super) async fn without_herdr(&mut self, failure: Failure) -> Result<()> {
        let (binding, herdr) = (self.ledger.roster.binding(), &self.pane.herdr);
        if (!binding.running || binding.socket_path != herdr.socket()) && herdr.is_dead().await {
            return self.lose("its herdr server stopped").await;
        }
        self.ledger.show(Live::plain(Status::Unknown))?;
        Err(failure)
    }

    /// Whether a pane is only what a restarted server restored of this seat.
    async fn is_leftover(&mut self, pane: &herdr_api::Pane) -> Result<bool> {
        let tab: Value = (self.pane.herdr.call(Method::TabGet {
            tab_id: pane.tab_id.clone(),
        }))
        .await?;
        let taken = self.ledger.roster.seated_at(pane.terminal_id.as_str());
        Ok(pane.agent.is_none()
            && taken.is_none()
            && tab["tab"]["label"] == self.ledger.name.as_str())
    }

    /// A harness writes the records of a turn that it has only just begun, or ended, as it exits.
    async fn await_last_records(&mut self, job: &[u32]) -> Result<()> {
        let unproved = self
            .machine()?
            .flight()
            .is_some_and(|it| it.phase == DeliveryPhase::Sent);
        let unrecorded = unproved || self.lanes.feed().latest().is_some();
        let begun = Instant::now();
        while unrecorded && job.iter().any(|it| is_alive(*it)) && begun.elapsed() < EXIT_TIMEOUT {
            tokio::time::sleep(QUICKEST).await;
        }
        Ok(())
    }

    /// What a hire that still waits for this seat is told.
    fn not_started(&self, why: &str) -> Failure {
        let detail = format!("{} did not start: {why}", self.ledger.name);
        Failure::new(
            Reason::NotReady,
            detail,
            "check its arguments and directory, then hire it again",
        )
    }

    /// The turn that is running, if a person or a message began it.
    fn cut_off(&mut self) -> Result<Option<CutOff>> {
        if let Some(message) = self.machine()?.task().cloned() {
            let text = excerpt(&self.ledger.roster.message(&message)?.text);
            return Ok(Some(CutOff {
                message: Some(message),
                text,
            }));
        }
        let Ledger { roster, name } = &self.ledger;
        let (status, text) = (
            roster.member(name, |it| it.live.status)?,
            roster.store().task(name)?,
        );
        let typed = status != Status::Idle
            && self
                .following
                .open_turn()
                .is_some_and(|it| it.asked && it.so_far.is_none());
        Ok(typed.then_some(CutOff {
            message: None,
            text,
        }))
    }

    /// Ends what was in flight, and takes the seat from its persona.
    async fn vacate(&mut self, why: &str, failure: Failure, lost: bool) -> Result<()> {
        let (name, tail) = (self.ledger.name.clone(), self.following.cursor().cloned());
        launch::forget(&self.paths, &name).await;
        let ending = if lost {
            Ending::Failed {
                detail: why.to_owned(),
                cause: Cause::Lost,
            }
        } else {
            Ending::interrupted(why)
        };
        let cut_off = self.cut_off()?;
        self.step_unstored(Input::Gone(ending))?;
        self.store(|store, record| {
            let lost = lost.then(|| why.to_owned());
            store
                .apply(
                    &name,
                    record,
                    Event::Vacated {
                        lost,
                        tail,
                        cut_off,
                    },
                )
                .map(drop)
        })?;
        self.over = true;
        self.ledger.roster.unseated(&name, failure)?;
        super::journals::prune(&self.paths, &self.ledger.roster);
        // An agent that the owner started and never spoke to leaves no trace.
        if lost && self.ledger.roster.forget_if_silent(&name, 1)? {
            environment::save(&self.paths, &name, None)?;
        }
        Ok(())
    }
}

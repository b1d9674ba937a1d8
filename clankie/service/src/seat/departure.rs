//! How a seat ends: closed on purpose, or found gone.

use std::time::{Duration, Instant};

use clankie_core::failure::{Failure, Result};
use clankie_core::model::{MessageState, Source, Status};

use super::handle::{Next, QUICKEST};
use super::in_flight::{doubt, end_delivered};
use super::look::Presence;
use super::{Desk, launch};
use crate::service::Live;
use crate::store::{Phase, Stage, Tail};

/// A harness whose pane was closed has gone by now.
const EXITS: Duration = Duration::from_secs(2);

impl Desk {
    /// Closes the pane of a seat whose persona is `Closing`, `Moving` or starting over.
    pub async fn close(&mut self) -> Result<()> {
        if self.over {
            return Ok(());
        }
        let mut session = None;
        if !self.herdr.is_dead().await {
            // The pane id may be another terminal's by now.
            let presence = self.look().await?;
            if !matches!(presence, Presence::Gone) {
                self.herdr.close(&self.pane).await?;
            }
            if let Presence::Here(sight) = presence {
                self.await_last_records(sight.pid).await?;
                session = sight.session;
            }
        }
        clankie_local::crash::point("close-done");
        self.read_transcript(session.as_ref()).await?;
        let why = match self.record()?.stage {
            Stage::Moving => "its seat was moved",
            _ => "its seat was closed",
        };
        self.vacate(MessageState::Interrupted, why, false)
    }

    /// A harness writes the record of a message that it has only just taken as it exits.
    async fn await_last_records(&mut self, pid: u32) -> Result<()> {
        let unproved = self
            .typed()?
            .is_some_and(|it| it.message.state == MessageState::Sent);
        let begun = Instant::now();
        while unproved && is_alive(pid) && begun.elapsed() < EXITS {
            tokio::time::sleep(QUICKEST).await;
        }
        Ok(())
    }

    /// Records that the persona no longer has this seat, with whatever its transcript holds.
    pub async fn lose(&mut self, why: &str) -> Result<()> {
        if self.over {
            return Ok(());
        }
        self.read_transcript(None).await?;
        match self.record()?.stage {
            // A restart came between closing the pane and storing that.
            Stage::Closing | Stage::Moving => self.vacate(MessageState::Interrupted, why, false),
            _ => self.vacate(MessageState::Failed, why, true),
        }
    }

    pub(super) async fn without_harness(&mut self) -> Result<Next> {
        let record = self.record()?;
        let (starting, harness) = (record.stage == Stage::Seating, &record.recipe.harness);
        let pid = record.seat.as_ref().and_then(|seat| seat.pid);
        let pid = if starting {
            launch::pid(&self.service.paths, &self.name).or(pid)
        } else {
            pid
        };
        match pid.map(is_alive) {
            None | Some(true) if starting => return self.await_start(),
            Some(true) => return self.await_return(),
            None | Some(false) => {}
        }
        let mut why = format!("{harness} exited");
        if starting {
            let said = launch::last_words(&self.herdr, &self.pane).await;
            why += &format!(" at once. Its pane said:\n{said}");
        }
        if record.seat.is_some_and(|seat| seat.hired) {
            self.herdr.close(&self.pane).await?;
        }
        self.lose(&why).await.map(|()| Next::OnEvent)
    }

    pub(super) async fn without_pane(&mut self) -> Result<()> {
        // A restarted server puts a bare shell where the seat was.
        let hired = self.record()?.seat.is_some_and(|seat| seat.hired);
        let restored = self.herdr.pane(&self.pane).await?;
        if let Some(pane) = &restored
            && hired
            && self.service.binding().source == Source::Bundled
            && self.service.is_leftover(pane, &self.name).await?
        {
            self.herdr.close(&self.pane).await?;
        }
        self.lose(if restored.is_some() {
            "herdr was restarted"
        } else {
            "its pane is gone"
        })
        .await
    }

    pub(super) async fn without_herdr(&mut self, failure: Failure) -> Result<()> {
        let binding = self.service.binding();
        if (!binding.running || binding.socket_path != self.herdr.socket())
            && self.herdr.is_dead().await
        {
            return self.lose("its herdr server stopped").await;
        }
        self.show(Live::plain(Status::Unknown))?;
        Err(failure)
    }

    /// Ends what was in flight, and takes the seat from its persona.
    fn vacate(&mut self, state: MessageState, why: &str, lost: bool) -> Result<()> {
        let (name, typed, (path, offset)) = (&self.name, self.typed()?, self.position());
        let entered = typed.filter(|it| {
            it.attempt
                .as_ref()
                .is_some_and(|it| it.phase == Phase::Entered)
        });
        self.service.update(name, |store, record| {
            entered
                .iter()
                .try_for_each(|typed| doubt(store, name, typed))?;
            end_delivered(store, name, state, why)?;
            store.hold_queue(name, None)?;
            record.seat = None;
            // A resume goes on from here, past the turn that was cut short.
            record.tail = path.map(|path| Tail { path, offset });
            if lost {
                record.stage = Stage::Lost;
                store.note(name, &format!("Lost its seat: {why}"))?;
            }
            Ok(())
        })?;
        launch::forget(&self.service.paths, name);
        self.transcript = None;
        self.over = true;
        self.wake.notify_one();
        self.service.unseated(name, why)
    }
}

fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid)
        .ok()
        .and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

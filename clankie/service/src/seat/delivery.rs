//! The terminal lane: paste, look, and only then Enter.

use std::time::{Duration, Instant};

use clankie_core::failure::Result;
use clankie_core::model::{MessageId, MessageState, Role};
use clankie_harness::{Input, Place};
use clankie_local::clock::now;
use clankie_local::crash;
use clankie_local::herdr::Session;

use super::Desk;
use super::look::{Presence, Sight};
use crate::store::{Attempt, Phase, Stage, Stored};

/// Enter approves a dialog. A turn that a harness starts by itself takes 1.7 s to raise one, so
/// Enter is safe for this long after a look that saw it idle.
pub(super) const ENTER_WINDOW: Duration = Duration::from_millis(1300);
/// A look older than this leaves too little of that window.
const FRESH: Duration = Duration::from_millis(150);
const CLEARING: Duration = Duration::from_secs(2);
/// A harness has read one burst of keys by now, and will not take the next for part of it.
const BURST: Duration = Duration::from_millis(400);
/// The fewest bytes that fill a row of a box.
const NARROWEST: usize = 40;

const TOO_LONG: &str = "with its invisible characters spelled out, it is too long to type";

impl Sight {
    /// Whether the box holds `wire` and nothing else.
    pub(super) fn shows(&self, wire: &str) -> bool {
        matches!(&self.view.input, Input::Draft(draft) if self.harness.holds(draft, wire))
    }

    /// No turn runs, and no dialog is up or on its way.
    pub(super) fn is_calm(&self) -> bool {
        let asking = self.session.as_ref().is_some_and(|session| session.asking);
        !self.view.working && !asking && !matches!(self.view.input, Input::Dialog(_))
    }

    pub(super) fn is_ready(&self) -> bool {
        self.is_calm() && self.view.input == Input::Empty
    }
}

impl Desk {
    /// The message to send next, unless the seat is about to close.
    pub(super) fn next_in_queue(&self) -> Result<Option<Stored>> {
        let mut queue = (self.service.store()).messages_in(&self.name, MessageState::Queued, 1)?;
        let seated = self.record()?.stage == Stage::Seated;
        Ok(queue.pop().filter(|_| seated))
    }

    /// An attempt that begins now, at the end of the transcript.
    pub(super) fn attempt(&self, phase: Phase, channel: Option<jiff::Timestamp>) -> Attempt {
        let (transcript, offset) = self.position();
        Attempt {
            phase,
            at: now(),
            transcript,
            offset,
            channel,
        }
    }

    /// Tries to send the next message to a seat that `sight` showed idle, with an empty box.
    /// If it does not go out it stays queued, and `review` takes the paste back.
    pub(super) async fn deliver(&mut self, sight: &Sight) -> Result<()> {
        let service = self.service.clone();
        let _turn = service.typists.acquire().await;
        let mut idle_at = sight.at;
        if idle_at.elapsed() > FRESH {
            match self.look().await? {
                Presence::Here(again) if again.is_ready() => idle_at = again.at,
                _ => return Ok(()),
            }
        }
        let Some(next) = self.next_in_queue()? else {
            return Ok(());
        };
        let recipe = self.record()?.recipe;
        let place = Place {
            directory: &recipe.directory,
            environment: &recipe.env,
        };
        let (id, wire) = (
            &next.message.id,
            sight.harness.wire_text(&spoken(&next), &place),
        );
        if !Session::can_paste(&wire) {
            return service.update(&self.name, |store, _| {
                store
                    .advance(id, MessageState::Cancelled, Some(TOO_LONG))
                    .map(drop)
            });
        }
        let attempt = self.attempt(Phase::Pasted, None);
        service.update(&self.name, |store, record| {
            record
                .seat
                .iter_mut()
                .for_each(|seat| seat.typed = Some(id.clone()));
            store.save_attempt(id, &wire, &attempt)
        })?;
        crash::point("before-paste");
        self.herdr.paste(&self.pane, &wire).await?;
        crash::point("pasted");
        self.empty.note(false);
        self.probed.note(false);
        self.mingled = false;

        let deadline = idle_at + ENTER_WINDOW;
        let shown = self.look_until(deadline, |sight| !sight.is_calm() || sight.shows(&wire));
        match shown.await? {
            Some(shown) if shown.pid == sight.pid && shown.is_calm() && shown.shows(&wire) => {
                self.enter(id, &wire, &attempt, deadline).await
            }
            _ => {
                self.missing.note(true);
                tracing::info!(seat = %self.name, %id, "the paste did not show in an idle box");
                Ok(())
            }
        }
    }

    /// Presses Enter on a box that holds `wire`, unless `deadline` passes first.
    pub(super) async fn enter(
        &mut self,
        id: &MessageId,
        wire: &str,
        attempt: &Attempt,
        deadline: Instant,
    ) -> Result<()> {
        let entered = Attempt {
            phase: Phase::Entered,
            at: now(),
            ..attempt.clone()
        };
        self.service.store().save_attempt(id, wire, &entered)?;
        self.service.disk.sync().await?;
        crash::point("before-enter");
        if Instant::now() > deadline {
            return self.service.store().save_attempt(id, wire, attempt);
        }
        self.stirred = false;
        self.missing.note(false);
        self.resting.note(false);
        self.returned.note(false);
        self.herdr.press(&self.pane, &["enter"]).await?;
        self.mark_sent(id)
    }

    pub(super) fn mark_sent(&self, id: &MessageId) -> Result<()> {
        crash::point("entered");
        self.service.update(&self.name, |store, _| {
            store.advance(id, MessageState::Sent, None)
        })?;
        crash::point("sent");
        Ok(())
    }

    /// Empties a box that holds `wire`, and returns whether it is now seen empty.
    pub(super) async fn take_back(&mut self, sight: &Sight, wire: &str) -> Result<bool> {
        let mut before = sight.view.input.clone();
        let keys = sight.harness.clearing_keys(wire);
        // A harness drops a long burst of keys, so a long text goes in several. A key deletes a
        // row or a newline, and rows that repeat can leave the box looking the same.
        let mut unseen = (2 * wire.lines().count() + wire.len() / NARROWEST) / keys.len();
        loop {
            self.herdr.press(&self.pane, &keys).await?;
            let changed = |now: &Sight| ![&before, &Input::Unrecognised].contains(&&now.view.input);
            let patience = if unseen > 0 { BURST } else { CLEARING };
            let now = self.look_until(Instant::now() + patience, changed).await?;
            match now.map(|now| now.view.input) {
                Some(draft @ Input::Draft(_)) => before = draft,
                None if unseen > 0 && matches!(self.look().await?, Presence::Here(_)) => {
                    unseen -= 1
                }
                other => return Ok(other == Some(Input::Empty)),
            }
        }
    }
}

/// The text that the agent reads, which says who is speaking if it is not the owner.
pub(super) fn spoken(stored: &Stored) -> String {
    let text = &stored.message.text;
    match (stored.role, &stored.message.from) {
        (Role::Peer, Some(from)) => format!("Message from {from}: {text}"),
        _ => text.clone(),
    }
}

//! What the screen and the clock decide about a message when the transcript says nothing.

use std::time::Duration;

use clankie_core::failure::Result;
use clankie_core::model::{MessageState, Name, Role};
use clankie_harness::Input;
use clankie_local::clock::now;

use super::Desk;
use super::delivery::ENTER_WINDOW;
use super::look::Sight;
use crate::store::{Phase, Store, Stored};

pub(super) const PROOF: Duration = Duration::from_secs(10);
/// A paste, or an Enter from just before a crash, has shown by now.
const SHOWS: Duration = Duration::from_millis(1500);
/// A box that has been empty for this long was not emptied by an Enter whose record is yet to come.
const RECORDS: Duration = Duration::from_secs(1);
/// A space that has not shown by now was lost too, or this herdr cannot show it.
const UNREAD: Duration = Duration::from_secs(30);
/// The screen has caught up with the transcript by now.
pub(super) const REDRAWS: Duration = Duration::from_millis(400);
/// A turn with no ending is over when its harness has rested for this long.
const ABANDONED: Duration = Duration::from_secs(4);

const ESCAPED: &str = "it was interrupted before any output";

impl Desk {
    /// Moves on whatever was typed or delivered. Returns whether the next message may go.
    pub(super) async fn review(&mut self, sight: &Sight) -> Result<bool> {
        if self.resting.lasted(ABANDONED) {
            self.abandon_turn("the turn ended without an answer")?;
        }
        if let Some(typed) = self.typed()? {
            if self.review_typed(typed, sight).await? {
                self.change_seat(|seat| seat.typed = None)?;
                self.mingled = false;
                self.probed.note(false);
                // `sight` may show a box that has been cleared since.
                self.wake.notify_one();
            }
            return Ok(false);
        }
        Ok(self
            .service
            .store()
            .count_in(&self.name, MessageState::Delivered)?
            == 0)
    }

    pub(super) fn typed(&self) -> Result<Option<Stored>> {
        let id = self.record()?.seat.and_then(|seat| seat.typed);
        id.map_or(Ok(None), |id| self.service.store().message(&id))
    }

    /// Returns whether the box is done with this message.
    async fn review_typed(&mut self, typed: Stored, sight: &Sight) -> Result<bool> {
        use MessageState::*;
        let (id, Some(attempt)) = (&typed.message.id, &typed.attempt) else {
            return Ok(true);
        };
        if let Some(server) = attempt.channel {
            return self.review_posted(typed, server);
        }
        let age = now().duration_since(attempt.at).unsigned_abs();
        let (ours, idle) = (sight.shows(&typed.wire), sight.is_calm());
        let owners = !ours && matches!(sight.view.input, Input::Draft(_));
        let only_probe = self.probed.lasted(Duration::ZERO)
            && matches!(&sight.view.input, Input::Draft(it) if !it.shell && it.rows.concat().trim().is_empty());
        self.returned.note(ours && idle);
        let advance = |state, detail| {
            self.service.update(&self.name, |store, _| {
                store.advance(id, state, detail).map(drop)
            })
        };
        match (typed.message.state, attempt.phase) {
            (Answered | Failed, _) => return Ok(true),
            // The service died around Enter. A second Enter cannot double a message; a second
            // paste could.
            (Queued, Phase::Entered) if age < SHOWS => {}
            (Queued, Phase::Entered) if ours && idle => {
                self.enter(id, &typed.wire, attempt, sight.at + ENTER_WINDOW)
                    .await?;
            }
            (Queued, Phase::Entered) => advance(Sent, None)?,
            (Queued | Cancelled | Uncertain | Interrupted, _) if ours || only_probe => {
                return self.take_back(sight, &typed.wire).await;
            }
            // The owner typed as the paste arrived. The box is theirs until they empty it.
            (Queued, _) if owners => self.mingled = age > SHOWS,
            (Cancelled, _) if owners => return Ok(age > SHOWS),
            (Queued | Cancelled, _) if age > SHOWS && self.empty.lasted(RECORDS) => {
                return self.is_paste_gone().await;
            }
            (Queued | Cancelled, _) => {}
            (Uncertain | Interrupted, _) => return Ok(owners || self.empty.lasted(REDRAWS)),
            // Esc before any output leaves no record, and puts the text back in the box.
            (Delivered, _) if self.returned.lasted(RECORDS) => self.abandon_turn(ESCAPED)?,
            (Sent, _) if self.stirred && self.returned.lasted(ABANDONED) => {
                advance(Interrupted, Some(ESCAPED))?;
            }
            (Sent, _) if age > PROOF => {
                self.service
                    .update(&self.name, |store, _| doubt(store, &self.name, &typed))?;
            }
            (Sent | Delivered, _) => {}
        }
        Ok(false)
    }

    /// An empty box may have lost the paste, or its harness may be too busy to have read it, and
    /// then pasting again would double it. A space pasted behind it tells which, once it shows.
    async fn is_paste_gone(&mut self) -> Result<bool> {
        // The owner was seen to empty the box.
        if self.mingled || self.probed.lasted(UNREAD) {
            return Ok(true);
        }
        if !self.probed.lasted(Duration::ZERO) {
            self.probed.note(true);
            self.herdr.paste(&self.pane, " ").await?;
        }
        Ok(false)
    }

    /// Gives up on the open turn, and interrupts the messages in it.
    pub(super) fn abandon_turn(&mut self, why: &str) -> Result<()> {
        self.transcript
            .iter_mut()
            .for_each(|transcript| transcript.abandoned = true);
        if self
            .service
            .store()
            .count_in(&self.name, MessageState::Delivered)?
            == 0
        {
            return Ok(());
        }
        self.service.update(&self.name, |store, _| {
            end_delivered(store, &self.name, MessageState::Interrupted, why)
        })?;
        self.service.fire_watches(&self.name, true)
    }
}

/// Marks a message that was entered and never proved.
pub fn doubt(store: &Store, name: &Name, typed: &Stored) -> Result<()> {
    let (id, detail) = (
        &typed.message.id,
        "no proof that it arrived; it will not be sent again",
    );
    store.advance(id, MessageState::Sent, None)?;
    if store.advance(id, MessageState::Uncertain, Some(detail))? {
        store.add_entry(
            name,
            Role::System,
            &format!("{id} is uncertain: {detail}."),
            None,
            true,
        )?;
    }
    Ok(())
}

/// Ends every delivered message without an answer.
pub fn end_delivered(store: &Store, name: &Name, state: MessageState, why: &str) -> Result<()> {
    for stored in store.messages_in(name, MessageState::Delivered, u32::MAX)? {
        store.advance(&stored.message.id, state, Some(why))?;
        no_answer(store, name, stored.turn.as_deref().unwrap_or_default(), why)?;
    }
    Ok(())
}

/// Says in the thread, once, why a turn has no answer.
pub fn no_answer(store: &Store, name: &Name, turn: &str, why: &str) -> Result<()> {
    let source = format!("end:{turn}");
    store.add_entry(
        name,
        Role::System,
        &format!("No answer: {why}"),
        Some(&source),
        true,
    )
}

//! The adapter lane: messages go to Claude as channel events, and nothing is typed.
//!
//! No message is trusted to a channel before Claude has had its say on it, so that falling back
//! to the terminal lane loses nothing.

use std::time::Duration;

use clankie_core::failure::Result;
use clankie_core::model::{
    ChannelReply, ChannelRequest, Control, Hook, MessageId, MessageState, Role,
};
use clankie_harness::claude::channel::verdict::{self, Verdict};
use clankie_harness::{Ending, Input};
use clankie_local::crash;
use tokio::sync::oneshot;

use super::delivery::spoken;
use super::in_flight::{PROOF, doubt};
use super::look::Sight;
use super::{Desk, Streak};
use crate::store::{Phase, Stored};

/// How long Claude gets to start the channel server, and then to say whether it listens.
const STARTS: Duration = Duration::from_secs(20);
/// A Claude that has logged nothing and shown no notice by now is not going to.
const SPEAKS: Duration = Duration::from_secs(3);
/// A channel server that is alive has come back by now.
const RETURNS: Duration = Duration::from_secs(8);
/// The transcript, which also knows of background work, has had its chance by now.
const RECORDS: Duration = Duration::from_millis(500);

/// A channel server that waits for an event.
pub struct Listener {
    pub request: ChannelRequest,
    pub reply: oneshot::Sender<ChannelReply>,
}

#[derive(Default)]
pub(super) struct Channel {
    listeners: Vec<Listener>,
    /// Claude has not refused the server that started at this time.
    accepted: Option<jiff::Timestamp>,
    absent: Streak,
    undecided: Streak,
    unproved: Streak,
    /// The turn and the answer of the latest `Stop` hook.
    stopped: Option<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Terminal,
    /// The adapter's, with no server ready to take an event.
    Opening,
    Channel,
}

impl Channel {
    pub fn admit(&mut self, listener: Listener) {
        (self.listeners).retain(|it| it.request.pid != listener.request.pid);
        self.listeners.push(listener);
    }

    pub fn hear(&mut self, hook: &Hook) {
        if hook.event == "Stop" {
            self.stopped = hook.prompt_id.clone().zip(hook.last_message.clone());
        }
    }

    fn listening(&self) -> Option<&ChannelRequest> {
        self.listeners.last().map(|listener| &listener.request)
    }
}

impl Desk {
    /// Finds the lane that the next message would take, and falls back if the channel has failed.
    pub(super) async fn lane(&mut self, sight: &Sight) -> Result<Lane> {
        let record = self.record()?;
        let adapted = (record.seat.as_ref()).is_some_and(|seat| seat.control == Control::Adapter);
        let channel = &mut self.channel;
        channel.listeners.retain(|it| !it.reply.is_closed());
        // A Claude that the agent started in its own shell has a server too.
        let unwanted = |it: &mut Listener| !adapted || it.request.pid != sight.pid;
        for listener in channel.listeners.extract_if(.., unwanted) {
            let _ = listener.reply.send(ChannelReply::Unwanted);
        }
        if !adapted {
            return Ok(Lane::Terminal);
        }
        // Claude starts no server while it asks for trust.
        let up = matches!(sight.view.input, Input::Empty | Input::Draft(_));
        let server = channel.listening().map(|it| it.started_at);
        let open = server.is_some() && server == channel.accepted;
        channel.absent.note(up && server.is_none());
        channel.undecided.note(up && server.is_some() && !open);
        if open {
            return Ok(Lane::Channel);
        }
        let known = channel.accepted.is_some();
        if channel.absent.lasted(if known { RETURNS } else { STARTS }) {
            return self.fall_back("Its channel server is not running.");
        }
        if !up || (known && server.is_none()) {
            return Ok(Lane::Opening);
        }
        let logged = match (server, &sight.session) {
            (Some(since), Some(session)) => {
                verdict::in_log(sight.pid, &record.recipe.directory, &session.id, since)
            }
            _ => Verdict::Silent,
        };
        let shown = verdict::on_screen(&self.herdr.text(&self.pane, None).await?);
        let waited = |time| self.channel.undecided.lasted(time);
        match (logged, shown) {
            (Verdict::Listening, _) => {}
            (_, Verdict::Refused(why)) | (Verdict::Refused(why), _) => {
                return self.fall_back(&format!("Claude says: {why}."));
            }
            (Verdict::Silent, Verdict::Silent) if waited(SPEAKS) => {}
            _ if waited(STARTS) => return self.fall_back("Claude did not say that it listens."),
            _ => return Ok(Lane::Opening),
        }
        self.channel.accepted = server;
        Ok(Lane::Channel)
    }

    fn fall_back(&mut self, why: &str) -> Result<Lane> {
        self.service.update(&self.name, |store, record| {
            if let Some(seat) = record.seat.as_mut() {
                seat.control = clankie_harness::claude::channel::fallback(why);
            }
            let note = format!("Messages are typed into its terminal from here on. {why}");
            store.add_entry(
                &self.name,
                Role::System,
                &note,
                Some(&format!("fallback:{}", self.seat)),
                false,
            )
        })?;
        self.wake.notify_one();
        Ok(Lane::Terminal)
    }

    /// Sends the next message to the server that waits.
    pub(super) async fn post(&mut self) -> Result<()> {
        let (Some(next), Some(server)) = (self.next_in_queue()?, self.channel.listening()) else {
            return Ok(());
        };
        let (id, wire) = (
            &next.message.id,
            clankie_core::text::printable(&spoken(&next)),
        );
        let attempt = self.attempt(Phase::Entered, Some(server.started_at));
        self.service
            .accept(&self.name, |store, record| {
                if let Some(seat) = record.seat.as_mut() {
                    seat.typed = Some(id.clone());
                }
                store.save_attempt(id, &wire, &attempt)
            })
            .await?;
        crash::point("before-enter");
        self.channel.unproved.note(false);
        self.hand_over(id, wire)
    }

    fn hand_over(&mut self, id: &MessageId, content: String) -> Result<()> {
        if let Some(listener) = self.channel.listeners.pop() {
            let id = id.clone();
            let _ = listener.reply.send(ChannelReply::Event { id, content });
        }
        self.resting.note(false);
        self.mark_sent(id)
    }

    /// Moves on a message that went to the server that started at `server`. Returns whether the
    /// lane is done with it.
    pub(super) fn review_posted(
        &mut self,
        posted: Stored,
        server: jiff::Timestamp,
    ) -> Result<bool> {
        let id = &posted.message.id;
        match posted.message.state {
            MessageState::Queued | MessageState::Sent => {}
            MessageState::Delivered => return self.settle_by_hook(&posted).map(|()| false),
            _ => return Ok(true),
        }
        // Timed from this service's first look, since the server may be about to reconnect.
        self.channel.unproved.note(true);
        // Only the very server that it went to can vouch that it never passed it on.
        let missed = |it: &ChannelRequest| it.started_at == server && it.last.as_ref() != Some(id);
        if self.channel.listening().is_some_and(missed) {
            self.channel.unproved.note(false);
            self.hand_over(id, posted.wire.clone())?;
        } else if self.channel.unproved.lasted(PROOF) {
            self.service
                .update(&self.name, |store, _| doubt(store, &self.name, &posted))?;
            // A busy Claude may only be keeping the event for later.
            if self.resting.lasted(RECORDS) {
                self.fall_back(&format!("Claude did not take {id} from the channel."))?;
            }
        }
        Ok(false)
    }

    /// A `Stop` hook counts once Claude rests, since another hook may make the turn go on.
    fn settle_by_hook(&mut self, posted: &Stored) -> Result<()> {
        let is_due = |(turn, _): &mut (String, String)| {
            posted.turn.as_ref() == Some(turn) && self.resting.lasted(RECORDS)
        };
        let Some((turn, text)) = self.channel.stopped.take_if(is_due) else {
            return Ok(());
        };
        if let Some(transcript) = &mut self.transcript {
            transcript.abandoned = true;
        }
        let background = false;
        self.on_ending(&turn, &Ending::Answered { text, background })
    }
}

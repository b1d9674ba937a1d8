//! One persona in the roster.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use clankie_core::failure::{Failure, Result};
use clankie_core::lifecycle::loss;
use clankie_core::model::{
    Attention, Doing, Latest, Live, Message, Name, Need, Node, Role, Standing, Status, Trouble,
    excerpt,
};
use clankie_core::text::one_line;
use clankie_core::waiting::Condition;
use clankie_local::clock::{local_with_zone, now};
use clankie_store::{PersonaRecord, SeatRecord, Stage, Store};
use jiff::Timestamp;
use tokio::sync::watch;

use crate::mailbox::Mailbox;
use crate::markdown;

/// A persona, with what is known of it beyond the store.
pub struct Member {
    pub record: Arc<PersonaRecord>,
    pub live: Live,
    /// When its status last changed, and its hold.
    pub since: Timestamp,
    pub held_since: Timestamp,
    pub summary: Summary,
    /// What its seat's actor knows of its work. The summary has the rest.
    pub doing: Doing,
    /// When a turn ended that its feed has yet to record in full.
    pub ahead_of_feed: Option<Instant>,
    /// When it last said something, while it is stalled.
    pub silent_since: Option<Timestamp>,
    pub(crate) mailbox: Option<Mailbox>,
    /// Sent at every change. Its value grows when the thread changes.
    pub(super) revision: watch::Sender<u64>,

    /// Why its last seat ended.
    pub departure: Option<Failure>,
}

/// What the roster needs of a persona's messages, so that it need not ask the store.
pub struct Summary {
    pub queued: usize,
    pub in_flight: usize,
    /// Read when it is first wanted, since most changes are seen by nobody.
    preview: OnceLock<Preview>,
    pub watching: Vec<Name>,
}

/// What lists show of a thread.
#[derive(Clone, Default)]
pub struct Preview {
    /// What it was last asked.
    pub task: String,
    pub unread: usize,
    pub last_message: Option<Message>,
    pub latest: Option<Latest>,
}

impl Summary {
    pub fn read(store: &Store, name: &Name) -> Result<Self> {
        let (queued, in_flight) = store.count_pending(name)?;
        Ok(Self {
            queued,
            in_flight,
            preview: OnceLock::new(),
            watching: store.watched_by(name)?,
        })
    }

    /// Empty if the store cannot be read just now, so that the rest of a list still shows.
    pub fn preview(&self, store: &Store, name: &Name) -> Preview {
        let shorten = |message: Message| Message {
            text: excerpt(&message.text),
            reply: message.reply.as_deref().map(excerpt),
            ..message
        };
        let read = || -> Result<_> {
            Ok(Preview {
                task: store.task(name)?,
                unread: store.count_unread(name)?,
                last_message: store.last_message(name)?.map(shorten),
                latest: store.latest(name)?.map(latest),
            })
        };
        if self.preview.get().is_none() {
            match read() {
                Ok(preview) => drop(self.preview.set(preview)),
                Err(failure) => tracing::warn!(%name, "{failure}"),
            }
        }
        self.preview.get().cloned().unwrap_or_default()
    }
}

fn latest((role, text, at): (Role, String, Timestamp)) -> Latest {
    let plain = match role {
        Role::Agent => markdown::parse(&text).iter().map(Node::plain).collect(),
        _ => text.clone(),
    };
    Latest {
        role,
        text: excerpt(&text),
        plain: excerpt(&one_line(&plain)),
        at,
    }
}

impl Member {
    pub fn new(record: PersonaRecord, summary: Summary, revision: u64) -> Self {
        Self {
            record: record.into(),
            live: Live::plain(Status::Unknown),
            since: now(),
            held_since: now(),
            summary,
            doing: Doing::default(),
            ahead_of_feed: None,
            silent_since: None,
            mailbox: None,
            revision: watch::Sender::new(revision),

            departure: None,
        }
    }

    /// Grows when its thread or its messages change.
    pub fn thread_revision(&self) -> u64 {
        *self.revision.borrow()
    }

    /// Whether a message to it can be proved. A new seat is launched on a lane where it can.
    pub fn is_in_reach(&self) -> bool {
        let lane = self
            .seat()
            .map_or(clankie_core::model::LaneKind::Native, |it| it.control.lane);
        clankie_harness::reaches(&self.record.recipe.harness, lane)
    }

    pub fn condition(&self) -> Condition {
        Condition {
            standing: self.standing(),
            live: self.live.clone(),
            trouble: self.stoppage().cloned(),
            pending: self.has_pending(),
            crew_works: self.has_crew_at_work(),
            reachable: self.is_in_reach(),
        }
    }

    /// Nothing runs, and nothing is about to.
    pub fn is_at_rest(&self) -> bool {
        self.live.status == Status::Idle && !self.has_pending()
    }

    /// Whether a message to it is queued or in flight.
    pub fn has_pending(&self) -> bool {
        self.summary.queued + self.summary.in_flight > 0
    }

    /// The failure that holds its queue. A turn that runs all the same may end that.
    pub fn stoppage(&self) -> Option<&Trouble> {
        let trouble = self.record.trouble.as_ref();
        trouble.filter(|it| it.holds_queue() && self.live.status != Status::Working)
    }

    pub fn hold(&self) -> Option<Need> {
        self.live
            .hold
            .or(self.stoppage().map(|it| it.attention.kind))
    }

    /// What stands between it and its next message.
    pub fn obstacle(&self, name: &Name) -> Option<Failure> {
        let seen = self.live.hold.map(|_| self.live.obstacle(name));
        seen.or_else(|| Some(self.stoppage()?.obstacle(name, local_with_zone)))
    }

    pub fn attention(&self, name: &Name) -> Option<Attention> {
        match self.standing() {
            Standing::Lost => self
                .record
                .loss
                .clone()
                .or(Some(loss("Lost its terminal", self.since))),
            Standing::Closed | Standing::Away => None,
            Standing::Seated | Standing::Seating => self
                .live
                .attention(self.held_since)
                .or(self.stall())
                .or_else(|| {
                    let failure = self.record.trouble.as_ref().filter(|it| !it.holds_queue());
                    self.stoppage().or(failure)?.shown(name, local_with_zone)
                }),
        }
    }

    pub fn stall(&self) -> Option<Attention> {
        let since = self
            .silent_since
            .filter(|_| self.live.status == Status::Working)?;
        Some(Attention {
            kind: Need::Stalled,
            detail: format!("It has said nothing since {}", local_with_zone(since)),
            since,
            until: None,
        })
    }

    /// Whether work goes on for it outside any turn.
    pub fn has_crew_at_work(&self) -> bool {
        self.doing.background || !self.summary.watching.is_empty()
    }

    pub fn word(&self, name: &Name) -> String {
        let (status, need) = (
            self.seat().map(|_| self.live.status),
            self.attention(name).map(|it| it.kind),
        );
        clankie_core::model::status_word(self.standing(), status, need, self.has_crew_at_work())
            .into()
    }

    pub fn activity(&self, task: impl FnOnce() -> String) -> Option<Doing> {
        let in_turn = matches!(self.live.status, Status::Working | Status::Blocked);
        (in_turn || self.has_crew_at_work()).then(|| Doing {
            task: task(),
            watching: self.summary.watching.clone(),
            ..self.doing.clone()
        })
    }

    /// Its seat, if that is in the fleet.
    pub fn seat(&self) -> Option<&SeatRecord> {
        self.record.seat.as_ref().filter(|_| self.mailbox.is_some())
    }

    pub fn standing(&self) -> Standing {
        match self.record.stage() {
            _ if self.record.seat.is_some() && self.mailbox.is_none() => Standing::Away,
            Stage::Seated => Standing::Seated,
            Stage::Preparing | Stage::Seating | Stage::Moving => Standing::Seating,
            Stage::Lost => Standing::Lost,
            Stage::Closing | Stage::Closed => Standing::Closed,
        }
    }
}

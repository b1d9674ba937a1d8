//! One persona in the roster.

use std::sync::Arc;

use clankie_core::failure::{Failure, Result};
use clankie_core::model::{Latest, Live, Message, MessageState, Name, Standing, Status, excerpt};
use clankie_local::clock::now;
use jiff::Timestamp;
use tokio::sync::watch;

use crate::mailbox::Mailbox;
use crate::store::{PersonaRecord, SeatRecord, Stage, Store};

/// A persona, with what is known of it beyond the store.
pub struct Member {
    pub record: PersonaRecord,
    pub live: Live,
    /// When its status last changed, and its hold.
    pub since: Timestamp,
    pub held_since: Timestamp,
    pub digest: Digest,
    pub mailbox: Option<Mailbox>,
    /// Sent at every change. Its value grows when the thread changes.
    pub revision: watch::Sender<u64>,
    /// Held while its pane is closed or made.
    pub gate: Arc<tokio::sync::Mutex<()>>,
    /// Why its last seat ended.
    pub departure: Option<Failure>,
}

/// What the roster needs of a persona's messages, so that it need not ask the store.
pub struct Digest {
    pub queued: usize,
    pub in_flight: usize,
    pub unread: usize,
    pub last_message: Option<Message>,
    pub latest: Option<Latest>,
}

impl Digest {
    pub fn read(store: &Store, name: &Name) -> Result<Self> {
        let shorten = |message: Message| Message {
            text: excerpt(&message.text),
            reply: message.reply.as_deref().map(excerpt),
            ..message
        };
        Ok(Self {
            queued: store.count_in(name, MessageState::Queued)?,
            in_flight: store.count_in(name, MessageState::Sent)?
                + store.count_in(name, MessageState::Delivered)?,
            unread: store.count_unread(name)?,
            last_message: store.last_message(name)?.map(shorten),
            latest: store.latest(name)?,
        })
    }
}

impl Member {
    pub fn new(record: PersonaRecord, digest: Digest, revision: u64) -> Self {
        Self {
            record,
            live: Live::plain(Status::Unknown),
            since: now(),
            held_since: now(),
            digest,
            mailbox: None,
            revision: watch::Sender::new(revision),
            gate: Arc::default(),
            departure: None,
        }
    }

    /// Nothing runs, and nothing is about to.
    pub fn is_at_rest(&self) -> bool {
        self.live.status == Status::Idle && !self.has_pending()
    }

    /// Whether a message to it is queued or in flight.
    pub fn has_pending(&self) -> bool {
        self.digest.queued + self.digest.in_flight > 0
    }

    /// Its seat, if that is in the fleet.
    pub fn seat(&self) -> Option<&SeatRecord> {
        self.record.seat.as_ref().filter(|_| self.mailbox.is_some())
    }

    pub fn standing(&self) -> Standing {
        match self.record.stage {
            _ if self.record.seat.is_some() && self.mailbox.is_none() => Standing::Away,
            Stage::Seated => Standing::Seated,
            Stage::Seating | Stage::Moving => Standing::Seating,
            Stage::Lost => Standing::Lost,
            Stage::Closing | Stage::Closed => Standing::Closed,
        }
    }
}

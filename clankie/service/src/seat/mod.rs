//! One task for each seat: it looks at the pane, follows the transcript and delivers the queue.
//!
//! Events only wake the task. Each pass starts from a fresh look and from the store, so a missed
//! event or a restart costs time and nothing else.

mod attend;
mod channel;
mod delivery;
mod departure;
mod files;
mod handle;
mod in_flight;
pub mod launch;
mod look;
mod owner;
mod transcript;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Notify;

pub use attend::START_PATIENCE;
use channel::Channel;
pub use files::Files;
pub use handle::Handle;

use crate::service::{Live, Service};
use crate::store::{PersonaRecord, SeatRecord};
use clankie_core::failure::Result;
use clankie_core::model::{Hook, Name, PaneId, SeatId};
use clankie_harness::{self as harness, Harness};
use clankie_local::herdr::Session;

/// How long something has held, over consecutive looks.
#[derive(Default)]
struct Streak(Option<Instant>);

impl Streak {
    fn note(&mut self, holds: bool) {
        self.0 = holds.then(|| self.0.unwrap_or_else(Instant::now));
    }

    fn lasted(&self, time: Duration) -> bool {
        self.0.is_some_and(|since| since.elapsed() >= time)
    }
}

/// What a seat's task remembers between passes. All of it may be lost.
pub struct Desk {
    service: Arc<Service>,
    name: Name,
    seat: SeatId,
    pane: PaneId,
    herdr: Session,
    /// None for an agent that herdr knows and Clankie cannot talk to.
    harness: Option<&'static dyn Harness>,
    wake: Arc<Notify>,
    transcript: Option<transcript::Transcript>,
    channel: Channel,
    /// The session that hooks last named, for a harness that does not say so itself.
    hooked: Option<harness::Session>,
    /// The process that has named its own session, after which hooks are not asked.
    reporter: Option<u32>,
    /// A newly started harness has shown its box for this long.
    warming: Option<Streak>,
    /// The box has been spoiled for this long. None once it was repainted.
    spoiled: Option<Streak>,
    /// A space was pasted after the last paste, to learn what became of that.
    probed: Streak,
    /// The harness has visibly started on the message that was last entered.
    stirred: bool,
    /// The last paste shares the box with something of the owner's.
    mingled: bool,
    /// Its box is up and no turn runs.
    resting: Streak,
    empty: Streak,
    /// Its box holds the message that was last typed.
    returned: Streak,
    /// It shows neither a box nor a dialog, or is not in the foreground.
    strange: Streak,
    /// Every paste for this long has failed to show in time.
    missing: Streak,
    /// The fingerprint of the words of the dialog that is up, and when it came up.
    asking: Option<(String, jiff::Timestamp)>,
    /// When the transcript last had news.
    news: Option<Instant>,
    /// When the owner's draft was last seen holding the queue.
    drafted: Option<Instant>,
    /// The seat is gone.
    over: bool,
}

impl Desk {
    pub fn new(service: &Arc<Service>, name: &Name, harness: &str, seat: &SeatRecord) -> Self {
        Self {
            service: service.clone(),
            name: name.clone(),
            seat: seat.id.clone(),
            pane: seat.pane.clone(),
            herdr: Session::new(&seat.socket),
            harness: harness::named(harness),
            wake: Arc::default(),
            transcript: None,
            channel: Channel::default(),
            hooked: None,
            reporter: None,
            warming: None,
            spoiled: Some(Streak::default()),
            probed: Streak::default(),
            stirred: false,
            mingled: false,
            resting: Streak::default(),
            empty: Streak::default(),
            returned: Streak::default(),
            strange: Streak::default(),
            missing: Streak::default(),
            asking: None,
            news: None,
            drafted: None,
            over: false,
        }
    }

    fn record(&self) -> Result<PersonaRecord> {
        self.service.record(&self.name)
    }

    /// Changes the stored seat, if that makes a difference.
    fn change_seat(&self, change: impl FnOnce(&mut SeatRecord)) -> Result<()> {
        let old = self.record()?.seat;
        let mut new = old.clone();
        new.as_mut().map(change);
        if new == old {
            return Ok(());
        }
        self.service.update(&self.name, |_, record| {
            record.seat = new;
            Ok(())
        })
    }

    fn hear(&mut self, hook: Hook) {
        let own = self.record().ok().and_then(|record| record.seat?.pid);
        if hook.pid.is_some() && own.is_some() && hook.pid != own {
            return;
        }
        self.channel.hear(&hook);
        self.stirred |= hook.event == "UserPromptSubmit";
        if let Some(transcript) = hook.transcript_path {
            self.hooked = Some(harness::Session {
                id: hook.session_id,
                transcript,
                busy: None,
                asking: false,
            });
        }
    }

    fn show(&self, live: Live) -> Result<()> {
        self.service.observe(&self.name, live)
    }
}

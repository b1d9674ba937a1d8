//! One task for each seat: it looks at the pane, follows the transcript and delivers the queue.
//!
//! Events only wake the task. Each pass starts from a fresh look and from the store, so a missed
//! event or a restart costs time and nothing else.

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

use herdr_api::AgentStatus;
use tokio::sync::Notify;

use channel::{Channel, Lane};
pub use files::Files;
pub use handle::Handle;
use handle::Next;
use look::{Presence, Sight};

use crate::failure::Result;
use crate::harness::{self, Harness, Input};
use crate::herdr::Session;
use crate::model::{Hook, Name, PaneId, SeatId, Status};
use crate::service::{Hold, Live, Service};
use crate::store::{PersonaRecord, SeatRecord, Stage};

/// A screen that is neither a box nor a dialog for this long, with a message due, needs the owner.
const STRANGE_SCREEN: Duration = Duration::from_secs(5);
/// The longest pause while something is under way that no event is sure to announce.
const SLOWEST_POLL: Duration = Duration::from_secs(2);
/// A draft that has left the box may have been entered, and its turn has shown by now.
const OWNERS_TURN: Duration = Duration::from_millis(1500);
const STARTING_POLL: Duration = Duration::from_millis(60);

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
    strange: Streak,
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
            probed: Streak::default(),
            stirred: false,
            mingled: false,
            resting: Streak::default(),
            empty: Streak::default(),
            returned: Streak::default(),
            strange: Streak::default(),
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

    async fn pass(&mut self) -> Result<Next> {
        if self.over {
            return Ok(Next::OnEvent);
        }
        let presence = self.look().await;
        let session = match &presence {
            Ok(Presence::Here(sight)) => sight.session.as_ref(),
            _ => None,
        };
        self.read_transcript(session).await?;
        match presence {
            Ok(Presence::Here(sight)) => self.attend(sight).await,
            Ok(Presence::Foreign(status)) => {
                self.show(Live::plain(plain_status(status)))?;
                Ok(Next::OnEvent)
            }
            Ok(Presence::Absent) => self.without_harness().await,
            Ok(Presence::Gone) => self.without_pane().await.map(|()| Next::OnEvent),
            Err(failure) => self.without_herdr(failure).await.map(|()| Next::OnEvent),
        }
    }

    async fn attend(&mut self, sight: Sight) -> Result<Next> {
        let (working, input) = (sight.view.working, &sight.view.input);
        let busy = sight
            .session
            .as_ref()
            .is_some_and(|session| session.busy == Some(true));
        self.stirred |= working;
        self.resting
            .note(!working && !busy && matches!(input, Input::Empty | Input::Draft(_)));
        self.empty.note(!working && *input == Input::Empty);
        let unseen_question = *input == Input::Empty && !sight.is_calm();
        self.strange
            .note(!working && (*input == Input::Unrecognised || unseen_question));

        self.change_seat(|seat| seat.pid = Some(sight.pid))?;
        let arriving = self.record()?.stage == Stage::Seating;
        if arriving && *input == Input::Unrecognised && !working {
            return Ok(self.await_start());
        }
        let lane = self.lane(&sight).await?;
        // A hire tells which lane it got, unless a dialog keeps that from being known.
        if arriving && lane == Lane::Opening && !matches!(input, Input::Dialog(_)) {
            return Ok(Next::Soon(STARTING_POLL * 2));
        }
        let settled = self.review(&sight).await?;
        let status = match input {
            Input::Dialog(_) => Status::Blocked,
            _ if working || self.mid_turn() => Status::Working,
            Input::Empty | Input::Draft(_) => Status::Idle,
            Input::Unrecognised => plain_status(sight.status),
        };
        let due = self.service.queued(&self.name) > 0;
        // After a quick turn, the box that was seen may still show the message that it answered.
        let lagging = (self.news).is_some_and(|news| sight.at < news + in_flight::REDRAWS);
        if due && settled && lagging && status == Status::Idle && matches!(input, Input::Draft(_)) {
            tokio::time::sleep(handle::QUICKEST).await;
            return Box::pin(self.pass()).await;
        }
        let hold = match input {
            _ if status == Status::Blocked => Some(Hold::Dialog),
            _ if lane != Lane::Terminal => None,
            Input::Draft(_) if due && (settled || self.mingled) && status == Status::Idle => {
                self.drafted = Some(sight.at);
                Some(Hold::Draft)
            }
            _ if due && self.strange.lasted(STRANGE_SCREEN) => Some(Hold::Screen),
            _ => None,
        };
        let dialog = match input {
            Input::Dialog(dialog) => Some(dialog.clone()),
            _ => None,
        };
        self.show(Live {
            status,
            dialog,
            hold,
        })?;
        if arriving {
            self.arrive()?;
            self.warming = Some(Streak::default());
        }
        if let Some(warming) = &mut self.warming {
            warming.note(sight.is_ready());
        }
        self.warming
            .take_if(|it| it.lasted(sight.harness.warm_up()));
        if self.warming.is_some() && sight.is_ready() {
            if !due {
                return Ok(Next::After(STARTING_POLL));
            }
            // Within this pass, so that a `send` just after the hire still returns delivered.
            tokio::time::sleep(STARTING_POLL).await;
            return Box::pin(self.pass()).await;
        }
        if due && settled && status == Status::Idle {
            match lane {
                Lane::Channel => return self.post().map(|()| Next::Again),
                Lane::Terminal
                    if sight.is_ready()
                        && self.drafted.is_none_or(|at| at.elapsed() > OWNERS_TURN) =>
                {
                    return self.deliver(&sight).await.map(|()| Next::Again);
                }
                Lane::Terminal | Lane::Opening => {}
            }
        }

        // While herdr sees what we see, its next event says when that changes.
        let agreed = status == plain_status(sight.status) && working == (status == Status::Working);
        let watched = self
            .transcript
            .as_ref()
            .is_some_and(|transcript| transcript.is_watched());
        let hired = self.record()?.seat.is_some_and(|seat| seat.hired);
        Ok(match status {
            Status::Working if agreed && watched => Next::After(SLOWEST_POLL),
            Status::Blocked if agreed => Next::After(SLOWEST_POLL),
            _ if due || !settled || status == Status::Working => Next::Soon(SLOWEST_POLL / 4),
            _ if lane == Lane::Opening => Next::Soon(SLOWEST_POLL / 4),
            // An agent started by hand has no hooks, and a quick turn may show in no status.
            Status::Idle if !watched && !hired => Next::Soon(SLOWEST_POLL),
            Status::Idle if agreed && *input != Input::Unrecognised => Next::OnEvent,
            _ => Next::Soon(SLOWEST_POLL),
        })
    }

    /// Looks often for a harness that is starting, and seldom once it seems stuck.
    fn await_start(&mut self) -> Next {
        self.strange.note(true);
        let slow = self.strange.lasted(STRANGE_SCREEN * 4);
        Next::Soon(if slow { SLOWEST_POLL } else { STARTING_POLL })
    }

    /// The harness is up: the hire, move or resume that waits for it may return.
    fn arrive(&self) -> Result<()> {
        self.service.update(&self.name, |_, record| {
            if record.stage == Stage::Seating {
                record.stage = Stage::Seated;
            }
            Ok(())
        })?;
        launch::forget(&self.service.paths, &self.name);
        Ok(())
    }

    fn show(&self, live: Live) -> Result<()> {
        self.service.observe(&self.name, live)
    }
}

fn plain_status(status: AgentStatus) -> Status {
    match status {
        AgentStatus::Idle | AgentStatus::Done => Status::Idle,
        AgentStatus::Working => Status::Working,
        AgentStatus::Blocked => Status::Blocked,
        AgentStatus::Unknown => Status::Unknown,
    }
}

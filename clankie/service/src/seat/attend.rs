//! One pass of a seat's task: from a look to a status, a delivery, and the time of the next look.

use std::time::Duration;

use clankie_core::failure::Result;
use clankie_core::model::Status;
use clankie_harness::Input;
use herdr_api::AgentStatus;

use super::channel::Lane;
use super::handle::{Next, QUICKEST};
use super::in_flight::REDRAWS;
use super::look::{Presence, Sight};
use super::{Desk, Streak, launch};
use crate::service::{Hold, Live};
use crate::store::Stage;

/// How long a harness gets to show its prompt or a dialog.
pub const START_PATIENCE: Duration = Duration::from_secs(60);
/// A screen that is neither a box nor a dialog for this long, with a message due, needs the owner.
const STRANGE_SCREEN: Duration = Duration::from_secs(5);
/// So does a box that has shown no paste in time for this long. Until then it may only be slow.
const DEAF: Duration = Duration::from_secs(60);
/// The longest pause while something is under way that no event is sure to announce.
const SLOWEST_POLL: Duration = Duration::from_secs(2);
/// A draft that has left the box may have been entered, and its turn has shown by now.
const OWNERS_TURN: Duration = Duration::from_millis(1500);
const STARTING_POLL: Duration = Duration::from_millis(60);

/// What one look means for the queue.
#[derive(Clone, Copy)]
struct Reading {
    status: Status,
    lane: Lane,
    /// A message is queued.
    due: bool,
    /// No earlier message is in the box or being answered.
    settled: bool,
}

impl Reading {
    fn may_send(self) -> bool {
        self.due && self.settled && self.status == Status::Idle
    }
}

impl Desk {
    pub(super) async fn pass(&mut self) -> Result<Next> {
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
        let input = &sight.view.input;
        self.note_streaks(&sight);
        self.change_seat(|seat| seat.pid = Some(sight.pid))?;
        let arriving = self.record()?.stage == Stage::Seating;
        self.repaint(&sight, arriving).await?;
        if arriving && *input == Input::Unrecognised && !sight.view.working {
            return self.await_start();
        }
        let lane = self.lane(&sight).await?;
        // A hire tells which lane it got, unless a dialog keeps that from being known.
        if arriving && lane == Lane::Opening && !matches!(input, Input::Dialog(_)) {
            return Ok(Next::Soon(STARTING_POLL * 2));
        }
        let reading = Reading {
            lane,
            settled: self.review(&sight).await?,
            status: self.status(&sight),
            due: self.service.queued(&self.name) > 0,
        };
        if self.is_behind(&sight, reading) {
            return Ok(Next::Unfinished(QUICKEST / 2));
        }
        let live = self.live(&sight, reading);
        self.show(live)?;
        if arriving {
            self.arrive()?;
        }
        if self.is_warming(&sight) {
            // A `send` just after the hire still returns delivered.
            let next = if reading.due {
                Next::Unfinished
            } else {
                Next::After
            };
            return Ok(next(STARTING_POLL));
        }
        let undisturbed = self.drafted.is_none_or(|at| at.elapsed() > OWNERS_TURN);
        match lane {
            Lane::Channel if reading.may_send() => self.post().await.map(|()| Next::Again),
            Lane::Terminal if reading.may_send() && sight.is_ready() && undisturbed => {
                self.deliver(&sight).await.map(|()| Next::Again)
            }
            _ => self.pace(&sight, reading),
        }
    }

    /// Whether the screen still shows a turn that has just ended, or the message that began it.
    fn is_behind(&self, sight: &Sight, reading: Reading) -> bool {
        let spins = reading.settled && sight.view.working && !self.mid_turn();
        let lingers = reading.may_send() && matches!(sight.view.input, Input::Draft(_));
        (spins || lingers) && self.news.is_some_and(|news| sight.at < news + REDRAWS)
    }

    fn note_streaks(&mut self, sight: &Sight) {
        let (working, input) = (sight.view.working, &sight.view.input);
        let busy = (sight.session.as_ref()).is_some_and(|session| session.busy == Some(true));
        self.stirred |= working;
        self.resting
            .note(!working && !busy && matches!(input, Input::Empty | Input::Draft(_)));
        self.empty.note(!working && *input == Input::Empty);
        let unseen_question = *input == Input::Empty && !sight.is_calm();
        self.strange
            .note(!working && (*input == Input::Unrecognised || unseen_question));
        if working || self.service.queued(&self.name) == 0 {
            self.missing.note(false);
        }
    }

    fn status(&self, sight: &Sight) -> Status {
        match sight.view.input {
            Input::Dialog(_) => Status::Blocked,
            _ if sight.view.working || self.mid_turn() => Status::Working,
            Input::Empty | Input::Draft(_) => Status::Idle,
            Input::Unrecognised => plain_status(sight.status),
        }
    }

    /// What the roster should show, with whatever only the owner can get out of the way.
    fn live(&mut self, sight: &Sight, reading: Reading) -> Live {
        let Reading { status, due, .. } = reading;
        let hold = match sight.view.input {
            _ if status == Status::Blocked => Some(Hold::Dialog),
            _ if reading.lane != Lane::Terminal || !due => None,
            Input::Draft(_) if (reading.settled || self.mingled) && status == Status::Idle => {
                self.drafted = Some(sight.at);
                self.missing.note(false);
                Some(Hold::Draft)
            }
            _ if self.strange.lasted(STRANGE_SCREEN) || self.missing.lasted(DEAF) => {
                Some(Hold::Screen)
            }
            _ => None,
        };
        let dialog = match &sight.view.input {
            Input::Dialog(dialog) => Some(dialog.clone()),
            _ => None,
        };
        Live {
            status,
            dialog,
            hold,
        }
    }

    /// Whether a new harness's box is too young to be trusted.
    fn is_warming(&mut self, sight: &Sight) -> bool {
        if let Some(warming) = &mut self.warming {
            warming.note(sight.is_ready());
        }
        self.warming
            .take_if(|it| it.lasted(sight.harness.warm_up()));
        self.warming.is_some() && sight.is_ready()
    }

    /// When to look again.
    fn pace(&self, sight: &Sight, reading: Reading) -> Result<Next> {
        let Reading { status, .. } = reading;
        // While herdr sees what we see, its next event says when that changes.
        let agreed = status == plain_status(sight.status)
            && sight.view.working == (status == Status::Working);
        let watched = self.transcript.as_ref().is_some_and(|it| it.is_watched());
        let hired = self.record()?.seat.is_some_and(|seat| seat.hired);
        let under_way = reading.due || !reading.settled || reading.lane == Lane::Opening;
        Ok(match status {
            Status::Working if agreed && watched => Next::After(SLOWEST_POLL),
            Status::Blocked if agreed => Next::After(SLOWEST_POLL),
            _ if under_way || status == Status::Working => Next::Soon(SLOWEST_POLL / 4),
            // An agent started by hand has no hooks, and a quick turn may show in no status.
            Status::Idle if !watched && !hired => Next::Soon(SLOWEST_POLL),
            Status::Idle if agreed && sight.view.input != Input::Unrecognised => Next::OnEvent,
            _ => Next::Soon(SLOWEST_POLL),
        })
    }

    /// Has the harness draw a spoiled box again, once, if a hire or a message waits for that box.
    /// The streak rules out one that is only half drawn.
    async fn repaint(&mut self, sight: &Sight, arriving: bool) -> Result<()> {
        let Some(streak) = &mut self.spoiled else {
            return Ok(());
        };
        let awaited = || arriving || self.service.queued(&self.name) > 0;
        streak.note(sight.view.spoiled && !sight.view.working && awaited());
        if streak.lasted(REDRAWS) {
            self.spoiled = None;
            self.herdr.press(&self.pane, &["ctrl+l"]).await?;
        }
        Ok(())
    }

    /// Looks often for a harness that is starting, and seldom once it seems stuck.
    pub(super) fn await_start(&mut self) -> Result<Next> {
        self.show_unreachable(Status::Starting, START_PATIENCE)?;
        let slow = self.strange.lasted(STRANGE_SCREEN * 4);
        Ok(Next::Soon(if slow { SLOWEST_POLL } else { STARTING_POLL }))
    }

    /// Waits for a harness that is suspended, or behind a program of its own.
    pub(super) fn await_return(&mut self) -> Result<Next> {
        self.show_unreachable(Status::Unknown, STRANGE_SCREEN)?;
        Ok(Next::Soon(SLOWEST_POLL))
    }

    /// Asks for the owner once `patience` has run out, so that no wait hangs.
    fn show_unreachable(&mut self, status: Status, patience: Duration) -> Result<()> {
        self.strange.note(true);
        self.show(Live {
            hold: self.strange.lasted(patience).then_some(Hold::Screen),
            ..Live::plain(status)
        })
    }

    /// The harness is up: the hire, move or resume that waits for it may return.
    fn arrive(&mut self) -> Result<()> {
        self.service.update(&self.name, |_, record| {
            if record.stage == Stage::Seating {
                record.stage = Stage::Seated;
            }
            Ok(())
        })?;
        launch::forget(&self.service.paths, &self.name);
        self.warming = Some(Streak::default());
        Ok(())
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

//! One pass of a seat's actor: from a look, through the machine, to the time of the next look.

use std::time::Duration;

use clankie_core::failure::Result;
use clankie_core::lifecycle::{Event, PersonaRecord, Stage};
use clankie_core::model::{Conversation, LaneKind, Live, Need, Source, Status};
use clankie_core::seat::{
    Activity, Attempt, Call, Change, DeliveryPhase, Effect, Input, Look, Pace, Readiness, Running,
    Screen,
};
use clankie_harness::Input as Keys;
use clankie_local::clock::now;
use clankie_local::crash;
use clankie_store::Transaction;
use herdr_api::AgentStatus;
use jiff::SignedDuration;

use super::lanes::{Choice, Wanted};
use super::pane::{Presence, Sight};
use super::{Actor, launch};

/// How long a harness gets to show its prompt or a dialog.
pub const START_TIMEOUT: Duration = Duration::from_secs(60);
/// A harness that has been out of its pane's foreground for this long needs the owner.
const RETURN_TIMEOUT: Duration = Duration::from_secs(5);
const SHELL_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const QUICKEST: Duration = Duration::from_millis(10);
const STARTING_POLL: Duration = Duration::from_millis(60);
/// The longest pause while something is under way that no event is sure to announce.
const SLOWEST_POLL: Duration = Duration::from_secs(2);
/// How long a look may be put off while the feed or the plugin shows a message making progress.
pub(super) const LOOK_DELAY: Duration = Duration::from_millis(500);
/// A process's start is known only this well.
pub(super) const START_MARGIN: SignedDuration = SignedDuration::from_secs(1);

/// When the next pass is due, if no event comes first.
pub(super) enum Next {
    OnEvent,
    After(Duration),
    /// Quickly just after an event, then ever more slowly, down to this.
    Soon(Duration),
    /// This pass sent or cleared something, which counts as an event.
    Again,
    /// This pass could not decide, so whoever asked for it waits for the next one too.
    Undecided,
}

impl Next {
    /// `quiet` is the time since the last event.
    pub(super) fn pause(&self, quiet: Duration) -> Option<Duration> {
        Some(match *self {
            Self::OnEvent => return None,
            Self::After(pause) => pause,
            Self::Soon(longest) => (quiet / 2).clamp(QUICKEST, longest),
            Self::Undecided => (quiet / 8).clamp(QUICKEST / 2, QUICKEST * 10),
            Self::Again => QUICKEST,
        })
    }
}

/// What a step leaves for the pass to do.
#[derive(Default)]
pub(super) struct Outcome {
    call: Option<Call>,
    pace: Option<Pace>,
    live: Option<Live>,
}

impl Actor {
    pub(super) async fn pass(&mut self) -> Result<Next> {
        if self.ledger.record()?.stage() == Stage::Seating && self.ledger.seat()?.launched.is_none()
        {
            let launched = launch::pid(&self.paths, &self.ledger.name).await;
            self.ledger.change_seat(|seat| seat.launched = launched)?;
        }
        self.last_sight = None;
        let presence = self.pane.look().await;
        if let Ok(Presence::Here(sight)) = presence {
            let next = self.attend(&sight).await?;
            let is_held = self
                .ledger
                .roster
                .member(&self.ledger.name, |it| it.live.hold.is_some());
            self.last_sight = (is_held.is_ok_and(|it| !it) && !sight.has_dialog()).then_some(sight);
            return Ok(next);
        }
        self.dialogs.lose_sight();
        self.read_feed(None).await?;
        self.interrupt_unseen(matches!(presence, Ok(Presence::Foreign(_))))
            .await;
        match presence {
            Ok(Presence::Foreign(status)) => self.ledger.show(Live::plain(plain_status(status)))?,
            Ok(Presence::Gone) => self.without_pane().await?,
            Ok(_) => return self.without_harness().await,
            Err(failure) => self.without_herdr(failure).await?,
        }
        Ok(Next::OnEvent)
    }

    /// Gives the machine one input, and keeps its changes for the next [`Actor::store`].
    pub(super) fn step_unstored(&mut self, input: Input) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        for effect in self.machine()?.step(now(), input) {
            match effect {
                Effect::Store(change) => self.unstored.push((change, self.following.past)),
                Effect::Show(live) => outcome.live = Some(live),
                Effect::Call(call) => outcome.call = Some(call),
                Effect::Pace(pace) => outcome.pace = Some(pace),
            }
        }
        Ok(outcome)
    }

    /// Gives the machine one input, and stores and shows what follows.
    pub(super) fn step(&mut self, input: Input) -> Result<Outcome> {
        let mut outcome = self.step_unstored(input)?;
        // Only the terminal lane stages anything. On another, the attempt is stored with its intent to enter.
        if matches!(&outcome.call, Some(Call::Stage(it)) if it.attempt.lane != LaneKind::Terminal) {
            outcome = self.step_unstored(Input::Staged(true))?;
        }
        if !self.unstored.is_empty() {
            self.store(|_, _| Ok(()))?;
        }
        outcome
            .live
            .clone()
            .map_or(Ok(()), |live| self.ledger.show(live))?;
        Ok(outcome)
    }

    /// Stores the unstored changes, and whatever `also` changes, in one transaction.
    pub(super) fn store(
        &mut self,
        also: impl FnOnce(&Transaction, &mut PersonaRecord) -> Result<()>,
    ) -> Result<()> {
        let changes = std::mem::take(&mut self.unstored);
        if let Err(failure) = self.ledger.apply(&changes, also) {
            // The machine and the feed are now ahead of the store.
            self.machine = None;
            self.following.forget();
            return Err(failure);
        }
        for (change, _) in changes.iter().filter(|(_, past)| past.is_none()) {
            self.work.note(change);
            self.interruption
                .iter_mut()
                .for_each(|it| it.machine.note(change));
        }
        if changes
            .iter()
            .any(|it| matches!(it.0, Change::Ended { .. }))
            && self.ledger.record()?.seat.is_some()
        {
            // Only a tool could have made a repository of a plain folder, and that is counted.
            if self.ledger.record()?.is_in_repository() {
                self.recounts.add_after_turn(&self.ledger.name);
            }
            self.ledger.roster.fire_watches(&self.ledger.name, true)?;
        }
        Ok(())
    }

    /// Reads the feed and the plugin's reports without a look at the pane, which costs far more.
    /// Returns whether that was enough for now.
    pub(super) async fn follow_without_look(&mut self) -> Result<bool> {
        let is_plain = self.interruption.is_none()
            && !self.dialogs.is_busy()
            && self.ledger.steer()?.is_none();
        let Some(sight) = self
            .last_sight
            .take()
            .filter(|it| is_plain && !self.lanes.feed().has_stranger(it))
        else {
            return Ok(false);
        };
        self.lanes.feed_mut().take_reports(&sight);
        let turns_ended = self.work.turns_ended;
        if !self.is_steady()?
            || self.hear_all(None).await?
            || self.work.turns_ended != turns_ended
            || !self.is_steady()?
        {
            return Ok(false);
        }
        if self
            .machine()?
            .flight()
            .is_some_and(|it| it.phase == DeliveryPhase::Delivered)
        {
            self.ledger.show(Live::plain(Status::Working))?;
        }
        self.take_measures()?;
        self.note_feed_lag()?;
        self.last_sight = Some(sight);
        Ok(true)
    }

    /// Whether a look would decide nothing: a message's turn simply goes on, or the seat is at rest
    /// and the plugin confirms that.
    fn is_steady(&mut self) -> Result<bool> {
        let phase = self.machine()?.flight().map(|it| it.phase);
        let (turn, report) = (self.following.open_turn(), self.lanes.feed().latest());
        let is_at_rest = self
            .ledger
            .roster
            .member(&self.ledger.name, |it| it.is_at_rest())?;
        let reports = |activity| {
            report
                .as_ref()
                .map(|it| it.activity == activity && it.requests.is_empty())
        };
        let awaits_report = report.as_ref().is_some_and(|it| it.is_superseded);
        Ok(match phase {
            Some(DeliveryPhase::Sent | DeliveryPhase::Delivered) => {
                turn.is_none_or(|it| it.question.is_none())
                    && (awaits_report || reports(Some(Activity::Busy)) != Some(false))
            }
            None => is_at_rest && turn.is_none() && reports(None) == Some(true),
            Some(_) => false,
        })
    }

    /// Gives the machine all that is new in the feed and the reports. `own` is the conversation that
    /// the harness names itself. Returns whether a report told of an ending.
    async fn hear_all(&mut self, own: Option<&Conversation>) -> Result<bool> {
        let shown = self
            .lanes
            .feed()
            .latest()
            .and_then(|it| it.conversation)
            .or(own)
            .cloned();
        self.read_announced(shown.as_ref()).await?;
        let flight = self.machine()?.flight().cloned();
        let news = self.lanes.feed_mut().news(flight.as_ref());
        let ended = news.iter().any(|it| matches!(it, Input::Told(_)));
        news.into_iter()
            .try_for_each(|it| self.step(it).map(drop))?;
        Ok(ended)
    }

    async fn attend(&mut self, sight: &Sight) -> Result<Next> {
        let known = self.ledger.seat()?.pid;
        if known.is_none() {
            self.learn_recipe(sight).await?;
        }
        if known != Some(sight.pid) {
            self.ledger.change_seat(|seat| seat.pid = Some(sight.pid))?;
        }
        self.lanes.feed_mut().take_reports(sight);
        self.following.started = sight.started;
        self.following.expect_news();
        self.hear_all(sight.session.as_ref().map(|it| &it.conversation))
            .await?;
        self.take_measures()?;
        let arriving = self.ledger.record()?.stage() == Stage::Seating;
        let wanted = Wanted {
            due: self.ledger.due()?,
            flight: self.machine()?.flight().cloned(),
            arriving,
            news: self.following.news,
        };
        let choice = match self
            .lanes
            .choose(&mut self.pane, sight, &self.paths, wanted)
            .await?
        {
            Ok(choice) => choice,
            Err(failure) => return self.dismiss(failure).await.map(|()| Next::OnEvent),
        };
        // A hire tells which lane it got, unless a dialog keeps that from being known.
        let shows_nothing =
            choice.lane != LaneKind::Native && !sight.has_box() && !sight.view.working;
        if arriving
            && !sight.has_dialog()
            && (shows_nothing || choice.readiness == Readiness::Opening)
        {
            return self.await_start();
        }
        self.unreachable.reset();
        let look = self.describe(sight, &choice)?;
        let activity = look.activity;
        let Outcome { call, pace, live } = self.step(Input::Look(Box::new(look)))?;
        let status = live.map_or(Status::Unknown, |it| it.status);
        self.show_work(sight, status)?;
        self.watch_for_stall(sight, status).await?;
        if arriving {
            self.arrive().await?;
        }
        if self.review_limit(status)? {
            return Ok(Next::Undecided);
        }
        if status == Status::Idle && choice.due.is_some() && sight.has_limit_menu() {
            self.close_limit_menu(sight).await;
            return Ok(Next::Undecided);
        }
        self.pursue_interruption(sight, status, activity).await?;
        let before = self.machine()?.flight().map(|it| it.phase);
        self.carry_out(call, sight, choice.lane).await?;
        Ok(match self.machine()?.flight().map(|it| it.phase) {
            // A withdrawn message's successor, or itself, may go out on a fresh look.
            None if before.is_some() => Next::Undecided,
            // Its proof will come through the feed or a report, and either is an event.
            Some(DeliveryPhase::Sent)
                if self.following.is_watched()
                    && self.interruption.is_none()
                    && !self.dialogs.is_busy()
                    && !sight.has_dialog() =>
            {
                Next::After(LOOK_DELAY)
            }
            phase if phase != before => Next::Again,
            _ => self.next(pace, status, sight, choice.lane)?,
        })
    }

    fn describe(&mut self, sight: &Sight, choice: &Choice) -> Result<Look> {
        let (turn, report) = (self.following.open_turn(), self.lanes.feed().latest());
        let greeted = report.is_some();
        let (running, linked) = report.map_or((Running::No, None), |it| (it.running, it.activity));
        let machine = self.machine()?;
        // A conversation may hold a turn that an earlier process was killed in.
        let mut turn = turn.filter(|turn| {
            let older = (turn.since.zip(sight.started))
                .is_some_and(|(since, started)| since + START_MARGIN < started);
            !older || machine.awaits(&turn.id)
        });
        let recorded = (sight.harness.records_every_turn() || greeted).then_some(match turn {
            // Where the two disagree, the feed may have stopped.
            Some(_) if sight.harness.records_every_turn() && !greeted => Activity::Busy,
            _ => Activity::Idle,
        });
        let activity = match sight.has_limit_menu() {
            true => Some(Activity::Idle),
            false => linked.or(sight.activity()).or(recorded),
        };
        let dialog = self
            .look_at_dialogs(sight, activity)
            .filter(|_| !sight.has_limit_menu());
        if !self.dialogs.is_busy() {
            self.lanes.commands().drop_decision();
        }
        if let Some(turn) = &mut turn {
            turn.question.take_if(|it| self.dialogs.has_answered(it));
        }
        let machine = self.machine()?;
        Ok(Look {
            activity,
            running,
            turn,
            screen: match &sight.view.input {
                _ if let Some(dialog) = dialog => Screen::Dialog(Box::new(dialog)),
                Keys::Dialog(_) if sight.has_limit_menu() => Screen::Resting,
                Keys::Dialog(_) => Screen::Withheld,
                _ if sight.view.working => Screen::Working,
                Keys::Empty | Keys::Draft(_) => Screen::Resting,
                Keys::Unrecognised => Screen::Unrecognised(plain_status(sight.status)),
            },
            returned: machine.flight().is_some_and(|it| {
                it.attempt.lane == LaneKind::Terminal
                    && sight.is_calm()
                    && sight.shows(&it.attempt.wire)
            }),
            lane: choice.lane,
            readiness: choice.readiness,
            due: choice.due.clone(),
            steer: self.ledger.steer()?,
        })
    }

    /// Has the lanes do what the machine asks, until it asks nothing more.
    async fn carry_out(
        &mut self,
        mut call: Option<Call>,
        sight: &Sight,
        next: LaneKind,
    ) -> Result<()> {
        while let Some(asked) = call {
            let (lanes, pane) = (&mut self.lanes, &mut self.pane);
            let steer = matches!(asked, Call::Steer(_));
            let answer = match asked {
                Call::Prepare(message) | Call::Steer(message) => {
                    let (text, recipe) = (
                        self.ledger.spoken(&message)?,
                        self.ledger.record()?.recipe.clone(),
                    );
                    let prepared = lanes.get(next).prepare(sight, text, recipe).await;
                    let cursor = self.following.cursor().cloned();
                    let attempt = prepared.map(|(wire, via)| Attempt {
                        lane: next,
                        wire,
                        at: now(),
                        cursor,
                        via,
                        steer,
                    });
                    Input::Prepared(message, attempt)
                }
                Call::Stage(it) => {
                    Input::Staged(lanes.get(it.attempt.lane).stage(pane, sight, &it).await?)
                }
                Call::Submit(it) => {
                    self.ledger.roster.store().sync().await?;
                    crash::point("before-enter");
                    let submitted = lanes.get(it.attempt.lane).submit(pane, &it).await;
                    crash::point("entered");
                    Input::Submitted(submitted)
                }
                Call::Recover(it) => {
                    Input::Recovered(lanes.get(it.attempt.lane).recover(sight, &it))
                }
                Call::Withdraw(it) => {
                    let state = self.ledger.roster.stored(&it.message)?.message.state;
                    Input::Withdrawn(
                        lanes
                            .get(it.attempt.lane)
                            .withdraw(pane, sight, &it, state)
                            .await?,
                    )
                }
            };
            call = self.step(answer)?.call;
        }
        Ok(())
    }

    fn next(
        &self,
        pace: Option<Pace>,
        status: Status,
        sight: &Sight,
        lane: LaneKind,
    ) -> Result<Next> {
        // A link tells of every turn. So does herdr, while it sees what we see.
        // Only herdr tells of an exit, and only of an agent that it has recognised.
        let linked = lane == LaneKind::Native
            && status != Status::Blocked
            && sight.status != AgentStatus::Unknown;
        let agreed = status == plain_status(sight.status)
            && sight.view.working == (status == Status::Working);
        let announced = linked || agreed && sight.view.input != Keys::Unrecognised;
        let watched = self.following.is_watched();
        Ok(match pace {
            Some(Pace::Undecided) => Next::Undecided,
            _ if self.interruption.is_some() || self.dialogs.is_busy() => {
                Next::Soon(SLOWEST_POLL / 20)
            }
            _ if sight.has_dialog() && !sight.has_limit_menu() && status != Status::Blocked => {
                Next::Soon(SLOWEST_POLL / 20)
            }
            Some(Pace::Rest) if self.work.has_background() => Next::Soon(SLOWEST_POLL),
            Some(Pace::Seldom) if announced && (watched || status == Status::Blocked) => {
                Next::After(SLOWEST_POLL)
            }
            Some(Pace::Seldom | Pace::Soon) | None => Next::Soon(SLOWEST_POLL / 4),
            // An agent started by hand has no hooks, and a quick turn may show in no status.
            Some(Pace::Rest) if announced && (linked || watched || self.ledger.seat()?.hired) => {
                Next::OnEvent
            }
            // herdr lags behind the end of a turn, and the feed would announce the next.
            Some(Pace::Rest)
                if watched && sight.is_ready() && sight.status == AgentStatus::Working =>
            {
                Next::After(SLOWEST_POLL)
            }
            Some(Pace::Rest) => Next::Soon(SLOWEST_POLL),
        })
    }

    /// Looks often for a harness that is starting, and seldom once it seems stuck.
    pub(super) fn await_start(&mut self) -> Result<Next> {
        self.show_unreachable(Status::Starting, Need::Screen, START_TIMEOUT)?;
        let slow = self.unreachable.lasted(START_TIMEOUT / 3);
        Ok(Next::Soon(if slow { SLOWEST_POLL } else { STARTING_POLL }))
    }

    /// Waits for the pane's shell to run the launch file. The bundled fleet's always does.
    pub(super) fn await_shell(&mut self) -> Result<Next> {
        if self.ledger.roster.binding().source == Source::Bundled {
            return self.await_start();
        }
        self.show_unreachable(Status::Starting, Need::Shell, SHELL_TIMEOUT)?;
        let slow = self.unreachable.lasted(SHELL_TIMEOUT);
        Ok(Next::Soon(if slow { SLOWEST_POLL } else { STARTING_POLL }))
    }

    /// Waits for a harness that is suspended, or behind a program of its own.
    pub(super) fn await_return(&mut self) -> Result<Next> {
        self.show_unreachable(Status::Unknown, Need::Screen, RETURN_TIMEOUT)?;
        Ok(Next::Soon(SLOWEST_POLL))
    }

    /// Asks for the owner once `patience` has run out, so that no wait hangs.
    fn show_unreachable(&mut self, status: Status, hold: Need, patience: Duration) -> Result<()> {
        self.unreachable.note(true);
        self.ledger.show(Live {
            hold: self.unreachable.lasted(patience).then_some(hold),
            ..Live::plain(status)
        })
    }

    /// The harness is up: the hire, move or resume that waits for it may return.
    async fn arrive(&mut self) -> Result<()> {
        let launched = launch::pid(&self.paths, &self.ledger.name).await;
        self.ledger
            .change_seat(|seat| seat.launched = seat.launched.or(launched))?;
        launch::forget(&self.paths, &self.ledger.name).await;
        self.ledger.update(|store, record| {
            store
                .apply(&self.ledger.name, record, Event::Arrived)
                .map(drop)
        })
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

//! The terminal lane: paste, look, and only then Enter.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use clankie_core::failure::Result;
use clankie_core::model::{Hold, MessageState, Recipe};
use clankie_core::seat::{Flight, Readiness, Recovery, Submitted, Withdrawal};
use clankie_harness::{Input, Place};
use clankie_local::clock::Streak;
use clankie_local::crash;
use clankie_local::herdr::Session;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::take_back::{INPUT_VISIBLE_TIMEOUT, REDRAW_TIMEOUT, TakeBack};
use super::{Lane, Prepared, Wanted};
use crate::off_thread;
use crate::seat::pane::{Pane, Presence, Sight};

/// A look older than this is taken again before anything is typed.
const FRESH: Duration = Duration::from_millis(150);
/// A screen that is neither a box nor a dialog for this long, with a message due, needs the owner.
const UNRECOGNISED_TIMEOUT: Duration = Duration::from_secs(5);
/// So does a box that has shown no paste in time for this long. Until then it may only be slow.
const DEAF_TIMEOUT: Duration = Duration::from_secs(60);

const TOO_LONG: &str = "with its invisible characters spelled out, it is too long to type";

pub struct TerminalLane {
    typists: Arc<Semaphore>,
    /// An Enter of the service before this one has shown by [`INPUT_VISIBLE_TIMEOUT`] after this.
    created: Instant,
    /// A paste that is in the box, and waits for its Enter.
    pasted: Option<Pasted>,
    take_back: TakeBack,
    /// A newly started harness has shown its box for this long.
    warming: Option<Streak>,
    /// The box has been spoiled for this long. None once it was repainted.
    spoiled: Option<Streak>,
    unrecognised: Streak,
    /// Every paste for this long has failed to show in time.
    deaf: Streak,
    /// When the owner's draft was last seen holding the queue.
    drafted: Option<Instant>,
}

struct Pasted {
    /// When the harness was last seen idle with an empty box.
    idle_at: Instant,
    _turn: OwnedSemaphorePermit,
}

impl TerminalLane {
    pub fn new(typists: &Arc<Semaphore>) -> Self {
        Self {
            typists: typists.clone(),
            created: Instant::now(),
            pasted: None,
            take_back: TakeBack::default(),
            warming: None,
            spoiled: Some(Streak::default()),
            unrecognised: Streak::default(),
            deaf: Streak::default(),
            drafted: None,
        }
    }

    /// Has the harness draw a spoiled box again, once, if a hire or a message waits for that box.
    /// The streak rules out one that is only half drawn.
    async fn repaint(&mut self, pane: &mut Pane, sight: &Sight, awaited: bool) -> Result<()> {
        let Some(streak) = &mut self.spoiled else {
            return Ok(());
        };
        streak.note(sight.view.spoiled && !sight.view.working && awaited);
        if streak.lasted(REDRAW_TIMEOUT) {
            self.spoiled = None;
            pane.herdr.press(&pane.id, &["ctrl+l"]).await?;
        }
        Ok(())
    }

    /// Notes whether a new harness's box is still too young to be trusted.
    fn warm(&mut self, sight: &Sight, arriving: bool) {
        if arriving {
            self.warming = Some(Streak::default());
        }
        self.warming
            .iter_mut()
            .for_each(|it| it.note(sight.is_ready()));
        self.warming
            .take_if(|it| it.lasted(sight.harness.warm_up()));
    }

    fn judge_draft(&mut self, sight: &Sight, wanted: &Wanted) -> Readiness {
        match &wanted.flight {
            Some(_) if !self.take_back.is_left_to_owner() => Readiness::Waiting,
            // The screen may still show a prompt whose turn has just ended.
            None if wanted
                .news
                .is_some_and(|news| sight.at < news + REDRAW_TIMEOUT) =>
            {
                Readiness::Shortly
            }
            _ => {
                self.drafted = wanted.due.as_ref().map(|_| sight.at);
                self.deaf.reset();
                Readiness::Held(Hold::Draft)
            }
        }
    }
}

#[async_trait]
impl Lane for TerminalLane {
    async fn readiness(
        &mut self,
        pane: &mut Pane,
        sight: &Sight,
        wanted: &Wanted,
    ) -> Result<Result<Readiness, String>> {
        self.pasted = None;
        self.repaint(pane, sight, wanted.arriving || wanted.due.is_some())
            .await?;
        self.warm(sight, wanted.arriving);
        self.unrecognised
            .note(!sight.view.working && sight.view.input == Input::Unrecognised);
        if sight.view.working || wanted.due.is_none() {
            self.deaf.reset();
        }
        Ok(Ok(match &sight.view.input {
            Input::Draft(_) if !sight.view.working => self.judge_draft(sight, wanted),
            _ if self.unrecognised.lasted(UNRECOGNISED_TIMEOUT)
                || self.deaf.lasted(DEAF_TIMEOUT) && wanted.flight.is_some() =>
            {
                Readiness::Held(Hold::Screen)
            }
            _ if !sight.is_ready() => Readiness::Waiting,
            _ if self.warming.is_some() => Readiness::Shortly,
            // A draft that has left the box may have been entered, and its turn not yet shown.
            _ if self
                .drafted
                .is_some_and(|at| at.elapsed() < INPUT_VISIBLE_TIMEOUT) =>
            {
                Readiness::Waiting
            }
            _ => Readiness::Ready,
        }))
    }

    async fn prepare(
        &mut self,
        sight: &Sight,
        text: String,
        recipe: Recipe,
    ) -> Result<Prepared, String> {
        let harness = sight.harness;
        let place = move || {
            harness.typed_text(
                &text,
                &Place {
                    directory: &recipe.directory,
                    environment: &recipe.env,
                },
            )
        };
        let wire = off_thread(place).await;
        Session::can_paste(&wire)
            .then_some((wire, None))
            .ok_or_else(|| TOO_LONG.into())
    }

    async fn stage(&mut self, pane: &mut Pane, sight: &Sight, flight: &Flight) -> Result<bool> {
        self.take_back = TakeBack::of_nothing();
        let Ok(turn) = self.typists.clone().acquire_owned().await else {
            return Ok(false);
        };
        let mut idle_at = sight.at;
        if idle_at.elapsed() > FRESH {
            match pane.look().await? {
                Presence::Here(again) if again.is_ready() => idle_at = again.at,
                _ => return Ok(false),
            }
        }
        let wire = &flight.attempt.wire;
        self.take_back = TakeBack::default();
        crash::point("before-paste");
        pane.herdr.paste(&pane.id, wire).await?;
        crash::point("pasted");
        let deadline = idle_at + sight.harness.enter_window();
        let shown = pane
            .look_until(deadline, |it| !it.is_calm() || it.shows(wire))
            .await?;
        if !shown.is_some_and(|it| it.pid == sight.pid && it.is_calm() && it.shows(wire)) {
            self.deaf.note(true);
            tracing::info!(seat = %pane.ledger.name, id = %flight.message, "the paste did not show in an idle box");
            return Ok(false);
        }
        self.pasted = Some(Pasted {
            idle_at,
            _turn: turn,
        });
        Ok(true)
    }

    async fn submit(&mut self, pane: &mut Pane, flight: &Flight) -> Submitted {
        let (pasted, window) = (
            self.pasted.take(),
            pane.harness.map_or(Duration::ZERO, |it| it.enter_window()),
        );
        // A slow disk, or a restart, has used up the window. A fresh look opens another.
        if pasted
            .as_ref()
            .is_none_or(|it| it.idle_at.elapsed() > window)
        {
            let holds = |it: &Sight| {
                it.is_calm() && it.shows(&flight.attempt.wire) && it.at.elapsed() < window
            };
            if !matches!(pane.look().await, Ok(Presence::Here(sight)) if holds(&sight)) {
                return pasted.map_or(Submitted::Unknown, |_| Submitted::NotSent);
            }
        }
        self.deaf.reset();
        let pressed = pane.herdr.press(&pane.id, &["enter"]).await;
        pressed.map_or(Submitted::Unknown, |()| Submitted::Accepted)
    }

    /// A second Enter cannot double a message; a second paste could.
    fn recover(&mut self, sight: &Sight, flight: &Flight) -> Recovery {
        match flight.place {
            clankie_core::seat::Place::Sent => Recovery::Unknown,
            _ if self.created.elapsed() < INPUT_VISIBLE_TIMEOUT => Recovery::Pending,
            _ if sight.is_calm() && sight.shows(&flight.attempt.wire) => Recovery::Resubmit,
            _ => Recovery::Unknown,
        }
    }

    async fn withdraw(
        &mut self,
        pane: &mut Pane,
        sight: &Sight,
        flight: &Flight,
        state: MessageState,
    ) -> Result<Withdrawal> {
        let withdrawal = self.take_back.pursue(pane, sight, flight, state).await?;
        if withdrawal != Withdrawal::Pending {
            self.take_back = TakeBack::default();
        }
        Ok(withdrawal)
    }
}

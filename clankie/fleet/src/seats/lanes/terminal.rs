//! The terminal lane: paste, look, and only then Enter.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use clankie_core::failure::Result;
use clankie_core::model::{MessageState, Need, Recipe};
use clankie_core::seat::{Flight, Readiness, Recovery, Submitted, Withdrawal};
use clankie_harness::{Input, Place};
use clankie_local::clock::Streak;
use clankie_local::crash;
use clankie_local::herdr::Session;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::take_back::{INPUT_VISIBLE_TIMEOUT, REDRAW_TIMEOUT, TakeBack};
use super::{Lane, Prepared, Wanted};
use crate::off_thread;
use crate::seats::pane::{Pane, Presence, Sight};

/// A look older than this is taken again before anything is typed.
const FRESH: Duration = Duration::from_millis(150);
/// A screen that is neither a box nor a dialog for this long, with a message due, needs the owner.
const UNRECOGNISED_TIMEOUT: Duration = Duration::from_secs(5);
/// So does a box that has shown no paste in time for this long. Until then it may only be slow.
const DEAF_TIMEOUT: Duration = Duration::from_secs(60);

/// What a paste gets for each line, where it goes in a line at a time.
const LINE_TIME: Duration = Duration::from_millis(5);

/// How many looks an Enter gets, if the screen moves under each.
const ENTER_TRIES: usize = 3;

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
    /// It was alone in an idle box.
    shown: Box<Sight>,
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
                Readiness::Held(Need::Draft)
            }
        }
    }
}

async fn is_enter_rebound(pane: &Pane, sight: &Sight) -> Result<bool> {
    let (harness, recipe) = (sight.harness, pane.ledger.record()?.recipe.clone());
    let asked = move || {
        harness.rebound_enter(Place {
            directory: &recipe.directory,
            environment: &recipe.env,
        })
    };
    Ok(off_thread(asked).await.is_some())
}

#[async_trait]
impl Lane for TerminalLane {
    async fn readiness(
        &mut self,
        pane: &mut Pane,
        sight: &Sight,
        wanted: &Wanted,
    ) -> Result<Result<Readiness, String>> {
        if !sight.harness.capabilities().terminal {
            return Ok(Ok(Readiness::Held(Need::Screen)));
        }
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
                Readiness::Held(Need::Screen)
            }
            _ if !sight.is_ready() => Readiness::Waiting,
            _ if wanted.due.is_some() && is_enter_rebound(pane, sight).await? => {
                Readiness::Held(Need::Enter)
            }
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
        let mut again = None;
        if sight.at.elapsed() > FRESH {
            match pane.look().await? {
                Presence::Here(seen) if seen.is_ready() => again = Some(seen),
                _ => return Ok(false),
            }
        }
        let (sight, wire) = (again.as_deref().unwrap_or(sight), &flight.attempt.wire);
        let (idle_at, window) = (sight.at, sight.harness.enter_window());
        self.take_back = TakeBack::default();
        crash::point("before-paste");
        if !pane.type_into(sight, window, wire, &[]).await? {
            self.take_back = TakeBack::of_nothing();
            self.deaf.note(true);
            return Ok(false);
        }
        crash::point("pasted");
        let lines = wire.matches('\n').count() as u32 * u32::from(pane.pastes_by_line()?);
        let deadline = idle_at + window + LINE_TIME * lines;
        let shown = pane
            .look_for_echo(deadline, |it| !it.is_calm() || it.shows(wire))
            .await?;
        let Some(shown) = shown.filter(|it| it.pid == sight.pid && it.is_calm() && it.shows(wire))
        else {
            self.deaf.note(true);
            tracing::info!(seat = %pane.ledger.name, id = %flight.message, "the paste did not show in an idle box");
            return Ok(false);
        };
        self.pasted = Some(Pasted { shown, _turn: turn });
        Ok(true)
    }

    async fn submit(&mut self, pane: &mut Pane, flight: &Flight) -> Submitted {
        let (mut seen, _turn) = self.pasted.take().map(|it| (it.shown, it._turn)).unzip();
        // After a restart, the service before this one may have pressed it.
        let unsent = if seen.is_some() {
            Submitted::NotSent
        } else {
            Submitted::Unknown
        };
        for _ in 0..ENTER_TRIES {
            let sight = match seen.take() {
                Some(sight) => sight,
                None => match pane.look().await {
                    Ok(Presence::Here(it)) if it.is_calm() && it.shows(&flight.attempt.wire) => it,
                    _ => break,
                },
            };
            match pane
                .type_into(&sight, sight.harness.enter_window(), "", &["enter"])
                .await
            {
                Ok(true) => {
                    self.deaf.reset();
                    return Submitted::Accepted;
                }
                Ok(false) => {}
                Err(_) => return Submitted::Unknown,
            }
        }
        self.deaf.note(true);
        unsent
    }

    /// A second Enter cannot double a message; a second paste could.
    fn recover(&mut self, sight: &Sight, flight: &Flight) -> Recovery {
        match flight.phase {
            clankie_core::seat::DeliveryPhase::Sent => Recovery::Unknown,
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

//! Waiting for messages and seats to settle.

use std::sync::Mutex;
use std::time::Duration;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    Message, MessageId, MessageState, Name, Settled, Status, WaitRequest, WaitResult,
};
use clankie_core::waiting::{Progress, Wait};
use futures_util::future::join_all;
use tokio::time::timeout;

use super::Mail;
use crate::lock;

/// The longest that an answer is held back for its seat's status.
const CATCHING_UP: Duration = Duration::from_secs(1);
/// How long a seat gets to finish its own look before it is asked for another.
const OWN_LOOK: Duration = Duration::from_millis(250);

struct Target {
    name: Name,
    message: Option<MessageId>,
    /// Whether a message to it was unsettled when the wait began.
    pending: bool,
    /// That message, as of a revision of its thread. Most changes of a seat leave it as it is.
    last_read: Mutex<Option<(u64, Message)>>,
}

impl Mail {
    pub async fn wait(&self, request: &WaitRequest) -> Result<Settled> {
        let targets = request.targets.iter().map(|target| self.target(target));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let Some(first) = targets.first() else {
            let fix = "name an agent or a message";
            return Err(Failure::new(
                Reason::InvalidRequest,
                "there is nothing to wait for",
                fix,
            ));
        };
        let names: Vec<_> = targets.iter().map(|target| target.name.clone()).collect();
        let check = || {
            let mut results = Vec::new();
            let mut obstacle = None;
            for target in &targets {
                match self.progress(target, request) {
                    Ok(result) => results.extend(result),
                    Err(failure) => obstacle = obstacle.or(Some(failure)),
                }
            }
            if results.len() == targets.len() || (request.any && !results.is_empty()) {
                return Ok(Some(Settled { results }));
            }
            obstacle.map_or(Ok(None), Err)
        };
        // What was last seen is enough to go on waiting, but not to stop.
        let by_seat = targets.iter().any(|target| target.message.is_none());
        if by_seat || check().is_err() {
            join_all(names.iter().map(|name| self.seats.refresh(name))).await;
        }
        let limit = request
            .timeout
            .and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
        match timeout(
            limit.unwrap_or(Duration::MAX),
            self.roster.until(&names, check),
        )
        .await
        {
            Ok(settled) => {
                let mut settled = settled?;
                join_all(settled.results.iter_mut().map(|it| self.catch_up(it))).await;
                Ok(settled)
            }
            Err(_) => {
                let all = request.targets.join(" ");
                let failure = Failure::new(
                    Reason::Timeout,
                    format!("timed out waiting for {all}; the work goes on"),
                    format!("`clankie wait {all}` waits some more"),
                );
                Err(failure.about(
                    first
                        .message
                        .as_ref()
                        .and_then(|id| self.roster.message(id).ok()),
                ))
            }
        }
    }

    /// An answer can come before its seat is seen idle, which the caller may ask about next.
    async fn catch_up(&self, result: &mut WaitResult) {
        let name = &result.name;
        let is_behind = || {
            self.roster.member(name, |it| {
                it.live.status == Status::Working && !it.has_pending()
            })
        };
        if result.status != Status::Working || !is_behind().unwrap_or(false) {
            return;
        }
        // The seat is already looking, since its turn has just ended.
        let seen = self.roster.until(std::slice::from_ref(name), || {
            Ok((!is_behind()?).then_some(()))
        });
        if timeout(OWN_LOOK, seen).await.is_err() {
            let _ = timeout(CATCHING_UP, self.seats.refresh(name)).await;
        }
        result.status = self
            .roster
            .member(name, |it| it.live.status)
            .unwrap_or(result.status);
    }

    fn is_superseded(&self, message: &Message) -> Result<bool> {
        let attempt = self.roster.stored(&message.id)?.attempt;
        attempt.map_or(Ok(true), |it| {
            self.roster
                .store()
                .has_moved_on(&message.to, &message.id, it.at)
        })
    }

    fn target(&self, target: &str) -> Result<Target> {
        if let Some(id) = MessageId::parse(target) {
            return Ok(Target {
                name: self.roster.message(&id)?.to,
                message: Some(id),
                pending: true,
                last_read: Mutex::default(),
            });
        }
        let name = self.roster.resolve(target)?;
        let pending = self.roster.member(&name, |member| member.has_pending())?;
        Ok(Target {
            name,
            message: None,
            pending,
            last_read: Mutex::default(),
        })
    }

    /// This message, or if limits have cut its work off, the latest that carries that on.
    fn carried_on(&self, name: &Name, id: &MessageId) -> Result<Message> {
        match self
            .roster
            .keyed(name, Some(&crate::seats::limit::carry_on_key(id)))?
        {
            Some(next) => self.carried_on(name, &next),
            None => self.roster.message(id),
        }
    }

    /// The result if a target has settled, or the failure if it cannot without the owner.
    fn progress(&self, target: &Target, request: &WaitRequest) -> Result<Option<WaitResult>> {
        let (name, store) = (&target.name, self.roster.store());
        let (condition, revision) = self
            .roster
            .member(name, |it| (it.condition(), it.thread_revision()))?;
        let message = match &target.message {
            Some(id) if request.through_limits => Some(self.carried_on(name, id)?),
            Some(id) => match &mut *lock(&target.last_read) {
                Some((at, message)) if *at == revision => Some(message.clone()),
                stale => Some(stale.insert((revision, self.roster.message(id)?)).1.clone()),
            },
            None => match store.last_message(name)? {
                Some(last) if last.state != MessageState::Cancelled || condition.is_seatless() => {
                    Some(last)
                }
                _ => store.last_uncancelled(name)?,
            },
        };
        let wait = Wait {
            for_seat: target.message.is_none(),
            was_pending: target.pending,
            crew: request.crew,
            through_limits: request.through_limits,
        };
        // The work that a limit has cut off is as good as queued.
        let is_cut_off = |it: &Message| {
            let limit = condition
                .trouble
                .as_ref()
                .filter(|it| it.lifts_at.is_some());
            request.through_limits
                && !condition.is_seatless()
                && limit.is_some_and(|limit| limit.message.as_ref() == Some(&it.id))
        };
        let state = |it: &Message| {
            if is_cut_off(it) {
                MessageState::Queued
            } else {
                it.state
            }
        };
        let failure = match condition.progress(wait, message.as_ref().map(state)) {
            Progress::Waiting => return Ok(None),
            Progress::Done => {
                return Ok(Some(WaitResult {
                    name: name.clone(),
                    status: condition.live.status,
                    superseded: message
                        .as_ref()
                        .map_or(Ok(false), |it| self.is_superseded(it))?,
                    message,
                    waited_for: target.pending,
                }));
            }
            Progress::Held => self.roster.member(name, |it| it.obstacle(name))?,
            Progress::Lost => Some(Failure {
                reason: Reason::SeatLost,
                ..self.roster.no_seat(name)
            }),
            Progress::NoSeat => Some(self.roster.no_seat(name)),
        };
        failure.map_or(Ok(None), |it| {
            Err(it.about(message.filter(|it| !it.state.is_settled())))
        })
    }
}

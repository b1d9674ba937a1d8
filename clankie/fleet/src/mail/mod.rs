//! Accepting messages, cancelling them and waiting for them.

mod attachments;
mod news;
mod retry;
mod wait;
mod watches;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    LaneKind, MAX_QUEUED, Message, MessageId, MessageState, Name, Need, Role, SendRequest,
    Standing, Status, check_text,
};
use clankie_core::seat::DeliveryPhase;
use clankie_harness as harness;
use clankie_local::paths::Paths;
use clankie_store::NewMessage;

use retry::release_account;

use crate::mailbox::Command;
use crate::roster::Roster;
use crate::seats::Seats;

/// How long a send waits for proof, and as long again if its harness is not known to be busy.
const PROOF_PATIENCE: Duration = Duration::from_secs(15);
const STEERING_PATIENCE: Duration = Duration::from_secs(3);

pub struct Mail {
    /// Where attachments are kept.
    uploads: PathBuf,
    roster: Arc<Roster>,
    seats: Arc<Seats>,
}

impl Mail {
    pub(crate) fn new(paths: &Paths, roster: &Arc<Roster>, seats: &Arc<Seats>) -> Self {
        Self {
            uploads: paths.state.join("uploads"),
            roster: roster.clone(),
            seats: seats.clone(),
        }
    }

    /// Stores a message, and returns once it is delivered or has to wait.
    pub async fn send(
        &self,
        to: &Name,
        request: &SendRequest,
        from: Option<&Name>,
    ) -> Result<Message> {
        if request.attachments.is_empty() {
            check_text(&request.text)?;
        }
        // A dialog may have been answered in the last moment.
        if self
            .roster
            .member(to, |member| member.live.hold.is_some())?
        {
            self.seats.refresh(to).await;
        }
        let id = match self.repeated(to, request, from)? {
            Some(first) => first,
            None => self.admit(to, request, from, false).await?,
        };
        if request.at_once {
            return self.roster.message(&id);
        }
        if request.now {
            self.await_steering(to, &id).await;
        }
        self.delivered_or_held(to, &id).await
    }

    /// A message for now goes out once its lane has named the turn, which can lag the turn's start.
    async fn await_steering(&self, to: &Name, id: &MessageId) {
        let gone = self.roster.until(std::slice::from_ref(to), || {
            let is_next = self.roster.store().next_to_steer(to)?.as_ref() == Some(id);
            let held = self.roster.member(to, |it| it.live.hold.is_some())?;
            Ok((!is_next || held).then_some(()))
        });
        let _ = tokio::time::timeout(STEERING_PATIENCE, gone).await;
    }

    /// The message that this request repeats, if it has the key of one.
    pub fn repeated(
        &self,
        to: &Name,
        request: &SendRequest,
        from: Option<&Name>,
    ) -> Result<Option<MessageId>> {
        self.roster
            .repeated(to, request.key.as_deref(), from, |text| {
                attachments::is_text_of(request, text)
            })
    }

    /// Queues a message of Clankie's own, once for each key. A persona without a seat gets it when it is resumed.
    pub async fn enqueue(&self, to: &Name, role: Role, text: &str, key: &str) -> Result<MessageId> {
        check_text(text)?;
        self.roster.member(to, |_| ())?;
        if let Some(first) = self.roster.keyed(to, Some(key))? {
            return Ok(first);
        }
        self.check_room(to)?;
        let new = NewMessage {
            first: false,
            ..NewMessage::opening(to, None, role, text, Some(key))
        };
        let id = self
            .roster
            .accept(to, |store, _| store.add_message(&new))
            .await?;
        self.roster.wake(to);
        Ok(id)
    }

    /// Stores a message for a persona with no seat, which its caller will resume.
    pub(crate) async fn hold(
        &self,
        to: &Name,
        request: &SendRequest,
        from: Option<&Name>,
    ) -> Result<MessageId> {
        if request.attachments.is_empty() {
            check_text(&request.text)?;
        }
        self.admit(to, request, from, true).await
    }

    async fn admit(
        &self,
        to: &Name,
        request: &SendRequest,
        from: Option<&Name>,
        will_resume: bool,
    ) -> Result<MessageId> {
        let (standing, live, kind) = self.roster.member(to, |member| {
            (
                member.standing(),
                member.live.clone(),
                member.record.recipe.harness.clone(),
            )
        })?;
        match standing {
            Standing::Seated | Standing::Seating => {}
            Standing::Lost | Standing::Away if request.queue => {}
            Standing::Lost | Standing::Closed if will_resume => {}
            _ => return Err(self.roster.no_seat(to)),
        }
        if !self.roster.member(to, |it| it.is_in_reach())? {
            let how = harness::named(&kind).map_or("", |_| " started by hand");
            return Err(Failure::new(
                Reason::HarnessUnavailable,
                format!("{to} runs {kind}{how}, and Clankie cannot prove a delivery to that"),
                format!("type to it in `clankie attach {to}`"),
            ));
        }
        if live.hold == Some(Need::Dialog) && !request.queue {
            let mut refusal = live.obstacle(to);
            refusal.fix += ", or add --queue to hold the message until then";
            return Err(refusal);
        }
        let steer = request.now && matches!(live.status, Status::Working | Status::Blocked);
        if steer && self.roster.seat(to)?.control.lane != LaneKind::Native {
            let fix =
                format!("send it without --now, after `clankie interrupt {to}` if it cannot wait");
            return Err(Failure::new(
                Reason::LaneUnavailable,
                format!("{to} is not on a native lane, so nothing can enter its turn"),
                fix,
            ));
        }
        let text = self.with_attachments(to, request).await?;
        // A repeat may have overtaken it while its files were copied.
        if let Some(first) = self.repeated(to, request, from)? {
            return Ok(first);
        }
        self.check_room(to)?;
        from.map_or(Ok(()), |from| self.check_rate(from, to))?;
        let new = NewMessage {
            to,
            from,
            role: Role::of(from),
            text: &text,
            key: request.key.as_deref(),
            first: steer,
            in_person: request.in_person && from.is_none(),
        };
        // The owner may have signed in or paid. One who asks for the queue expects it to wait.
        let releases = from.is_none() && (request.in_person || !request.queue);
        let id = self.roster.update(to, |store, record| {
            if releases {
                release_account(store, to, record)?;
            }
            from.map_or(Ok(()), |from| store.add_prompt_edge(from, to))?;
            let id = store.add_message(&new)?;
            store.set_steering(&id, steer).map(|()| id)
        })?;
        self.roster.wake(to);
        // An idle seat syncs the disk itself, just before it enters the message.
        match live.status == Status::Idle && live.hold.is_none() {
            true => self.roster.store().share_sync().await?,
            false => self.roster.store().sync().await?,
        }
        clankie_local::crash::point("accepted");
        Ok(id)
    }

    pub fn check_room(&self, to: &Name) -> Result<()> {
        if self.roster.queued(to) < MAX_QUEUED {
            return Ok(());
        }
        Err(Failure::new(
            Reason::LimitReached,
            format!("{to} has reached the limit of {MAX_QUEUED} queued messages"),
            "wait for some to go out, or `clankie cancel` some",
        ))
    }

    pub(crate) async fn delivered_or_held(&self, to: &Name, id: &MessageId) -> Result<Message> {
        self.seats.refresh(to).await;
        let unproved = |slow: bool| {
            self.roster.until(std::slice::from_ref(to), move || {
                let message = self.roster.message(id)?;
                let held = self
                    .roster
                    .member(to, |member| member.live.hold.is_some())?;
                let explained = message.detail.is_some()
                    && (slow || self.roster.stored(id)?.attempt.is_some_and(|it| it.steer));
                Ok((message.state != MessageState::Sent || held || explained).then_some(message))
            })
        };
        for slow in [false, true] {
            if let Ok(message) = tokio::time::timeout(PROOF_PATIENCE, unproved(slow)).await {
                return message;
            }
        }
        self.roster.message(id)
    }

    pub async fn cancel(&self, id: &MessageId) -> Result<Message> {
        let to = self.roster.message(id)?.to;
        // Only its seat knows whether it is between its paste and its Enter.
        match self
            .seats
            .ask(&to, |reply| Command::Cancel(id.clone(), reply))
            .await
        {
            Err(_) if self.roster.mailbox(&to).is_err() => {
                self.roster.update(&to, |store, record| {
                    let flight = record.seat.as_ref().and_then(|seat| seat.flight.as_ref());
                    if !flight
                        .is_some_and(|it| it.message == *id && it.phase == DeliveryPhase::Entering)
                    {
                        store.advance(id, MessageState::Cancelled, None)?;
                    }
                    Ok(())
                })?
            }
            asked => asked?,
        }
        self.roster.store().sync().await?;
        let message = self.roster.message(id)?;
        let fix = match message.state {
            MessageState::Cancelled => return Ok(message),
            state if state.is_settled() => "there is nothing left to cancel".to_owned(),
            _ => format!("`clankie interrupt {to}` stops its turn"),
        };
        let detail = format!("{id} has left the queue: it is {}", message.state);
        Err(Failure::new(Reason::NotCancellable, detail, fix).about(Some(message)))
    }
}

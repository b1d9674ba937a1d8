//! Accepting and cancelling messages.

use std::time::Duration;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    MAX_QUEUED, Message, MessageId, MessageState, Name, Need, Role, SendRequest, Standing,
    check_text,
};
use clankie_core::seat::Place;
use clankie_harness as harness;

use super::Service;
use super::retry::release_account;
use crate::mailbox::Command;
use crate::store::NewMessage;

/// How long a send waits for proof, and as long again if its harness is not known to be busy.
const PROOF_PATIENCE: Duration = Duration::from_secs(15);

impl Service {
    /// Stores a message, and returns once it is delivered or has to wait.
    pub async fn send(
        &self,
        to: &Name,
        request: &SendRequest,
        from: Option<&Name>,
    ) -> Result<Message> {
        check_text(&request.text)?;
        // A dialog may have been answered in the last moment.
        if self
            .roster
            .member(to, |member| member.live.hold.is_some())?
        {
            self.refresh(to).await;
        }
        let key = request.key.as_deref();
        let repeated = key
            .map(|key| self.roster.store().message_by_key(to, key))
            .transpose()?
            .flatten();
        let id = match repeated {
            Some(first) => first.id,
            None => self.admit(to, request, from).await?,
        };
        if request.at_once {
            return self.message(&id);
        }
        self.delivered_or_held(to, &id).await
    }

    async fn admit(
        &self,
        to: &Name,
        request: &SendRequest,
        from: Option<&Name>,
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
            _ => return Err(self.roster.no_seat(to)),
        }
        if harness::named(&kind).is_none() {
            return Err(Failure::new(
                Reason::HarnessUnavailable,
                format!("{to} runs {kind}, and Clankie cannot prove a delivery to that"),
                format!("type to it in `clankie-herdr {to}`"),
            ));
        }
        if live.hold == Some(Need::Dialog) && !request.queue {
            let mut refusal = live.obstacle(to);
            refusal.fix += ", or add --queue to hold the message until then";
            return Err(refusal);
        }
        self.check_room(to)?;
        from.map_or(Ok(()), |from| self.check_rate(from, to))?;
        let new = NewMessage {
            to,
            from,
            role: Role::of(from),
            text: &request.text,
            key: request.key.as_deref(),
            first: false,
            in_person: request.in_person && from.is_none(),
        };
        // The owner may have signed in or paid. One who asks for the queue expects it to wait.
        let releases = from.is_none() && (request.in_person || !request.queue);
        let id = self.roster.update(to, |store, record| {
            if releases {
                release_account(store, to, record)?;
            }
            from.map_or(Ok(()), |from| store.add_prompt_edge(from, to))?;
            store.add_message(&new)
        })?;
        // The seat prepares while the disk syncs.
        self.roster.wake(to);
        self.roster.disk.sync().await?;
        clankie_local::crash::point("accepted");
        Ok(id)
    }

    pub(super) fn check_room(&self, to: &Name) -> Result<()> {
        if self.roster.queued(to) < MAX_QUEUED {
            return Ok(());
        }
        Err(Failure::new(
            Reason::LimitReached,
            format!("{to} has reached the limit of {MAX_QUEUED} queued messages"),
            "wait for some to go out, or `clankie cancel` some",
        ))
    }

    pub(super) async fn delivered_or_held(&self, to: &Name, id: &MessageId) -> Result<Message> {
        self.refresh(to).await;
        let unproved = |slow: bool| {
            self.roster.until(std::slice::from_ref(to), move || {
                let message = self.message(id)?;
                let held = self
                    .roster
                    .member(to, |member| member.live.hold.is_some())?;
                let explained = slow && message.detail.is_some();
                Ok((message.state != MessageState::Sent || held || explained).then_some(message))
            })
        };
        for slow in [false, true] {
            if let Ok(message) = tokio::time::timeout(PROOF_PATIENCE, unproved(slow)).await {
                return message;
            }
        }
        self.message(id)
    }

    pub fn message(&self, id: &MessageId) -> Result<Message> {
        Ok(self.roster.stored(id)?.message)
    }

    pub async fn cancel(&self, id: &MessageId) -> Result<Message> {
        let to = self.message(id)?.to;
        // Only its seat knows whether it is between its paste and its Enter.
        match self
            .ask(&to, |reply| Command::Cancel(id.clone(), reply))
            .await
        {
            Err(_) if self.roster.mailbox(&to).is_err() => {
                self.roster.update(&to, |store, record| {
                    let flight = record.seat.as_ref().and_then(|seat| seat.flight.as_ref());
                    if !flight.is_some_and(|it| it.message == *id && it.place == Place::Entering) {
                        store.advance(id, MessageState::Cancelled, None)?;
                    }
                    Ok(())
                })?
            }
            asked => asked?,
        }
        self.roster.disk.sync().await?;
        let message = self.message(id)?;
        let fix = match message.state {
            MessageState::Cancelled => return Ok(message),
            state if state.is_settled() => "there is nothing left to cancel".to_owned(),
            _ => format!("`clankie interrupt {to}` stops its turn"),
        };
        let detail = format!("{id} has left the queue: it is {}", message.state);
        Err(Failure::new(Reason::NotCancellable, detail, fix).about(Some(message)))
    }
}

//! Accepting and cancelling messages.

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    MAX_QUEUED, Message, MessageId, MessageState, Name, Role, SendRequest, Standing, check_text,
};
use clankie_harness as harness;

use super::{Hold, Live, Service};
use crate::store::{NewMessage, Phase};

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
        if self.member(to, |member| member.live.hold.is_some())? {
            self.refresh(to).await;
        }
        let key = request.key.as_deref();
        let repeated = key
            .map(|key| self.store().message_by_key(to, key))
            .transpose()?
            .flatten();
        let id = match repeated {
            Some(first) => first.id,
            None => self.admit(to, request, from).await?,
        };
        if request.at_once {
            self.handle(to).iter().for_each(|handle| handle.wake());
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
        let (standing, live, kind) = self.member(to, |member| {
            (
                member.standing(),
                member.live.clone(),
                member.record.recipe.harness.clone(),
            )
        })?;
        match standing {
            Standing::Seated | Standing::Seating => {}
            Standing::Lost | Standing::Away if request.queue => {}
            _ => return Err(self.no_seat(to)),
        }
        if harness::named(&kind).is_none() {
            return Err(Failure::new(
                Reason::HarnessUnavailable,
                format!("{to} runs {kind}, and Clankie cannot prove a delivery to that"),
                format!("type to it in `clankie-herdr {to}`"),
            ));
        }
        if live.hold == Some(Hold::Dialog) && !request.queue {
            let mut refusal = needs_owner(to, &live);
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
        };
        let id = self
            .accept(to, |store, _| {
                from.map_or(Ok(()), |from| store.add_prompt_edge(from, to))?;
                store.add_message(&new)
            })
            .await?;
        clankie_local::crash::point("accepted");
        Ok(id)
    }

    pub(super) fn check_room(&self, to: &Name) -> Result<()> {
        if self.queued(to) < MAX_QUEUED {
            return Ok(());
        }
        Err(Failure::new(
            Reason::LimitReached,
            format!("{to} has reached the limit of {MAX_QUEUED} queued messages"),
            "wait for some to go out, or `clankie cancel` some",
        ))
    }

    async fn delivered_or_held(&self, to: &Name, id: &MessageId) -> Result<Message> {
        self.refresh(to).await;
        self.until(std::slice::from_ref(to), || {
            let message = self.message(id)?;
            Ok((message.state != MessageState::Sent).then_some(message))
        })
        .await
    }

    /// Has a persona's seat, if it has one, take a fresh look and do what is due.
    pub(super) async fn refresh(&self, name: &Name) {
        if let Ok(handle) = self.handle(name) {
            handle.refresh().await;
        }
    }

    pub fn message(&self, id: &MessageId) -> Result<Message> {
        let found = self.store().message(id)?.map(|stored| stored.message);
        found.ok_or_else(|| {
            let fix = "`clankie thread NAME` shows the ids of a persona's messages";
            Failure::new(
                Reason::UnknownMessage,
                format!("there is no message {:?}", id.as_str()),
                fix,
            )
        })
    }

    pub async fn cancel(&self, id: &MessageId) -> Result<Message> {
        let to = self.message(id)?.to;
        let handle = self.handle(&to).ok();
        // Not between its paste and its Enter.
        let _desk = match &handle {
            Some(handle) => Some(handle.desk.lock().await),
            None => None,
        };
        self.accept(&to, |store, _| {
            let phase = store
                .message(id)?
                .and_then(|stored| Some(stored.attempt?.phase));
            if phase != Some(Phase::Entered) {
                store.advance(id, MessageState::Cancelled, None)?;
            }
            Ok(())
        })
        .await?;
        handle.iter().for_each(|handle| handle.wake());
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

/// What stands between a seat and its next message.
pub fn needs_owner(name: &Name, live: &Live) -> Failure {
    let (what, action) = match (live.hold, &live.dialog) {
        (_, Some(dialog)) => (
            format!("is waiting for you: \"{}\"", dialog.question),
            "answer it",
        ),
        (Some(Hold::Draft), _) => (
            "has a draft in its input box".to_owned(),
            "send or clear it",
        ),
        (Some(Hold::Screen), _) => ("does not show its input box".to_owned(), "get back to it"),
        _ => ("is waiting for you".to_owned(), "answer it"),
    };
    Failure::new(
        Reason::SeatBlocked,
        format!("{name} {what}"),
        format!("{action} in `clankie-herdr {name}`"),
    )
}

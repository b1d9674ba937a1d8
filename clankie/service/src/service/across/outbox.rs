//! Messages and watches for a host's seats. Each is stored here, and relayed under a key.

use std::sync::Arc;
use std::time::Duration;

use clankie_core::failure::{Attempt, Failure, Reason, Result};
use clankie_core::model::*;
use clankie_local::{crash, fresh_key};
use hyper::Method;
use tokio::sync::oneshot;

use super::{Remote, Service};
use crate::hosts::{Call, Host, Link, route};
use crate::store::{NewMessage, Relay};

/// A send waits this long for its host, and is then told that its message is kept.
const PATIENCE: Duration = Duration::from_secs(5);
const KEPT: &str = "kept here until its host answers";

/// A message whose sender is still waiting to hear what the host says of it.
struct Awaited(MessageId, oneshot::Sender<Result<Message>>);

impl Service {
    pub async fn send_remote(
        self: &Arc<Self>,
        to: &Remote,
        request: &SendRequest,
        from: Option<&Name>,
    ) -> Result<Message> {
        let (name, key) = (to.name(), request.key.as_deref());
        if request.attachments.is_empty() {
            check_text(&request.text)?;
        }
        if to.host.mirror().persona(&name).is_none() {
            to.host.reach().await?;
        }
        if let Some(first) = self.keyed(&name, key)? {
            let told = self
                .roster
                .store()
                .relay(&first)?
                .filter(|it| it.told)
                .and_then(|it| it.id);
            let message = self.message_anywhere(&first).await?;
            return Ok(Message {
                id: told.unwrap_or(first),
                ..message
            });
        }
        self.check_room(&name)?;
        from.map_or(Ok(()), |from| self.check_rate(from, &name))?;
        let relay = Relay {
            request: SendRequest {
                text: String::new(),
                key: Some(fresh_key()),
                at_once: true,
                ..request.clone()
            },
            id: None,
            told: false,
        };
        let id = self.roster.update(&name, |store, _| {
            from.map_or(Ok(()), |from| store.add_prompt_edge(from, &name))?;
            let id = store.add_message(&NewMessage {
                first: false,
                ..NewMessage::opening(&name, from, Role::of(from), &request.text, key)
            })?;
            store.explain(&id, KEPT)?;
            store.save_relay(&id, &relay).map(|()| id)
        })?;
        let (tell, told) = oneshot::channel();
        tokio::spawn(
            self.clone()
                .relay(to.clone(), Some(Awaited(id.clone(), tell))),
        );
        let Ok(Ok(taken)) = tokio::time::timeout(PATIENCE, told).await else {
            self.roster.disk.sync().await?;
            return self.message_anywhere(&id).await;
        };
        let message = taken?;
        if request.at_once {
            return Ok(message);
        }
        // The host knows its key, so this only waits there for the proof.
        let again = SendRequest {
            text: message.text.clone(),
            key: relay.request.key,
            ..Default::default()
        };
        let proved = async {
            to.host
                .reach()
                .await?
                .ask::<Receipt>(&Call::post(&to.route("/messages"), &again).by(from))
                .await
        };
        Ok(proved.await.map_or(message, |it| it.message))
    }

    pub async fn watch_remote(self: &Arc<Self>, target: &Remote, watcher: &Name) -> Result<()> {
        let name = target.name();
        if let Some(link) = target.host.link().filter(|it| !it.has("workers")) {
            return Err(link.lacks("a watch from another machine"));
        }
        if target.host.mirror().persona(&name).is_none() {
            target
                .host
                .reach()
                .await?
                .exchange(&Call::get(&target.route("/thread"), &[("limit", 1)]))
                .await?;
        }
        self.check_rate(&name, watcher)?;
        self.check_room(watcher)?;
        self.roster.update(&name, |_, _| Ok(()))?;
        if self.roster.store().watch_key(&name, watcher)?.is_none() {
            self.roster
                .accept(watcher, |store, _| {
                    store.add_watch(&name, watcher, Some(&fresh_key()))
                })
                .await?;
        }
        tokio::spawn(self.clone().relay(target.clone(), None));
        Ok(())
    }

    /// Gives a watcher its news, and ends the watch.
    pub(super) fn end_watch(
        &self,
        target: &Name,
        watcher: &Name,
        news: &str,
        key: Option<&str>,
    ) -> Result<MessageId> {
        let text = format!(
            "Clankie watch: {}",
            &news[..news.floor_char_boundary(MAX_MESSAGE_BYTES - 20)]
        );
        let id = self.roster.update(watcher, |store, _| {
            store.remove_watch(target, watcher)?;
            store.add_message(&NewMessage {
                first: false,
                ..NewMessage::opening(watcher, Some(target), Role::System, &text, key)
            })
        })?;
        self.roster.wake(watcher);
        Ok(id)
    }

    pub(super) fn relay_all(self: &Arc<Self>, host: &Host) {
        for to in self
            .roster
            .of_machine(&host.name)
            .iter()
            .filter_map(|it| self.remote(it.as_str()).ok()?)
        {
            tokio::spawn(self.clone().relay(to, None));
        }
    }

    /// Gives a host all that waits for one of its seats. What is left goes with the next link.
    async fn relay(self: Arc<Self>, to: Remote, mut awaited: Option<Awaited>) {
        let (name, turn) = (to.name(), to.host.turn(&to.name()));
        let _turn = turn.lock().await;
        while let Ok(link) = to.host.reach().await {
            let all = async {
                while let Some(id) = { self.roster.store().unrelayed(&name)?.into_iter().next() } {
                    self.relay_message(&link, &to, &id, &mut awaited).await?;
                }
                // After its messages, which a watch waits for.
                self.relay_watches(&link, &to).await
            };
            let Err(failure) = all.await else { return };
            tracing::warn!("{}", clankie_core::text::printable(&failure.detail));
            awaited = None;
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    async fn relay_message(
        &self,
        link: &Link,
        to: &Remote,
        id: &MessageId,
        awaited: &mut Option<Awaited>,
    ) -> Result<()> {
        let name = to.name();
        // From here on it may have arrived, so it cannot be cancelled unasked.
        self.roster
            .accept(&name, |store, _| {
                store.advance(id, MessageState::Sent, Some(KEPT))
            })
            .await?;
        crash::point("relay-stored");
        let (message, relay) = (self.message(id)?, self.roster.store().relay(id)?);
        let mut relay = relay
            .ok_or("it has no route")
            .trying_to(format!("relay {id}"))?;
        let awaited = awaited
            .take_if(|it| it.0 == *id)
            .filter(|it| !it.1.is_closed());
        let mut request = SendRequest {
            text: message.text,
            ..relay.request.clone()
        };
        // Its sender has been told that it is on its way, so it waits behind a dialog.
        request.queue |= awaited.is_none();
        if let Some(from) = message.from.as_ref().filter(|_| !link.has("workers")) {
            request.text = format!(
                "Message from {from}@{}: {}",
                link.naming.origin, request.text
            );
        }
        let sending = async {
            for id in &mut request.attachments {
                let (name, bytes) = self.uploaded(id).await?;
                let upload = Call {
                    method: Method::POST,
                    body: bytes.into(),
                    ..Call::get("/v1/attachments", &AttachmentQuery { name })
                };
                *id = link
                    .read::<Attachment>(link.exchange(&upload).await?.0, false)?
                    .id;
            }
            link.ask::<Receipt>(
                &Call::post(&to.route("/messages"), &request).by(message.from.as_ref()),
            )
            .await
        };
        let taken = match sending.await {
            Err(failure) if failure.reason == Reason::HostAway => return Err(failure),
            taken => taken.map(|it| it.message),
        };
        crash::point("relayed");
        let is_told = awaited.is_some_and(|it| it.1.send(taken.clone()).is_ok());
        self.roster.update(&name, |store, _| match &taken {
            Ok(there) => {
                (relay.id, relay.told) = (Some(there.id.clone()), is_told);
                store.advance(id, MessageState::Delivered, None)?;
                store.save_relay(id, &relay)
            }
            Err(failure) => {
                store.advance(id, MessageState::Failed, Some(&failure.detail))?;
                match is_told {
                    true => store.free_key(id),
                    false => store.add_notice(
                        &name,
                        Need::Failed.word(),
                        &format!("{id} was refused {}", failure.detail),
                    ),
                }
            }
        })
    }

    async fn relay_watches(&self, link: &Link, target: &Remote) -> Result<()> {
        let name = target.name();
        let watchers = self.roster.store().watchers(&name)?;
        for watcher in &watchers {
            let Some(key) = self.roster.store().watch_key(&name, watcher)? else {
                continue;
            };
            let call = Call::post(&target.route("/watch"), &WatchRequest { key: Some(key) })
                .by(Some(watcher));
            match link.exchange(&call).await {
                Err(failure) if failure.reason == Reason::HostAway => return Err(failure),
                Err(failure) => drop(self.end_watch(
                    &name,
                    watcher,
                    &format!("{name} cannot be watched {failure}"),
                    None,
                )?),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    pub(super) fn kept_for(&self, name: &Name) -> Result<Vec<Message>> {
        let ids = self.roster.store().unrelayed(name)?;
        ids.iter()
            .map(|id| {
                self.message(id).map(|it| Message {
                    text: excerpt(&it.text),
                    ..it
                })
            })
            .collect()
    }

    /// Where a message is, once a host has it. One that was kept here has an id of each machine's.
    pub(super) fn relayed(&self, id: &MessageId) -> Result<Option<Remote>> {
        let there = self.roster.store().relay(id)?.and_then(|it| it.id);
        self.remote(there.as_ref().unwrap_or(id).as_str())
    }

    pub async fn message_anywhere(&self, id: &MessageId) -> Result<Message> {
        let Some(Remote { host, address }) = self.relayed(id)? else {
            return self.message(id);
        };
        let asked = async {
            host.reach()
                .await?
                .ask::<Message>(&Call::new(Method::GET, route("messages", &address, "")))
                .await
        };
        match asked.await {
            Err(failure) if failure.reason == Reason::HostAway && id.row().is_some() => {
                Ok(Message {
                    state: MessageState::Sent,
                    detail: Some("its host has it, and is away".into()),
                    ..self.message(id)?
                })
            }
            asked => asked.map(|it| Message {
                id: id.clone(),
                ..it
            }),
        }
    }

    pub async fn cancel_anywhere(&self, id: &MessageId) -> Result<Message> {
        let Some(Remote { host, address }) = self.relayed(id)? else {
            return self
                .cancel(id)
                .await
                .map_err(|failure| match &failure.message {
                    Some(it) if it.state == MessageState::Sent && it.to.host().is_some() => {
                        Failure {
                            detail: format!("{id} may have reached {}", it.to),
                            fix: "cancel it when that machine is back".into(),
                            ..failure
                        }
                    }
                    _ => failure,
                });
        };
        let cancelled: Receipt = host
            .change(
                &Call::new(Method::DELETE, route("messages", &address, "")),
                false,
            )
            .await?;
        Ok(Message {
            id: id.clone(),
            ..cancelled.message
        })
    }
}

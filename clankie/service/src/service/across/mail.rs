//! Messages from a host's seats to those of the machine that leads it. A host connects to nobody,
//! so it keeps them until they are fetched.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::*;
use jiff::Timestamp;
use tokio::task::JoinSet;

use super::Service;
use crate::hosts::{Call, Link};
use crate::store::NewMessage;

/// The host's side.
impl Service {
    /// The persona of a seat that has asked something of this machine from another, if this is one.
    pub fn guest(&self, address: &str) -> Option<Name> {
        let name = Name(address.to_owned());
        let is_guest =
            self.hosts.named(name.host()?).is_err() && self.roster.member(&name, |_| ()).is_ok();
        is_guest.then_some(name)
    }

    pub(in crate::service) async fn leave_mail(
        &self,
        to: &Name,
        request: &SendRequest,
        from: Option<&Name>,
    ) -> Result<Message> {
        check_text(&request.text)?;
        let Some(from) = from.filter(|it| it.host().is_none() && request.attachments.is_empty())
        else {
            let detail = format!("{to} takes only text, from a seat that it has hired or messaged");
            return Err(Failure::new(
                Reason::InvalidRequest,
                detail,
                "send it from the machine that it is on",
            ));
        };
        let key = request.key.clone().unwrap_or_else(clankie_local::fresh_key);
        if let Some(first) = self.keyed(to, Some(&key))? {
            return self.message(&first);
        }
        self.check_room(to)?;
        self.check_rate(from, to)?;
        let new = NewMessage {
            first: false,
            ..NewMessage::opening(to, Some(from), Role::Peer, &request.text, Some(&key))
        };
        self.message(
            &self
                .roster
                .accept(to, |store, _| store.add_message(&new))
                .await?,
        )
    }

    /// Waits for mail to the seats of `origin`.
    pub async fn mail_for(&self, origin: &str, after: i64) -> Result<Vec<Mail>> {
        let mut changes = self.roster.changes();
        loop {
            let mut mail = Vec::new();
            for name in self.roster.of_machine(origin) {
                if self.roster.member(&name, |it| it.has_pending())? {
                    mail.extend(
                        self.roster
                            .update(&name, |store, _| store.take_mail(&name, after))?,
                    );
                }
            }
            if !mail.is_empty() {
                mail.sort_by_key(|it| it.message.id.row());
                mail.truncate(50);
                return self.roster.disk.sync().await.map(|()| mail);
            }
            let _ = changes.changed().await;
        }
    }

    pub fn settle_mail(&self, origin: &str, report: &MailReport) -> Result<()> {
        match self.message(&report.id)?.to {
            to if to.host() == Some(origin) => self
                .roster
                .update(&to, |store, _| store.settle_mail(report)),
            to => Err(Failure::new(
                Reason::UnknownMessage,
                format!("{} is to {to}", report.id),
                "report only on mail that you have fetched",
            )),
        }
    }
}

/// The owner's side.
impl Service {
    pub(super) async fn fetch_mail(self: &Arc<Self>, link: &Arc<Link>) -> Result<Infallible> {
        let (mut query, mut reports) = (MailQuery::default(), JoinSet::new());
        loop {
            let page: Vec<Mail> = link.read(
                link.exchange(&Call::get("/v1/mail", &query)).await?.0,
                false,
            )?;
            for mail in page {
                query.after = mail.message.id.row().unwrap_or(query.after);
                let taken = self.take_mail(link, &mail).await;
                reports.spawn(self.clone().report(link.clone(), mail.message.id, taken));
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            while reports.try_join_next().is_some() {}
            // A host that reads no reports costs no more than this many.
            while reports.len() > MAX_QUEUED {
                reports.join_next().await;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Gives its id here, or None for the news of a watch, whose end nobody waits for.
    async fn take_mail(
        &self,
        link: &Link,
        Mail {
            message,
            key,
            watch,
        }: &Mail,
    ) -> Result<Option<MessageId>> {
        let sender = message.from.as_ref().map_or("", Name::as_str);
        let from = Name(format!("{sender}@{}", link.naming.host));
        let to = Name(
            split_host(message.to.as_str())
                .map_or("", |it| it.0)
                .to_owned(),
        );
        if *watch {
            if self.roster.store().watch_key(&from, &to)?.as_ref() == Some(key) {
                let news = message
                    .text
                    .replacen(&format!(": {sender}"), &format!(": {from}"), 1);
                self.end_watch(
                    &from,
                    &to,
                    news.strip_prefix("Clankie watch: ").unwrap_or(&news),
                    Some(key),
                )?;
            }
            return self.roster.disk.sync().await.map(|()| None);
        }
        let was_hired = self
            .roster
            .record(&from)
            .is_ok_and(|it| it.parent.is_some_and(|(by, _)| by == to));
        if !was_hired
            && self
                .roster
                .store()
                .count_between(&to, &from, Timestamp::UNIX_EPOCH)?
                == 0
        {
            return Err(Failure::new(
                Reason::OwnerOnly,
                format!("{} has not hired or messaged {sender}", message.to),
                "",
            ));
        }
        let request = SendRequest {
            text: message.text.clone(),
            key: Some(format!("{from} {}", excerpt(key))),
            queue: true,
            at_once: true,
            ..Default::default()
        };
        Ok(Some(self.send(&to, &request, Some(&from)).await?.id))
    }

    /// Tells the host how a message ends. If the link is cut first, the host offers it again.
    async fn report(
        self: Arc<Self>,
        link: Arc<Link>,
        id: MessageId,
        taken: Result<Option<MessageId>>,
    ) -> Result<()> {
        let (state, reply, detail) = match taken {
            Ok(None) => (MessageState::Answered, None, None),
            Ok(Some(here)) => {
                let settled = || Ok(Some(self.message(&here)?).filter(|it| it.state.is_settled()));
                let Message {
                    state,
                    reply,
                    detail,
                    ..
                } = self
                    .roster
                    .until(&[self.message(&here)?.to], settled)
                    .await?;
                (state, reply, detail)
            }
            Err(failure) => (MessageState::Failed, None, Some(failure.detail)),
        };
        link.exchange(&Call::post(
            "/v1/mail",
            &MailReport {
                id,
                state,
                reply,
                detail,
            },
        ))
        .await
        .map(drop)
    }
}

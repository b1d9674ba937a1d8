//! Every persona, as stored and as last seen, and the one way to change them.

mod addresses;
mod member;

mod snapshot;
mod watches;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::time::Instant;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    Binding, Doing, Live, Message, MessageId, MessageState, Name, Need, Quota, Status,
};
use clankie_local::clock::now;
use clankie_local::herdr::Session;
use clankie_store::{PersonaRecord, Store, Stored, Transaction};
use jiff::Timestamp;
use tokio::sync::watch;

pub use member::Member;
use member::Summary;

use crate::lock;
use crate::mailbox::Mailbox;

pub struct Roster {
    binding: watch::Sender<Binding>,
    store: Store,
    members: Mutex<BTreeMap<Name, Member>>,
    /// Those that are not finished, so that a long past slows no listing. It is locked after `members`.
    current: Mutex<BTreeSet<Name>>,
    addresses: Mutex<addresses::Addresses>,
    /// The latest word on each window of each account.
    quota: Mutex<Vec<Quota>>,
    cursor: watch::Sender<u64>,
}

impl Roster {
    pub fn open(store: Store, binding: Binding) -> Result<Self> {
        // From the clock, so that it grows across restarts.
        let cursor = now().as_microsecond().unsigned_abs();
        let mut members = BTreeMap::new();
        let mut addresses = addresses::Addresses::default();
        for (name, record) in store.personas()? {
            addresses.reseat(&name, None, record.seat.as_ref());
            let summary = Summary::read(&store, &name)?;
            members.insert(name, Member::new(record, summary, cursor));
        }
        let current = members.iter().filter(|it| !it.1.record.is_finished());
        let quota = members
            .values()
            .flat_map(|it| it.record.gauge.quota.clone());
        Ok(Self {
            quota: Mutex::new(Quota::current(quota, now())),
            current: Mutex::new(current.map(|it| it.0.clone()).collect()),
            binding: watch::Sender::new(binding),
            store,
            members: Mutex::new(members),
            addresses: Mutex::new(addresses),
            cursor: watch::Sender::new(cursor),
        })
    }

    /// What `pick` gives for each persona, in the order of their names. It must not use the roster.
    pub fn select<T>(&self, mut pick: impl FnMut(&Name, &Member) -> Option<T>) -> Vec<T> {
        lock(&self.members)
            .iter()
            .filter_map(|(name, it)| pick(name, it))
            .collect()
    }

    /// As `select`, less the closed personas that have no work, of which there may be thousands.
    pub fn select_current<T>(&self, mut pick: impl FnMut(&Name, &Member) -> Option<T>) -> Vec<T> {
        let members = lock(&self.members);
        let current = self.current(&members).into_iter();
        current.filter_map(|(name, it)| pick(name, it)).collect()
    }

    /// How much of each account's limits is used, until they reset.
    pub fn quota(&self) -> Vec<Quota> {
        Quota::current(lock(&self.quota).clone(), now())
    }

    /// The first that `select` would give.
    pub fn find<T>(&self, mut pick: impl FnMut(&Name, &Member) -> Option<T>) -> Option<T> {
        lock(&self.members)
            .iter()
            .find_map(|(name, it)| pick(name, it))
    }

    pub fn message(&self, id: &MessageId) -> Result<Message> {
        self.store
            .plain_message(id)?
            .ok_or_else(|| unknown_message(id))
    }

    /// As [`Roster::keyed`], but it refuses a key that another sender or another text has used.
    pub fn repeated(
        &self,
        to: &Name,
        key: Option<&str>,
        from: Option<&Name>,
        is_same: impl FnOnce(&str) -> bool,
    ) -> Result<Option<MessageId>> {
        match key
            .map(|key| self.store.message_by_key(to, key))
            .transpose()?
            .flatten()
        {
            Some(first) if first.from.as_ref() != from || !is_same(&first.text) => {
                Err(Failure::new(
                    Reason::InvalidRequest,
                    format!(
                        "that id was used for {}, which is another message to {to}",
                        first.id
                    ),
                    "nothing was sent; give a new message a new --id",
                ))
            }
            first => Ok(first.map(|it| it.id)),
        }
    }

    /// The message that was stored under a request's key.
    pub fn keyed(&self, name: &Name, key: Option<&str>) -> Result<Option<MessageId>> {
        let found = key
            .map(|key| self.store.message_by_key(name, key))
            .transpose()?;
        Ok(found.flatten().map(|message| message.id))
    }

    pub fn stored(&self, id: &MessageId) -> Result<Stored> {
        self.store.message(id)?.ok_or_else(|| unknown_message(id))
    }

    /// For reading. A write to a persona's thread or messages goes through [`Roster::update`].
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn binding(&self) -> Binding {
        self.binding.borrow().clone()
    }

    /// Whether the fleet's server has one of the fork's features.
    pub(crate) fn has_feature(&self, name: &str) -> bool {
        self.binding.borrow().features.iter().any(|it| it == name)
    }

    pub(crate) fn rebind(&self, binding: Binding) {
        if binding != self.binding() {
            self.binding.send_replace(binding);
            self.changed();
        }
    }

    pub(crate) fn bindings(&self) -> watch::Receiver<Binding> {
        self.binding.subscribe()
    }

    /// The herdr session that the fleet is in.
    pub fn herdr(&self) -> Session {
        Session::new(&self.binding.borrow().socket_path)
    }

    /// Changes whenever the snapshot may have.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.cursor.subscribe()
    }

    pub fn changed(&self) -> u64 {
        self.cursor.send_modify(|cursor| *cursor += 1);
        *self.cursor.borrow()
    }

    pub fn member<T>(&self, name: &Name, read: impl FnOnce(&Member) -> T) -> Result<T> {
        self.change_member(name, |it| read(it))
    }

    fn change_member<T>(&self, name: &Name, change: impl FnOnce(&mut Member) -> T) -> Result<T> {
        lock(&self.members)
            .get_mut(name)
            .map(change)
            .ok_or_else(|| unknown_seat(name.as_str()))
    }

    pub fn record(&self, name: &Name) -> Result<PersonaRecord> {
        self.member(name, |member| PersonaRecord::clone(&member.record))
    }

    pub fn queued(&self, name: &Name) -> usize {
        self.member(name, |member| member.summary.queued)
            .or_else(|_| self.store.count_in(name, MessageState::Queued))
            .unwrap_or(0)
    }

    /// Changes what is stored for a seat of another machine, which has no persona here.
    pub fn update_outgoing<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let result = self.store.transaction(change)?;
        self.changed();
        Ok(result)
    }

    /// Changes a persona and its messages in one transaction, and tells whoever waits. A persona
    /// that does not exist starts as a closed one.
    pub fn update<T>(
        &self,
        name: &Name,
        change: impl FnOnce(&Transaction, &mut PersonaRecord) -> Result<T>,
    ) -> Result<T> {
        if name.host().is_some() {
            return self.update_outgoing(|store| change(store, &mut PersonaRecord::default()));
        }
        let old = self.member(name, |it| it.record.clone()).ok();
        let old = old.as_deref();
        let mut record = old.cloned().unwrap_or_default();
        let work = |store: &Transaction| {
            let before = store.changes();
            let result = change(store, &mut record)?;
            let stale = old.is_none() || store.changes() != before;
            let summary = stale.then(|| Summary::read(store, name)).transpose()?;
            let old_feed = old.and_then(|it| Some(&it.tail.as_ref()?.path));
            if let Some(tail) = record.tail.as_ref().filter(|it| Some(&it.path) != old_feed) {
                store.add_feed(name, &tail.path)?;
            }
            if old != Some(&record) {
                store.save_persona(name, &record)?;
            }
            Ok((result, summary))
        };
        let (result, summary) = self.store().transaction(work)?;
        if summary.is_none() && old == Some(&record) {
            return Ok(result);
        }

        let cursor = self.changed();
        let left = old.and_then(|old| old.seat.as_ref());
        lock(&self.addresses).reseat(name, left, record.seat.as_ref());
        if old.map(|it| &it.gauge.quota) != Some(&record.gauge.quota) {
            let all = [record.gauge.quota.clone(), self.quota()].concat();
            *lock(&self.quota) = Quota::current(all, now());
        }
        let mut members = lock(&self.members);
        match record.is_finished() {
            true => lock(&self.current).remove(name),
            false => lock(&self.current).insert(name.clone()),
        };
        match (members.get_mut(name), summary) {
            (Some(member), summary) => {
                member.record = record.into();
                let thread_changed = summary.map(|summary| member.summary = summary).is_some();
                member
                    .revision
                    .send_modify(|it| *it = if thread_changed { cursor } else { *it });
            }
            (None, Some(summary)) => {
                drop(members.insert(name.clone(), Member::new(record, summary, cursor)))
            }
            (None, None) => {}
        }
        Ok(result)
    }

    /// As `update`, for what a caller is told has been accepted. It survives a power cut.
    pub async fn accept<T>(
        &self,
        name: &Name,
        change: impl FnOnce(&Transaction, &mut PersonaRecord) -> Result<T>,
    ) -> Result<T> {
        let result = self.update(name, change)?;
        self.store().sync().await.map(|()| result)
    }

    /// Adds a line of Clankie's own to a persona's thread.
    pub fn note(&self, name: &Name, text: &str) -> Result<()> {
        self.update(name, |store, _| store.note(name, text))
    }

    /// Takes note that a persona's stored seat has an actor.
    pub(crate) fn attended(&self, name: &Name, mailbox: Mailbox, status: Status) -> Result<()> {
        self.change_member(name, |it| it.mailbox = Some(mailbox))?;
        self.changed();
        self.observe(name, Live::plain(status))
    }

    pub(crate) fn note_feed_lag(&self, name: &Name, since: Option<Instant>) -> Result<()> {
        self.change_member(name, |it| it.ahead_of_feed = since)
    }

    /// Takes note that a persona's seat is gone from the store.
    pub fn unseated(&self, name: &Name, why: Failure) -> Result<()> {
        self.change_member(name, |member| {
            (member.mailbox, member.departure) = (None, Some(why))
        })?;
        self.changed();
        self.note_stall(name, None)?;
        self.note_doing(name, Doing::default())?;
        self.observe(name, Live::plain(Status::Unknown))
    }

    /// Removes a persona without a seat whose thread has at most `lines` entries. Returns whether it did.
    pub(crate) fn forget_if_silent(&self, name: &Name, lines: u32) -> Result<bool> {
        let silent =
            self.record(name)?.stage().is_vacant() && !self.store.has_more_entries(name, lines)?;
        // A task outlasts an agent that never started.
        let silent = silent && self.store.brief(name)?.is_none();
        if silent {
            self.forget(std::slice::from_ref(name))?;
        }
        Ok(silent)
    }

    /// Removes closed personas, with all that they said.
    pub fn forget(&self, names: &[Name]) -> Result<()> {
        self.store()
            .transaction(|store| names.iter().try_for_each(|it| store.forget(it)))?;
        lock(&self.members).retain(|name, _| !names.contains(name));
        lock(&self.current).retain(|name| !names.contains(name));
        lock(&self.quota).retain(|it| !names.contains(&it.seat));
        self.changed();
        Ok(())
    }

    /// Takes what a seat's actor saw.
    pub fn observe(&self, name: &Name, live: Live) -> Result<()> {
        let (was_held, news, hold) = self.change_member(name, |member| {
            let (was_held, news) = (member.live.hold.is_some(), member.live != live);
            if member.live.status != live.status {
                member.since = now();
            }
            if member.live.hold != live.hold {
                member.held_since = now();
            }
            if news {
                member.live = live;
                member.revision.send_modify(|_| {});
            }
            (was_held, news, member.hold())
        })?;
        if news {
            self.changed();
            self.announce_hold(name, was_held)?;
        }
        if (news || hold.is_some()) && self.queued(name) > 0 {
            self.update(name, |store, _| {
                store.hold_queue(name, hold.map(Need::word))
            })?;
        }
        self.fire_watches(name, false)
    }

    /// Makes a notice of a hold that the owner has not been told of.
    fn announce_hold(&self, name: &Name, was_held: bool) -> Result<()> {
        let (seen, told) = self.member(name, |it| {
            (it.live.attention(it.held_since), it.record.told.clone())
        })?;
        let seen = seen.map(|it| (it.kind, it.detail));
        // A new service has yet to see the hold that the last one told of.
        if seen == told || seen.is_none() && !was_held {
            return Ok(());
        }
        self.update(name, |store, record| {
            record.told.clone_from(&seen);
            seen.map_or(Ok(()), |(kind, detail)| {
                store.add_notice(name, kind.word(), &detail)
            })
        })
    }

    /// Takes note that a seat has stalled, and tells the owner, or that it no longer has.
    pub(crate) fn note_stall(&self, name: &Name, silent_since: Option<Timestamp>) -> Result<()> {
        if self.member(name, |it| it.silent_since.is_some())? == silent_since.is_some() {
            return Ok(());
        }
        let stall = self.change_member(name, |member| {
            member.silent_since = silent_since;
            member.revision.send_modify(|_| {});
            member.stall()
        })?;
        self.changed();
        stall.map_or(Ok(()), |it| {
            self.update(name, |store, _| {
                store.add_notice(name, it.kind.word(), &it.detail)
            })
        })
    }

    pub fn note_doing(&self, name: &Name, doing: Doing) -> Result<()> {
        if self.change_member(name, |it| {
            std::mem::replace(&mut it.doing, doing.clone()) != doing
        })? {
            self.member(name, |it| it.revision.send_modify(|_| {}))?;
            self.changed();
        }
        Ok(())
    }

    /// Waits until `check` gives something. It runs again whenever one of `names` changes.
    pub async fn until<T>(
        &self,
        names: &[Name],
        mut check: impl FnMut() -> Result<Option<T>>,
    ) -> Result<T> {
        let subscribe = |name| self.member(name, |member| member.revision.subscribe());
        let mut revisions = names.iter().map(subscribe).collect::<Result<Vec<_>>>()?;
        loop {
            if let Some(found) = check()? {
                return Ok(found);
            }
            let changes = revisions
                .iter_mut()
                .map(|revision| Box::pin(revision.changed()));
            if let (Err(_), gone, _) = futures_util::future::select_all(changes).await {
                return Err(unknown_seat(names[gone].as_str()));
            }
        }
    }
}

fn unknown_seat(target: &str) -> Failure {
    Failure::new(
        Reason::UnknownSeat,
        format!("there is no agent {target:?}"),
        "`clankie roster` lists the agents, and `clankie hire NAME` adds one",
    )
}

fn unknown_message(id: &MessageId) -> Failure {
    Failure::new(
        Reason::UnknownMessage,
        format!("there is no message {:?}", id.as_str()),
        "`clankie thread NAME` shows the ids of an agent's messages, unless it was forgotten or the store was replaced",
    )
}

//! Every persona, as stored and as last seen, and the one way to change them.

mod addresses;
mod member;
mod snapshot;
mod watches;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{Binding, Hold, Live, MessageId, Name, Status};
use clankie_local::clock::now;
use tokio::sync::watch;

use member::Digest;

pub use member::Member;

use crate::lock;
use crate::store::{Disk, PersonaRecord, Stage, Store, Stored};

pub struct Roster {
    pub disk: Disk,
    pub binding: watch::Sender<Binding>,
    store: Mutex<Store>,
    members: Mutex<BTreeMap<Name, Member>>,
    addresses: Mutex<addresses::Addresses>,
    cursor: watch::Sender<u64>,
}

impl Roster {
    pub fn open(path: &Path, store: Store, binding: Binding) -> Result<Self> {
        // From the clock, so that it grows across restarts.
        let cursor = now().as_microsecond().unsigned_abs();
        let mut members = BTreeMap::new();
        let mut addresses = addresses::Addresses::default();
        for (name, record) in store.personas()? {
            addresses.reseat(&name, None, record.seat.as_ref());
            let digest = Digest::read(&store, &name)?;
            members.insert(name, Member::new(record, digest, cursor));
        }
        Ok(Self {
            disk: Disk::start(path)?,
            binding: watch::Sender::new(binding),
            store: Mutex::new(store),
            members: Mutex::new(members),
            addresses: Mutex::new(addresses),
            cursor: watch::Sender::new(cursor),
        })
    }

    pub fn members(&self) -> MutexGuard<'_, BTreeMap<Name, Member>> {
        lock(&self.members)
    }

    pub fn stored(&self, id: &MessageId) -> Result<Stored> {
        self.store().message(id)?.ok_or_else(|| {
            let fix = "`clankie thread NAME` shows the ids of a persona's messages";
            Failure::new(
                Reason::UnknownMessage,
                format!("there is no message {:?}", id.as_str()),
                fix,
            )
        })
    }

    pub fn store(&self) -> MutexGuard<'_, Store> {
        lock(&self.store)
    }

    pub fn binding(&self) -> Binding {
        self.binding.borrow().clone()
    }

    /// Changes whenever the snapshot may have.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.cursor.subscribe()
    }

    pub fn changed(&self) -> u64 {
        self.cursor.send_modify(|cursor| *cursor += 1);
        *self.cursor.borrow()
    }

    pub fn member<T>(&self, name: &Name, read: impl FnOnce(&mut Member) -> T) -> Result<T> {
        lock(&self.members)
            .get_mut(name)
            .map(read)
            .ok_or_else(|| unknown_seat(name.as_str()))
    }

    pub fn record(&self, name: &Name) -> Result<PersonaRecord> {
        self.member(name, |member| member.record.clone())
    }

    pub fn queued(&self, name: &Name) -> usize {
        self.member(name, |member| member.digest.queued)
            .unwrap_or(0)
    }

    /// Changes a persona and its messages in one transaction, and tells whoever waits. A persona
    /// that does not exist starts as a closed one.
    pub fn update<T>(
        &self,
        name: &Name,
        change: impl FnOnce(&Store, &mut PersonaRecord) -> Result<T>,
    ) -> Result<T> {
        let old = self.record(name).ok();
        let mut record = old.clone().unwrap_or_default();
        let work = |store: &Store| {
            let before = store.changes();
            let result = change(store, &mut record)?;
            let stale = old.is_none() || store.changes() != before;
            let digest = stale.then(|| Digest::read(store, name)).transpose()?;
            if old.as_ref() != Some(&record) {
                store.save_persona(name, &record)?;
            }
            Ok((result, digest))
        };
        let (result, digest) = self.store().atomically(work)?;
        if digest.is_none() && old.as_ref() == Some(&record) {
            return Ok(result);
        }
        self.disk.note_commit();
        let cursor = self.changed();
        let left = old.as_ref().and_then(|old| old.seat.as_ref());
        lock(&self.addresses).reseat(name, left, record.seat.as_ref());
        let mut members = lock(&self.members);
        match (members.get_mut(name), digest) {
            (Some(member), digest) => {
                member.record = record;
                let thread_changed = digest.map(|digest| member.digest = digest).is_some();
                member
                    .revision
                    .send_modify(|it| *it = if thread_changed { cursor } else { *it });
            }
            (None, Some(digest)) => {
                drop(members.insert(name.clone(), Member::new(record, digest, cursor)))
            }
            (None, None) => {}
        }
        Ok(result)
    }

    /// As `update`, for what a caller is told has been accepted. It survives a power cut.
    pub async fn accept<T>(
        &self,
        name: &Name,
        change: impl FnOnce(&Store, &mut PersonaRecord) -> Result<T>,
    ) -> Result<T> {
        let result = self.update(name, change)?;
        self.disk.sync().await.map(|()| result)
    }

    /// Takes note that a persona's seat is gone from the store.
    pub fn unseated(&self, name: &Name, why: Failure) -> Result<()> {
        self.member(name, |member| {
            (member.mailbox, member.departure) = (None, Some(why))
        })?;
        self.changed();
        self.observe(name, Live::plain(Status::Unknown))?;
        // An agent that the owner started and never spoke to leaves no trace.
        let lost = self.record(name)?.stage == Stage::Lost;
        if lost && (self.store()).atomically(|store| store.forget_if_silent(name))? {
            self.members().remove(name);
        }
        Ok(())
    }

    /// Takes what a seat's actor saw.
    pub fn observe(&self, name: &Name, live: Live) -> Result<()> {
        let detail = live.hold.map(Hold::word);
        let (was_held, news) = self.member(name, |member| {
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
            (was_held, news)
        })?;
        if news {
            self.changed();
        }
        if (was_held || detail.is_some()) && self.queued(name) > 0 {
            self.update(name, |store, _| store.hold_queue(name, detail))?;
        }
        self.fire_watches(name, false)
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
        format!("there is no seat {target:?}"),
        "`clankie roster` lists the seats, and `clankie hire NAME` adds one",
    )
}

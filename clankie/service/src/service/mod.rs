//! The one service behind HTTP, the CLI, MCP and the console.
//!
//! It runs on one thread, so whatever happens between two `await`s happens at once.

mod addresses;
mod census;
mod crew;
pub mod daemon;
mod fleet;
mod follow;
mod hire;
mod keyboard;
mod log;
mod messages;
mod placement;
mod relocate;
mod resume;
mod roster;
mod seating;
mod tickets;
mod wait;
mod worktree;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use tokio::sync::{Notify, Semaphore, watch};

pub use hire::district;
pub use keyboard::owner_only;
pub use messages::needs_owner;

use crate::seat::{Files, Handle};
use crate::store::{Disk, PersonaRecord, Store};
use clankie_core::Build;
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::Dialog;
use clankie_core::model::HerdrSettings;
use clankie_core::model::{Binding, Latest, Message, MessageState, Name, Status, excerpt};
use clankie_local::clock::now;
use clankie_local::paths::Paths;

/// How many seats may be between a paste and its Enter, so that each stays within its window.
const TYPISTS: usize = 16;

pub struct Service {
    pub paths: Paths,
    pub build: Build,
    pub url: String,
    pub files: Files,
    pub disk: Disk,
    pub typists: Semaphore,
    pub tickets: tickets::Tickets,
    /// Asks the service to stop.
    pub stop: Notify,
    /// As they were at the start.
    settings: HerdrSettings,
    store: Mutex<Store>,
    members: Mutex<BTreeMap<Name, Member>>,
    addresses: Mutex<addresses::Addresses>,
    binding: watch::Sender<Binding>,
    cursor: watch::Sender<u64>,
    /// Held while the bundled server is started or given up for stopped.
    reviving: tokio::sync::Mutex<()>,
    /// Held while a pane is made, so that a district gets one workspace.
    placing: tokio::sync::Mutex<()>,
}

/// A persona, with what is known of it beyond the store.
struct Member {
    record: PersonaRecord,
    live: Live,
    since: Timestamp,
    digest: Digest,
    handle: Option<Arc<Handle>>,
    /// Sent at every change. Its value grows when the thread changes.
    revision: watch::Sender<u64>,
    /// Held while its pane is closed or made.
    gate: Arc<tokio::sync::Mutex<()>>,
    /// Why its last seat ended.
    departure: String,
}

/// What a seat's task last saw.
#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub status: Status,
    pub dialog: Option<Dialog>,
    pub hold: Option<Hold>,
}

impl Live {
    pub fn plain(status: Status) -> Self {
        Self {
            status,
            dialog: None,
            hold: (status == Status::Blocked).then_some(Hold::Dialog),
        }
    }
}

/// What only the owner can get out of a message's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Dialog,
    Draft,
    Screen,
}

/// What the roster needs of a persona's messages, so that it need not ask the store.
struct Digest {
    queued: usize,
    in_flight: usize,
    last_message: Option<Message>,
    latest: Option<Latest>,
}

impl Digest {
    fn read(store: &Store, name: &Name) -> Result<Self> {
        let shorten = |message: Message| Message {
            text: excerpt(&message.text),
            reply: message.reply.as_deref().map(excerpt),
            ..message
        };
        Ok(Self {
            queued: store.count_in(name, MessageState::Queued)?,
            in_flight: store.count_in(name, MessageState::Sent)?
                + store.count_in(name, MessageState::Delivered)?,
            last_message: store.last_message(name)?.map(shorten),
            latest: store.latest(name)?,
        })
    }
}

impl Member {
    fn new(record: PersonaRecord, digest: Digest, revision: u64) -> Self {
        Self {
            record,
            live: Live::plain(Status::Unknown),
            since: now(),
            digest,
            handle: None,
            revision: watch::Sender::new(revision),
            gate: Arc::default(),
            departure: String::new(),
        }
    }

    /// Nothing runs, and nothing is about to.
    fn is_at_rest(&self) -> bool {
        self.live.status == Status::Idle && !self.has_pending()
    }

    /// Whether a message to it is queued or in flight.
    fn has_pending(&self) -> bool {
        self.digest.queued + self.digest.in_flight > 0
    }
}

/// A panic in one request does not take the others down with it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Service {
    fn new(
        paths: Paths,
        build: Build,
        url: String,
        settings: HerdrSettings,
        store: Store,
        binding: Binding,
    ) -> Result<Arc<Self>> {
        // From the clock, so that it grows across restarts.
        let cursor = now().as_microsecond().unsigned_abs();
        let mut members = BTreeMap::new();
        let mut addresses = addresses::Addresses::default();
        for (name, record) in store.personas()? {
            addresses.reseat(&name, None, record.seat.as_ref());
            let digest = Digest::read(&store, &name)?;
            members.insert(name, Member::new(record, digest, cursor));
        }
        Ok(Arc::new(Self {
            disk: Disk::start(&paths.store())?,
            paths,
            build,
            url,
            files: Files::start(),
            typists: Semaphore::new(TYPISTS),
            tickets: Default::default(),
            stop: Notify::new(),
            settings,
            store: Mutex::new(store),
            members: Mutex::new(members),
            addresses: Mutex::new(addresses),
            binding: watch::Sender::new(binding),
            cursor: watch::Sender::new(cursor),
            reviving: tokio::sync::Mutex::default(),
            placing: tokio::sync::Mutex::default(),
        }))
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

    fn changed(&self) -> u64 {
        self.cursor.send_modify(|cursor| *cursor += 1);
        *self.cursor.borrow()
    }

    fn member<T>(&self, name: &Name, read: impl FnOnce(&mut Member) -> T) -> Result<T> {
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
        self.commit(name, change)
    }

    /// As `update`, for what a caller is told has been accepted.
    pub async fn accept<T>(
        &self,
        name: &Name,
        change: impl FnOnce(&Store, &mut PersonaRecord) -> Result<T>,
    ) -> Result<T> {
        let result = self.commit(name, change)?;
        self.disk.sync().await.map(|()| result)
    }

    fn commit<T>(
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

    /// Takes what a seat's task saw.
    pub fn observe(&self, name: &Name, live: Live) -> Result<()> {
        let detail = live.hold.map(|hold| match hold {
            Hold::Dialog => "dialog",
            Hold::Draft => "draft",
            Hold::Screen => "unrecognised_screen",
        });
        let (was_held, news) = self.member(name, |member| {
            let (was_held, news) = (member.live.hold.is_some(), member.live != live);
            if member.live.status != live.status {
                member.since = now();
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
    async fn until<T>(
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

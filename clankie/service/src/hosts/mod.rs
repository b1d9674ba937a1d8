//! Other machines: the connection to each, and what it has said.

mod call;
mod changes;
mod link;
mod mirror;
mod naming;
mod tunnel;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{FleetChange, HostState, Name};
use clankie_local::clock::{local, now};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::timeout;

pub use call::{Call, route};
pub use changes::Changes;
pub use link::Link;
pub use naming::Naming;
pub use tunnel::Tunnel;

use crate::lock;
use crate::store::HostRecord;
use mirror::Mirror;

/// How long a request waits for a service's first try at a host.
const FIRST_TRY: Duration = Duration::from_secs(12);
/// How long a request that is safe to repeat waits for a link that was cut under it.
const MENDING: Duration = Duration::from_secs(20);
/// The roster has what a request did by now, unless the link is very slow.
const CATCHING_UP: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum State {
    Connecting,
    Up(Arc<Link>),
    Down(Failure),
}

pub struct Host {
    pub name: String,
    pub state: watch::Sender<State>,
    record: Mutex<HostRecord>,
    mirror: Mutex<Mirror>,
    cursor: watch::Sender<u64>,
    /// Held while a seat's messages are relayed, so that they keep their order.
    turns: Mutex<HashMap<Name, Arc<tokio::sync::Mutex<()>>>>,
    /// The keys of its latest hires, whose set-up may be asked about.
    hires: Mutex<VecDeque<String>>,
    /// The task that keeps it connected.
    keeper: Mutex<Option<AbortHandle>>,
}

#[derive(Default)]
pub struct Hosts(Mutex<BTreeMap<String, Arc<Host>>>);

impl Hosts {
    pub fn all(&self) -> Vec<Arc<Host>> {
        lock(&self.0).values().cloned().collect()
    }

    pub fn named(&self, name: &str) -> Result<Arc<Host>> {
        let fix =
            "`clankie host list` shows the hosts, and `clankie host add NAME TARGET` adds one";
        lock(&self.0).get(name).cloned().ok_or_else(|| {
            Failure::new(
                Reason::UnknownHost,
                format!("there is no host {name:?}"),
                fix,
            )
        })
    }

    pub fn add(&self, name: &str, record: HostRecord) -> Arc<Host> {
        let host = Arc::new(Host {
            name: name.to_owned(),
            state: watch::Sender::new(State::Connecting),
            mirror: Mirror::of(&record.personas).into(),
            record: record.into(),
            cursor: watch::Sender::new(0),
            turns: Mutex::default(),
            hires: Mutex::default(),
            keeper: Mutex::default(),
        });
        lock(&self.0).insert(name.to_owned(), host.clone());
        host
    }

    pub fn remove(&self, name: &str) {
        if let Some(host) = lock(&self.0).remove(name) {
            host.keep_with(None);
            host.state.send_replace(State::Down(Failure::new(
                Reason::UnknownHost,
                format!("{name} was removed"),
                "`clankie host add` adds it again",
            )));
        }
    }
}

impl Host {
    pub fn record(&self) -> MutexGuard<'_, HostRecord> {
        lock(&self.record)
    }

    pub fn mirror(&self) -> MutexGuard<'_, Mirror> {
        lock(&self.mirror)
    }

    /// Its record, with its personas as they are now.
    pub fn stamped(&self) -> HostRecord {
        let mut record = self.record();
        (record.since, record.personas) = (now(), self.mirror().personas().cloned().collect());
        record.clone()
    }

    /// Says whether anyone has come or gone.
    pub fn take(&self, change: FleetChange) -> bool {
        self.cursor.send_replace(change.cursor);
        self.mirror().take(change)
    }

    pub fn keep_with(&self, keeper: Option<AbortHandle>) {
        std::mem::replace(&mut *lock(&self.keeper), keeper)
            .iter()
            .for_each(AbortHandle::abort);
    }

    pub fn turn(&self, name: &Name) -> Arc<tokio::sync::Mutex<()>> {
        lock(&self.turns).entry(name.clone()).or_default().clone()
    }

    pub fn note_hire(&self, key: &str) {
        let mut hires = lock(&self.hires);
        hires.push_front(key.to_owned());
        hires.truncate(100);
    }

    pub fn has_hire(&self, key: &str) -> bool {
        lock(&self.hires).iter().any(|it| it == key)
    }

    pub fn link(&self) -> Option<Arc<Link>> {
        match &*self.state.borrow() {
            State::Up(link) => Some(link.clone()),
            _ => None,
        }
    }

    pub fn standing(&self) -> (HostState, Option<Failure>) {
        match &*self.state.borrow() {
            State::Connecting => (HostState::Connecting, None),
            State::Up(_) => (HostState::Connected, None),
            State::Down(why) if why.reason == Reason::HostAway => {
                (HostState::Away, Some(why.clone()))
            }
            State::Down(why) => (HostState::Refused, Some(why.clone())),
        }
    }

    /// Its link, or why there is none.
    pub async fn reach(&self) -> Result<Arc<Link>> {
        let _ = timeout(
            FIRST_TRY,
            self.state
                .subscribe()
                .wait_for(|it| !matches!(it, State::Connecting)),
        )
        .await;
        self.link().ok_or_else(|| {
            let waiting = || {
                Failure::new(
                    Reason::HostAway,
                    "it has not answered yet",
                    "try again in a moment",
                )
            };
            let Failure { detail, fix, .. } = self.standing().1.unwrap_or_else(waiting);
            Failure::new(
                Reason::HostAway,
                format!(
                    "{} has been away since {}: {detail}",
                    self.name,
                    local(self.record().since)
                ),
                fix,
            )
        })
    }

    /// Waits for a link other than `cut`. It fails when the host needs the owner.
    async fn mended(&self, cut: Option<&Arc<Link>>) -> Result<Arc<Link>> {
        let mut states = self.state.subscribe();
        loop {
            let state = states.borrow_and_update().clone();
            match state {
                State::Up(link) if cut.is_none_or(|cut| !Arc::ptr_eq(cut, &link)) => {
                    return Ok(link);
                }
                State::Down(why) if why.reason != Reason::HostAway => return Err(why),
                // One connection of many may have failed alone.
                State::Up(link)
                    if timeout(Duration::from_secs(1), states.changed())
                        .await
                        .is_err() =>
                {
                    return Ok(link);
                }
                State::Up(_) => {}
                _ => drop(states.changed().await),
            }
        }
    }

    /// Does `work` until the link is not cut under it, for however long the host is away.
    pub async fn through_cuts<T, F: Future<Output = Result<T>>>(
        &self,
        work: impl Fn(Arc<Link>) -> F,
    ) -> Result<T> {
        let mut link = self.mended(None).await?;
        loop {
            match work(link.clone()).await {
                Err(failure) if failure.reason == Reason::HostAway => {
                    link = self.mended(Some(&link)).await?
                }
                done => return done,
            }
        }
    }

    /// Makes a call, and returns once the roster here shows what it did. One with a key is repeated
    /// if the link is cut for a moment.
    pub async fn change<T: DeserializeOwned>(&self, call: &Call, has_key: bool) -> Result<T> {
        let (mut link, mut cut_at) = (self.reach().await?, None::<Instant>);
        let (value, cursor) = loop {
            match link.exchange(call).await {
                Err(failure) if has_key && failure.reason == Reason::HostAway => {
                    let left =
                        MENDING.saturating_sub(cut_at.get_or_insert_with(Instant::now).elapsed());
                    link = timeout(left, self.mended(Some(&link)))
                        .await
                        .ok()
                        .filter(|_| !left.is_zero())
                        .ok_or(failure)??;
                }
                done => break done?,
            }
        };
        self.catch_up(cursor).await;
        link.read(value, true)
    }

    /// Waits until the roster here is as new as an answer that named `cursor`.
    pub async fn catch_up(&self, cursor: Option<u64>) {
        // The first release names no cursor, and tells of a change within this time.
        let (cursor, limit) = cursor.map_or((u64::MAX, Duration::from_millis(60)), |it| {
            (it, CATCHING_UP)
        });
        let _ = timeout(limit, self.cursor.subscribe().wait_for(|it| *it >= cursor)).await;
    }
}

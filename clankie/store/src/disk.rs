//! What waits for the disk, on a thread of its own: syncing the store's log, and folding that log
//! into the store's file.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use clankie_core::failure::{Attempt, Failure, Reason, Result};
use rusqlite::Connection;
use tokio::sync::oneshot;

use crate::failed;

/// A transaction writes about four pages, so this keeps the log near SQLite's own 4 MiB.
const COMMITS_PER_FOLD: usize = 250;
const SHARING_TIME: Duration = Duration::from_millis(50);

enum Job {
    Fold,
    Sync(oneshot::Sender<Result<()>>),
    /// Answered by the next sync that someone else asks for.
    Share(oneshot::Sender<Result<()>>),
    Finish(oneshot::Sender<Result<()>>),
}

pub struct Disk {
    jobs: mpsc::Sender<Job>,
    commits: AtomicUsize,
}

impl Disk {
    /// For a store that is open.
    pub fn start(store: &Path) -> Result<Self> {
        let db = Connection::open(store).map_err(failed)?;
        db.execute_batch("PRAGMA fullfsync = ON").map_err(failed)?;
        let (log, (jobs, queue)) = (store.with_extension("db-wal"), mpsc::channel());
        std::thread::spawn(move || work(&db, &log, &queue));
        Ok(Self {
            jobs,
            commits: 0.into(),
        })
    }

    /// For a store that is only read.
    pub fn stopped() -> Self {
        Self {
            jobs: mpsc::channel().0,
            commits: 0.into(),
        }
    }

    pub fn note_commit(&self) {
        if (self.commits.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(COMMITS_PER_FOLD) {
            let _ = self.jobs.send(Job::Fold);
        }
    }

    /// Returns once all that was committed before would survive a power cut. It is for what cannot
    /// be learnt again from a harness: what was accepted, and what may have been entered.
    pub async fn sync(&self) -> Result<()> {
        self.ask(Job::Sync).await
    }

    pub async fn share_sync(&self) -> Result<()> {
        match tokio::time::timeout(SHARING_TIME, self.ask(Job::Share)).await {
            Ok(shared) => shared,
            Err(_) => self.sync().await,
        }
    }

    /// Leaves all in the store's own file, so that a copy of that is whole.
    pub async fn finish(&self) -> Result<()> {
        self.ask(Job::Finish).await
    }

    async fn ask(&self, job: fn(oneshot::Sender<Result<()>>) -> Job) -> Result<()> {
        let (reply, done) = oneshot::channel();
        let _ = self.jobs.send(job(reply));
        done.await.trying_to("reach the store's thread")?
    }
}

fn work(db: &Connection, log: &Path, queue: &mpsc::Receiver<Job>) {
    let fold = |mode| {
        db.execute_batch(&format!("PRAGMA wal_checkpoint({mode})"))
            .map_err(failed)
    };
    let mut sharers = Vec::new();
    while let Ok(first) = queue.recv() {
        // One sync serves all who asked before it began.
        let jobs: Vec<_> = [first].into_iter().chain(queue.try_iter()).collect();
        let (mut synced, mut is_long) = (None, false);
        for job in jobs {
            match job {
                Job::Fold => is_long = true,
                Job::Share(reply) => sharers.push(reply),
                Job::Sync(reply) => {
                    let synced = synced.get_or_insert_with(|| sync(log));
                    (sharers.drain(..).chain([reply])).for_each(|it| drop(it.send(synced.clone())));
                }
                Job::Finish(reply) => drop(reply.send(fold("TRUNCATE"))),
            }
        }
        if is_long {
            // The log starts over only if all of it was folded. A second, short fold takes in what
            // came during the first.
            if let Err(failure) = fold("PASSIVE").and_then(|()| fold("PASSIVE")) {
                tracing::warn!("{failure}");
            }
        }
    }
}

/// SQLite holds no lock on the log, so opening and closing it here takes none away.
fn sync(log: &Path) -> Result<()> {
    let synced = File::open(log).and_then(|log| log.sync_data());
    synced.map_err(|cause| {
        let detail = format!("the store could not be synced: {cause}");
        Failure::new(
            Reason::StoreFailed,
            detail,
            "check its disk, then `clankie restart`",
        )
    })
}

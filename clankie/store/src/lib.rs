//! The SQLite store. Everything that must outlive the service is here.
//!
//! No SQL leaves this crate. A read is a method of [`Store`], and a write is one of [`Transaction`].

mod copies;
mod disk;
mod forgetting;
mod hosts;
mod messages;
mod news;
mod notices;
mod personas;
mod relations;
pub mod reserve;
mod reviews;
pub mod rollback;
mod search;
mod tasks;
mod threads;
mod usage;

use std::path::Path;
use std::sync::atomic::AtomicU64;

use clankie_core::failure::{Failure, Reason, Result};
pub use clankie_core::lifecycle::{InFlight, PersonaRecord, SeatRecord, Stage};
use jiff::Timestamp;
use parking_lot::ReentrantMutex;
use rusqlite::{Connection, ErrorCode, Row};
use serde::de::DeserializeOwned;

pub use copies::CopyKind;
use disk::Disk;
pub use hosts::{HostRecord, Relay};
pub use messages::{NewMessage, Stored};
pub use tasks::Brief;
pub use threads::NewEnding;

/// The store's version is the number of these that it has had. Only add to the list.
const MIGRATIONS: &[&str] = &[
    include_str!("schema-1.sql"),
    include_str!("schema-2.sql"),
    include_str!("schema-3.sql"),
    include_str!("schema-4.sql"),
];

pub struct Store {
    /// Reentrant, since a transaction holds it while its statements run.
    db: ReentrantMutex<Connection>,
    disk: Disk,
    /// Grows with each notice, so that whoever waits for one need not ask SQLite at every change.
    notices_added: AtomicU64,
}

/// Writes that are stored together or not at all. It can read too.
pub struct Transaction<'a>(&'a Store);

impl std::ops::Deref for Transaction<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.0
    }
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, MIGRATIONS).map_err(|mut failure| {
            failure.detail += &format!(" ({})", path.display());
            failure
        })
    }

    fn open_with(path: &Path, migrations: &[&str]) -> Result<Self> {
        let db = Connection::open(path).map_err(failed)?;
        let version = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        let version = version.map_err(failed)? as usize;
        if version > migrations.len() {
            return Err(Failure::new(
                Reason::StoreFailed,
                format!("the store has version {version}, from a newer Clankie"),
                "run that release, or put back the `clankie.db.v*` backup beside the store",
            ));
        }
        let settings =
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON";
        db.execute_batch(settings).map_err(failed)?;
        migrate(&db, path, migrations, version).map_err(failed)?;
        // From here on, the [`Disk`] does what waits for the disk.
        let settings = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0";
        db.execute_batch(settings).map_err(failed)?;
        db.set_prepared_statement_cache_capacity(64);
        Ok(Self {
            db: ReentrantMutex::new(db),
            disk: Disk::start(path)?,
            notices_added: 0.into(),
        })
    }

    /// Opens the file as it is, beside a running service or with none.
    pub fn read_only(path: &Path) -> Result<Self> {
        let db = Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY);
        Ok(Self {
            db: ReentrantMutex::new(db.map_err(failed)?),
            disk: Disk::stopped(),
            notices_added: 0.into(),
        })
    }

    /// Reads every page and every persona, and changes nothing.
    pub fn verify(path: &Path) -> Result<()> {
        let store = Self::read_only(path)?;
        let verdict: Vec<String> = store.rows("PRAGMA quick_check", [], |row| row.get(0))?;
        if verdict != ["ok"] {
            let corrupt = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
            return Err(failed(rusqlite::Error::SqliteFailure(
                corrupt,
                verdict.into_iter().next(),
            )));
        }
        store.personas().map(drop)
    }

    /// Once committed, it survives a crash of the service. After [`Store::sync`] it survives a
    /// power cut too.
    pub fn transaction<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let db = self.db.lock();
        let (before, transaction) = (self.changes(), db.unchecked_transaction().map_err(failed)?);
        let result = work(&Transaction(self))?;
        transaction.commit().map_err(failed)?;
        if self.changes() != before {
            self.disk.note_commit();
        }
        Ok(result)
    }

    /// Returns once all that was committed before would survive a power cut.
    pub async fn sync(&self) -> Result<()> {
        self.disk.sync().await
    }

    /// As `sync`, for a caller who expects that another will ask for one in a moment.
    pub async fn share_sync(&self) -> Result<()> {
        self.disk.share_sync().await
    }

    /// Moves the log into the store's own file, so that a copy of that file is whole.
    pub async fn checkpoint(&self) -> Result<()> {
        self.disk.finish().await
    }

    /// Grows with every row written.
    pub fn changes(&self) -> u64 {
        self.db.lock().total_changes()
    }

    fn run(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        let run = || self.db.lock().prepare_cached(sql)?.execute(params);
        run().map_err(failed)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let run = || -> rusqlite::Result<_> {
            self.db
                .lock()
                .prepare_cached(sql)?
                .query_map(params, read)?
                .collect()
        };
        run().map_err(failed)
    }

    /// That of the first row, or 0.
    fn number(&self, sql: &str, params: impl rusqlite::Params) -> Result<i64> {
        Ok(self
            .rows(sql, params, |row| row.get(0))?
            .pop()
            .flatten()
            .unwrap_or(0))
    }

    fn count(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        let counts = self.rows(sql, params, |row| row.get::<_, u32>(0))?;
        Ok(counts.into_iter().sum::<u32>() as usize)
    }
}

fn backup_path(store: &Path, version: usize) -> std::path::PathBuf {
    store.with_extension(format!("db.v{version}"))
}

fn migrate(
    db: &Connection,
    path: &Path,
    migrations: &[&str],
    version: usize,
) -> rusqlite::Result<()> {
    if version == migrations.len() {
        return Ok(());
    }
    if version > 0 {
        db.backup(rusqlite::MAIN_DB, backup_path(path, version), None::<fn(_)>)?;
    }
    let transaction = db.unchecked_transaction()?;
    for migration in &migrations[version..] {
        db.execute_batch(migration)?;
    }
    db.pragma_update(None, "user_version", migrations.len() as u32)?;
    transaction.commit()
}

fn damaged(
    column: usize,
    cause: impl std::error::Error + Send + Sync + 'static,
) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, cause.into())
}

/// A column that holds JSON. NULL reads as JSON's null.
fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let text: Option<String> = row.get(column)?;
    serde_json::from_str(text.as_deref().unwrap_or("null")).map_err(|cause| damaged(column, cause))
}

/// A column that holds a name or an enum's word.
fn word<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let text: Option<String> = row.get(column)?;
    serde_json::from_value(text.into()).map_err(|cause| damaged(column, cause))
}

fn time(row: &Row, column: usize) -> rusqlite::Result<Timestamp> {
    Timestamp::from_millisecond(row.get(column)?).map_err(|cause| damaged(column, cause))
}

fn to_json(value: &impl serde::Serialize) -> Result<String> {
    clankie_core::failure::Attempt::trying_to(serde_json::to_string(value), "store a record")
}

fn failed(error: rusqlite::Error) -> Failure {
    let fix = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
            "run `clankie down`, move clankie.db aside (or put back a backup), then \
                 `clankie up`; the agents keep running and are found again"
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "close the other program that has clankie.db open, and try again"
        }
        _ => "free some disk space, check that the state folder is writable, and try again",
    };
    Failure::new(
        Reason::StoreFailed,
        format!("the store failed: {error}"),
        fix,
    )
}

#[cfg(test)]
mod tests;

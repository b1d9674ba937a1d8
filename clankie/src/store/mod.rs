//! The SQLite store. Everything that must outlive the service is here.

mod messages;
mod personas;
mod relations;
mod threads;

use std::path::Path;

use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, Row};
use serde::de::DeserializeOwned;

pub use messages::{Attempt, NewMessage, Phase, Stored};
pub use personas::{PersonaRecord, Recipe, SeatRecord, Stage, Tail};

use crate::failure::{Failure, Reason, Result};

/// The store's version is the number of these that it has had. Only add to the list.
const MIGRATIONS: &[&str] = &[include_str!("schema-1.sql")];

pub struct Store {
    db: Connection,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, MIGRATIONS).map_err(|mut failure| {
            failure.detail += &format!(" ({})", path.display());
            failure
        })
    }

    fn open_with(path: &Path, migrations: &[&str]) -> Result<Self> {
        let store = Self {
            db: Connection::open(path)?,
        };
        let version: u32 = store
            .db
            .pragma_query_value(None, "user_version", |row| row.get(0))?;
        let Some(pending) = migrations.get(version as usize..) else {
            return Err(Failure::new(
                Reason::StoreFailed,
                format!("the store has version {version}, from a newer Clankie"),
                "run that release, or put back the `clankie.db.v*` backup beside the store",
            ));
        };
        store.db.pragma_update(None, "journal_mode", "WAL")?;
        store.db.pragma_update(None, "synchronous", "NORMAL")?;
        store.db.set_prepared_statement_cache_capacity(64);
        if pending.is_empty() {
            return Ok(store);
        }
        if version > 0 {
            store.db.backup(
                rusqlite::MAIN_DB,
                path.with_extension(format!("db.v{version}")),
                None::<fn(_)>,
            )?;
        }
        store.durably(|store| {
            pending
                .iter()
                .try_for_each(|migration| store.db.execute_batch(migration))?;
            Ok(store
                .db
                .pragma_update(None, "user_version", migrations.len() as u32)?)
        })?;
        Ok(store)
    }

    /// Opens the file as it is, beside a running service or with none.
    fn read_only(path: &Path) -> Result<Self> {
        Ok(Self {
            db: Connection::open_with_flags(path, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)?,
        })
    }

    /// Reads every page and every persona, and changes nothing.
    pub fn verify(path: &Path) -> Result<()> {
        let store = Self::read_only(path)?;
        let verdict: String = store
            .db
            .pragma_query_value(None, "quick_check", |row| row.get(0))?;
        if verdict != "ok" {
            let corrupt = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
            return Err(rusqlite::Error::SqliteFailure(corrupt, Some(verdict)).into());
        }
        store.personas().map(drop)
    }

    /// One transaction, which survives a crash of the service.
    pub fn atomically<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let transaction = self.db.unchecked_transaction()?;
        let result = work(self)?;
        transaction.commit()?;
        Ok(result)
    }

    /// One transaction, which survives a power cut too. It is for what cannot be learnt again
    /// from a transcript: what was accepted, and that Enter may have been pressed.
    pub fn durably<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        self.db.pragma_update(None, "synchronous", "FULL")?;
        let result = self.atomically(work);
        self.db.pragma_update(None, "synchronous", "NORMAL")?;
        result
    }

    /// Grows with every row written.
    pub fn changes(&self) -> u64 {
        self.db.total_changes()
    }

    fn run(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<Result<_, _>>()?)
    }

    fn count(&self, sql: &str, params: impl rusqlite::Params) -> Result<usize> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_row(params, |row| row.get::<_, u32>(0))? as usize)
    }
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
    crate::failure::Attempt::trying_to(serde_json::to_string(value), "store a record")
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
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
        Self::new(
            Reason::StoreFailed,
            format!("the store failed: {error}"),
            fix,
        )
    }
}

#[cfg(test)]
mod tests;

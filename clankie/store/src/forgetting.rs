//! Deleting a persona so that no file of the store still holds what it said.

use std::path::{Path, PathBuf};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::Name;
use rusqlite::Connection;

use crate::{MIGRATIONS, Store, Transaction, failed};

/// The store version from which each applies, and the statement. The newest entry and message stay
/// as blanks, so that no id is used twice.
const DELETIONS: [(usize, &str); 20] = [
    (3, "DELETE FROM words WHERE rowid IN (SELECT id FROM entries WHERE persona = ?1)"),
    (3, "UPDATE entries SET reply_to = NULL WHERE persona = ?1 AND id = (SELECT max(id) FROM entries)"),
    (1, "UPDATE entries SET persona = '', text = '', message = NULL, source = NULL, ending = 0
         WHERE persona = ?1 AND id = (SELECT max(id) FROM entries)"),
    (1, "DELETE FROM entries WHERE persona = ?1"),
    (1, "UPDATE messages SET persona = '', text = '', key = NULL, detail = NULL, reply = NULL, wire = NULL, attempt = NULL
         WHERE persona = ?1 AND id = (SELECT max(id) FROM messages)"),
    (1, "DELETE FROM messages WHERE persona = ?1"),
    (3, "DELETE FROM tool_calls WHERE persona = ?1"),
    (3, "DELETE FROM tallies WHERE persona = ?1"),
    (4, "DELETE FROM review_comments WHERE persona = ?1"),
    (4, "DELETE FROM viewed_files WHERE persona = ?1"),
    (4, "DELETE FROM finished_reviews WHERE persona = ?1"),
    (3, "DELETE FROM notices WHERE persona = ?1"),
    (4, "DELETE FROM feeds WHERE persona = ?1"),
    (4, "DELETE FROM tasks WHERE name = ?1"),
    (4, "DELETE FROM task_briefs WHERE name = ?1"),
    (4, "DELETE FROM task_events WHERE name = ?1"),
    (4, "DELETE FROM check_runs WHERE name = ?1"),
    (1, "DELETE FROM watches WHERE target = ?1 OR watcher = ?1"),
    (1, "DELETE FROM prompt_edges WHERE sender = ?1 OR receiver = ?1"),
    (1, "DELETE FROM personas WHERE name = ?1"),
];

impl Transaction<'_> {
    /// Removes a persona's rows. What it spent stays counted.
    pub fn forget(&self, name: &Name) -> Result<()> {
        delete(&self.db.lock(), MIGRATIONS.len(), name).map_err(failed)
    }

    pub fn add_feed(&self, name: &Name, path: &Path) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO feeds VALUES (?, ?)";
        self.run(sql, (name.as_str(), path.to_string_lossy()))
            .map(drop)
    }
}

impl Store {
    /// The feeds that these personas have had, and no other has.
    pub fn feeds_of_only(&self, names: &[Name]) -> Result<Vec<PathBuf>> {
        let sql = "SELECT path FROM feeds GROUP BY path HAVING min(persona IN (SELECT value FROM json_each(?)))";
        self.rows(sql, [crate::to_json(&names)?], |row| {
            row.get::<_, String>(0).map(Into::into)
        })
    }

    /// Whether a message to this persona has `text` in it.
    pub fn has_message_with(&self, name: &Name, text: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM messages WHERE persona = ? AND instr(text, ?))";
        Ok(self.count(sql, (name.as_str(), text))? > 0)
    }

    /// Rewrites the store without what was deleted from it, which SQLite otherwise leaves
    /// in free pages, in its log and in the search index.
    pub fn scrub(&self) -> Result<()> {
        scrub(&self.db.lock(), MIGRATIONS.len())
    }

    /// Removes personas from the copies that migrations and rollbacks made of the store at `path`.
    pub fn forget_in_backups(path: &Path, names: &[Name]) -> Result<()> {
        for backup in copies_of(path) {
            let forget = || {
                let mut db = Connection::open(&backup).map_err(failed)?;
                let version =
                    db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
                let version = version.map_err(failed)? as usize;
                let transaction = db.transaction().map_err(failed)?;
                names
                    .iter()
                    .try_for_each(|it| delete(&transaction, version, it))
                    .map_err(failed)?;
                transaction.commit().map_err(failed)?;
                scrub(&db, version)
            };
            forget().map_err(|failure| Failure {
                fix: format!("delete the backup {}, and try again", backup.display()),
                ..failure
            })?;
        }
        Ok(())
    }
}

fn copies_of(store: &Path) -> Vec<PathBuf> {
    let is_copy = |file: &PathBuf| {
        let number = file.extension().and_then(|it| it.to_str());
        let number = number.and_then(|it| it.strip_prefix("rolled-back-").or(it.strip_prefix('v')));
        file.with_extension("") == store && number.is_some_and(|it| it.parse::<u64>().is_ok())
    };
    let files = store
        .parent()
        .and_then(|it| it.read_dir().ok())
        .into_iter()
        .flatten();
    files
        .filter_map(|it| Some(it.ok()?.path()))
        .filter(is_copy)
        .collect()
}

fn delete(db: &Connection, version: usize, name: &Name) -> rusqlite::Result<()> {
    let mut statements = DELETIONS.iter().filter(|(since, _)| version >= *since);
    statements.try_for_each(|(_, sql)| db.execute(sql, [name.as_str()]).map(drop))
}

fn scrub(db: &Connection, version: usize) -> Result<()> {
    if version >= 3 {
        db.execute_batch("INSERT INTO words (words) VALUES ('optimize')")
            .map_err(failed)?;
    }
    db.execute_batch("VACUUM").map_err(failed)?;
    let busy = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    match busy.map_err(failed)? {
        false => Ok(()),
        true => Err(Failure::new(
            Reason::StoreFailed,
            "another program is reading the store, so its log still holds what was deleted",
            "close that program, and run `clankie restart`",
        )),
    }
}

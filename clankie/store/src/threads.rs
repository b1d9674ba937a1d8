//! Each persona's thread.

use clankie_core::failure::Result;
use clankie_core::model::{
    Entry, MessageId, Name, ReadRequest, Role, Thread, ThreadQuery, ToolCall, TurnId, excerpt,
};
use clankie_core::text::one_line;
use clankie_local::clock::now;
use jiff::Timestamp;

use crate::{Store, Transaction, time, word};

const ENTRIES: &str =
    "FROM entries e LEFT JOIN messages m ON m.id = e.message WHERE e.persona = ?1";

pub struct NewEnding<'a> {
    pub role: Role,
    pub text: &'a str,
    pub source: Option<&'a str>,
    pub reply_to: Option<&'a MessageId>,
    /// When it happened, if that was before its seat began. It is then neither news nor counted.
    pub past: Option<Timestamp>,
    pub failed: bool,
}

impl Store {
    fn tool_calls(&self, name: &Name, ending: i64) -> Result<Vec<ToolCall>> {
        let sql = "SELECT summary, NOT failed, output FROM tool_calls WHERE persona = ? AND turn =
        (SELECT substr(source, instr(source, ':') + 1) FROM entries WHERE id = ? AND role NOT IN ('operator', 'peer')) ORDER BY rowid";
        self.rows(sql, (name.as_str(), ending), |row| {
            Ok(ToolCall {
                summary: row.get(0)?,
                succeeded: row.get(1)?,
                output: row.get(2)?,
            })
        })
    }

    /// The start of what the owner or a peer last asked of it.
    pub fn task(&self, name: &Name) -> Result<String> {
        let sql = format!(
        "SELECT substr(coalesce(e.text, m.text), 1, 201) {ENTRIES} AND e.role IN ('operator', 'peer')
        AND coalesce(m.state, '') NOT IN ('queued', 'cancelled') ORDER BY e.id DESC LIMIT 1"
    );
        let task = self.rows(&sql, [name.as_str()], |row| {
            Ok(excerpt(row.get_ref(0)?.as_str()?))
        })?;
        Ok(one_line(&task.concat()))
    }

    /// It stops at 999, since it runs at every change to the thread.
    pub fn count_unread(&self, name: &Name) -> Result<usize> {
        self.count(
            "SELECT count(*) FROM (SELECT 1 FROM entries WHERE persona = ? AND unread LIMIT 999)",
            [name.as_str()],
        )
    }

    pub fn has_read(&self, name: &Name, source: &str) -> Result<bool> {
        let sql = "SELECT count(*) FROM entries WHERE persona = ? AND source = ?";
        Ok(self.count(sql, (name.as_str(), source))? > 0)
    }

    /// Whether the owner has typed a prompt in the pane since `message` went out `at`.
    pub fn has_owner_spoken(
        &self,
        name: &Name,
        message: &MessageId,
        at: Timestamp,
    ) -> Result<bool> {
        self.has_entry_since(name, message, at, "role IN ('operator', 'peer')")
    }

    /// As `has_owner_spoken`, or whether the persona's seat has changed since.
    pub fn has_moved_on(&self, name: &Name, message: &MessageId, at: Timestamp) -> Result<bool> {
        self.has_entry_since(
            name,
            message,
            at,
            "(role IN ('operator', 'peer') OR source IS NULL AND NOT ending)",
        )
    }

    fn has_entry_since(
        &self,
        name: &Name,
        message: &MessageId,
        at: Timestamp,
        kind: &str,
    ) -> Result<bool> {
        let sql = format!(
            "SELECT EXISTS (SELECT 1 FROM entries INDEXED BY entries_by_persona
             WHERE persona = ? AND id > (SELECT id FROM entries WHERE message = ?)
               AND message IS NULL AND at > ? AND {kind})"
        );
        Ok(self.count(&sql, (name.as_str(), message.row(), at.as_millisecond()))? > 0)
    }

    pub fn thread(&self, name: &Name, query: &ThreadQuery) -> Result<Thread> {
        let limit = query.limit.unwrap_or(100).clamp(1, 1000);
        let order = if query.after.is_some() { "ASC" } else { "DESC" };
        let sql = format!(
            "SELECT e.id, e.role, coalesce(e.text, m.text), e.at, m.sender, m.id, m.state, m.detail,
                    e.reply_to, (SELECT substr(text, 1, 201) FROM messages WHERE id = e.reply_to), e.unread
             {ENTRIES} AND e.id > ?2 AND e.id < ?3 ORDER BY e.id {order} LIMIT ?4"
        );
        let (after, before) = (query.after.unwrap_or(0), query.before.unwrap_or(i64::MAX));
        let mut entries = self.rows(&sql, (name.as_str(), after, before, limit + 1), |row| {
            Ok(Entry {
                id: row.get(0)?,
                role: word(row, 1)?,
                text: row.get(2)?,
                at: time(row, 3)?,
                from: word(row, 4)?,
                message_id: row.get::<_, Option<i64>>(5)?.map(MessageId::from_row),
                state: word(row, 6)?,
                detail: row.get(7)?,
                reply_to: row.get::<_, Option<i64>>(8)?.map(MessageId::from_row),
                quote: row.get::<_, Option<String>>(9)?.map(|it| excerpt(&it)),
                unread: row.get(10)?,
                tools: Vec::new(),
                calls: Vec::new(),
                markdown: None,
            })
        })?;
        let more = entries.len() > limit as usize;
        entries.truncate(limit as usize);
        entries.sort_by_key(|entry| entry.id);
        for entry in entries
            .iter_mut()
            .filter(|it| query.tools && it.message_id.is_none())
        {
            entry.calls = self.tool_calls(name, entry.id)?;
            entry.tools = entry.calls.iter().map(|it| it.summary.clone()).collect();
        }
        let sql = "SELECT id FROM entries WHERE persona = ? AND unread ORDER BY id LIMIT 1";
        Ok(Thread {
            away_since: None,
            persona_id: name.clone(),
            first_unread: self.rows(sql, [name.as_str()], |row| row.get(0))?.pop(),
            entries,
            more,
        })
    }

    /// The author, first thousand characters and time of the newest entry.
    pub fn latest(&self, name: &Name) -> Result<Option<(Role, String, Timestamp)>> {
        let sql = format!(
            "SELECT e.role, coalesce(e.text, m.text), e.at {ENTRIES} AND m.state IS NOT 'cancelled'
             ORDER BY e.id DESC LIMIT 1"
        );
        let mut rows = self.rows(&sql, [name.as_str()], |row| {
            let text = row.get_ref(1)?.as_str()?;
            Ok((
                word(row, 0)?,
                text.chars().take(1000).collect(),
                time(row, 2)?,
            ))
        })?;
        Ok(rows.pop())
    }

    /// How the latest turn ended: the agent's answer, or Clankie's word on why there is none.
    pub fn last_ending(&self, name: &Name) -> Result<Option<(Role, String)>> {
        let sql = "SELECT role, text FROM entries WHERE persona = ? AND ending
                   ORDER BY id DESC LIMIT 1";
        Ok(self
            .rows(sql, [name.as_str()], |row| Ok((word(row, 0)?, row.get(1)?)))?
            .pop())
    }

    pub fn has_more_entries(&self, name: &Name, than: u32) -> Result<bool> {
        let sql = "SELECT 1 FROM entries WHERE persona = ? LIMIT 1 OFFSET ?";
        Ok(self.count(sql, (name.as_str(), than))? > 0)
    }

    /// Those of `texts` that its harness has recorded as prompts that were not messages.
    pub fn typed_among(&self, name: &Name, texts: &[String]) -> Result<Vec<String>> {
        let sql = "SELECT value FROM json_each(?2) WHERE EXISTS
                   (SELECT 1 FROM entries WHERE persona = ?1 AND role = 'operator' AND text = trim(value))";
        self.rows(sql, (name.as_str(), crate::to_json(&texts)?), |row| {
            row.get(0)
        })
    }
}

impl Transaction<'_> {
    /// Adds a line of Clankie's own.
    pub fn note(&self, name: &Name, text: &str) -> Result<()> {
        self.add_entry(name, Role::System, text, None, now())
    }

    /// Says that a seat has just typed a prompt into this one's pane, through herdr.
    pub fn note_herdr_prompt(&self, from: &Name, to: &Name) -> Result<()> {
        let (text, source) = (
            format!("{from} prompted it through herdr"),
            format!("herdr:{}", now()),
        );
        self.add_entry(to, Role::System, &text, Some(&source), now())
    }

    /// Adds a prompt that was no message. It is the owner's, unless a note says otherwise.
    pub fn add_typed(&self, name: &Name, text: &str, source: &str, at: Timestamp) -> Result<()> {
        let sql = "SELECT role = 'system' FROM (SELECT * FROM entries WHERE persona = ? ORDER BY id DESC LIMIT 20)
                   WHERE message IS NULL AND (role IN ('operator', 'peer') OR source GLOB 'herdr:*')
                   ORDER BY id DESC LIMIT 1";
        let role = match self.count(sql, [name.as_str()])? {
            0 => Role::Operator,
            _ => Role::Peer,
        };
        self.add_entry(name, role, text, Some(source), at)
    }

    /// Adds an entry, unless its `source` has been read before.
    pub fn add_entry(
        &self,
        name: &Name,
        role: Role,
        text: &str,
        source: Option<&str>,
        at: Timestamp,
    ) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO entries (persona, role, text, at, source) VALUES (?, ?, ?, ?, ?)";
        self.run(
            sql,
            (
                name.as_str(),
                role.word(),
                text,
                at.as_millisecond(),
                source,
            ),
        )
        .map(drop)
    }

    /// As `add_entry`, for how a turn ended. Returns whether it was new.
    pub fn add_ending(&self, name: &Name, new: &NewEnding) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO entries (persona, role, text, at, source, reply_to, ending, unread, failed)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8)";
        let (at, message) = (
            new.past.unwrap_or_else(now).as_millisecond(),
            new.reply_to.map(MessageId::row),
        );
        let row = (
            name.as_str(),
            new.role.word(),
            new.text,
            at,
            new.source,
            message,
            new.past.is_none(),
            new.failed,
        );
        Ok(self.run(sql, row)? > 0)
    }

    pub fn add_tool_call(
        &self,
        name: &Name,
        turn: &TurnId,
        call: &str,
        summary: &str,
    ) -> Result<()> {
        let sql =
            "INSERT OR IGNORE INTO tool_calls (persona, turn, call, summary) VALUES (?, ?, ?, ?)";
        self.run(sql, (name.as_str(), turn.as_str(), call, summary))
            .map(drop)
    }

    /// Only a command's output is kept, or a failure's: another tool's may be a file that it read.
    /// A call that ran several commands keeps the first failure.
    pub fn end_tool_call(
        &self,
        name: &Name,
        turn: &TurnId,
        call: &str,
        failed: bool,
        output: &str,
    ) -> Result<()> {
        let sql =
            "UPDATE tool_calls SET failed = ?4, output = iif(?4 OR summary GLOB 'Bash:*', ?5, '')
                   WHERE persona = ?1 AND turn = ?2 AND call = ?3 AND failed IS NOT 1";
        self.run(sql, (name.as_str(), turn.as_str(), call, failed, output))
            .map(drop)
    }

    pub fn mark_read(&self, name: &Name, seen: &ReadRequest) -> Result<()> {
        let sql = "UPDATE entries SET unread = 0 WHERE persona = ?1 AND unread AND id <= ?2
                   AND (?3 IS NULL OR id IN (SELECT value FROM json_each(?3)))";
        let only = seen.only.as_ref().map(crate::to_json).transpose()?;
        self.run(sql, (name.as_str(), seen.up_to, only)).map(drop)
    }
}

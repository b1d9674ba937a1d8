//! Messages, and the attempts to deliver them.

use clankie_core::failure::Result;
use clankie_core::model::{Message, MessageId, MessageState, Name, Role, TurnId};
use clankie_core::seat::Attempt;
use clankie_local::clock::now;
use jiff::Timestamp;
use rusqlite::Row;

use crate::{Store, Transaction, json, to_json, word};

/// A message's id is the milliseconds since 2026 began, or the last id plus one if that is more. So
/// a store that replaces this one, or an older copy of it, never gives an id to a second message.
const ID_EPOCH: i64 = 1_767_225_600_000;

pub struct NewMessage<'a> {
    pub to: &'a Name,
    pub from: Option<&'a Name>,
    pub role: Role,
    pub text: &'a str,
    pub key: Option<&'a str>,
    /// It goes before whatever is queued.
    pub first: bool,
    pub in_person: bool,
}

impl<'a> NewMessage<'a> {
    /// The first message for a new seat: a brief, or a recap.
    pub fn opening(
        to: &'a Name,
        from: Option<&'a Name>,
        role: Role,
        text: &'a str,
        key: Option<&'a str>,
    ) -> Self {
        Self {
            to,
            from,
            role,
            text,
            key,
            first: true,
            in_person: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub message: Message,
    pub role: Role,
    pub attempt: Option<Attempt>,
    /// The turn that it started.
    pub turn: Option<TurnId>,
}

const SELECT: &str = "SELECT id, persona, sender, state, text, reply, detail, role, wire, attempt, turn FROM messages";

const SELECT_PLAIN: &str =
    "SELECT id, persona, sender, state, text, reply, detail, first FROM messages";

fn plain(row: &Row) -> rusqlite::Result<Message> {
    Ok(Message {
        id: MessageId::from_row(row.get(0)?),
        to: word(row, 1)?,
        from: word(row, 2)?,
        state: word(row, 3)?,
        text: row.get(4)?,
        reply: row.get(5)?,
        detail: row.get(6)?,
    })
}

fn stored(row: &Row) -> rusqlite::Result<Stored> {
    let wire = row.get::<_, Option<String>>(8)?.unwrap_or_default();
    Ok(Stored {
        message: plain(row)?,
        role: word(row, 7)?,
        attempt: json::<Option<Attempt>>(row, 9)?.map(|it| Attempt { wire, ..it }),
        turn: word(row, 10)?,
    })
}

impl Store {
    fn select(&self, clause: &str, params: impl rusqlite::Params) -> Result<Vec<Stored>> {
        self.rows(&format!("{SELECT} {clause}"), params, stored)
    }

    pub fn message(&self, id: &MessageId) -> Result<Option<Stored>> {
        Ok(self
            .select("WHERE id = ? AND persona != ''", [id.row()])?
            .pop())
    }

    /// As `message`, without the cost of reading its attempt.
    pub fn plain_message(&self, id: &MessageId) -> Result<Option<Message>> {
        Ok(self
            .rows(
                &format!("{SELECT_PLAIN} WHERE id = ? AND persona != ''"),
                [id.row()],
                plain,
            )?
            .pop())
    }

    /// How many of a persona's messages are queued, and how many are in flight.
    pub fn count_pending(&self, to: &Name) -> Result<(usize, usize)> {
        // It runs at every write, and for an `IN` of three SQLite would build a table each time.
        let sql = "SELECT (SELECT count(*) FROM messages WHERE persona = ?1 AND state = 'queued'),
                          (SELECT count(*) FROM messages WHERE persona = ?1 AND state = 'sent')
                        + (SELECT count(*) FROM messages WHERE persona = ?1 AND state = 'delivered')";
        let counts: Vec<(u32, u32)> = self.rows(sql, [to.as_str()], |row| row.try_into())?;
        Ok(counts
            .first()
            .map_or((0, 0), |it| (it.0 as usize, it.1 as usize)))
    }

    pub fn message_by_key(&self, to: &Name, key: &str) -> Result<Option<Message>> {
        let found = self
            .select("WHERE persona = ? AND key = ?", (to.as_str(), key))?
            .pop();
        Ok(found.map(|stored| stored.message))
    }

    /// The last to go out: the newest, unless that went ahead of a queue.
    pub fn last_message(&self, to: &Name) -> Result<Option<Message>> {
        let sql = format!("{SELECT_PLAIN} WHERE persona = ? ORDER BY id DESC LIMIT 1");
        let newest = match self
            .rows(&sql, [to.as_str()], |row| Ok((plain(row)?, row.get(7)?)))?
            .pop()
        {
            Some((went_first, true)) => self.message(&went_first.id)?,
            other => return Ok(other.map(|it| it.0)),
        };
        let Some(newest) = newest else {
            return Ok(None);
        };
        let clause =
            "WHERE persona = ? AND id < ? AND state != 'cancelled' ORDER BY id DESC LIMIT 1";
        let sent = |stored: &Stored| stored.attempt.as_ref().map(|attempt| attempt.at);
        let overtaken = (self.select(clause, (to.as_str(), newest.message.id.row()))?)
            .pop()
            .filter(|earlier| {
                earlier.message.state == MessageState::Queued
                    || sent(&newest).is_some_and(|at| sent(earlier) > Some(at))
            });
        Ok(Some(overtaken.unwrap_or(newest).message))
    }

    /// The last one that was not cancelled.
    pub fn last_uncancelled(&self, to: &Name) -> Result<Option<Message>> {
        let clause = "WHERE persona = ? AND state != 'cancelled' ORDER BY id DESC LIMIT 1";
        Ok(self
            .select(clause, [to.as_str()])?
            .pop()
            .map(|it| it.message))
    }

    /// In the order in which they go out.
    pub fn messages_in(&self, to: &Name, state: MessageState) -> Result<Vec<Stored>> {
        let clause = "WHERE persona = ? AND state = ? ORDER BY first DESC, id";
        self.select(clause, (to.as_str(), state.word()))
    }

    /// Whether a later message to the same persona has the same text, and may yet be answered or has been.
    pub fn was_sent_again(&self, id: &MessageId) -> Result<bool> {
        let sql = "SELECT count(*) FROM messages old JOIN messages new ON new.persona = old.persona
            WHERE old.id = ? AND new.id > old.id AND new.text = old.text AND new.at >= ?
            AND new.state NOT IN ('cancelled', 'failed')";
        let sent = self
            .message(id)?
            .and_then(|it| it.attempt)
            .map_or(0, |it| it.at.as_millisecond());
        Ok(self.count(sql, (id.row(), sent))? > 0)
    }

    pub fn next_to_steer(&self, to: &Name) -> Result<Option<MessageId>> {
        self.first_where("state = 'queued' AND first = 1 AND steer", [to.as_str()])
    }

    pub fn next_in_queue(&self, to: &Name) -> Result<Option<MessageId>> {
        self.first_where("state = 'queued'", [to.as_str()])
    }

    /// The first in the queue that a person has sent since then.
    pub fn waiting_in_person(&self, to: &Name, since: Timestamp) -> Result<Option<MessageId>> {
        self.first_where(
            "state IN ('queued', 'sent') AND in_person AND at > ?",
            (to.as_str(), since.as_millisecond()),
        )
    }

    fn first_where(
        &self,
        condition: &str,
        params: impl rusqlite::Params,
    ) -> Result<Option<MessageId>> {
        let sql = format!(
            "SELECT id FROM messages WHERE persona = ? AND {condition} ORDER BY first DESC, id LIMIT 1"
        );
        Ok(self
            .rows(&sql, params, |row| row.get(0))?
            .pop()
            .map(MessageId::from_row))
    }

    /// The newest so many that still lack proof.
    pub fn uncertain(&self, to: &Name, limit: usize) -> Result<Vec<Stored>> {
        let clause = "WHERE persona = ? AND state = 'uncertain' ORDER BY id DESC LIMIT ?";
        self.select(clause, (to.as_str(), limit as u32))
    }

    pub fn count_in(&self, to: &Name, state: MessageState) -> Result<usize> {
        let sql = "SELECT count(*) FROM messages WHERE persona = ? AND state = ?";
        self.count(sql, (to.as_str(), state.word()))
    }

    pub fn count_unsettled_from(&self, from: &Name, to: &Name) -> Result<usize> {
        let sql = "SELECT count(*) FROM messages INDEXED BY messages_by_state
                   WHERE persona = ? AND state IN ('queued', 'sent', 'delivered') AND sender = ?";
        self.count(sql, (to.as_str(), from.as_str()))
    }

    /// The newest message from `watcher` to `target`, unless a watch has reported since.
    pub fn unreported(&self, watcher: &Name, target: &Name) -> Result<Option<Message>> {
        let clause = "WHERE (sender = ?1 AND persona = ?2 AND role = 'peer')
                         OR (sender = ?2 AND persona = ?1 AND role = 'system')
                      ORDER BY id DESC LIMIT 1";
        let newest = self
            .select(clause, (watcher.as_str(), target.as_str()))?
            .pop();
        Ok(newest
            .filter(|it| it.role == Role::Peer)
            .map(|it| it.message))
    }

    pub fn count_between(&self, from: &Name, to: &Name, since: Timestamp) -> Result<usize> {
        let sql = "SELECT count(*) FROM messages WHERE sender = ? AND persona = ? AND at > ?";
        self.count(sql, (from.as_str(), to.as_str(), since.as_millisecond()))
    }
}

impl Transaction<'_> {
    /// Queues a message and puts it in the thread.
    pub fn add_message(&self, new: &NewMessage) -> Result<MessageId> {
        let (to, role, at) = (new.to.as_str(), new.role.word(), now().as_millisecond());
        self.run(
            "INSERT INTO messages (id, persona, sender, role, key, text, state, at, first, in_person)
             VALUES (max(?, (SELECT coalesce(max(id), 0) + 1 FROM messages)), ?, ?, ?, ?, ?, 'queued', ?, ?, ?)", (at - ID_EPOCH,
                to,
                new.from.map(Name::as_str),
                role,
                new.key,
                new.text,
                at,
                new.first,
                new.in_person,
            ),
        )?;
        let row = self.db.lock().last_insert_rowid();
        if new.to.host().is_none() {
            let sql = "INSERT INTO entries (persona, role, message, at) VALUES (?, ?, ?, ?)";
            self.run(sql, (to, role, row, at))?;
        }
        Ok(MessageId::from_row(row))
    }

    pub fn set_steering(&self, id: &MessageId, steer: bool) -> Result<()> {
        self.run(
            "UPDATE messages SET steer = ?1 WHERE id = ?2 AND steer != ?1",
            (steer, id.row()),
        )
        .map(drop)
    }

    pub fn save_attempt(&self, id: &MessageId, attempt: &Attempt) -> Result<()> {
        let sql = "UPDATE messages SET wire = ?, attempt = ? WHERE id = ?";
        self.run(sql, (&attempt.wire, to_json(attempt)?, id.row()))
            .map(drop)
    }

    /// Moves a message on, if the rules allow it from where it is. Returns whether it moved.
    pub fn advance(&self, id: &MessageId, to: MessageState, detail: Option<&str>) -> Result<bool> {
        let sql = "SELECT state FROM messages WHERE id = ?";
        let from: Option<MessageState> = self.rows(sql, [id.row()], |row| word(row, 0))?.pop();
        if !from.is_some_and(|from| from.may_become(to)) {
            return Ok(false);
        }
        let sql = "UPDATE messages SET state = ?, detail = ? WHERE id = ?";
        self.run(sql, (to.word(), detail, id.row()))?;
        Ok(true)
    }

    pub fn explain(&self, id: &MessageId, detail: &str) -> Result<()> {
        let sql = "UPDATE messages SET detail = ?1 WHERE id = ?2 AND detail IS NOT ?1";
        self.run(sql, (detail, id.row())).map(drop)
    }

    /// Records the proof: the feed's record `source` put the message into `turn`.
    pub fn prove(&self, id: &MessageId, turn: &TurnId, source: &str) -> Result<()> {
        self.advance(id, MessageState::Delivered, None)?;
        self.run(
            "UPDATE messages SET turn = ? WHERE id = ?",
            (turn.as_str(), id.row()),
        )?;
        let sql = "UPDATE entries SET source = ? WHERE message = ? AND source IS NULL";
        self.run(sql, (source, id.row())).map(drop)
    }

    /// Without a `detail` it keeps the one that it has.
    pub fn answer(&self, id: &MessageId, reply: &str, detail: Option<&str>) -> Result<()> {
        let sql = "UPDATE messages SET state = 'answered', reply = ?, detail = coalesce(?, detail)
                   WHERE id = ? AND state = 'delivered'";
        self.run(sql, (reply, detail, id.row())).map(drop)
    }

    /// Says why a persona's queue is held, or that it no longer is.
    pub fn hold_queue(&self, to: &Name, detail: Option<&str>) -> Result<()> {
        let sql = "UPDATE messages SET detail = ?1
                   WHERE persona = ?2 AND state = 'queued' AND detail IS NOT ?1";
        self.run(sql, (detail, to.as_str())).map(drop)
    }

    pub fn cancel_queue(&self, to: &Name, detail: &str) -> Result<()> {
        let sql = "UPDATE messages SET state = 'cancelled', detail = ?
                   WHERE persona = ? AND state = 'queued'";
        self.run(sql, (detail, to.as_str())).map(drop)
    }
}

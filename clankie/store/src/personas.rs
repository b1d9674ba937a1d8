//! Personas.

use std::path::Path;

use clankie_core::failure::Result;
use clankie_core::lifecycle::{Effect, Event, PersonaRecord, SeatRecord};
use clankie_core::model::{Caller, Name};
use clankie_local::clock::now;
use clankie_local::paths::{same_file, tilde};

use crate::{Store, Transaction, json, to_json, word};

impl Store {
    pub fn personas(&self) -> Result<Vec<(Name, PersonaRecord)>> {
        self.rows("SELECT name, record FROM personas", [], |row| {
            Ok((word(row, 0)?, json(row, 1)?))
        })
    }

    /// Who last sat in a caller's pane, read from the file with no service running.
    pub fn sitter(path: &Path, caller: &Caller) -> Option<Name> {
        let sits =
            |seat: &SeatRecord| seat.pane == caller.pane && same_file(&seat.socket, &caller.socket);
        let mut personas = Self::read_only(path).ok()?.personas().ok()?.into_iter();
        personas
            .find(|(_, record)| record.seat.as_ref().is_some_and(sits))
            .map(|(name, _)| name)
    }
}

impl Transaction<'_> {
    pub fn save_persona(&self, name: &Name, record: &PersonaRecord) -> Result<()> {
        let sql = "INSERT INTO personas (name, record) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2";
        self.run(sql, (name.as_str(), to_json(record)?)).map(drop)
    }

    /// Gives a record a lifecycle event, and stores its effects. Returns whether it was allowed.
    pub fn apply(&self, name: &Name, record: &mut PersonaRecord, event: Event) -> Result<bool> {
        let Some(effects) = record.step(now(), event, tilde) else {
            return Ok(false);
        };
        for effect in effects {
            match effect {
                Effect::Note(text) => self.note(name, &text)?,
                Effect::Notice(it) => self.add_notice(name, it.kind.word(), &it.detail)?,
                Effect::CancelQueue(why) => self.cancel_queue(name, why)?,
                Effect::ReleaseQueue => self.hold_queue(name, None)?,
                Effect::EndRelations => {
                    self.remove_watches_by(name)?;
                    self.disown_remote_hires(name)?;
                }
            }
        }
        Ok(true)
    }
}

//! One persona's part of the roster, as its seat's actor reads and changes it.

use std::sync::Arc;

use clankie_core::failure::Result;
use clankie_core::feed::{Cursor, Ending};
use clankie_core::model::{Live, MessageId, MessageState, Name, Role};
use clankie_core::seat::{Change, DOUBTS_KEPT, DeliveryPhase, Flight, Memory};
use clankie_local::crash;
use clankie_store::{InFlight, PersonaRecord, SeatRecord, Stage, Stored, Transaction};
use jiff::Timestamp;

use super::endings::Endings;
use crate::roster::Roster;

#[derive(Clone)]
pub struct Ledger {
    pub roster: Arc<Roster>,
    pub name: Name,
}

impl Ledger {
    pub fn new(roster: &Arc<Roster>, name: &Name) -> Self {
        Self {
            roster: roster.clone(),
            name: name.clone(),
        }
    }

    pub fn record(&self) -> Result<Arc<PersonaRecord>> {
        self.roster.member(&self.name, |it| it.record.clone())
    }

    pub fn seat(&self) -> Result<SeatRecord> {
        self.record()?
            .seat
            .clone()
            .ok_or_else(|| self.roster.no_seat(&self.name))
    }

    pub fn update<T>(
        &self,
        change: impl FnOnce(&Transaction, &mut PersonaRecord) -> Result<T>,
    ) -> Result<T> {
        self.roster.update(&self.name, change)
    }

    /// Changes the stored persona, if that makes a difference.
    pub fn change(&self, change: impl FnOnce(&mut PersonaRecord)) -> Result<()> {
        let old = self.record()?;
        let mut new = PersonaRecord::clone(&old);
        change(&mut new);
        if new == *old {
            return Ok(());
        }
        self.update(|_, record| {
            *record = new;
            Ok(())
        })
    }

    pub fn change_seat(&self, change: impl FnOnce(&mut SeatRecord)) -> Result<()> {
        self.change(|record| record.seat.iter_mut().next().map_or((), change))
    }

    pub fn save_tail(&self, tail: &Cursor) -> Result<()> {
        self.change(|record| record.tail = Some(tail.clone()))
    }

    pub fn show(&self, live: Live) -> Result<()> {
        self.roster.observe(&self.name, live)
    }

    pub fn has_read(&self, prompt: &str) -> Result<bool> {
        self.roster.store().has_read(&self.name, &source(prompt))
    }

    /// The message to send next, unless the seat is about to close or a failure holds its queue.
    pub fn due(&self) -> Result<Option<MessageId>> {
        let record = self.record()?;
        let (stage, trouble) = (record.stage(), record.trouble.as_ref());
        let open = matches!(stage, Stage::Seated | Stage::Seating)
            && !trouble.is_some_and(|it| it.holds_queue());
        match open && self.roster.queued(&self.name) > 0 {
            true => self.roster.store().next_in_queue(&self.name),
            false => Ok(None),
        }
    }

    /// The message for the running turn.
    pub fn steer(&self) -> Result<Option<MessageId>> {
        match self.roster.queued(&self.name) {
            0 => Ok(None),
            _ => self.roster.store().next_to_steer(&self.name),
        }
    }

    pub fn sent_in_person(&self, since: Timestamp) -> Result<Option<MessageId>> {
        self.roster.store().waiting_in_person(&self.name, since)
    }

    /// The text that the agent reads, which says who is speaking if it is not the owner.
    pub fn spoken(&self, id: &MessageId) -> Result<String> {
        let Stored { message, role, .. } = self.roster.stored(id)?;
        Ok(match (role, message.from) {
            (Role::Peer, Some(from)) => format!("Message from {from}: {}", message.text),
            _ => message.text,
        })
    }

    pub fn memory(&self) -> Result<Memory> {
        let flight = match self.seat()?.flight {
            Some(InFlight { message, phase }) => {
                let attempt = self.roster.stored(&message)?.attempt;
                attempt.map(|attempt| Flight {
                    phase,
                    message,
                    attempt,
                })
            }
            None => None,
        };
        let (store, name) = (self.roster.store(), &self.name);
        let spoke = |it: &Flight| store.has_owner_spoken(name, &it.message, it.attempt.at);
        let delivered = store
            .messages_in(name, MessageState::Delivered)?
            .into_iter();
        let doubted = store.uncertain(name, DOUBTS_KEPT)?.into_iter();
        Ok(Memory {
            owner_spoke: flight.as_ref().map_or(Ok(false), spoke)?,
            flight,
            delivered: delivered
                .filter_map(|it| Some((it.message.id, it.turn?)))
                .collect(),
            doubted: doubted
                .filter_map(|it| Some((it.message.id, it.attempt?)))
                .collect(),
        })
    }

    /// Stores the machine's changes, and whatever `also` changes, in one transaction.
    pub fn apply(
        &self,
        changes: &[(Change, Option<Timestamp>)],
        also: impl FnOnce(&Transaction, &mut PersonaRecord) -> Result<()>,
    ) -> Result<()> {
        self.update(|store, record| {
            for (change, past) in changes {
                self.store(store, record, change, *past)?;
            }
            also(store, record)
        })?;
        for (change, _) in changes {
            match change {
                Change::Flight(Some((_, DeliveryPhase::Sent))) => crash::point("sent"),
                Change::Prove { .. } | Change::Said { .. } => crash::point("delivered"),
                Change::Ended { .. } => crash::point("answered"),
                _ => {}
            }
        }
        Ok(())
    }

    fn store(
        &self,
        store: &Transaction,
        record: &mut PersonaRecord,
        change: &Change,
        past: Option<Timestamp>,
    ) -> Result<()> {
        let name = &self.name;
        let mut endings = Endings {
            store,
            name,
            record,
        };
        match change {
            Change::Attempt(message, attempt) => {
                // If the turn does not take it, it is the next message.
                store.set_steering(message, false)?;
                store.save_attempt(message, attempt)
            }
            Change::Flight(flight) => {
                if let Some(seat) = &mut endings.record.seat {
                    seat.flight = flight
                        .clone()
                        .map(|(message, phase)| InFlight { message, phase });
                }
                Ok(())
            }
            Change::Advance(message, MessageState::Failed, Some(why)) => {
                endings.without_turn(message, &Ending::failed(why))
            }
            Change::Advance(message, MessageState::Interrupted, Some(why)) => {
                endings.without_turn(message, &Ending::interrupted(why))
            }
            Change::Advance(message, state, detail) => {
                store.advance(message, *state, detail.as_deref()).map(drop)
            }
            Change::Explain(message, detail) => store.explain(message, detail),
            Change::Prove {
                message,
                turn,
                prompt,
            } => store.prove(message, turn, &source(prompt)),
            Change::Doubt(message) => endings.doubt(message),
            Change::Said { prompt, text } => store.add_typed(
                name,
                text,
                &source(prompt),
                past.unwrap_or_else(clankie_local::clock::now),
            ),
            Change::Remarked { id, text } => store.add_entry(
                name,
                Role::Agent,
                text,
                Some(&format!("remark:{id}")),
                past.unwrap_or_else(clankie_local::clock::now),
            ),
            Change::Ended {
                turn,
                ending,
                messages,
            } => endings.of_turn(turn, ending, messages, past),
        }
    }
}

fn source(prompt: &str) -> String {
    format!("prompt:{prompt}")
}

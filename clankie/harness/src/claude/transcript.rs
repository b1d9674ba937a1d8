//! Following Claude's turns. A record belongs to the turn that it names, or else to its parent's.

use std::collections::{HashMap, VecDeque};

use super::record::{self, Meaning, Record};
use crate::{Ending, Event, Origin, Prompt, Reader};

/// A parent is nearly always the record just before, so these are far more than enough.
const REMEMBERED: usize = 2048;
const WAITING: usize = 256;

#[derive(Default)]
pub struct Transcript {
    open: Option<Turn>,
    /// Counts the turns, so that a record of an earlier one is never taken for the open one's.
    serial: u64,
    /// The serial of each recent record's turn, or zero.
    placed: HashMap<String, u64>,
    oldest_first: VecDeque<String>,
    /// Records whose parents have not been written yet.
    waiting: VecDeque<Record>,
}

#[derive(Default)]
struct Turn {
    id: String,
    /// Whether a prompt of this turn was reported. A command's turn has none.
    prompted: bool,
    /// The last message that had text, and its text.
    answer: Option<(String, String)>,
    model_spoke: bool,
    error: Option<String>,
    background_tasks: Vec<String>,
}

impl Reader for Transcript {
    fn read(&mut self, line: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        let Some(record) = record::parse(line).filter(|it| !self.placed.contains_key(&it.id))
        else {
            return events;
        };
        if self.waiting.len() == WAITING {
            self.waiting.pop_front();
        }
        self.waiting.push_back(record);
        while let Some(index) = self.waiting.iter().position(|it| self.can_place(it)) {
            let record = self.waiting.remove(index).expect("a position in the queue");
            self.place(record, &mut events);
        }
        events
    }

    fn mid_turn(&self) -> bool {
        let matters = |it: &Record| matches!(it.meaning, Meaning::Said { .. } | Meaning::Error(_));
        let running = |turn: &Turn| turn.prompted || turn.model_spoke;
        self.open.as_ref().is_some_and(running) || self.waiting.iter().any(matters)
    }
}

impl Transcript {
    fn names_open_turn(&self, record: &Record) -> bool {
        let open = self.open.as_ref();
        open.is_some_and(|turn| record.turn.as_ref() == Some(&turn.id))
    }

    fn can_place(&self, record: &Record) -> bool {
        matches!(record.meaning, Meaning::Prompt { .. } | Meaning::Command)
            || self.names_open_turn(record)
            || record
                .parent
                .as_ref()
                .is_none_or(|it| self.placed.contains_key(it))
    }

    fn place(&mut self, record: Record, events: &mut Vec<Event>) {
        let named = self.names_open_turn(&record);
        let starts = !named && matches!(record.meaning, Meaning::Prompt { .. } | Meaning::Command);
        if starts {
            // Esc before any output leaves no record, so this is the first sign of it.
            self.end(
                interrupted("another prompt came before it was answered"),
                events,
            );
            self.serial += 1;
            self.open = Some(Turn {
                id: record.turn.unwrap_or_else(|| record.id.clone()),
                ..Turn::default()
            });
        }
        let inherited = record.parent.and_then(|it| self.placed.get(&it).copied());
        let serial = if starts || named {
            self.serial
        } else {
            inherited.unwrap_or(0)
        };
        self.remember(&record.id, serial);
        if serial == self.serial {
            self.apply(record.id, record.meaning, starts, events);
        }
    }

    fn remember(&mut self, id: &str, serial: u64) {
        if self.oldest_first.len() == REMEMBERED {
            self.oldest_first
                .pop_front()
                .map(|it| self.placed.remove(&it));
        }
        self.oldest_first.push_back(id.to_owned());
        self.placed.insert(id.to_owned(), serial);
    }

    fn apply(&mut self, id: String, meaning: Meaning, starts: bool, events: &mut Vec<Event>) {
        let Some(turn) = &mut self.open else { return };
        match meaning {
            Meaning::Prompt { text, origin } | Meaning::Joined { text, origin } => {
                if origin == Origin::Harness {
                    turn.background_tasks.retain(|task| !text.contains(task));
                }
                turn.prompted = true;
                events.push(Event::Prompt(Prompt {
                    id,
                    turn: turn.id.clone(),
                    text,
                    origin,
                    joined: !starts,
                }));
            }
            Meaning::Said { message, text } => {
                (turn.model_spoke, turn.error) = (true, None);
                match &mut turn.answer {
                    _ if text.trim().is_empty() => {}
                    Some((last, answer)) if *last == message => *answer += &format!("\n\n{text}"),
                    answer => *answer = Some((message, text)),
                }
            }
            Meaning::Backgrounded { task } => turn.background_tasks.push(task),
            Meaning::Error(detail) => turn.error = Some(detail),
            Meaning::Interrupted(detail) => self.end(interrupted(detail), events),
            Meaning::Finished { background } => {
                let ending = match turn.error.take() {
                    Some(detail) => Ending::Failed { detail },
                    None if !turn.model_spoke => Ending::Failed {
                        detail: "the turn ended with no answer".into(),
                    },
                    None => Ending::Answered {
                        text: turn.answer.take().unwrap_or_default().1,
                        background: background || !turn.background_tasks.is_empty(),
                    },
                };
                self.end(ending, events);
                // What still waits had its parent before the point where reading began.
                self.waiting.clear();
            }
            Meaning::Command | Meaning::Link => {}
        }
    }

    fn end(&mut self, ending: Ending, events: &mut Vec<Event>) {
        if let Some(turn) = self.open.take().filter(|turn| turn.prompted) {
            events.push(Event::Ended {
                turn: turn.id,
                ending,
            });
        }
    }
}

fn interrupted(detail: &str) -> Ending {
    Ending::Interrupted {
        detail: detail.into(),
    }
}

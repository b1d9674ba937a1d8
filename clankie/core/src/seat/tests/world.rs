//! A harness and a lane in miniature, which know the truth about each message.

use super::*;
use crate::model::TurnEnd;

pub struct World {
    pub lane: LaneKind,
    pub now: i64,
    /// Each message that has entered, as often as it did.
    pub entered: Vec<MessageId>,
    pub records: Vec<Event>,
    /// How many of them a feed can read.
    pub written: usize,
    /// The next paste, Enter or order is lost.
    pub losing: bool,
    /// Grows when the part in the pane forgets its orders.
    pub instance: u32,
    /// What that part has to tell, sooner than the feed.
    pub proof: Option<(MessageId, TurnId)>,
    pub told: Option<TurnEnd>,
    order: Option<(MessageId, Timestamp, u32)>,
    in_box: Option<MessageId>,
    /// Prompts that the harness has taken, with the message that each really is.
    taken: VecDeque<(Option<MessageId>, &'static str)>,
    running: Option<(TurnId, Option<MessageId>)>,
}

impl World {
    /// Its conversation already holds the same words, with another answer.
    pub fn new(lane: LaneKind) -> Self {
        let old = Event::Ended {
            turn: turn("old"),
            ending: Ending::answered("an old answer"),
        };
        Self {
            lane,
            now: 1,
            entered: Vec::new(),
            records: vec![Event::Prompt(prompt("old", TEXT, Origin::Typed, 0)), old],
            written: 2,
            losing: false,
            instance: 0,
            proof: None,
            told: None,
            order: None,
            in_box: None,
            taken: VecDeque::new(),
            running: None,
        }
    }

    pub fn is_busy(&self) -> bool {
        self.running.is_some() || !self.taken.is_empty()
    }

    /// The owner enters a prompt, which takes with it any paste that is in the box.
    pub fn owner_enters(&mut self, edits: bool) {
        match self.in_box.take() {
            Some(message) => self.enter(message, if edits { "edited" } else { TEXT }),
            None => self.taken.push_back((None, "the owner's own")),
        }
    }

    /// The harness ends its turn, or begins its next.
    pub fn work(&mut self) {
        let native = self.lane == LaneKind::Native;
        if let Some((turn, message)) = self.running.take() {
            let ending = Ending::answered(message.map_or("the owner's answer".into(), |it| it.0));
            self.told = native.then(|| TurnEnd {
                turn: turn.clone(),
                ending: ending.clone(),
                conclusive: true,
            });
            self.records.push(Event::Ended { turn, ending });
        } else if let Some((message, text)) = self.taken.pop_front() {
            let id = format!("turn {}", self.records.len());
            let own = message.clone().filter(|_| native);
            let origin = own.as_ref().map_or(Origin::Typed, |_| Origin::Plugin);
            self.proof = own.map(|it| (it, turn(&id))).or(self.proof.take());
            self.records
                .push(Event::Prompt(prompt(&id, text, origin, self.now)));
            self.running = Some((turn(&id), message));
        }
    }

    pub fn look(&self, due: Option<MessageId>) -> Look {
        let (busy, native) = (self.is_busy(), self.lane == LaneKind::Native);
        Look {
            activity: Some(if busy { Activity::Busy } else { Activity::Idle }),
            running: if busy && native {
                Running::Unnamed
            } else {
                Running::No
            },
            turn: match self.records[..self.written].last() {
                Some(Event::Prompt(it)) => Some(open(&it.id)),
                _ => None,
            },
            lane: self.lane,
            readiness: if self.in_box.is_some() {
                Readiness::Waiting
            } else {
                Readiness::Ready
            },
            due,
            ..idle()
        }
    }

    /// Does what a lane would.
    pub fn answer(&mut self, call: Call) -> Input {
        let typed = self.lane == LaneKind::Terminal;
        match call {
            Call::Prepare(message) | Call::Steer(message) => {
                let (cursor, via) = (
                    cursor("feed", self.written as u64),
                    Some(self.instance.to_string()),
                );
                Input::Prepared(
                    message,
                    Ok(Attempt {
                        lane: self.lane,
                        wire: TEXT.into(),
                        at: at(self.now),
                        cursor,
                        via,
                        steer: false,
                    }),
                )
            }
            Call::Stage(flight) if typed => {
                self.in_box = (!std::mem::take(&mut self.losing)).then_some(flight.message);
                Input::Staged(self.in_box.is_some())
            }
            Call::Stage(_) => Input::Staged(true),
            Call::Submit(flight) => {
                let order = Some((flight.message.clone(), flight.attempt.at, self.instance));
                if !std::mem::take(&mut self.losing) {
                    let fresh = if typed {
                        self.in_box.take().is_some()
                    } else {
                        std::mem::replace(&mut self.order, order.clone()) != order
                    };
                    if fresh {
                        self.enter(flight.message, TEXT);
                    }
                }
                Input::Submitted(Submitted::Unknown)
            }
            Call::Recover(Flight {
                place,
                message,
                attempt,
            }) => {
                let missed = attempt.via == Some(self.instance.to_string())
                    && self.order != Some((message, attempt.at, self.instance));
                let again = if typed {
                    place == Place::Entering && self.in_box.is_some()
                } else {
                    missed
                };
                Input::Recovered(if again {
                    Recovery::Resubmit
                } else {
                    Recovery::Unknown
                })
            }
            Call::Withdraw(_) => Input::Withdrawn(match self.in_box.take() {
                Some(_) => Withdrawal::Done,
                None if !typed => Withdrawal::Done,
                None if self.is_busy() || self.written < self.records.len() => Withdrawal::Pending,
                None => Withdrawal::Vanished,
            }),
        }
    }

    fn enter(&mut self, message: MessageId, text: &'static str) {
        self.entered.push(message.clone());
        self.taken.push_back((Some(message), text));
    }
}

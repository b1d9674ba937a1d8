//! Following Codex's turns. Every record that matters names its turn.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Ending, Event, Origin, Prompt, Reader};

#[derive(Default)]
pub struct Rollout {
    open: Option<Turn>,
    /// The last turn that ended with no prompt, in case that is still to be written.
    unclaimed: Option<(String, Ending)>,
}

struct Turn {
    id: String,
    /// Whether a prompt of this turn was reported. A compaction or a shell command has none.
    prompted: bool,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    payload: Payload<'a>,
}

#[derive(Deserialize)]
struct Payload<'a> {
    r#type: &'a str,
    turn_id: String,
    #[serde(borrow)]
    item: Option<Item<'a>>,
    last_agent_message: Option<String>,
    error: Option<Failure>,
}

#[derive(Deserialize)]
struct Item<'a> {
    r#type: &'a str,
    id: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
}

#[derive(Deserialize)]
struct Failure {
    message: String,
}

#[derive(Deserialize)]
struct ErrorBody {
    error: Failure,
}

impl Reader for Rollout {
    fn read(&mut self, line: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        let is_event = memchr::memmem::find(line, b"\"event_msg\"").is_some();
        let Some(Ok(Line { payload })) = is_event.then(|| serde_json::from_slice(line)) else {
            return events;
        };
        let turn = payload.turn_id;
        match (payload.r#type, payload.item) {
            ("task_started", _) => {
                self.enter(&turn, &mut events);
            }
            ("item_completed", Some(item)) if item.r#type == "UserMessage" => {
                self.prompt(turn, item, &mut events);
            }
            ("task_complete", _) => {
                let ending = match payload.error {
                    Some(error) => Ending::Failed {
                        detail: plain(error),
                    },
                    None => Ending::Answered {
                        text: payload.last_agent_message.unwrap_or_default(),
                        background: false,
                    },
                };
                self.end(turn, ending, &mut events);
            }
            ("turn_aborted", _) => {
                let detail = "the turn was interrupted".into();
                self.end(turn, Ending::Interrupted { detail }, &mut events);
            }
            _ => {}
        }
        events
    }

    fn mid_turn(&self) -> bool {
        self.open.is_some()
    }
}

impl Rollout {
    fn enter(&mut self, id: &str, events: &mut Vec<Event>) -> &mut Turn {
        // A kill leaves no record, so the next turn is the first sign of it.
        if let Some(older) = self.open.as_ref().filter(|turn| turn.id != id) {
            let detail = "Codex stopped before it answered".into();
            self.end(older.id.clone(), Ending::Interrupted { detail }, events);
        }
        self.open.get_or_insert_with(|| Turn {
            id: id.to_owned(),
            prompted: false,
        })
    }

    fn prompt(&mut self, turn: String, item: Item, events: &mut Vec<Event>) {
        let blocks = item
            .content
            .and_then(|it| serde_json::from_str::<Vec<Block>>(it.get()).ok());
        let texts: Vec<String> = blocks
            .into_iter()
            .flatten()
            .filter_map(|it| it.text)
            .collect();
        let ended = self.unclaimed.take_if(|(id, _)| *id == turn);
        let joined =
            ended.is_none() && std::mem::replace(&mut self.enter(&turn, events).prompted, true);
        events.push(Event::Prompt(Prompt {
            id: item.id,
            turn,
            text: texts.join("\n"),
            origin: Origin::Typed,
            joined,
        }));
        events.extend(ended.map(|(turn, ending)| Event::Ended { turn, ending }));
    }

    fn end(&mut self, turn: String, ending: Ending, events: &mut Vec<Event>) {
        if self
            .open
            .take_if(|open| open.id == turn)
            .is_some_and(|it| it.prompted)
        {
            events.push(Event::Ended { turn, ending });
        } else {
            self.unclaimed = Some((turn, ending));
        }
    }
}

/// Codex may pass on a provider's whole response as the message.
fn plain(failure: Failure) -> String {
    let body = serde_json::from_str::<ErrorBody>(&failure.message);
    body.map_or(failure.message, |body| body.error.message)
}

//! Asking before acting. A menu opens with nothing chosen, only an arrow key chooses, and each
//! item carries its whole target, so neither stray typing nor a later snapshot can redirect it.

use clankie_core::model::{
    Dialog, MessageId, MessageState, MoveRequest, Name, SeatId, Snapshot, Standing,
};
use clankie_core::text::one_line;

use super::question;
use super::roster::Row;
use super::thread::Thread;

#[derive(Clone)]
pub enum Action {
    Answer(SeatId, String, Option<usize>),
    Interrupt(SeatId),
    Close(SeatId),
    /// For a persona with no seat.
    Dismiss,
    Cancel(MessageId),
    Move(MoveRequest),
    Resume,
    ResumeAll,
}

pub struct Item {
    pub label: String,
    pub note: String,
    pub action: Action,
}

pub struct Menu {
    pub name: Name,
    pub title: String,
    pub body: String,
    pub items: Vec<Item>,
    pub chosen: Option<usize>,
    /// The first row of `body` that is shown.
    pub scroll: usize,
    /// The dialog that it shows has left the seat's screen.
    pub stale: bool,
}

/// A menu, or why there is nothing to ask.
pub type Offer = Result<Menu, String>;

fn item(label: impl Into<String>, action: Action) -> Item {
    Item {
        label: label.into(),
        note: String::new(),
        action,
    }
}

fn seatless(row: Row) -> String {
    format!("{} has no seat", row.name())
}

impl Menu {
    fn new(name: &Name, title: String, body: impl Into<String>, items: Vec<Item>) -> Self {
        Self {
            name: name.clone(),
            title,
            body: body.into(),
            items,
            chosen: None,
            scroll: 0,
            stale: false,
        }
    }

    pub fn step(&mut self, down: bool) {
        let count = self.items.len();
        self.chosen = Some(match (self.chosen, down) {
            (None, true) => 0,
            (None, false) => count - 1,
            (Some(at), true) => (at + 1) % count,
            (Some(at), false) => (at + count - 1) % count,
        });
    }

    pub fn is_dialog(&self) -> bool {
        matches!(self.items[0].action, Action::Answer(..))
    }

    /// Notes that its dialog has gone. The same words coming back are another dialog.
    pub fn check(&mut self, fleet: &Snapshot) {
        if let Action::Answer(seat, fingerprint, _) = &self.items[0].action {
            let seat = fleet.seats.iter().find(|it| it.seat_id == *seat);
            let dialog = seat.and_then(|seat| seat.dialog.as_ref());
            self.stale |= dialog.is_none_or(|dialog| dialog.fingerprint != *fingerprint);
        }
    }

    pub fn answer(row: Row) -> Offer {
        let (name, seat) = (row.name(), row.seat.ok_or_else(|| seatless(row))?);
        let dialog: &Dialog = seat
            .dialog
            .as_ref()
            .ok_or_else(|| match row.needs_owner() {
                true => {
                    format!("{name} shows no dialog that can be read here: ctrl+o opens its pane")
                }
                false => format!("{name} is not asking anything"),
            })?;
        let answer =
            |choice| Action::Answer(seat.seat_id.clone(), dialog.fingerprint.clone(), choice);
        let question = question::read(dialog);
        let choices = dialog.choices.iter().zip(question.notes).enumerate();
        let mut items: Vec<_> = choices
            .map(|(index, (choice, note))| Item {
                note,
                ..item(&choice.label, answer(Some(index)))
            })
            .collect();
        items.push(item("Dismiss it, as Esc there would", answer(None)));
        let title = format!("{name} asks, in {}", row.district());
        Ok(Self::new(name, title, question.asked, items))
    }

    pub fn interrupt(row: Row) -> Offer {
        let (name, seat) = (row.name(), row.seat.ok_or_else(|| seatless(row))?);
        if seat.dialog.is_some() {
            return Err(format!("{name} is at a dialog: a answers or dismisses it"));
        }
        let action = Action::Interrupt(seat.seat_id.clone());
        let items = vec![item(format!("Interrupt {name}"), action)];
        let body = "This presses Esc in its pane. Its next queued message then goes out.";
        Ok(Self::new(name, format!("Interrupt {name}?"), body, items))
    }

    pub fn close(row: Row) -> Offer {
        let name = row.name();
        if row.persona.standing == Standing::Closed {
            return Err(format!("{name} is closed already"));
        }
        let action = (row.seat).map_or(Action::Dismiss, |it| Action::Close(it.seat_id.clone()));
        let queue = match row.persona.queued {
            0 => String::new(),
            count => format!(" Its queue of {count} is cancelled."),
        };
        let body = format!("This ends its harness.{queue} Its thread and its files stay.");
        let items = vec![item(format!("Close {name}"), action)];
        Ok(Self::new(name, format!("Close {name}?"), body, items))
    }

    pub fn cancel(row: Row, thread: &Thread) -> Offer {
        let name = row.name();
        let entries = thread.entries.iter().rev();
        let items: Vec<_> = entries
            .filter(|entry| entry.state == Some(MessageState::Queued))
            .filter_map(|entry| {
                let label = one_line(&clankie_core::model::excerpt(&entry.text));
                Some(item(label, Action::Cancel(entry.message_id.clone()?)))
            })
            .collect();
        if items.is_empty() {
            return Err(format!("Nothing is queued for {name}"));
        }
        let title = format!("Cancel which message to {name}?");
        Ok(Self::new(name, title, "The newest is first.", items))
    }

    pub fn resume(row: Row, fleet: &Snapshot) -> Offer {
        let (name, mut items) = (row.name(), Vec::new());
        if matches!(row.persona.standing, Standing::Lost | Standing::Closed) {
            let label = format!("Resume {name} in {}", row.district());
            items.push(item(label, Action::Resume));
        }
        let lost = || (fleet.personas.iter()).filter(|it| it.standing == Standing::Lost);
        if lost().any(|it| it.name != *name) {
            let label = format!("Resume all who lost a seat ({})", lost().count());
            items.push(item(label, Action::ResumeAll));
        }
        if items.is_empty() {
            return Err("Nobody has lost a seat".to_owned());
        }
        let body = "A resumed agent has its conversation and its queue again.";
        Ok(Self::new(name, "Resume?".to_owned(), body, items))
    }

    /// `warning` is the service's own account of a move that it has checked.
    pub fn relocate(name: &Name, request: &MoveRequest, warning: &str) -> Self {
        let confirm = |recap| {
            Action::Move(MoveRequest {
                confirmed: true,
                recap,
                ..request.clone()
            })
        };
        let items = vec![
            item("Move it", confirm(false)),
            item("Move it, and brief it from the thread", confirm(true)),
        ];
        let body = format!("{}.", super::app::sentence(warning));
        Self::new(name, format!("Move {name}?"), body, items)
    }
}

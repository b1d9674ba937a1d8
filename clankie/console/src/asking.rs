//! Answering a dialog. As in a menu, it opens with nothing chosen and only an arrow key chooses.

use clankie_core::model::{
    Answer, Dialog, Meaning, Name, OWN_WORDS, Pick, Question, SeatId, Snapshot,
};
use crossterm::event::{KeyCode, KeyEvent};

use super::editor::{Editor, is_newline};
use super::menu::{self, Pointer};
use super::question;
use super::roster::Row;

pub struct Asking {
    pub name: Name,
    pub title: String,
    pub seat: SeatId,
    pub dialog: Dialog,
    /// For the questions before the one that is shown.
    picks: Vec<Pick>,
    /// The options that are ticked in the one that is shown.
    ticked: Vec<usize>,
    pub pointer: Pointer,
    /// The owner's own answer or reason, while they write it.
    pub writing: Option<Editor>,
    /// The dialog has left the seat's screen.
    pub stale: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Offer {
    Choose(usize),
    Tick(usize),
    Submit,
    Write,
    Dismiss,
}

pub enum Step {
    Stay,
    /// A key that chooses nothing.
    Stray,
    Answer(Answer),
}

impl Asking {
    /// Or why there is nothing to answer.
    pub fn open(row: Row) -> Result<Self, String> {
        let (name, seat) = (row.name(), row.seat.ok_or_else(|| menu::seatless(row))?);
        let dialog = seat.dialog.clone().ok_or_else(|| match row.needs_owner() {
            true => format!("{name} shows no dialog that can be read here: ctrl+o opens its pane"),
            false => format!("{name} is not asking anything"),
        })?;
        Ok(Self {
            name: name.clone(),
            title: format!("{name} asks, in {}", row.district()),
            seat: seat.seat_id.clone(),
            dialog,
            picks: Vec::new(),
            ticked: Vec::new(),
            pointer: Pointer::default(),
            writing: None,
            stale: false,
        })
    }

    /// Notes that its dialog has gone. The same words coming back are another dialog.
    pub fn follow(&mut self, fleet: &Snapshot) {
        let seat = fleet.seats.iter().find(|it| it.seat_id == self.seat);
        match seat.and_then(|seat| seat.dialog.as_ref()) {
            Some(now) if now.fingerprint == self.dialog.fingerprint => {
                self.dialog.explanation.clone_from(&now.explanation);
            }
            _ => self.stale = true,
        }
    }

    /// The question that is shown, and its number from 1.
    pub fn question(&self) -> Option<(&Question, usize)> {
        let question = self.dialog.questions.get(self.picks.len())?;
        Some((question, self.picks.len() + 1)).filter(|_| !self.dialog.partial)
    }

    /// The preview of the option that is chosen.
    pub fn preview(&self) -> Option<&str> {
        self.question()?
            .0
            .options
            .get(self.pointer.chosen?)?
            .preview
            .as_deref()
    }

    /// Each row's label and note.
    pub fn rows(&self) -> Vec<(String, String)> {
        self.offers()
            .into_iter()
            .map(|(_, label, note)| (label, note))
            .collect()
    }

    fn offers(&self) -> Vec<(Offer, String, String)> {
        let (dialog, mut offers) = (&self.dialog, Vec::new());
        let plain = |offer, label: &str| (offer, label.to_owned(), String::new());
        if let Some((question, _)) = self.question() {
            offers.extend(question.options.iter().enumerate().map(|(index, option)| {
                let (offer, mark) = match question.multi_select {
                    true if self.ticked.contains(&index) => (Offer::Tick(index), "[x] "),
                    true => (Offer::Tick(index), "[ ] "),
                    false => (Offer::Choose(index), ""),
                };
                (
                    offer,
                    format!("{mark}{}", option.label),
                    option.description.clone(),
                )
            }));
            offers.push(plain(Offer::Write, OWN_WORDS));
            offers.extend((!self.ticked.is_empty()).then(|| plain(Offer::Submit, "Submit")));
        } else if !dialog.partial {
            let choices = dialog.choices.iter().zip(question::read(dialog).notes);
            offers.extend(choices.enumerate().map(
                |(index, (choice, note))| match choice.meaning {
                    Some(Meaning::Write) => (Offer::Write, choice.label.clone(), note),
                    _ => (Offer::Choose(index), choice.label.clone(), note),
                },
            ));
        }
        if dialog.kind.is_agents() && offers.iter().all(|it| it.0 != Offer::Write) {
            offers.push(plain(Offer::Write, "Refuse, and say why"));
        }
        offers.push(plain(Offer::Dismiss, "Dismiss it, as Esc there would"));
        offers
    }

    pub fn press(&mut self, key: KeyEvent) -> Step {
        if let Some(editor) = &mut self.writing {
            match key.code {
                _ if is_newline(key) => editor.insert("\n"),
                KeyCode::Enter if editor.is_blank() => {}
                KeyCode::Enter => {
                    let text = self.writing.take().map(|mut it| it.take());
                    return self.pick(text);
                }
                _ => editor.press(key),
            }
            return Step::Stay;
        }
        let offers = self.offers();
        let offer = match (key.code, self.pointer.chosen.and_then(|at| offers.get(at))) {
            (KeyCode::Enter, Some((offer, ..)))
            | (KeyCode::Char(' '), Some((offer @ Offer::Tick(_), ..))) => *offer,
            _ if self.pointer.press(key.code, offers.len()) => return Step::Stay,
            _ => return Step::Stray,
        };
        match offer {
            Offer::Tick(index) if self.ticked.contains(&index) => {
                self.ticked.retain(|it| *it != index)
            }
            Offer::Tick(index) => self.ticked.push(index),
            Offer::Write => self.writing = Some(Editor::default()),
            Offer::Choose(index) => {
                self.ticked = vec![index];
                return self.pick(None);
            }
            Offer::Submit => return self.pick(None),
            Offer::Dismiss => return self.dismiss(None),
        }
        Step::Stay
    }

    fn dismiss(&self, reason: Option<String>) -> Step {
        Step::Answer(Answer {
            fingerprint: Some(self.dialog.fingerprint.clone()),
            texts: Vec::from_iter(reason),
            dismiss: true,
            ..Answer::default()
        })
    }

    /// Goes on to the next question, or gives the whole answer.
    fn pick(&mut self, text: Option<String>) -> Step {
        if self.dialog.partial {
            return self.dismiss(text);
        }
        let indexes = std::mem::take(&mut self.ticked);
        self.picks.push(Pick { indexes, text });
        self.pointer = Pointer::default();
        if self.question().is_some() {
            return Step::Stay;
        }
        Step::Answer(Answer {
            fingerprint: Some(self.dialog.fingerprint.clone()),
            picks: std::mem::take(&mut self.picks),
            ..Answer::default()
        })
    }
}

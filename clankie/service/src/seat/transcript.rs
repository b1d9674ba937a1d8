//! Following a harness's transcript: the only proof of delivery, and the source of answers.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Instant;

use clankie_core::failure::{Attempt as _, Result};
use clankie_core::model::{MessageState, Role};
use clankie_harness::{Ending, Event, Harness, Origin, Prompt, Reader, Session};
use clankie_local::crash;

use super::Desk;
use super::files::Watched;
use super::in_flight::no_answer;
use crate::store::{Stored, Tail};

/// How much of a transcript's past is read when it is first seen. It must hold the largest
/// message, which a harness may have recorded several times before it could be found.
const LOOK_BACK: u64 = 4 << 20;
/// Other seats get their turn after this many bytes.
const BATCH: u64 = 1 << 20;

pub struct Transcript {
    path: PathBuf,
    reader: Box<dyn Reader>,
    /// The end of the last whole line read.
    position: u64,
    watch: Option<Watched>,
    /// Its open turn is known to be over, though no record says so.
    pub abandoned: bool,
}

impl Transcript {
    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// The events of some more whole lines, each with the offset at which its line ends, and
    /// whether there may be more.
    fn read(&mut self) -> std::io::Result<(Vec<(u64, Event)>, bool)> {
        let mut events = Vec::new();
        // It does not exist before the first prompt.
        let length = self
            .path
            .metadata()
            .map_or(self.position, |file| file.len());
        if length < self.position {
            self.position = length.saturating_sub(LOOK_BACK);
        } else if length == self.position {
            return Ok((events, false));
        }
        let mut file = BufReader::with_capacity(64 << 10, File::open(&self.path)?);
        file.seek(SeekFrom::Start(self.position))?;
        let (stop, mut line) = (self.position + BATCH, Vec::new());
        while self.position < stop {
            line.clear();
            file.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                return Ok((events, false));
            }
            self.position += line.len() as u64;
            events.extend(
                self.reader
                    .read(&line)
                    .into_iter()
                    .map(|event| (self.position, event)),
            );
        }
        Ok((events, true))
    }
}

impl Desk {
    pub(super) fn mid_turn(&self) -> bool {
        self.transcript
            .as_ref()
            .is_some_and(|it| it.reader.mid_turn() && !it.abandoned)
    }

    pub(super) fn position(&self) -> (Option<PathBuf>, u64) {
        self.transcript
            .as_ref()
            .map_or((None, 0), |it| (Some(it.path.clone()), it.position))
    }

    /// Reads all that is new, first in the conversation that the seat was in, then in `session`.
    pub(super) async fn read_transcript(&mut self, session: Option<&Session>) -> Result<()> {
        let Some(harness) = self.harness else {
            return Ok(());
        };
        if self.transcript.is_none()
            && let Some(tail) = self.record()?.tail
        {
            self.open(harness, tail);
        }
        self.drain(harness).await?;
        let Some(session) = session else {
            return Ok(());
        };
        if self
            .transcript
            .as_ref()
            .is_none_or(|it| it.path != session.transcript)
        {
            self.abandon_turn("the conversation was cleared or changed")?;
            let length = session.transcript.metadata().map_or(0, |file| file.len());
            let tail = Tail {
                path: session.transcript.clone(),
                offset: length.saturating_sub(LOOK_BACK),
            };
            self.save_tail(tail.clone())?;
            self.open(harness, tail);
            self.drain(harness).await?;
        }
        // A conversation cannot be resumed until something was said in it.
        let conversation = (self.position().1 > 0).then(|| session.id.clone());
        if self.record()?.conversation != conversation {
            self.service.update(&self.name, |_, record| {
                record.conversation = conversation;
                Ok(())
            })?;
        }
        Ok(())
    }

    fn open(&mut self, harness: &dyn Harness, Tail { path, offset }: Tail) {
        let reader = harness.reader();
        self.transcript = Some(Transcript {
            path,
            reader,
            position: offset,
            watch: None,
            abandoned: false,
        });
    }

    async fn drain(&mut self, harness: &dyn Harness) -> Result<()> {
        // If storing fails, the transcript stays dropped, and is read again from its tail.
        while let Some(mut transcript) = self.transcript.take() {
            if transcript.watch.is_none() {
                transcript.watch = self.service.files.watch(&transcript.path, &self.wake);
            }
            let (events, more) = transcript.read().trying_to("read a transcript")?;
            let eventful = !events.is_empty();
            if eventful {
                self.news = Some(Instant::now());
            }
            for (offset, event) in events {
                match event {
                    Event::Prompt(prompt) => {
                        transcript.abandoned = false;
                        self.resting.note(false);
                        self.on_prompt(harness, &prompt, &transcript.path, offset)?;
                    }
                    Event::Ended { turn, ending } => self.on_ending(&turn, &ending)?,
                }
            }
            if (eventful || more) && !transcript.reader.mid_turn() {
                self.save_tail(Tail {
                    path: transcript.path.clone(),
                    offset: transcript.position,
                })?;
            }
            self.transcript = Some(transcript);
            if !more {
                break;
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn save_tail(&self, tail: Tail) -> Result<()> {
        self.service.update(&self.name, |_, record| {
            record.tail = Some(tail);
            Ok(())
        })
    }

    fn on_prompt(
        &self,
        harness: &dyn Harness,
        prompt: &Prompt,
        path: &Path,
        offset: u64,
    ) -> Result<()> {
        let source = format!("prompt:{}", prompt.id);
        if prompt.origin == Origin::Harness || self.service.store().has_read(&self.name, &source)? {
            return Ok(());
        }
        let is_proved = |stored: &Stored| {
            let later = stored
                .attempt
                .as_ref()
                .is_some_and(|attempt| match &attempt.transcript {
                    Some(then) if then == path => offset > attempt.offset,
                    // Another conversation may be an old one, with the same words in it.
                    Some(_) => stored.message.state != MessageState::Uncertain,
                    None => true,
                });
            let within = self.mingled && prompt.text.contains(stored.wire.trim());
            let posted = (stored.attempt.as_ref()).is_some_and(|it| it.channel.is_some());
            let same = match prompt.origin {
                Origin::Channel(number) => posted && number == stored.message.id.row(),
                _ => !posted && (within || harness.is_record_of(&prompt.text, &stored.wire)),
            };
            later && same && stored.message.state.may_become(MessageState::Delivered)
        };
        let proved = match self.typed()?.filter(is_proved) {
            None => self
                .service
                .store()
                .uncertain(&self.name, 20)?
                .into_iter()
                .find(is_proved),
            typed => typed,
        };
        let detail = prompt
            .joined
            .then_some("it joined a turn that was already running");
        self.service.update(&self.name, |store, _| match &proved {
            Some(stored) => store.prove(&stored.message.id, &prompt.turn, &source, detail),
            None => store.add_entry(
                &self.name,
                Role::Operator,
                &prompt.text,
                Some(&source),
                false,
            ),
        })?;
        crash::point("delivered");
        Ok(())
    }

    pub(super) fn on_ending(&self, turn: &str, ending: &Ending) -> Result<()> {
        let name = &self.name;
        self.service.update(name, |store, record| {
            let delivered = store.messages_in(name, MessageState::Delivered, u32::MAX)?;
            for Stored { message, .. } in delivered
                .iter()
                .filter(|it| it.turn.as_deref() == Some(turn))
            {
                match ending {
                    Ending::Answered { text, background } => {
                        let background = background.then_some("background work is still running");
                        store.answer(
                            &message.id,
                            text,
                            background.or(message.detail.as_deref()),
                        )?;
                        if let Some(seat) = &mut record.seat {
                            seat.typed.take_if(|typed| *typed == message.id);
                        }
                    }
                    Ending::Failed { detail } => {
                        store.advance(&message.id, MessageState::Failed, Some(detail))?;
                    }
                    Ending::Interrupted { detail } => {
                        store.advance(&message.id, MessageState::Interrupted, Some(detail))?;
                    }
                }
            }
            match ending {
                Ending::Answered { text, .. } => store.add_entry(
                    name,
                    Role::Agent,
                    text,
                    Some(&format!("answer:{turn}")),
                    true,
                ),
                Ending::Failed { detail } | Ending::Interrupted { detail } => {
                    no_answer(store, name, turn, detail)
                }
            }
        })?;
        crash::point("answered");
        self.service.fire_watches(name, true)
    }
}

//! Where a conversation's events come from.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use clankie_core::feed::{Cursor, Event, Note, OpenTurn};
use clankie_core::model::{Conversation, TurnId};
use jiff::Timestamp;

/// How much of a transcript's past is read when it is first seen. It must hold the largest
/// message, which a harness may have recorded several times before it could be found.
const LOOK_BACK: u64 = 4 << 20;
const BATCH_BYTES: u64 = 1 << 20;

/// What happened in one conversation, in order.
pub trait Feed: Send {
    /// Some of what is new.
    fn read(&mut self) -> io::Result<Batch>;

    /// The end of what was read. A change to the file that it names means news.
    fn cursor(&self) -> &Cursor;

    /// Whether a new feed could take over from the cursor.
    fn is_between_turns(&self) -> bool;

    fn open_turn(&self) -> Option<OpenTurn>;

    /// When the latest turn began that a subagent is in, where their transcripts tell.
    fn subagent_since(&self) -> Option<Timestamp>;

    /// Goes on with `conversation`, wherever that is now. False if it is another feed's.
    fn follow(&mut self, conversation: &Conversation) -> bool;
}

pub enum Start<'a> {
    At(Cursor),
    /// A conversation that is seen for the first time, from a little before its end.
    Recent(&'a Conversation),
}

#[derive(Default)]
pub struct Batch {
    /// Each with the cursor after it.
    pub events: Vec<(Event, Cursor)>,
    /// Each with the turn that was open.
    pub notes: Vec<(Note, Option<TurnId>)>,
    /// The cursor has moved.
    pub moved: bool,
    pub more: bool,
}

/// Turns a transcript's records into prompts and endings, by their ids and not their order.
pub trait Reader: Send + Default {
    /// Takes one whole line. A turn's `Prompt` always comes out before its `Ended`.
    fn read(&mut self, line: &[u8]) -> Vec<Event>;

    /// Whether a turn is open, or a record still waits for its parent.
    fn mid_turn(&self) -> bool;

    fn open_turn(&self) -> Option<OpenTurn>;

    /// What else a line tells, of this conversation or of a subagent's.
    fn notes(&mut self, line: &[u8]) -> Vec<Note>;

    /// The transcripts of the subagents of the conversation that is in `transcript`.
    fn subagents(&mut self, transcript: &Path) -> Vec<PathBuf>;
}

/// The tail of a file that has one JSON record on each line.
pub struct Jsonl<R> {
    reader: R,
    cursor: Cursor,
    /// How far each subagent's transcript has been read.
    subagents: BTreeMap<PathBuf, (u64, R)>,
}

impl<R: Reader + 'static> Jsonl<R> {
    pub fn open(start: Start) -> Box<dyn Feed> {
        let cursor = match start {
            Start::At(cursor) => cursor,
            Start::Recent(Conversation { transcript, .. }) => Cursor {
                offset: (transcript.metadata()).map_or(0, |it| it.len().saturating_sub(LOOK_BACK)),
                path: transcript.clone(),
            },
        };
        Box::new(Self {
            reader: R::default(),
            subagents: BTreeMap::new(),
            cursor,
        })
    }
}

/// Gives some of the whole lines after `offset`, each with its end, and says whether more follow.
fn read_lines(path: &Path, offset: &mut u64, mut take: impl FnMut(&[u8], u64)) -> io::Result<bool> {
    // It does not exist before the first prompt.
    let length = path.metadata().map_or(*offset, |it| it.len());
    if length < *offset {
        *offset = length.saturating_sub(LOOK_BACK);
    } else if length == *offset {
        return Ok(false);
    }
    let mut file = BufReader::with_capacity(
        (length - *offset).clamp(1, 64 << 10) as usize,
        File::open(path)?,
    );
    file.seek(SeekFrom::Start(*offset))?;
    let (stop, mut line) = (*offset + BATCH_BYTES, Vec::new());
    while *offset < stop {
        line.clear();
        file.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Ok(false);
        }
        *offset += line.len() as u64;
        take(&line, *offset);
    }
    Ok(true)
}

impl<R: Reader> Feed for Jsonl<R> {
    fn read(&mut self) -> io::Result<Batch> {
        let (mut batch, reader) = (Batch::default(), &mut self.reader);
        let Cursor { path, offset } = &mut self.cursor;
        let mut more = read_lines(path, offset, |line, offset| {
            let cursor = || Cursor {
                path: path.clone(),
                offset,
            };
            batch
                .events
                .extend(reader.read(line).into_iter().map(|it| (it, cursor())));
            for note in reader.notes(line) {
                batch.notes.push((note, reader.open_turn().map(|it| it.id)));
            }
            batch.moved = true;
        })?;
        for file in reader.subagents(path) {
            let (offset, reader) = self.subagents.entry(file.clone()).or_default();
            let read = read_lines(&file, offset, |line, _| {
                reader.read(line);
                let spent = reader
                    .notes(line)
                    .into_iter()
                    .filter(|it| matches!(it, Note::Spent(_)));
                batch.notes.extend(spent.map(|it| (it, None)));
            });
            // Usage that cannot be read must hold up no message.
            more |= read.unwrap_or(false);
        }
        Ok(Batch { more, ..batch })
    }

    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn is_between_turns(&self) -> bool {
        // A new feed learns of a subagent from the record of its start.
        !self.reader.mid_turn() && self.subagent_since().is_none()
    }

    fn subagent_since(&self) -> Option<Timestamp> {
        self.subagents
            .values()
            .filter_map(|(_, it)| it.open_turn()?.since)
            .max()
    }

    fn open_turn(&self) -> Option<OpenTurn> {
        self.reader.open_turn()
    }

    fn follow(&mut self, conversation: &Conversation) -> bool {
        let same = conversation.transcript.file_name() == self.cursor.path.file_name();
        if same {
            self.cursor.path.clone_from(&conversation.transcript);
        }
        same
    }
}

/// The paths in a folder, if it can be read.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.ok()?.path()))
}

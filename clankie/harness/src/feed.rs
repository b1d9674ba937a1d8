//! Where a conversation's events come from.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};

use clankie_core::feed::{Cursor, Event, OpenTurn};
use clankie_core::model::Conversation;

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
}

/// The tail of a file that has one JSON record on each line.
pub struct Jsonl<R> {
    reader: R,
    cursor: Cursor,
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
            cursor,
        })
    }
}

impl<R: Reader> Feed for Jsonl<R> {
    fn read(&mut self) -> io::Result<Batch> {
        let (mut batch, cursor) = (Batch::default(), &mut self.cursor);
        // It does not exist before the first prompt.
        let length = cursor.path.metadata().map_or(cursor.offset, |it| it.len());
        if length < cursor.offset {
            cursor.offset = length.saturating_sub(LOOK_BACK);
        } else if length == cursor.offset {
            return Ok(batch);
        }
        let mut file = BufReader::with_capacity(64 << 10, File::open(&cursor.path)?);
        file.seek(SeekFrom::Start(cursor.offset))?;
        let (stop, mut line) = (cursor.offset + BATCH_BYTES, Vec::new());
        while !batch.more {
            line.clear();
            file.read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                break;
            }
            cursor.offset += line.len() as u64;
            let events = self.reader.read(&line).into_iter();
            batch
                .events
                .extend(events.map(|event| (event, cursor.clone())));
            (batch.moved, batch.more) = (true, cursor.offset >= stop);
        }
        Ok(batch)
    }

    fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    fn is_between_turns(&self) -> bool {
        !self.reader.mid_turn()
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

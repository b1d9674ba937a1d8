//! Following a seat's conversation through its harness's feed.

use std::collections::HashSet;
use std::time::Instant;

use clankie_core::failure::{Attempt as _, Result};
use clankie_core::feed::{Cursor, Event, OpenTurn};
use clankie_core::model::{Conversation, Role};
use clankie_core::seat::Input;
use clankie_harness::{Batch, Feed, Harness, Start};
use clankie_local::paths::tilde;
use clankie_store::Stage;
use jiff::Timestamp;

use super::files::{Files, Watched};
use super::pass::START_MARGIN;
use super::{Actor, work};
use crate::mailbox::Mailbox;
use crate::off_thread;

pub struct Following {
    files: Files,
    mailbox: Mailbox,
    feed: Option<Box<dyn Feed>>,
    watch: Option<Watched>,
    /// It was read to its end while it was watched, and nothing has hinted at more since.
    is_read: bool,
    /// When the feed last had news.
    pub news: Option<Instant>,
    /// When the harness's process began.
    pub started: Option<Timestamp>,
    /// When the turn that is being read began, if that was before the process.
    pub past: Option<Timestamp>,
    beginning: Beginning,
}

/// A forked Claude writes the turns that it copied only with its first prompt, and under that
/// prompt's id. Their endings must not be taken for that turn's.
#[derive(Clone, Copy, PartialEq)]
enum Beginning {
    /// The feed was seen with nothing in it.
    Empty,
    /// Since then it has had only turns that are older than the process.
    Copying,
    Over,
}

impl Following {
    pub fn new(files: &Files, mailbox: &Mailbox) -> Self {
        Self {
            files: files.clone(),
            mailbox: mailbox.clone(),
            feed: None,
            watch: None,
            is_read: false,
            news: None,
            started: None,
            past: None,
            beginning: Beginning::Over,
        }
    }

    pub fn cursor(&self) -> Option<&Cursor> {
        Some(self.feed.as_ref()?.cursor())
    }

    pub fn open_turn(&self) -> Option<OpenTurn> {
        self.feed.as_ref()?.open_turn()
    }

    /// Whether a subagent of this process is at work.
    pub fn has_subagent(&self) -> bool {
        let since = self.feed.as_ref().and_then(|it| it.subagent_since());
        since.is_some_and(|it| Some(it + START_MARGIN) > self.started)
    }

    /// Whether news wakes the actor.
    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// The feed is read again from the stored tail.
    pub fn forget(&mut self) {
        (self.feed, self.watch) = (None, None);
    }

    /// The next read goes to the file, whether or not its watch has told of more.
    pub fn expect_news(&mut self) {
        self.is_read = false;
    }

    async fn read(&mut self) -> Result<Batch> {
        let is_known = self.is_read && self.is_watched();
        let Some(mut feed) = self.feed.take_if(|_| !is_known) else {
            return Ok(Batch::default());
        };
        let (files, mailbox, watch) = (self.files.clone(), self.mailbox.clone(), self.watch.take());
        let (batch, feed, watch) = off_thread(move || {
            let watch = watch.or_else(|| files.watch(&feed.cursor().path, &mailbox));
            (feed.read(), feed, watch)
        })
        .await;
        (self.feed, self.watch) = (Some(feed), watch);
        self.is_read = batch.as_ref().is_ok_and(|it| !it.more);
        batch.trying_to("read a transcript")
    }
}

impl Actor {
    /// Hears all that is new, first in the conversation that the seat was in, then in `shown`.
    pub(super) async fn read_feed(&mut self, shown: Option<&Conversation>) -> Result<()> {
        self.following.expect_news();
        self.read_announced(shown).await
    }

    /// As `read_feed`, but it leaves a file alone while its watch has told of no change.
    pub(super) async fn read_announced(&mut self, shown: Option<&Conversation>) -> Result<()> {
        let Some(harness) = self.pane.harness else {
            return Ok(());
        };
        if self.following.feed.is_none() {
            let tail = self.ledger.record()?.tail.clone();
            if tail.as_ref().is_some_and(|it| it.offset == 0) {
                self.following.beginning = Beginning::Empty;
            }
            self.following.feed = tail.map(|tail| harness.feed(Start::At(tail)));
        }
        let Some(shown) = shown else {
            return self.drain().await;
        };
        let moved = self
            .following
            .cursor()
            .is_some_and(|it| it.path != shown.transcript);
        let same = (self.following.feed.as_mut()).is_some_and(|it| it.follow(shown));
        if same && moved {
            self.following.watch = None;
            self.ledger.change(|it| {
                it.tail
                    .iter_mut()
                    .for_each(|tail| tail.path = shown.transcript.clone())
            })?;
        }
        self.drain().await?;
        if !same {
            self.step(Input::ConversationChanged)?;
            let conversation = shown.clone();
            let feed = off_thread(move || harness.feed(Start::Recent(&conversation))).await;
            self.ledger.save_tail(feed.cursor())?;
            (self.following.feed, self.following.watch) = (Some(feed), None);
            self.following.beginning = Beginning::Over;
            self.drain().await?;
        }
        self.note_conversation(harness, shown)
    }

    async fn drain(&mut self) -> Result<()> {
        // Turns that began before the process go into the thread, and are no news.
        let since = self.following.started;
        self.following.past = None;
        loop {
            let Batch {
                events,
                notes,
                moved,
                more,
            } = self.following.read().await?;
            let eventful = !events.is_empty();
            if moved {
                self.following.news = Some(Instant::now());
                self.step(Input::FeedGrew)?;
            }
            self.note_calls(&notes);
            let quota = notes.iter().filter_map(|(note, _)| match note {
                clankie_core::feed::Note::Quota(window, at) => Some((window.clone(), *at)),
                _ => None,
            });
            self.store_quota(quota.collect())?;
            let mut heard = HashSet::new();
            for (event, cursor) in events {
                match &event {
                    Event::Prompt(prompt) => {
                        self.following.past =
                            prompt.at.filter(|at| Some(*at + START_MARGIN) < since);
                        let is_copy = self.following.past.is_some()
                            && self.following.beginning != Beginning::Over;
                        self.following.beginning = if is_copy {
                            Beginning::Copying
                        } else {
                            Beginning::Over
                        };
                    }
                    Event::Ended { .. } if self.following.beginning == Beginning::Copying => {}
                    Event::Ended { turn, .. } => self.work.recorded = Some(turn.clone()),
                    _ => {}
                }
                let is_copy = self.following.beginning == Beginning::Copying
                    && !matches!(event, Event::Refused { .. });
                let is_known = match &event {
                    Event::Prompt(it) => {
                        !heard.insert(it.id.clone()) || self.ledger.has_read(&it.id)?
                    }
                    _ => false,
                };
                if !is_copy && !is_known {
                    self.step_unstored(Input::Heard(event, Some(cursor)))?;
                }
            }
            let feed = self.following.feed.as_ref();
            let tail = feed
                .filter(|it| (eventful || more) && it.is_between_turns())
                .map(|it| it.cursor().clone());
            if !self.unstored.is_empty() || !notes.is_empty() || tail.is_some() {
                let name = self.ledger.name.clone();
                self.store(|store, record| {
                    record.tail = tail.or(record.tail.take());
                    work::store_notes(store, &name, record, notes)
                })?;
            }
            if !more {
                if self.following.cursor().is_some_and(|it| it.offset == 0) {
                    self.following.beginning = Beginning::Empty;
                }
                self.following.past = None;
                return Ok(());
            }
        }
    }

    /// Stores what a resume needs: the conversation, and the directory that it has gone to.
    fn note_conversation(&self, harness: &dyn Harness, shown: &Conversation) -> Result<()> {
        // A conversation cannot be resumed until something was said in it.
        let begun = self.following.cursor().is_some_and(|it| it.offset > 0);
        let old = self.ledger.record()?;
        let fork = old.fork && (!begun || old.conversation.as_ref() == Some(&shown.id));
        if !fork && (old.fork || old.conversation.as_ref() != begun.then_some(&shown.id)) {
            self.ledger.change(|it| {
                (it.fork, it.conversation) = (false, begun.then(|| shown.id.clone()))
            })?;
        }
        let record = self.ledger.record()?;
        let seated = matches!(record.stage(), Stage::Seated | Stage::Seating);
        let Some(directory) =
            (shown.directory.as_ref()).filter(|it| seated && **it != record.recipe.directory)
        else {
            return Ok(());
        };
        self.ledger.update(|store, record| {
            record.recipe.directory = directory.clone();
            harness.drop_directory(&mut record.recipe.arguments);
            let note = format!("Now works in {}", tilde(directory));
            let source = format!("directory:{}", clankie_local::clock::now());
            store.add_entry(
                &self.ledger.name,
                Role::System,
                &note,
                Some(&source),
                clankie_local::clock::now(),
            )
        })
    }
}

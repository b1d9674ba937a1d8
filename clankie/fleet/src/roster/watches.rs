//! Telling those who watch a seat what has become of it.

use clankie_core::failure::Result;
use clankie_core::model::{MAX_MESSAGE_BYTES, Name, Role};
use clankie_local::clock::local_with_zone;
use clankie_store::NewMessage;
use jiff::SignedDuration;

use super::Roster;

impl Roster {
    /// Wakes those who watch `target`, if it has come to rest, blocked or died. When a turn has
    /// just ended, that is enough for a watcher with no message of its own still to be answered.
    pub fn fire_watches(&self, target: &Name, turn_ended: bool) -> Result<()> {
        let has_no_news =
            |it: &super::Member| it.condition().watch_news(turn_ended, false).is_none();
        if self.member(target, has_no_news).is_ok_and(|it| it) {
            return Ok(());
        }
        let watchers = self.store().watchers(target)?;
        for watcher in &watchers {
            let Some(news) = self.news(target, watcher, turn_ended)? else {
                continue;
            };
            let text = &news[..news.floor_char_boundary(MAX_MESSAGE_BYTES)];
            let key = self.store().watch_key(target, watcher)?;
            let new = NewMessage {
                to: watcher,
                from: Some(target),
                role: Role::System,
                text,
                key: key.as_deref(),
                first: false,
                in_person: false,
            };
            self.update(watcher, |store, _| {
                store.remove_watch(target, watcher)?;
                store.add_message(&new)
            })?;
            self.wake(watcher);
        }
        Ok(())
    }

    fn news(&self, target: &Name, watcher: &Name, turn_ended: bool) -> Result<Option<String>> {
        let (store, (condition, since)) = (
            self.store(),
            self.member(target, |it| (it.condition(), it.since))?,
        );
        let served = turn_ended && store.count_unsettled_from(watcher, target)? == 0;
        let is_told =
            store.count_between(target, watcher, since - SignedDuration::from_millis(1))? > 0;
        let Some(news) = condition.watch_news(served, is_told) else {
            return Ok(None);
        };
        let (ending, own) = (
            store.last_ending(target)?,
            store.unreported(watcher, target)?,
        );
        Ok(Some(format!(
            "Clankie watch: {}",
            news.in_words(target, ending, own, local_with_zone)
        )))
    }
}

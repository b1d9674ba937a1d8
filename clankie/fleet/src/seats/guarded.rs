//! Typing into what was seen, or not at all. Only a fleet with `guarded_input` can promise that.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use clankie_core::failure::Result;
use herdr_api::request::Method;
use herdr_api::{Cursor, Guard, GuardRow, Read, feature};

use super::pane::{Pane, Sight};

/// The rows around the cursor, where keys would land.
fn rows_near(cursor: Cursor, screen: &Read) -> Vec<GuardRow> {
    let first = cursor.row.saturating_sub(1);
    let lines = screen.text.split_inclusive('\n').skip(first.into());
    let near = String::from_iter(lines.take(3));
    (first..=cursor.row + 1)
        .zip(clankie_harness::steady_rows(&near))
        .map(|(row, text)| GuardRow { row, text })
        .collect()
}

impl Pane {
    /// Pastes `text` and presses `keys`, unless the pane has changed since `sight` or that is older
    /// than `window`. Returns whether it did.
    pub async fn type_into(
        &self,
        sight: &Sight,
        window: Duration,
        text: &str,
        keys: &[&str],
    ) -> Result<bool> {
        let Some(left) = window.checked_sub(sight.at.elapsed()) else {
            return Ok(false);
        };
        let has = |feature| self.ledger.roster.has_feature(feature);
        let Some(cursor) = sight.screen.cursor.filter(|_| has(feature::GUARDED_INPUT)) else {
            return match keys {
                [] => self.herdr.paste(&self.id, text).await.map(|()| true),
                keys => self.herdr.press(&self.id, keys).await.map(|()| true),
            };
        };
        let deadline = (SystemTime::now() + left).duration_since(UNIX_EPOCH);
        let guard = Guard {
            foreground_pid: Some(sight.pid),
            cursor: Some(cursor),
            rows: rows_near(cursor, &sight.screen),
            deadline_unix_ms: deadline.ok().map(|it| it.as_millis() as u64),
        };
        let (pane_id, text) = (self.id.as_str().into(), text.to_owned());
        let request = match keys {
            ["enter"] if text.is_empty() && has(feature::GUARDED_PASTE) => {
                Method::PaneSubmit { pane_id, guard }
            }
            [] if self.pastes_by_line()? => Method::PanePasteLines {
                pane_id,
                text,
                guard,
            },
            _ => Method::PaneSendGuarded {
                pane_id,
                text,
                keys: keys.iter().map(ToString::to_string).collect(),
                guard,
            },
        };
        self.herdr.send_guarded(request).await
    }

    /// An agent that was started by hand has a shell behind it, which would read what it leaves.
    pub fn pastes_by_line(&self) -> Result<bool> {
        Ok(!self.ledger.seat()?.hired && self.ledger.roster.has_feature(feature::GUARDED_PASTE))
    }
}

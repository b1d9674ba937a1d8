//! The feature `guarded_input`. The server has one thread, so nothing comes between this check and
//! the write that follows it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use herdr_api::{Guard, GuardRow, feature};
use herdr_term::{Read, Rows};

use super::{Key, Session, pump};
use crate::protocol::{Result, refuse};

/// Output that takes longer than this to read is a screen that is still changing.
const CATCH_UP: Duration = Duration::from_millis(5);

impl Session {
    pub fn check_guard(&self, key: Key, guard: &Guard) -> Result<()> {
        if !self.features.guarded_input {
            return refuse(
                "invalid_request",
                format!("the feature {} is off", feature::GUARDED_INPUT),
            );
        }
        let pane = &self.panes[&key];
        if pane.runtime.term().has_output() {
            pump::read_for(&pane.runtime, CATCH_UP);
            pane.rearm.notify_one();
        }
        let terminal = pane.runtime.term();
        let (cursor, read) = (
            terminal.screen().cursor(),
            Read {
                rows: Rows::Visible,
                ansi: false,
                unwrap: false,
            },
        );
        let screen = terminal.screen().read(read);
        let is_foreground = |pid| terminal.foreground().iter().any(|it| it.pid == pid);
        let is_past = |ms| {
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .is_ok_and(|now| now.as_millis() > u128::from(ms))
        };
        let why = if !guard.foreground_pid.is_none_or(is_foreground) {
            "another process has the pane"
        } else if terminal.unsent() > 0 {
            "the program has not read its earlier input"
        } else if terminal.has_output()
            || guard
                .cursor
                .is_some_and(|it| (it.row, it.column) != (cursor.row, cursor.col))
            || !guard.rows.iter().all(|row| shows(&screen, row))
        {
            "the screen has changed"
        } else if guard.deadline_unix_ms.is_some_and(is_past) {
            "the deadline has passed"
        } else {
            return Ok(());
        };
        refuse("guard_failed", format!("{why}; nothing was written"))
    }
}

fn shows(screen: &str, GuardRow { row, text }: &GuardRow) -> bool {
    let mut shown = screen
        .lines()
        .nth(usize::from(*row))
        .unwrap_or_default()
        .chars();
    text.chars()
        .all(|wanted| shown.next() == Some(wanted) || wanted == ' ')
}

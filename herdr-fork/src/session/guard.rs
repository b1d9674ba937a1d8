//! The features `guarded_input` and `guarded_paste`. The server has one thread, so nothing comes
//! between a check and the write that follows it.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use herdr_api::{Guard, GuardRow, feature};
use herdr_term::{Read, Rows};

use super::{Key, Session, pump};
use crate::protocol::{Error, Result, refuse};

/// Output that takes longer than this to read is a screen that is still changing.
const CATCH_UP: Duration = Duration::from_millis(5);
/// Keys that have changed nothing on the screen by now never will.
const TO_DRAW_KEYS: Duration = Duration::from_millis(300);

impl Session {
    pub fn send_guarded(&self, key: Key, text: &str, keys: &[String], guard: &Guard) -> Result<()> {
        self.features.require(feature::GUARDED_INPUT)?;
        self.check_guard(key, guard)?;
        let pane = &self.panes[&key];
        let bytes = pane.input_bytes(text, keys)?;
        let mut terminal = pane.runtime.term_mut();
        if !text.is_empty() {
            terminal.forget_typing();
        }
        terminal.write(&bytes).map_err(|_| pane.not_reading())
    }

    pub fn paste_lines(&self, key: Key, text: &str, guard: &Guard) -> Result<()> {
        self.features.require(feature::GUARDED_PASTE)?;
        let Some(reader) = guard.foreground_pid else {
            return refuse("invalid_request", "the guard needs a foreground_pid");
        };
        self.check_guard(key, guard)?;
        let pane = &self.panes[&key];
        let bytes = pane.runtime.paste_bytes(text);
        let mut terminal = pane.runtime.term_mut();
        terminal.forget_typing();
        pane.rearm.notify_one();
        (terminal.paste_lines(&bytes, reader))
            .map_err(|error| Error::new("pane_send_failed", error.to_string()))
    }

    /// Presses Enter on a guarded paste. A key that came after that may not be on the screen yet.
    pub fn submit(&self, key: Key, guard: &Guard) -> Result<()> {
        self.features.require(feature::GUARDED_PASTE)?;
        self.check_guard(key, guard)?;
        let pane = &self.panes[&key];
        if pane.runtime.term().was_typed_in() {
            return refuse(
                "guard_failed",
                "keys came after the paste; nothing was written",
            );
        }
        let bytes = pane.input_bytes("", &["enter"])?;
        (pane.runtime.term_mut().write(&bytes)).map_err(|_| pane.not_reading())
    }

    fn check_guard(&self, key: Key, guard: &Guard) -> Result<()> {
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
        let is_recent = |at: Instant| at.elapsed() < TO_DRAW_KEYS;
        let is_past = |ms| {
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .is_ok_and(|now| now.as_millis() > u128::from(ms))
        };
        let why = if !guard.foreground_pid.is_none_or(is_foreground) {
            "another process has the pane"
        } else if terminal.unsent() > 0 {
            "the program has not read its earlier input"
        } else if guard.cursor.is_some() && terminal.undrawn_typing().is_some_and(is_recent) {
            "the program has not drawn the last keys"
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

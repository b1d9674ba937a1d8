//! A fresh look at a seat's pane.

use std::time::{Duration, Instant};

use clankie_core::failure::Result;
use clankie_harness::{Harness, Input, Screen, Session, View};
use clankie_local::clock::now;
use clankie_local::herdr::pane_id;
use herdr_api::AgentStatus;

use super::Desk;

pub enum Presence {
    /// The terminal no longer exists.
    Gone,
    /// The pane is there, and the harness is not in its foreground.
    Absent,
    /// An agent that only herdr can read.
    Foreign(AgentStatus),
    Here(Sight),
}

pub struct Sight {
    pub harness: &'static dyn Harness,
    pub view: View,
    pub pid: u32,
    pub session: Option<Session>,
    /// herdr's opinion, which may lag.
    pub status: AgentStatus,
    /// The screen is no older than this.
    pub at: Instant,
}

impl Desk {
    pub(super) async fn look(&mut self) -> Result<Presence> {
        let at = Instant::now();
        let (herdr, id) = (&self.herdr, &self.pane);
        let (pane, screen, processes) =
            tokio::join!(herdr.pane(id), herdr.screen(id), herdr.foreground(id));
        // Pane ids come back after a restart of the server; terminal ids do not.
        let Some(pane) = pane?.filter(|pane| pane.terminal_id.as_str() == self.seat.as_str())
        else {
            return match self.find_moved_pane().await? {
                true => Box::pin(self.look()).await,
                false => Ok(Presence::Gone),
            };
        };
        let Some(harness) = self.harness else {
            return Ok(pane
                .agent
                .map_or(Presence::Absent, |_| Presence::Foreign(pane.agent_status)));
        };
        let Some(pid) = harness.process(&processes?) else {
            return Ok(Presence::Absent);
        };
        let screen = screen?;
        let mut view = harness.look(&Screen {
            ansi: &screen.text,
            title: pane.terminal_title.as_deref().unwrap_or_default(),
            cursor: screen.cursor.map(|cursor| (cursor.row, cursor.column)),
        });
        self.date_dialog(&mut view);
        // A report that is being rewritten reads as none. A hook may spell the path another way,
        // which would look like another conversation.
        let own = harness.session(pid);
        self.reporter = own.as_ref().map(|_| pid).or(self.reporter);
        let session = own.or_else(|| self.hooked.clone().filter(|_| self.reporter != Some(pid)));
        Ok(Presence::Here(Sight {
            harness,
            view,
            pid,
            session,
            status: pane.agent_status,
            at,
        }))
    }

    /// Adds to a dialog's fingerprint when it came up, so that an answer to one cannot approve
    /// the next that has the same words.
    fn date_dialog(&mut self, view: &mut View) {
        match &mut view.input {
            Input::Dialog(dialog) => {
                self.asking
                    .take_if(|(words, _)| *words != dialog.fingerprint);
                let fresh = || (dialog.fingerprint.clone(), now());
                let (words, since) = self.asking.get_or_insert_with(fresh);
                dialog.fingerprint = format!("{words}{:x}", since.as_microsecond());
            }
            // It may be the same dialog, half drawn.
            Input::Unrecognised if !view.working => {}
            _ => self.asking = None,
        }
    }

    /// A pane that the owner moves to another workspace gets a new id.
    async fn find_moved_pane(&mut self) -> Result<bool> {
        let panes = self.herdr.snapshot().await?.panes;
        let moved = panes
            .iter()
            .find(|pane| pane.terminal_id.as_str() == self.seat.as_str());
        let Some(pane) = moved
            .map(|pane| pane_id(&pane.pane_id))
            .filter(|id| *id != self.pane)
        else {
            return Ok(false);
        };
        self.change_seat(|seat| seat.pane = pane.clone())?;
        self.pane = pane;
        Ok(true)
    }

    /// Looks until `wanted` holds or `deadline` passes, and returns the sight in which it held.
    pub(super) async fn look_until(
        &mut self,
        deadline: Instant,
        wanted: impl Fn(&Sight) -> bool,
    ) -> Result<Option<Sight>> {
        let begun = Instant::now();
        loop {
            match self.look().await? {
                Presence::Here(sight) if wanted(&sight) => return Ok(Some(sight)),
                Presence::Here(_) if Instant::now() < deadline => {}
                _ => return Ok(None),
            }
            tokio::time::sleep(begun.elapsed() / 8 + Duration::from_millis(1)).await;
        }
    }
}

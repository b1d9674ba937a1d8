//! A seat's pane, and a fresh look at it.

use std::time::{Duration, Instant};

use clankie_core::failure::Result;
use clankie_core::model::{Conversation, Dialog, Hook, LaneKind, Need, PaneId, SeatId};
use clankie_core::seat::Activity;
use clankie_harness::{Harness, Input, Screen, Session, View};
use clankie_local::clock::now;
use clankie_local::herdr::{self, Process, pane_id};
use clankie_local::platform;
use clankie_store::SeatRecord;
use herdr_api::AgentStatus;
use jiff::Timestamp;

use super::Ledger;

use crate::off_thread;

pub struct Pane {
    pub herdr: herdr::Session,
    pub id: PaneId,
    /// None for an agent that herdr knows and Clankie cannot talk to.
    pub harness: Option<&'static dyn Harness>,
    pub(super) ledger: Ledger,
    seat: SeatId,
    /// The conversation that hooks last named, for a harness that does not say so itself.
    hooked: Option<Conversation>,
    /// What the harness's process last said of itself, after which hooks are not asked.
    reported: Option<(u32, Session)>,
    /// That of the screen at the last look.
    revision: Option<u64>,
    /// The harness's process, and when that started.
    started: Option<(u32, Option<Timestamp>)>,
    /// The fingerprint of the words of the dialog that is up, and when it came up.
    pub(super) asking: Option<(String, Timestamp)>,
}

pub enum Presence {
    /// The terminal no longer exists.
    Gone,
    /// The pane is there, and the harness is not in its foreground.
    Absent,
    /// An agent that only herdr can read.
    Foreign(AgentStatus),
    Here(Box<Sight>),
}

pub struct Sight {
    pub harness: &'static dyn Harness,
    pub view: View,
    /// See [`Harness::mode`].
    pub mode: Result<Option<String>, Need>,
    pub pid: u32,
    /// All that has the pane's keyboard.
    pub foreground: Vec<u32>,
    pub started: Option<Timestamp>,
    pub session: Option<Session>,
    /// herdr's opinion, which may lag.
    pub status: AgentStatus,
    /// The screen is no older than this.
    pub at: Instant,
    pub screen: herdr_api::Read,
}

impl Sight {
    pub fn activity(&self) -> Option<Activity> {
        self.session.as_ref()?.activity
    }

    pub fn has_box(&self) -> bool {
        matches!(self.view.input, Input::Empty | Input::Draft(_))
    }

    pub fn dialog(&self) -> Option<&Dialog> {
        match &self.view.input {
            Input::Dialog(dialog) => Some(dialog),
            _ => None,
        }
    }

    pub fn has_dialog(&self) -> bool {
        self.dialog().is_some()
    }

    pub fn has_limit_menu(&self) -> bool {
        self.dialog()
            .is_some_and(|it| self.harness.is_limit_menu(it))
    }

    /// Whether the box holds `wire` and nothing else.
    pub fn shows(&self, wire: &str) -> bool {
        matches!(&self.view.input, Input::Draft(draft) if self.harness.holds(draft, wire))
    }

    /// No turn shows, and no dialog is up or on its way.
    pub fn is_calm(&self) -> bool {
        !self.view.working && !self.has_dialog() && self.activity() != Some(Activity::Asking)
    }

    pub fn is_ready(&self) -> bool {
        self.is_calm() && self.view.input == Input::Empty
    }
}

impl Pane {
    pub fn new(ledger: &Ledger, harness: Option<&'static dyn Harness>, seat: &SeatRecord) -> Self {
        Self {
            herdr: herdr::Session::new(&seat.socket),
            id: seat.pane.clone(),
            harness,
            ledger: ledger.clone(),
            seat: seat.id.clone(),
            hooked: None,
            reported: None,
            revision: None,
            started: None,
            asking: None,
        }
    }

    pub fn note_hook(&mut self, hook: Hook) {
        if let Some(transcript) = hook.transcript_path {
            self.hooked = Some(Conversation {
                id: hook.session_id,
                transcript,
                directory: None,
            });
        }
    }

    /// Whether its harness is known to run Clankie's hooks.
    pub fn has_hooks(&self) -> bool {
        self.hooked.is_some()
    }

    pub async fn text(&self, lines: Option<u32>) -> Result<String> {
        self.herdr.text(&self.id, lines).await
    }

    pub async fn look(&mut self) -> Result<Presence> {
        self.look_after(None).await
    }

    /// Where herdr can, it first gives the screen a moment to move on from this revision.
    async fn look_after(&mut self, revision: Option<u64>) -> Result<Presence> {
        let at = Instant::now();
        let found = self.inspect(revision).await?;
        if let Some((pane, _, processes)) = &found {
            self.follow_handoff(pane, processes)?;
        }
        // Pane ids come back after a restart of the server; terminal ids do not.
        let own = found.filter(|it| it.0.terminal_id.as_str() == self.seat.as_str());
        let Some((pane, screen, processes)) = own else {
            return match self.follow_move().await? {
                true => Box::pin(self.look()).await,
                false => Ok(Presence::Gone),
            };
        };
        let Some(harness) = self.harness else {
            return Ok(pane
                .agent
                .map_or(Presence::Absent, |_| Presence::Foreign(pane.agent_status)));
        };
        let (seat, last) = (self.ledger.seat()?, self.reported.clone());
        // A bridge names the conversation itself, which spares a search of every open file.
        let is_bridged = seat.control.lane == LaneKind::Native && harness.bridge().is_some();
        let session = move |pid| match &last {
            _ if is_bridged => None,
            Some((by, last)) if *by == pid => harness.session_again(pid, last),
            _ => harness.session(pid),
        };
        let foreground = processes.iter().map(|it| it.pid).collect();
        let Some((pid, own)) =
            off_thread(move || identify(harness, &processes, seat.launched, session)).await
        else {
            return Ok(Presence::Absent);
        };
        self.started.take_if(|it| it.0 != pid);
        let started = self
            .started
            .get_or_insert_with(|| (pid, platform::started(pid)))
            .1;
        self.revision = Some(screen.revision);
        let shown = Screen {
            ansi: &screen.text,
            title: pane.terminal_title.as_deref().unwrap_or_default(),
            cursor: screen.cursor.map(|cursor| (cursor.row, cursor.column)),
        };
        let mut view = harness.look(&shown);
        self.date_dialog(&mut view);
        let (session, status) = (self.note_session(pid, own), pane.agent_status);
        Ok(Presence::Here(Box::new(Sight {
            harness,
            view,
            mode: harness.mode(&shown),
            pid,
            foreground,
            started,
            session,
            status,
            at,
            screen,
        })))
    }

    /// The pane's record, its screen and its foreground, or None if there is no such pane.
    async fn inspect(
        &self,
        after: Option<u64>,
    ) -> Result<Option<(herdr_api::Pane, herdr_api::Read, Vec<Process>)>> {
        let (herdr, id) = (&self.herdr, &self.id);
        if self.ledger.roster.has_feature(herdr_api::feature::INSPECT) {
            return herdr.inspect(id, after).await;
        }
        let (pane, screen, processes) = Box::pin(async {
            tokio::join!(herdr.pane(id), herdr.screen(id), herdr.foreground(id))
        })
        .await;
        pane?
            .map(|pane| Ok((pane, screen?, processes?)))
            .transpose()
    }

    /// As `look_until`, for what has been typed since the last look.
    pub async fn look_for_echo(
        &mut self,
        deadline: Instant,
        wanted: impl Fn(&Sight) -> bool,
    ) -> Result<Option<Box<Sight>>> {
        match self.look_after(self.revision).await? {
            Presence::Here(sight) if wanted(&sight) => Ok(Some(sight)),
            _ => self.look_until(deadline, wanted).await,
        }
    }

    /// Looks until `wanted` holds or `deadline` passes, and returns the sight in which it held.
    pub async fn look_until(
        &mut self,
        deadline: Instant,
        wanted: impl Fn(&Sight) -> bool,
    ) -> Result<Option<Box<Sight>>> {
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

    /// A report that is being rewritten reads as none, and the last one then stands.
    fn note_session(&mut self, pid: u32, own: Option<Session>) -> Option<Session> {
        self.reported = own
            .map(|own| (pid, own))
            .or(self.reported.take().filter(|(by, _)| *by == pid));
        let hooked = |conversation| Session {
            background: false,
            stop: None,
            home: None,
            conversation,
            activity: None,
            version: None,
        };
        let reported = self.reported.clone().map(|(_, session)| session);
        reported.or_else(|| self.hooked.clone().map(hooked))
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

    /// Stock herdr's live handoff keeps a pane's id and processes, and gives it a new terminal id.
    fn follow_handoff(&mut self, pane: &herdr_api::Pane, foreground: &[Process]) -> Result<()> {
        if pane.terminal_id.as_str() == self.seat.as_str() {
            return Ok(());
        }
        let seat = self.ledger.seat()?;
        let is_ours = |pid| foreground.iter().any(|it| it.pid == pid);
        // A restarted server's shell could have the id that the harness had.
        let found = self
            .harness
            .and_then(|it| identify(it, foreground, None, |_| None));
        if seat.pid.is_some_and(is_ours) && found.is_some() {
            let id = SeatId(pane.terminal_id.to_string());
            self.ledger.change_seat(|seat| seat.id = id.clone())?;
            self.seat = id;
            // Stock leaves a full-screen program's pane blank until a window attaches.
            if let Some(pid) = seat.pid {
                tokio::task::spawn_blocking(move || clankie_local::platform::ask_for_redraw(pid));
            }
        }
        Ok(())
    }

    /// A pane that the owner moves to another workspace gets a new id. Returns whether it has.
    async fn follow_move(&mut self) -> Result<bool> {
        let panes = self.herdr.snapshot().await?.panes;
        let moved = panes
            .iter()
            .find(|pane| pane.terminal_id.as_str() == self.seat.as_str());
        let Some(id) = moved
            .map(|pane| pane_id(&pane.pane_id))
            .filter(|id| *id != self.id)
        else {
            return Ok(false);
        };
        self.ledger.change_seat(|seat| seat.pane = id.clone())?;
        self.id = id;
        Ok(true)
    }
}

/// The harness's process, and what it says of itself. Under a wrapper or another
/// name it is the one that has a session, or until one has, the one that was launched.
fn identify(
    harness: &dyn Harness,
    foreground: &[Process],
    launched: Option<u32>,
    session: impl Fn(u32) -> Option<Session>,
) -> Option<(u32, Option<Session>)> {
    let pids = || foreground.iter().map(|it| it.pid);
    let likely = harness
        .process(foreground)
        .or(launched.filter(|pid| pids().any(|it| it == *pid)))?;
    let mut candidates = [likely]
        .into_iter()
        .chain(pids().filter(|pid| *pid != likely));
    let speaking = candidates.find_map(|pid| Some((pid, Some(session(pid)?))));
    let (pid, session) = speaking.unwrap_or((likely, None));
    (!platform::is_stopped(pid)).then_some((pid, session))
}

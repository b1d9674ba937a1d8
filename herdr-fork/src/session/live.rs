//! What survives a live handoff: everything.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::rc::Rc;
use std::time::Instant;

use herdr_api::{PaneId, TerminalId};
use herdr_term::Terminal;
use herdr_upstream::pane::{Memory, PaneRuntime};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::metadata::Metadata;
use super::occupant::Occupant;
use super::pane::Spawned;
use super::pump::Port;
use super::saved::Saved;
use super::{Key, Session, ids};
use crate::platform;

/// Its terminals follow it, in the order of `panes`. A change to the form of anything in here that
/// another build could not read needs a new version of the handoff.
#[derive(Serialize, Deserialize)]
pub struct Live {
    layout: Saved,
    panes: Vec<LivePane>,
    colors: [[u8; 3]; 2],
    terminals_made: u64,
    state_changes: u64,
    fleet_changes: u64,
}

#[derive(Serialize, Deserialize)]
struct LivePane {
    id: PaneId,
    /// Every id that leads to it.
    known_as: Vec<PaneId>,
    terminal_id: TerminalId,
    master: RawFd,
    pid: u32,
    started_in: OsString,
    memory: Memory,
    label: Option<String>,
    occupant: Occupant,
    metadata: Metadata,
    title: String,
    revision: u64,
    state_change_seq: u64,
    #[serde(with = "time_left")]
    next_prompt: Option<Instant>,
}

impl Live {
    pub fn descriptors(&self) -> impl Iterator<Item = RawFd> {
        self.panes.iter().map(|pane| pane.master)
    }
}

impl Session {
    /// Whether a prompt is between its paste and its Enter.
    pub fn is_typing(&self) -> bool {
        self.panes
            .values()
            .any(|pane| pane.prompting.try_lock().is_err())
    }

    pub fn live(&self) -> Live {
        let mut known_as: HashMap<Key, Vec<PaneId>> = HashMap::new();
        for (id, key) in &self.keys {
            known_as.entry(*key).or_default().push(id.clone());
        }
        let panes = self.panes.iter().map(|(key, pane)| LivePane {
            id: pane.id.clone(),
            known_as: known_as.remove(key).unwrap_or_default(),
            terminal_id: pane.terminal_id.clone(),
            master: pane.runtime.term().fd().as_raw_fd(),
            pid: pane.runtime.term().pid(),
            started_in: pane.started_in.clone().into(),
            memory: pane.runtime.memory(),
            label: pane.label.clone(),
            occupant: pane.occupant.clone(),
            metadata: pane.metadata.clone(),
            title: pane.title.clone(),
            revision: pane.revision,
            state_change_seq: pane.state_change_seq,
            next_prompt: pane.prompting.try_lock().ok().map(|it| *it),
        });
        Live {
            layout: self.outline(),
            panes: panes.collect(),
            colors: herdr_term::default_colors(),
            terminals_made: self.terminals_made,
            state_changes: self.state_changes,
            fleet_changes: self.fleet_changes.get(),
        }
    }

    pub fn save_terminals(&self, live: &Live, out: &mut impl Write) -> io::Result<()> {
        let runtime = |pane: &LivePane| &self.panes[&self.keys[&pane.id]].runtime;
        live.panes
            .iter()
            .try_for_each(|pane| runtime(pane).term_mut().save(out))
    }

    /// Leaves the session frozen. No program notices anything, whether this succeeds or not.
    pub fn take_over(&mut self, mut live: Live, terminals: &mut impl BufRead) -> io::Result<()> {
        let mut opened = HashMap::new();
        for pane in &mut live.panes {
            let terminal = Terminal::adopt(platform::inherited(pane.master)?, pane.pid, terminals)?;
            let runtime = PaneRuntime::resume(terminal, std::mem::take(&mut pane.memory));
            // One for the terminal, and one to learn of its shell's end.
            let permit = (self.descriptors.clone().try_acquire_many_owned(2)).map_err(|_| {
                io::Error::other("too few file descriptors: close some panes, or raise `ulimit -n`")
            })?;
            opened.insert(pane.id.clone(), (Port::new(&runtime, permit)?, runtime));
        }
        self.rebuild(live.layout, &mut |_, workspace, tab, pane| {
            let (port, runtime) = opened.remove(&ids::pane(workspace, pane.number))?;
            Some(Spawned {
                runtime,
                port,
                workspace_id: workspace.clone(),
                tab_id: tab.clone(),
                number: pane.number,
                cwd: Default::default(),
            })
        });
        self.freeze();
        for from in live.panes {
            let key = self
                .find_pane(&from.id)
                .map_err(|error| io::Error::other(error.message))?;
            self.keys
                .extend(from.known_as.into_iter().map(|id| (id, key)));
            let pane = self.pane_mut(key);
            (pane.terminal_id, pane.started_in) = (from.terminal_id, from.started_in.into());
            (pane.label, pane.title) = (from.label, from.title);
            (pane.occupant, pane.metadata) = (from.occupant, from.metadata);
            (pane.revision, pane.state_change_seq) = (from.revision, from.state_change_seq);
            pane.prompting = Rc::new(Mutex::new(from.next_prompt.unwrap_or_else(Instant::now)));
            (pane.published_state, pane.published) = (pane.occupant.state(), pane.facts());
        }
        herdr_term::set_default_colors(live.colors[0], live.colors[1]);
        (self.terminals_made, self.state_changes) = (live.terminals_made, live.state_changes);
        self.fleet_changes.set(live.fleet_changes);
        self.announced_focus = self.focused_pane();
        Ok(())
    }
}

/// A deadline as the time that is left, since an `Instant` means nothing to another process.
pub(super) mod time_left {
    use std::time::{Duration, Instant};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(due: &Option<Instant>, to: S) -> Result<S::Ok, S::Error> {
        due.map(|due| due.saturating_duration_since(Instant::now()))
            .serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Instant>, D::Error> {
        Ok(Option::<Duration>::deserialize(from)?.map(|left| Instant::now() + left))
    }
}

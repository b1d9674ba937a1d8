//! Everything that a server holds: workspaces, their tabs, and the panes tiled in those.
//!
//! One thread owns it. Each change is a plain method that also emits its events, so the socket API
//! and the window cannot disagree.

mod agents;
mod arrange;
mod bus;
mod guard;
mod ids;
pub mod keys;
mod layout;
mod live;
mod metadata;
mod moving;
mod occupant;
mod pane;
mod pump;
mod read;
mod records;
mod reports;
pub mod saved;
mod scripts;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use herdr_api::{PaneId, TabId, WorkspaceId};

/// Upstream's number for a pane. It never leaves the process.
pub use herdr_upstream::layout::PaneId as Key;
use herdr_upstream::workspace::Workspace as Tiles;
use ratatui::layout::Rect;
use tokio::sync::{Notify, Semaphore, broadcast, watch};
use tokio::task::JoinSet;

pub use self::agents::{START_TIMEOUT_MS, agent_kind};
pub use self::bus::Feed;
pub use self::live::Live;
pub use self::pane::Pane;
use crate::Build;
use crate::address::Address;
use crate::config::Config;
use crate::platform::FileLimit;
use crate::protocol::{Error, Notification, Result};
use crate::window::Windows;

pub type Shared = Rc<RefCell<Session>>;

/// Where stock puts the panes while no window is attached.
const HEADLESS_AREA: Rect = Rect::new(26, 1, 94, 39);
/// Descriptors that neither panes nor clients get, so that detection and saving always have some.
const RESERVED_DESCRIPTORS: usize = 28;

pub struct Session {
    pub build: Build,
    pub address: Address,
    pub config: Config,
    pub features: Features,
    pub workspaces: Vec<Workspace>,
    /// Index of the workspace that has the focus, if there is any.
    pub active: usize,
    pub panes: HashMap<Key, Pane>,
    /// The area that a tab's panes share while no window shows it.
    pub area: Rect,
    /// Trouble at start-up that the owner should hear of.
    pub notices: Vec<String>,
    /// Ticks when anything but a screen's content has changed.
    pub changed: watch::Sender<()>,
    /// Each attached window holds a receiver.
    pub notifications: broadcast::Sender<Notification>,
    /// A permit for each pane and each client.
    pub descriptors: Arc<Semaphore>,
    /// Rung when something that is saved has changed.
    pub unsaved: Rc<Notify>,
    /// Rung when a shell prints, since it may have changed folder.
    pub shell_output: Rc<Notify>,
    /// Rung when a screen has been packed, which leaves free memory.
    pub freed: Rc<Notify>,
    /// Closed panes whose processes are still ending.
    pub endings: JoinSet<()>,
    pub bus: bus::Bus,
    pub windows: Windows,
    me: Weak<RefCell<Session>>,
    /// Read at start, because an upgrade may replace the file later.
    pub binary: std::path::PathBuf,
    pub file_limit: FileLimit,
    /// Also by the ids that panes had in other workspaces, which their programs still hold.
    keys: HashMap<PaneId, Key>,
    announced_focus: Option<Key>,
    workspaces_made: usize,
    terminals_made: u64,
    state_changes: u64,
    fleet_changes: Cell<u64>,
}

pub struct Workspace {
    pub id: WorkspaceId,
    /// `None` names it after its first pane's folder.
    pub label: Option<String>,
    /// Never empty.
    pub tabs: Vec<Tab>,
    pub active: usize,
    number: usize,
    tabs_made: usize,
    panes_made: usize,
}

pub struct Tab {
    pub id: TabId,
    /// `None` names it after its position.
    pub label: Option<String>,
    pub tiles: Tiles,
    number: usize,
    /// Where the focus goes back to when its pane leaves.
    previous: Option<Key>,
}

/// A tab's position: good until the next change.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub workspace: usize,
    pub tab: usize,
}

/// The fork-only features that are on.
#[derive(Clone, Copy)]
pub struct Features {
    pub edges: bool,
    pub fleet_events: bool,
    pub guarded_input: bool,
    pub guarded_paste: bool,
    pub inspect: bool,
}

impl Features {
    /// `HERDR_FORK_FEATURES` is `none`, or a list with commas. Without it, all are on.
    fn from_env() -> Self {
        let list = std::env::var("HERDR_FORK_FEATURES").unwrap_or_default();
        let on = |name| {
            matches!(list.as_str(), "" | "all")
                || list.split(',').any(|listed| listed.trim() == name)
        };
        Self {
            edges: on(herdr_api::feature::EDGES),
            fleet_events: on(herdr_api::feature::FLEET_EVENTS),
            guarded_input: on(herdr_api::feature::GUARDED_INPUT),
            guarded_paste: on(herdr_api::feature::GUARDED_PASTE),
            inspect: on(herdr_api::feature::INSPECT),
        }
    }

    pub fn any(self) -> bool {
        self.edges || self.fleet_events || self.guarded_input || self.guarded_paste || self.inspect
    }

    pub fn names(self) -> Vec<String> {
        let all = [
            (self.edges, herdr_api::feature::EDGES),
            (self.fleet_events, herdr_api::feature::FLEET_EVENTS),
            (self.guarded_input, herdr_api::feature::GUARDED_INPUT),
            (self.guarded_paste, herdr_api::feature::GUARDED_PASTE),
            (self.inspect, herdr_api::feature::INSPECT),
        ];
        all.into_iter()
            .filter(|(on, _)| *on)
            .map(|(_, name)| name.to_owned())
            .collect()
    }

    /// Refuses a method of a feature that is off, as stock refuses one that it does not know.
    pub fn require(self, name: &str) -> crate::protocol::Result<()> {
        match self.names().iter().any(|it| it == name) {
            true => Ok(()),
            false => {
                crate::protocol::refuse("invalid_request", format!("the feature {name} is off"))
            }
        }
    }
}

impl Session {
    pub fn new(build: Build, address: Address, config: Config, file_limit: FileLimit) -> Shared {
        Rc::new_cyclic(|me| {
            RefCell::new(Self {
                build,
                address,
                config,
                features: Features::from_env(),
                workspaces: Vec::new(),
                active: 0,
                panes: HashMap::new(),
                area: HEADLESS_AREA,
                notices: Vec::new(),
                changed: watch::Sender::new(()),
                notifications: broadcast::Sender::new(16),
                descriptors: Arc::new(Semaphore::new(
                    file_limit
                        .raised
                        .saturating_sub(RESERVED_DESCRIPTORS)
                        .max(2),
                )),
                unsaved: Rc::default(),
                shell_output: Rc::default(),
                freed: Rc::default(),
                endings: JoinSet::new(),
                bus: bus::Bus::default(),
                windows: Windows::default(),
                me: me.clone(),
                binary: std::env::current_exe().unwrap_or_else(|_| "herdr-fork".into()),
                file_limit,
                keys: HashMap::new(),
                announced_focus: None,
                workspaces_made: 0,
                terminals_made: 0,
                state_changes: 0,
                fleet_changes: Cell::new(0),
            })
        })
    }

    pub fn notice(&mut self, text: String) {
        tracing::warn!("{text}");
        self.notices.push(text);
    }

    /// Follows a change that windows must draw and the saved state must hold.
    fn touch(&self) {
        self.changed.send_replace(());
        self.unsaved.notify_one();
    }

    pub fn tab(&self, place: Place) -> &Tab {
        &self.workspaces[place.workspace].tabs[place.tab]
    }

    pub fn tab_mut(&mut self, place: Place) -> &mut Tab {
        &mut self.workspaces[place.workspace].tabs[place.tab]
    }

    fn pane_mut(&mut self, key: Key) -> &mut Pane {
        self.panes
            .get_mut(&key)
            .expect("keys come from a lookup under the same borrow")
    }

    pub fn active_tab(&self, workspace: usize) -> Place {
        Place {
            workspace,
            tab: self.workspaces[workspace].active,
        }
    }

    pub fn focused_tab(&self) -> Option<Place> {
        (!self.workspaces.is_empty()).then(|| self.active_tab(self.active))
    }

    pub fn focused_pane(&self) -> Option<Key> {
        Some(self.tab(self.focused_tab()?).tiles.layout.focused())
    }

    /// The tabs of one workspace or of all, in order.
    pub fn places(&self, only: Option<usize>) -> impl Iterator<Item = Place> {
        let workspaces = only.map_or(0..self.workspaces.len(), |only| only..only + 1);
        workspaces.flat_map(|workspace| {
            (0..self.workspaces[workspace].tabs.len()).map(move |tab| Place { workspace, tab })
        })
    }

    /// The panes of one workspace or of all, in layout order.
    pub fn pane_keys(&self, only: Option<usize>) -> impl Iterator<Item = Key> {
        self.places(only)
            .flat_map(|place| self.tab(place).tiles.layout.pane_ids())
    }

    pub fn place_of(&self, key: Key) -> Place {
        self.find_tab(&self.panes[&key].tab_id)
            .expect("every pane is in a tab")
    }

    /// By its id, or by its position, as `2` or `w_2`.
    pub fn find_workspace(&self, id: &WorkspaceId) -> Result<usize> {
        self.workspace_spelled(id.as_str())
            .ok_or_else(|| Error::new("workspace_not_found", format!("there is no workspace {id}")))
    }

    fn workspace_spelled(&self, id: &str) -> Option<usize> {
        let found = self.workspaces.iter().position(|it| it.id.as_str() == id);
        found.or_else(|| index_of(id.strip_prefix("w_").unwrap_or(id), self.workspaces.len()))
    }

    /// By its id, or by a workspace and its position there, as `w1:2` or `t_1_2`.
    pub fn find_tab(&self, id: &TabId) -> Result<Place> {
        let spelled = || {
            let (workspace, tab) = match id.as_str().strip_prefix("t_") {
                Some(rest) => rest.rsplit_once('_')?,
                None => id.as_str().rsplit_once(':')?,
            };
            let workspace = self.workspace_spelled(workspace)?;
            let tabs = &self.workspaces[workspace].tabs;
            let found = tabs.iter().position(|it| it.id == *id);
            let tab = found.or_else(|| index_of(tab, tabs.len()))?;
            Some(Place { workspace, tab })
        };
        spelled().ok_or_else(|| Error::new("tab_not_found", format!("there is no tab {id}")))
    }

    /// By an id that it has or had, or by a workspace and the number in its id, as `w1-2`.
    pub fn find_pane(&self, id: &PaneId) -> Result<Key> {
        let spelled = || {
            let (workspace, number) = id.as_str().rsplit_once('-')?;
            let workspace = &self.workspaces[self.workspace_spelled(workspace)?];
            self.keys
                .get(&ids::pane(&workspace.id, number.parse().ok()?))
        };
        (self.keys.get(id).or_else(spelled).copied())
            .ok_or_else(|| Error::new("pane_not_found", format!("there is no pane {id}")))
    }

    /// The area that a tab's panes share.
    pub fn area_of(&self, place: Place) -> Rect {
        self.windows.area(&self.tab(place).id).unwrap_or(self.area)
    }

    pub fn pane_or_focused(&self, id: Option<&PaneId>) -> Result<Key> {
        match id {
            Some(id) => self.find_pane(id),
            None => self
                .focused_pane()
                .ok_or_else(|| Error::new("pane_not_found", "there is no pane yet")),
        }
    }

    pub fn workspace_or_focused(&self, id: Option<&WorkspaceId>) -> Result<usize> {
        match id {
            Some(id) => self.find_workspace(id),
            None => (self.focused_tab().map(|place| place.workspace)).ok_or_else(|| {
                Error::new(
                    "workspace_not_found",
                    "there is no workspace yet: create one first",
                )
            }),
        }
    }
}

/// A position that counts from 1, in a list of this length.
fn index_of(position: &str, length: usize) -> Option<usize> {
    let index = position.parse::<usize>().ok()?.checked_sub(1)?;
    (index < length).then_some(index)
}

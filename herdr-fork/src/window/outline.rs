//! A session as a window sees it for the length of one frame or one key, and what it may ask for.

use herdr_api::{TabId, WorkspaceId};
use herdr_upstream::detect::AgentState;
use herdr_upstream::layout::PaneId;
use herdr_upstream::pane::{PaneRuntime, PaneState};
use herdr_upstream::workspace::Workspace;

use super::bindings::ScriptKind;
use crate::protocol::{Side, SplitDirection};

pub struct Outline {
    pub spaces: Vec<Space>,
    pub focused: Option<TabId>,
}

pub struct Space {
    pub id: WorkspaceId,
    pub label: String,
    pub tabs: Vec<Tab>,
    pub active: usize,
}

pub struct Tab {
    pub id: TabId,
    pub tiles: Workspace,
}

pub enum Action {
    NewWorkspace,
    RenameWorkspace(WorkspaceId, String),
    CloseWorkspace(WorkspaceId),
    NewTab(WorkspaceId, Option<String>),
    CloseTab(TabId),
    MoveTab(TabId, usize),
    RenameTab(TabId, String),
    FocusTab(TabId),
    /// A tab's panes with other sizes or another zoom.
    Arrange(TabId, Box<Workspace>),
    Pane(PaneId, PaneAction),
    Reload,
}

pub enum PaneAction {
    Focus,
    FocusBeside(Side),
    Swap(Side),
    Resize(Side),
    Split(SplitDirection),
    Rename(String),
    Close,
    Run(ScriptKind, String),
    EditHistory,
    EditSettings,
}

/// In order of how much it needs the owner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Blocked,
    Done,
    Working,
    Idle,
    Unknown,
}

impl Status {
    pub fn of(pane: &PaneState) -> Self {
        match pane.state {
            AgentState::Waiting => Self::Blocked,
            AgentState::Busy => Self::Working,
            AgentState::Idle if pane.seen => Self::Idle,
            AgentState::Idle => Self::Done,
            AgentState::Unknown => Self::Unknown,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Blocked => "blocked",
            Self::Done => "done",
            Self::Working => "working",
            Self::Idle => "idle",
            Self::Unknown => "unknown",
        }
    }
}

/// A pane with an agent in it.
pub struct Agent<'a> {
    pub pane: PaneId,
    pub state: &'a PaneState,
    pub space: &'a Space,
    pub tab: &'a TabId,
}

pub fn has_agent(pane: &PaneState) -> bool {
    pane.detected_agent.is_some() || pane.state != AgentState::Unknown
}

pub fn name_of(pane: &PaneState) -> Option<&str> {
    let kind = pane.detected_agent.map(|agent| agent.label());
    pane.label.as_deref().or(kind)
}

impl Outline {
    /// The index of a tab's workspace, and of the tab in it.
    pub fn place_of(&self, tab: &TabId) -> Option<(usize, usize)> {
        self.spaces.iter().enumerate().find_map(|(index, space)| {
            Some((index, space.tabs.iter().position(|each| each.id == *tab)?))
        })
    }

    pub fn runtime(&self, pane: PaneId) -> Option<&PaneRuntime> {
        let mut tabs = self.spaces.iter().flat_map(|space| &space.tabs);
        tabs.find_map(|tab| tab.tiles.runtimes.get(&pane))
    }

    /// The panes whose descriptions hold every word of `query`.
    pub fn find(&self, query: &str) -> Vec<(PaneId, String)> {
        let (query, mut found) = (query.to_lowercase(), Vec::new());
        for space in &self.spaces {
            for Tab { tiles, .. } in &space.tabs {
                for pane in tiles.layout.pane_ids() {
                    let state = &tiles.panes[&pane];
                    let mut text = format!(
                        "{} › {} › {}",
                        space.label,
                        tiles.name,
                        name_of(state).unwrap_or("shell")
                    );
                    if has_agent(state) {
                        text += &format!(" ({})", Status::of(state).word());
                    }
                    let lower = text.to_lowercase();
                    if query.split_whitespace().all(|word| lower.contains(word)) {
                        found.push((pane, text));
                    }
                }
            }
        }
        found
    }

    pub fn agents(&self) -> Vec<Agent<'_>> {
        let mut agents = Vec::new();
        for space in &self.spaces {
            for Tab { tiles, id: tab } in &space.tabs {
                for pane in tiles.layout.pane_ids() {
                    let state = tiles.panes.get(&pane).filter(|state| has_agent(state));
                    agents.extend(state.map(|state| Agent {
                        pane,
                        state,
                        space,
                        tab,
                    }));
                }
            }
        }
        agents
    }
}

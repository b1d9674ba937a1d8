//! Results.

use herdr_api::{
    Inspection, Pane, PaneId, Pong, ProcessInfo, Read, Tab, TabId, Workspace, WorkspaceId,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Side, SplitDirection};

#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Reply {
    Ok,
    Pong { #[serde(flatten)] pong: Pong, capabilities: Capabilities },
    ConfigReload { status: &'static str, diagnostics: Vec<String> },
    SessionSnapshot { snapshot: Snapshot },
    NotificationShow { shown: bool, reason: &'static str },
    WorkspaceCreated { workspace: Workspace, tab: Tab, root_pane: Pane },
    WorkspaceInfo { workspace: Workspace },
    WorkspaceList { workspaces: Vec<Workspace> },
    TabCreated { tab: Tab, root_pane: Pane },
    TabInfo { tab: Tab },
    TabList { tabs: Vec<Tab> },
    PaneInfo { pane: Pane },
    PaneCurrent { pane: Pane },
    PaneList { panes: Vec<Pane> },
    PaneLayout { layout: Layout },
    PaneZoom { zoom: Zoom },
    PaneNeighbor { neighbor: Neighbor },
    PaneEdges { edges: Edges },
    PaneFocusDirection { focus: Rearranged },
    PaneResize { resize: Rearranged },
    PaneSwap { swap: Rearranged },
    PaneMove { move_result: Box<MoveResult> },
    PaneProcessInfo { process_info: ProcessInfo },
    PaneRead { read: Read },
    PaneInspection(Box<Inspection>),
    OutputMatched { pane_id: PaneId, revision: u64, matched_line: String, read: Read },
    AgentInfo { agent: Pane },
    AgentList { agents: Vec<Pane> },
    AgentStarted { agent: Pane, argv: Vec<String> },
    AgentPrompted { agent: Pane },
    SubscriptionStarted,
    WaitMatched { event: serde_json::Value },
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Capabilities {
    pub live_handoff: bool,
    pub detached_server_daemon: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Snapshot {
    pub version: &'static str,
    pub protocol: u32,
    #[serde(flatten)]
    pub focus: Option<Focus>,
    pub workspaces: Vec<Workspace>,
    pub tabs: Vec<Tab>,
    pub panes: Vec<Pane>,
    pub layouts: Vec<Layout>,
    pub agents: Vec<Pane>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Focus {
    pub focused_workspace_id: WorkspaceId,
    pub focused_tab_id: TabId,
    pub focused_pane_id: PaneId,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Layout {
    pub workspace_id: WorkspaceId,
    pub tab_id: TabId,
    pub zoomed: bool,
    pub area: Area,
    pub focused_pane_id: PaneId,
    pub panes: Vec<LayoutPane>,
    pub splits: Vec<LayoutSplit>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LayoutPane {
    pub pane_id: PaneId,
    pub focused: bool,
    pub rect: Area,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct LayoutSplit {
    pub id: String,
    pub direction: SplitDirection,
    pub ratio: f32,
    pub rect: Area,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Area {
    x: u16,
    y: u16,
    width: u16,
    height: u16,
}

impl From<ratatui::layout::Rect> for Area {
    fn from(
        ratatui::layout::Rect {
            x,
            y,
            width,
            height,
        }: ratatui::layout::Rect,
    ) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Zoom {
    pub pane_id: PaneId,
    pub focused_pane_id: PaneId,
    pub zoomed: bool,
    pub changed: bool,
    pub zoom_changed: bool,
    pub focus_changed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    pub layout: Layout,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Neighbor {
    pub pane_id: PaneId,
    pub direction: Side,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbor_pane_id: Option<PaneId>,
    pub layout: Layout,
}

/// The sides on which a pane has no neighbour.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Edges {
    pub pane_id: PaneId,
    pub left: bool,
    pub right: bool,
    pub up: bool,
    pub down: bool,
    pub layout: Layout,
}

/// What came of a resize, which names `pane_id`, or of a swap or a move of the focus, which name a source.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Rearranged {
    pub changed: bool,
    /// Why nothing changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane_id: Option<PaneId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_pane_id: Option<PaneId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_pane_id: Option<PaneId>,
    pub focused_pane_id: PaneId,
    pub layout: Layout,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Move {
    pub pane: Pane,
    pub previous_pane_id: PaneId,
    pub previous_tab_id: TabId,
    pub previous_workspace_id: WorkspaceId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_tab: Option<Tab>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_workspace: Option<Workspace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_tab_id: Option<TabId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_workspace_id: Option<WorkspaceId>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct MoveResult {
    pub changed: bool,
    /// Why nothing changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(flatten)]
    pub what: Move,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_layout: Option<Layout>,
    pub target_layout: Layout,
    pub focused_pane_id: PaneId,
}

//! The ways to ask for events.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OutputWatch, Status};
use crate::{PaneId, TabId, WorkspaceId};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
#[rustfmt::skip]
pub enum Subscription {
    #[serde(rename = "workspace.created")] WorkspaceCreated,
    #[serde(rename = "workspace.renamed")] WorkspaceRenamed,
    #[serde(rename = "workspace.focused")] WorkspaceFocused,
    #[serde(rename = "workspace.closed")] WorkspaceClosed,
    #[serde(rename = "tab.created")] TabCreated,
    #[serde(rename = "tab.renamed")] TabRenamed,
    #[serde(rename = "tab.focused")] TabFocused,
    #[serde(rename = "tab.closed")] TabClosed,
    #[serde(rename = "pane.created")] PaneCreated,
    #[serde(rename = "pane.updated")] PaneUpdated,
    #[serde(rename = "pane.focused")] PaneFocused,
    #[serde(rename = "pane.closed")] PaneClosed,
    #[serde(rename = "pane.exited")] PaneExited,
    #[serde(rename = "workspace.moved")] WorkspaceMoved,
    #[serde(rename = "tab.moved")] TabMoved,
    #[serde(rename = "pane.moved")] PaneMoved,
    #[serde(rename = "pane.agent_detected")] AgentDetected,
    #[serde(rename = "layout.updated")] LayoutUpdated,
    /// With `agent_status`, it also fires at once if the pane already has that status.
    #[serde(rename = "pane.agent_status_changed")] Status { pane_id: PaneId, agent_status: Option<Status> },
    /// Fires each time that the pattern starts to match.
    #[serde(rename = "pane.output_matched")] Output(OutputWatch),
    /// With `edges`.
    #[serde(rename = "agent.prompted")] Prompted,
    /// With `edges`.
    #[serde(rename = "agent.spawned")] Spawned,
    /// With `fleet_events`.
    #[serde(rename = "fleet")] Fleet,
    /// Stock's types for things that never happen here. One unknown type would fail a whole subscription.
    #[serde(
        rename = "workspace.updated", alias = "workspace.metadata_updated",
        alias = "workspace.reordered", alias = "worktree.created", alias = "worktree.opened",
        alias = "worktree.removed", alias = "pane.scroll_changed"
    )]
    Silent,
}

/// What `events.wait` waits for. A field that is left out matches anything.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
#[rustfmt::skip]
pub enum EventMatch {
    WorkspaceCreated { workspace_id: Option<WorkspaceId> },
    WorkspaceRenamed { workspace_id: WorkspaceId, label: Option<String> },
    WorkspaceFocused { workspace_id: WorkspaceId },
    WorkspaceClosed { workspace_id: WorkspaceId },
    TabCreated { tab_id: Option<TabId>, workspace_id: Option<WorkspaceId> },
    TabRenamed { tab_id: TabId, label: Option<String> },
    TabFocused { tab_id: TabId },
    TabClosed { tab_id: TabId },
    PaneCreated { pane_id: Option<PaneId>, workspace_id: Option<WorkspaceId> },
    PaneFocused { pane_id: PaneId },
    PaneClosed { pane_id: PaneId },
    PaneExited { pane_id: PaneId },
    WorkspaceMoved { workspace_id: WorkspaceId },
    TabMoved { tab_id: TabId },
    PaneMoved { pane_id: PaneId },
    PaneAgentDetected { pane_id: PaneId, agent: Option<String> },
    /// It matches at once if the pane already has that status.
    PaneAgentStatusChanged { pane_id: PaneId, agent_status: Status },
    /// Stock's names for events that the fork does not have.
    #[serde(rename = "pane_output_changed", alias = "workspace_updated")]
    Unsupported,
}

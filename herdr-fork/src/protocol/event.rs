//! Events, and the ways to ask for them.

use std::collections::BTreeMap;

use herdr_api::{
    AgentStatus, Edge, FleetPane, FleetSynced, Pane, PaneId, Read, Tab, TabId, Workspace,
    WorkspaceId,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Layout, OutputWatch, Status};

/// An event whose name has no dot repeats that name as `data.type`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "event", content = "data", rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Event {
    WorkspaceCreated { workspace: Workspace },
    WorkspaceRenamed { workspace_id: WorkspaceId, label: String },
    WorkspaceFocused { workspace_id: WorkspaceId },
    WorkspaceClosed { workspace_id: WorkspaceId, workspace: Workspace },
    TabCreated { tab: Tab },
    TabRenamed { workspace_id: WorkspaceId, tab_id: TabId, label: String },
    TabFocused { workspace_id: WorkspaceId, tab_id: TabId },
    TabClosed { workspace_id: WorkspaceId, tab_id: TabId },
    PaneCreated { pane: Pane },
    PaneUpdated { pane: Pane },
    PaneFocused { workspace_id: WorkspaceId, pane_id: PaneId },
    PaneClosed { workspace_id: WorkspaceId, pane_id: PaneId },
    PaneExited { workspace_id: WorkspaceId, pane_id: PaneId },
    LayoutUpdated { layout: Layout },
    PaneAgentDetected {
        workspace_id: WorkspaceId,
        pane_id: PaneId,
        agent: String,
        #[serde(skip_serializing_if = "Option::is_none")] released: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")] final_status: Option<AgentStatus>,
    },
    #[serde(rename = "pane.agent_status_changed")]
    StatusChanged {
        workspace_id: WorkspaceId,
        pane_id: PaneId,
        agent_status: AgentStatus,
        #[serde(skip_serializing_if = "Option::is_none")] agent: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")] title: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")] display_agent: Option<String>,
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")] state_labels: BTreeMap<String, String>,
    },
    #[serde(rename = "pane.output_matched")] OutputMatched { pane_id: PaneId, matched_line: String, read: Read },
    #[serde(rename = "agent.prompted")] Prompted(Edge),
    #[serde(rename = "agent.spawned")] Spawned(Edge),
    #[serde(rename = "fleet.synced")] FleetSynced(FleetSynced),
    #[serde(rename = "fleet.pane")] FleetPane(FleetPane),
    /// The subscriber fell behind. This is the last line that it gets.
    #[serde(rename = "events.lagged")] Lagged {},
}

impl Event {
    pub fn status_of(pane: &Pane) -> Self {
        Self::StatusChanged {
            workspace_id: pane.workspace_id.clone(),
            pane_id: pane.pane_id.clone(),
            agent_status: pane.agent_status,
            agent: pane.agent.clone(),
            title: pane.title.clone(),
            display_agent: pane.display_agent.clone(),
            state_labels: pane.state_labels.clone(),
        }
    }

    pub fn to_json(&self) -> Value {
        let mut json = serde_json::to_value(self).expect("events have only string keys");
        if json["event"]
            .as_str()
            .is_some_and(|name| !name.contains('.'))
        {
            json["data"]["type"] = json["event"].clone();
        }
        json
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type")]
#[rustfmt::skip]
pub enum Subscription {
    #[serde(rename(deserialize = "workspace.created", serialize = "workspace_created"))] WorkspaceCreated,
    #[serde(rename(deserialize = "workspace.renamed", serialize = "workspace_renamed"))] WorkspaceRenamed,
    #[serde(rename(deserialize = "workspace.focused", serialize = "workspace_focused"))] WorkspaceFocused,
    #[serde(rename(deserialize = "workspace.closed", serialize = "workspace_closed"))] WorkspaceClosed,
    #[serde(rename(deserialize = "tab.created", serialize = "tab_created"))] TabCreated,
    #[serde(rename(deserialize = "tab.renamed", serialize = "tab_renamed"))] TabRenamed,
    #[serde(rename(deserialize = "tab.focused", serialize = "tab_focused"))] TabFocused,
    #[serde(rename(deserialize = "tab.closed", serialize = "tab_closed"))] TabClosed,
    #[serde(rename(deserialize = "pane.created", serialize = "pane_created"))] PaneCreated,
    #[serde(rename(deserialize = "pane.updated", serialize = "pane_updated"))] PaneUpdated,
    #[serde(rename(deserialize = "pane.focused", serialize = "pane_focused"))] PaneFocused,
    #[serde(rename(deserialize = "pane.closed", serialize = "pane_closed"))] PaneClosed,
    #[serde(rename(deserialize = "pane.exited", serialize = "pane_exited"))] PaneExited,
    #[serde(rename(deserialize = "pane.agent_detected", serialize = "pane_agent_detected"))] AgentDetected,
    #[serde(rename(deserialize = "layout.updated", serialize = "layout_updated"))] LayoutUpdated,
    /// With `agent_status`, it also fires at once if the pane already has that status.
    #[serde(rename = "pane.agent_status_changed")] Status { pane_id: PaneId, agent_status: Option<Status> },
    /// Fires each time that the pattern starts to match.
    #[serde(rename = "pane.output_matched")] Output(OutputWatch),
    /// With `edges`.
    #[serde(rename = "agent.prompted")] Prompted,
    /// With `edges`.
    #[serde(rename = "agent.spawned")] Spawned,
    /// With `fleet_events`.
    #[serde(rename(deserialize = "fleet", serialize = "fleet.pane"))] Fleet,
    /// Stock's types for things that never happen here. One unknown type would fail a whole subscription.
    #[serde(
        rename = "workspace.updated", alias = "workspace.metadata_updated", alias = "workspace.moved",
        alias = "workspace.reordered", alias = "worktree.created", alias = "worktree.opened",
        alias = "worktree.removed", alias = "tab.moved", alias = "pane.moved", alias = "pane.scroll_changed"
    )]
    Silent,
}

impl Subscription {
    /// A subscription serializes under the name of the event that it receives.
    pub fn filter(&self) -> Filter {
        Filter::of(self, "type")
    }
}

/// What `events.wait` waits for. A field that is left out matches anything.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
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
    PaneAgentDetected { pane_id: PaneId, agent: Option<String> },
    /// It matches at once if the pane already has that status.
    PaneAgentStatusChanged { pane_id: PaneId, agent_status: Status },
    /// Stock's names for events that the fork does not have.
    #[serde(rename = "pane_output_changed", alias = "workspace_updated", alias = "workspace_moved", alias = "tab_moved", alias = "pane_moved")]
    Unsupported,
}

impl EventMatch {
    pub fn filter(&self) -> Filter {
        Filter::of(self, "event")
    }
}

/// An event's name, and values that its data must have.
#[derive(Debug)]
pub struct Filter {
    pub event: String,
    pub fields: BTreeMap<String, Value>,
}

impl Filter {
    /// From an enum whose `tag` names the event.
    fn of(wanted: &impl Serialize, tag: &str) -> Self {
        let json = serde_json::to_value(wanted).expect("it has only string keys");
        let mut fields: BTreeMap<String, Value> = serde_json::from_value(json).unwrap_or_default();
        let event = fields
            .remove(tag)
            .and_then(|name| name.as_str().map(String::from))
            .unwrap_or_default();
        Self { event, fields }
    }

    pub fn matches(&self, name: &str, data: &Value) -> bool {
        // An event about something new has its ids inside that thing's record.
        let has = |key: &str, wanted: &Value| {
            [data, &data["pane"], &data["tab"], &data["workspace"]]
                .iter()
                .any(|record| record[key] == *wanted)
        };
        self.event == name
            && self
                .fields
                .iter()
                .all(|(key, wanted)| wanted.is_null() || has(key, wanted))
    }
}

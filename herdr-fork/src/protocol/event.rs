//! Events, and which of them a client has asked for.

use std::collections::BTreeMap;

use herdr_api::{
    AgentStatus, Edge, FleetPane, FleetSynced, Pane, PaneId, Read, Tab, TabId, Workspace,
    WorkspaceId,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{EventMatch, Layout, Move, Subscription};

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
    WorkspaceMoved { workspace_id: WorkspaceId, insert_index: usize, workspaces: Vec<Workspace> },
    TabMoved { workspace_id: WorkspaceId, tab_id: TabId, insert_index: usize, tabs: Vec<Tab> },
    PaneMoved(Box<Move>),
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

/// An event's name, and values that its data must have.
#[derive(Debug)]
pub struct Filter {
    pub event: String,
    pub fields: BTreeMap<String, Value>,
}

impl Filter {
    pub fn subscribed(subscription: &Subscription) -> Self {
        let mut filter = Self::of(subscription, "type");
        match subscription {
            Subscription::Fleet => filter.event = "fleet.pane".into(),
            Subscription::Status { .. }
            | Subscription::Output(_)
            | Subscription::Prompted
            | Subscription::Spawned => {}
            _ => filter.event = filter.event.replace('.', "_"),
        }
        filter
    }

    pub fn awaited(wanted: &EventMatch) -> Self {
        Self::of(wanted, "event")
    }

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

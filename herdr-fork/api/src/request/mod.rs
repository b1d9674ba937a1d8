//! Every request, as the fork's server reads it and as its CLI and [`Client::send`](crate::Client::send)
//! write it. Unknown fields are dropped, as stock drops them.

mod events;
mod params;

pub use events::{EventMatch, Subscription};
pub use params::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Guard, PaneId, TabId, WorkspaceId};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
#[rustfmt::skip]
pub enum Method {
    #[serde(rename = "ping")] Ping {},
    #[serde(rename = "server.stop")] ServerStop {},
    #[serde(rename = "server.live_handoff")] ServerLiveHandoff(Handoff),
    #[serde(rename = "server.reload_config")] ServerReloadConfig {},
    #[serde(rename = "session.snapshot")] SessionSnapshot {},
    #[serde(rename = "notification.show")] NotificationShow(Notification),
    #[serde(rename = "window.attach")] #[schemars(skip)] WindowAttach(Attach),

    #[serde(rename = "workspace.create")] WorkspaceCreate { label: Option<String>, #[serde(flatten)] pane: NewPane },
    #[serde(rename = "workspace.list")] WorkspaceList {},
    #[serde(rename = "workspace.get")] WorkspaceGet { workspace_id: WorkspaceId },
    #[serde(rename = "workspace.focus")] WorkspaceFocus { workspace_id: WorkspaceId },
    #[serde(rename = "workspace.rename")] WorkspaceRename { workspace_id: WorkspaceId, label: String },
    #[serde(rename = "workspace.close")] WorkspaceClose { workspace_id: WorkspaceId },
    /// `insert_index` counts from 0, in the list as it is before the move.
    #[serde(rename = "workspace.move")] WorkspaceMove { workspace_id: WorkspaceId, insert_index: usize },

    #[serde(rename = "tab.create")]
    TabCreate { workspace_id: Option<WorkspaceId>, label: Option<String>, #[serde(flatten)] pane: NewPane },
    #[serde(rename = "tab.list")] TabList { workspace_id: Option<WorkspaceId> },
    #[serde(rename = "tab.get")] TabGet { tab_id: TabId },
    #[serde(rename = "tab.focus")] TabFocus { tab_id: TabId },
    #[serde(rename = "tab.rename")] TabRename { tab_id: TabId, label: String },
    #[serde(rename = "tab.close")] TabClose { tab_id: TabId },
    /// `insert_index` counts from 0, in the list as it is before the move.
    #[serde(rename = "tab.move")] TabMove { tab_id: TabId, insert_index: usize },

    #[serde(rename = "pane.split")] PaneSplit(Split),
    #[serde(rename = "pane.list")] PaneList { workspace_id: Option<WorkspaceId> },
    #[serde(rename = "pane.current")] PaneCurrent { caller_pane_id: Option<PaneId> },
    #[serde(rename = "pane.get")] PaneGet { pane_id: PaneId },
    #[serde(rename = "pane.focus")] PaneFocus { pane_id: PaneId },
    #[serde(rename = "pane.rename")] PaneRename { pane_id: PaneId, label: Option<String> },
    #[serde(rename = "pane.close")] PaneClose { pane_id: PaneId },
    #[serde(rename = "pane.layout")] PaneLayout { pane_id: Option<PaneId> },
    #[serde(rename = "pane.zoom")] PaneZoom { pane_id: Option<PaneId>, #[serde(default)] mode: ZoomMode },
    #[serde(rename = "pane.neighbor")] PaneNeighbor { pane_id: Option<PaneId>, direction: Side },
    #[serde(rename = "pane.edges")] PaneEdges { pane_id: Option<PaneId> },
    #[serde(rename = "pane.focus_direction")] PaneFocusDirection { pane_id: Option<PaneId>, direction: Side },
    /// `amount` is a share of the split: 0.05 by default, and 0.5 at most.
    #[serde(rename = "pane.resize")] PaneResize { pane_id: Option<PaneId>, direction: Side, amount: Option<f32> },
    #[serde(rename = "pane.swap")] PaneSwap(Swap),
    #[serde(rename = "pane.move")] PaneMove { pane_id: PaneId, destination: Destination, #[serde(default)] focus: bool },
    #[serde(rename = "pane.process_info")] PaneProcessInfo { pane_id: Option<PaneId> },
    #[serde(rename = "pane.send_text")] PaneSendText { pane_id: PaneId, text: String },
    #[serde(rename = "pane.send_keys")] PaneSendKeys { pane_id: PaneId, keys: Vec<String> },
    #[serde(rename = "pane.send_input")]
    PaneSendInput { pane_id: PaneId, #[serde(default)] text: String, #[serde(default)] keys: Vec<String> },
    /// With `guarded_input`.
    #[serde(rename = "pane.send_guarded")]
    PaneSendGuarded { pane_id: PaneId, #[serde(default)] text: String, #[serde(default)] keys: Vec<String>, guard: Guard },
    /// With `guarded_paste`. The guard must name a `foreground_pid`.
    #[serde(rename = "pane.paste_lines")] PanePasteLines { pane_id: PaneId, text: String, guard: Guard },
    /// With `guarded_paste`.
    #[serde(rename = "pane.submit")] PaneSubmit { pane_id: PaneId, guard: Guard },
    /// With `inspect`. It waits up to 50 ms for the screen to move on from `after_revision`.
    #[serde(rename = "pane.inspect")] PaneInspect { pane_id: PaneId, after_revision: Option<u64> },
    #[serde(rename = "pane.read")] PaneRead { pane_id: PaneId, #[serde(flatten)] read: ReadOptions },
    #[serde(rename = "pane.wait_for_output")]
    PaneWaitForOutput { #[serde(flatten)] watch: OutputWatch, timeout_ms: Option<u64> },

    #[serde(rename = "pane.report_agent")]
    PaneReportAgent { #[serde(flatten)] by: Reporter, state: ReportedState, message: Option<String>, #[serde(flatten)] session: SessionReport },
    #[serde(rename = "pane.report_agent_session")]
    PaneReportAgentSession { #[serde(flatten)] by: Reporter, #[serde(flatten)] session: SessionReport },
    #[serde(rename = "pane.release_agent")] PaneReleaseAgent(Reporter),
    #[serde(rename = "pane.clear_agent_authority")]
    PaneClearAgentAuthority { pane_id: PaneId, source: Option<String>, seq: Option<u64> },
    #[serde(rename = "pane.report_metadata")] PaneReportMetadata(MetadataReport),

    #[serde(rename = "agent.list")] AgentList {},
    #[serde(rename = "agent.get")] AgentGet { target: String },
    #[serde(rename = "agent.focus")] AgentFocus { target: String },
    #[serde(rename = "agent.rename")] AgentRename { target: String, name: Option<String> },
    #[serde(rename = "agent.read")] AgentRead { target: String, #[serde(flatten)] read: ReadOptions },
    #[serde(rename = "agent.send_keys")] AgentSendKeys { target: String, keys: Vec<String> },
    #[serde(rename = "agent.start")] AgentStart(Start),
    #[serde(rename = "agent.prompt")] AgentPrompt(Prompt),
    #[serde(rename = "agent.wait")] AgentWait { target: String, #[serde(flatten)] wait: Wait },

    #[serde(rename = "events.subscribe")] EventsSubscribe { subscriptions: Vec<Subscription> },
    #[serde(rename = "events.wait")] EventsWait { match_event: EventMatch, timeout_ms: Option<u64> },
}

//! Requests. Unknown fields are dropped, as stock drops them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use herdr_api::{AgentStatus, PaneId, ReadFormat, ReadSource, TabId, WorkspaceId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, EventMatch, Result, Subscription};

/// Reads a request line as its id and its method.
pub fn parse(line: &[u8]) -> Result<(String, Method)> {
    #[derive(Deserialize)]
    struct Envelope {
        id: String,
    }
    let both = || {
        Ok((
            serde_json::from_slice::<Envelope>(line)?.id,
            serde_json::from_slice(line)?,
        ))
    };
    both().map_err(|error: serde_json::Error| {
        Error::new("invalid_request", format!("invalid request: {error}"))
    })
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
#[rustfmt::skip]
pub enum Method {
    #[serde(rename = "ping")] Ping {},
    #[serde(rename = "server.stop")] ServerStop {},
    #[serde(rename = "server.reload_config")] ServerReloadConfig {},
    #[serde(rename = "session.snapshot")] SessionSnapshot {},
    #[serde(rename = "notification.show")] NotificationShow(Notification),
    #[serde(rename = "window.attach")] #[schemars(skip)] WindowAttach(crate::window::Attach),

    #[serde(rename = "workspace.create")] WorkspaceCreate { label: Option<String>, #[serde(flatten)] pane: NewPane },
    #[serde(rename = "workspace.list")] WorkspaceList {},
    #[serde(rename = "workspace.get")] WorkspaceGet { workspace_id: WorkspaceId },
    #[serde(rename = "workspace.focus")] WorkspaceFocus { workspace_id: WorkspaceId },
    #[serde(rename = "workspace.rename")] WorkspaceRename { workspace_id: WorkspaceId, label: String },
    #[serde(rename = "workspace.close")] WorkspaceClose { workspace_id: WorkspaceId },

    #[serde(rename = "tab.create")]
    TabCreate { workspace_id: Option<WorkspaceId>, label: Option<String>, #[serde(flatten)] pane: NewPane },
    #[serde(rename = "tab.list")] TabList { workspace_id: Option<WorkspaceId> },
    #[serde(rename = "tab.get")] TabGet { tab_id: TabId },
    #[serde(rename = "tab.focus")] TabFocus { tab_id: TabId },
    #[serde(rename = "tab.rename")] TabRename { tab_id: TabId, label: String },
    #[serde(rename = "tab.close")] TabClose { tab_id: TabId },

    #[serde(rename = "pane.split")] PaneSplit(Split),
    #[serde(rename = "pane.list")] PaneList { workspace_id: Option<WorkspaceId> },
    #[serde(rename = "pane.current")] PaneCurrent { caller_pane_id: Option<PaneId> },
    #[serde(rename = "pane.get")] PaneGet { pane_id: PaneId },
    #[serde(rename = "pane.focus")] PaneFocus { pane_id: PaneId },
    #[serde(rename = "pane.rename")] PaneRename { pane_id: PaneId, label: Option<String> },
    #[serde(rename = "pane.close")] PaneClose { pane_id: PaneId },
    #[serde(rename = "pane.layout")] PaneLayout { pane_id: Option<PaneId> },
    #[serde(rename = "pane.zoom")] PaneZoom { pane_id: Option<PaneId>, #[serde(default)] mode: ZoomMode },
    #[serde(rename = "pane.process_info")] PaneProcessInfo { pane_id: Option<PaneId> },
    #[serde(rename = "pane.send_text")] PaneSendText { pane_id: PaneId, text: String },
    #[serde(rename = "pane.send_keys")] PaneSendKeys { pane_id: PaneId, keys: Vec<String> },
    #[serde(rename = "pane.send_input")]
    PaneSendInput { pane_id: PaneId, #[serde(default)] text: String, #[serde(default)] keys: Vec<String> },
    /// With `guarded_input`.
    #[serde(rename = "pane.send_guarded")]
    PaneSendGuarded { pane_id: PaneId, #[serde(default)] text: String, #[serde(default)] keys: Vec<String>, guard: herdr_api::Guard },
    #[serde(rename = "pane.read")] PaneRead { pane_id: PaneId, #[serde(flatten)] read: ReadOptions },
    #[serde(rename = "pane.wait_for_output")]
    PaneWaitForOutput { #[serde(flatten)] watch: OutputWatch, timeout_ms: Option<u64> },

    #[serde(rename = "pane.report_agent")]
    PaneReportAgent { #[serde(flatten)] by: Reporter, state: ReportedState, #[serde(flatten)] session: SessionReport },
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

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NewPane {
    /// One that does not exist becomes the home folder.
    pub cwd: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub focus: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Split {
    pub direction: SplitDirection,
    pub target_pane_id: Option<PaneId>,
    pub workspace_id: Option<WorkspaceId>,
    /// The share that the target keeps, from 0.1 to 0.9.
    pub ratio: Option<f32>,
    #[serde(flatten)]
    pub pane: NewPane,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum SplitDirection {
    Right,
    Down,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ZoomMode {
    #[default]
    Toggle,
    On,
    Off,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct ReadOptions {
    pub source: ReadSource,
    #[serde(default)]
    pub format: ReadFormat,
    /// At most 1000. The recent sources give 80 by default.
    pub lines: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OutputWatch {
    pub pane_id: PaneId,
    pub source: ReadSource,
    pub lines: Option<u32>,
    /// Tried on each line.
    #[serde(rename = "match")]
    pub pattern: Pattern,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub enum Pattern {
    Substring(String),
    Regex(String),
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Reporter {
    pub pane_id: PaneId,
    pub source: String,
    pub agent: String,
    /// Once a source has used it, a report that does not raise it is ignored.
    pub seq: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ReportedState {
    Idle,
    Working,
    Blocked,
    Unknown,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct SessionReport {
    pub agent_session_id: Option<String>,
    pub agent_session_path: Option<String>,
    pub session_start_source: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct MetadataReport {
    pub pane_id: PaneId,
    pub source: String,
    /// Shows the title and labels only while this kind of agent is in the pane.
    pub agent: Option<String>,
    /// Shows the title and labels only while this source reports the pane's state.
    pub applies_to_source: Option<String>,
    pub seq: Option<u64>,
    pub ttl_ms: Option<u64>,
    pub title: Option<String>,
    pub display_agent: Option<String>,
    #[serde(default)]
    pub state_labels: BTreeMap<String, String>,
    /// A null or empty value removes the token.
    #[serde(default)]
    pub tokens: BTreeMap<String, Option<String>>,
    #[serde(default)]
    pub clear_title: bool,
    #[serde(default)]
    pub clear_display_agent: bool,
    #[serde(default)]
    pub clear_state_labels: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Start {
    pub name: String,
    pub kind: String,
    pub pane_id: PaneId,
    #[serde(default)]
    pub args: Vec<String>,
    /// From 3001 to 300000, and 30000 by default.
    pub timeout_ms: Option<u64>,
    /// With `edges`: the pane that asks for this agent.
    pub parent_pane_id: Option<PaneId>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Prompt {
    pub target: String,
    pub text: String,
    pub wait: Option<Wait>,
    /// With `edges`: the pane that sends this prompt.
    pub from_pane_id: Option<PaneId>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Wait {
    /// By default idle, done or blocked.
    #[serde(default)]
    pub until: Vec<Status>,
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Notification {
    pub title: String,
    pub body: Option<String>,
    #[serde(default)]
    pub sound: Sound,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Sound {
    #[default]
    None,
    Done,
    Request,
}

/// A status as a caller names it. Unlike in a record, a word that is not one of these is an error.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Idle,
    Working,
    Blocked,
    Done,
    Unknown,
}

impl From<Status> for AgentStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Idle => Self::Idle,
            Status::Working => Self::Working,
            Status::Blocked => Self::Blocked,
            Status::Done => Self::Done,
            Status::Unknown => Self::Unknown,
        }
    }
}

#[cfg(test)]
mod tests;

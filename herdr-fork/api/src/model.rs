//! What a server says about itself and its panes.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{PaneId, TabId, TerminalId, WorkspaceId};

/// The result of `ping`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pong {
    pub version: String,
    pub protocol: u32,
    /// Absent on stock, and on a fork that runs with `HERDR_FORK_FEATURES=none`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<Fork>,
}

impl Pong {
    pub fn features(&self) -> &[String] {
        self.fork.as_ref().map_or(&[], |fork| &fork.features)
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features().iter().any(|listed| listed == feature)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Fork {
    pub commit: String,
    pub features: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    Idle,
    Working,
    Blocked,
    /// Idle after work that nobody has looked at yet.
    Done,
    /// Also stands for any status that this client does not know.
    #[default]
    #[serde(other)]
    Unknown,
}

/// The result of `session.snapshot`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Snapshot {
    pub focused_pane_id: Option<PaneId>,
    pub workspaces: Vec<Workspace>,
    pub tabs: Vec<Tab>,
    /// Every pane, without the fields that only agent records have.
    pub panes: Vec<Pane>,
    /// The panes that hold an agent or are starting one, as agent records.
    pub agents: Vec<Pane>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Workspace {
    pub workspace_id: WorkspaceId,
    pub number: usize,
    pub label: String,
    pub focused: bool,
    pub pane_count: usize,
    pub tab_count: usize,
    pub active_tab_id: TabId,
    pub agent_status: AgentStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tab {
    pub tab_id: TabId,
    pub workspace_id: WorkspaceId,
    pub number: usize,
    pub label: String,
    pub focused: bool,
    pub pane_count: usize,
    pub agent_status: AgentStatus,
}

/// A pane record or an agent record. The protocol gives both the same core.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pane {
    pub pane_id: PaneId,
    pub terminal_id: TerminalId,
    pub workspace_id: WorkspaceId,
    pub tab_id: TabId,
    pub focused: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreground_cwd: Option<String>,
    /// The kind of agent in the pane, such as `claude`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub agent_status: AgentStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_session: Option<AgentSession>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_title_stripped: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_agent: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub state_labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tokens: BTreeMap<String, String>,
    pub revision: u64,

    /// Pane records only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Pane records only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scroll: Option<Scroll>,

    /// Agent records only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Agent records only: `agent.start` has typed the command, and the agent is not ready yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub launch_pending: bool,
    /// Agent records only, and only for an agent that `agent.start` started.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub interactive_ready: bool,
    /// Agent records only: grows with each change of state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_change_seq: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AgentSession {
    pub source: String,
    pub agent: String,
    /// `id` or `path`.
    pub kind: String,
    pub value: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scroll {
    pub offset_from_bottom: usize,
    pub max_offset_from_bottom: usize,
    pub viewport_rows: usize,
}

/// The result of `workspace.create` and of `tab.create`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Created {
    pub tab: Tab,
    pub root_pane: Pane,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReadSource {
    #[default]
    Visible,
    Recent,
    RecentUnwrapped,
    Detection,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReadFormat {
    #[default]
    Text,
    /// With SGR sequences, and rows that end in CR LF.
    Ansi,
}

/// What `pane.read` and `agent.read` return.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Read {
    pub pane_id: PaneId,
    pub workspace_id: WorkspaceId,
    pub tab_id: TabId,
    pub source: ReadSource,
    pub format: ReadFormat,
    pub text: String,
    pub revision: u64,
    pub truncated: bool,
    /// Only from a fork with its features on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Cursor>,
}

/// What must still be so for `pane.send_guarded` to write. A part that is left out always holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guard {
    /// A process of the pane's foreground group.
    pub foreground_pid: Option<u32>,
    /// Only its place counts, since a program hides it while it draws.
    pub cursor: Option<Cursor>,
    pub rows: Vec<GuardRow>,
    /// The latest time at which to write, by the server's clock.
    pub deadline_unix_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GuardRow {
    /// A line of a whole `visible` read.
    pub row: u16,
    /// What it starts with. A space stands for any character.
    pub text: String,
}

/// Counted from 0 at the screen's top left, so `row` indexes the lines of a whole `visible` read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cursor {
    pub row: u16,
    pub column: u16,
    pub visible: bool,
}

/// What `pane.inspect` returns.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Inspection {
    pub pane: Pane,
    /// The visible screen, with its colours.
    pub read: Read,
    pub process_info: ProcessInfo,
}

/// What `pane.process_info` returns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProcessInfo {
    pub pane_id: PaneId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell_pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreground_process_group_id: Option<u32>,
    pub foreground_processes: Vec<Process>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Process {
    pub pid: u32,
    pub name: String,
    #[serde(deserialize_with = "or_empty")]
    #[schemars(with = "Vec<String>")]
    pub argv: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cmdline: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
}

/// Stock may give null for the arguments of a process that it cannot read.
fn or_empty<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    Ok(Option::deserialize(source)?.unwrap_or_default())
}

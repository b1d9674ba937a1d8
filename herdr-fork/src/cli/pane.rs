//! `pane`.

use std::collections::BTreeMap;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::layout::NewPane;
use super::{Failure, Outcome, Remote, merged, pair};
use crate::protocol::{ReportedState, SplitDirection};

#[derive(Subcommand)]
pub enum Command {
    /// List the panes
    List {
        #[arg(long, value_name = "ID")]
        workspace: Option<String>,
    },
    /// Show one pane
    Get { pane: String },
    /// Show the pane that this runs in, or else the focused one
    Current(Which),
    /// Show how a pane's tab is tiled
    Layout(Which),
    /// Show what runs in a pane's foreground
    ProcessInfo(Which),
    /// Split a pane in two
    Split {
        #[command(flatten)]
        which: Which,
        #[arg(long)]
        direction: SplitDirection,
        /// The share that the old pane keeps
        #[arg(long)]
        ratio: Option<f32>,
        #[command(flatten)]
        new: NewPane,
    },
    /// Let a pane fill its tab, or stop that
    Zoom {
        #[command(flatten)]
        which: Which,
        #[arg(long, group = "mode")]
        on: bool,
        #[arg(long, group = "mode")]
        off: bool,
        #[arg(long, group = "mode")]
        toggle: bool,
    },
    /// Give a pane a label
    Rename {
        pane: String,
        #[arg(required_unless_present = "clear")]
        label: Vec<String>,
        /// Remove the label
        #[arg(long, conflicts_with = "label")]
        clear: bool,
    },
    /// Close a pane, and end every program in it
    Close { pane: String },
    /// Print a pane's text
    Read {
        pane: String,
        #[command(flatten)]
        read: Read,
    },
    /// Wait until a line of a pane matches
    WaitOutput {
        pane: String,
        /// Text that the line contains
        #[arg(
            long = "match",
            value_name = "TEXT",
            allow_hyphen_values = true,
            required_unless_present = "regex"
        )]
        text: Option<String>,
        #[arg(long, allow_hyphen_values = true, conflicts_with = "text")]
        regex: Option<String>,
        #[command(flatten)]
        rows: Rows,
        #[arg(long, value_name = "MS")]
        timeout: Option<u64>,
    },
    /// Paste a command, and press Enter
    Run(Text),
    /// Write text exactly as it is
    SendText(Text),
    /// Press keys, such as enter, esc or ctrl+c
    SendKeys {
        pane: String,
        #[arg(required = true)]
        keys: Vec<String>,
    },
    /// Report the state of the agent in a pane
    ReportAgent {
        #[command(flatten)]
        by: Reporter,
        #[arg(long)]
        state: ReportedState,
        #[arg(long, allow_hyphen_values = true)]
        message: Option<String>,
        #[command(flatten)]
        named: SessionReport,
    },
    /// Report an agent's own session
    ReportAgentSession {
        #[command(flatten)]
        by: Reporter,
        #[command(flatten)]
        named: SessionReport,
    },
    /// Withdraw a report of state
    ReleaseAgent(Reporter),
    /// Attach a title, labels or tokens to a pane
    ReportMetadata(Metadata),
}

/// A pane, by default the focused one.
#[derive(Args)]
#[group(multiple = false)]
pub struct Which {
    id: Option<String>,
    #[arg(long, value_name = "ID")]
    pane: Option<String>,
    /// The pane that this command runs in
    #[arg(long)]
    current: bool,
}

impl Which {
    fn id(self, remote: &Remote) -> Result<Option<String>, Failure> {
        if self.current {
            let outside =
                || Failure::Usage("--current works only inside a pane of this session".into());
            return remote.address.calling_pane().map(Some).ok_or_else(outside);
        }
        Ok(self.id.or(self.pane))
    }
}

#[derive(Args)]
pub struct Text {
    pane: String,
    #[arg(required = true, allow_hyphen_values = true, trailing_var_arg = true)]
    text: Vec<String>,
}

#[derive(Args)]
pub struct Rows {
    #[arg(long, default_value = "recent", value_parser = ["visible", "recent", "recent-unwrapped", "recent_unwrapped", "detection"])]
    source: String,
    /// Only the last N, at most 1000
    #[arg(long, value_name = "N")]
    lines: Option<u32>,
}

impl Rows {
    fn with(self, params: Value) -> Value {
        merged(
            params,
            json!({ "source": self.source.replace('-', "_"), "lines": self.lines }),
        )
    }
}

#[derive(Args)]
#[group(skip)]
pub struct Read {
    #[command(flatten)]
    rows: Rows,
    #[arg(long, default_value = "text", value_parser = ["text", "ansi"])]
    format: String,
    /// The same as --format ansi
    #[arg(long, alias = "raw")]
    ansi: bool,
}

impl Read {
    pub fn with(self, params: Value) -> Value {
        merged(
            self.rows.with(params),
            json!({ "format": if self.ansi { "ansi" } else { &self.format } }),
        )
    }
}

#[derive(Args, serde::Serialize)]
pub struct Reporter {
    #[arg(value_name = "PANE")]
    pane_id: String,
    /// Who reports, such as custom:my-tool
    #[arg(long)]
    source: String,
    #[arg(long, value_name = "LABEL")]
    agent: String,
    /// A number that grows with each report, so that a late one is ignored
    #[arg(long)]
    seq: Option<u64>,
}

#[derive(Args, serde::Serialize)]
pub struct SessionReport {
    #[arg(long, value_name = "ID")]
    agent_session_id: Option<String>,
    #[arg(long, value_name = "PATH")]
    agent_session_path: Option<String>,
    /// Why the session changed: clear, resume or compact
    #[arg(long, value_name = "CAUSE")]
    session_start_source: Option<String>,
}

#[derive(Args, serde::Serialize)]
pub struct Metadata {
    #[arg(value_name = "PANE")]
    pane_id: String,
    #[arg(long)]
    source: String,
    /// Show it only while this kind of agent is in the pane
    #[arg(long, value_name = "LABEL")]
    agent: Option<String>,
    /// Show it only while this source reports the pane's state
    #[arg(long, value_name = "SOURCE")]
    applies_to_source: Option<String>,
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[arg(long, value_name = "TEXT")]
    display_agent: Option<String>,
    #[arg(long, value_name = "STATUS=TEXT", value_parser = pair)]
    #[serde(skip)]
    state_label: Vec<(String, String)>,
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    #[serde(skip)]
    token: Vec<(String, String)>,
    #[arg(long, value_name = "KEY")]
    #[serde(skip)]
    clear_token: Vec<String>,
    #[arg(long)]
    clear_title: bool,
    #[arg(long)]
    clear_display_agent: bool,
    #[arg(long)]
    clear_state_labels: bool,
    #[arg(long)]
    seq: Option<u64>,
    /// Remove what this report sets after so long
    #[arg(long, value_name = "MS")]
    ttl_ms: Option<u64>,
}

impl Command {
    pub fn run(self, remote: &Remote) -> Outcome {
        match self {
            Self::List { workspace } => {
                remote.print("pane.list", json!({ "workspace_id": workspace }))
            }
            Self::Get { pane } => remote.print("pane.get", json!({ "pane_id": pane })),
            Self::Current(which) => {
                let caller = which.id(remote)?.or_else(|| remote.address.calling_pane());
                remote.print("pane.current", json!({ "caller_pane_id": caller }))
            }
            Self::Layout(which) => {
                remote.print("pane.layout", json!({ "pane_id": which.id(remote)? }))
            }
            Self::ProcessInfo(which) => {
                remote.print("pane.process_info", json!({ "pane_id": which.id(remote)? }))
            }
            Self::Split {
                which,
                direction,
                ratio,
                new,
            } => {
                let params = json!({ "target_pane_id": which.id(remote)?, "direction": direction, "ratio": ratio });
                remote.print("pane.split", new.with(params)?)
            }
            Self::Zoom { which, on, off, .. } => {
                let mode = [(on, "on"), (off, "off")]
                    .into_iter()
                    .find_map(|(given, mode)| given.then_some(mode));
                remote.print(
                    "pane.zoom",
                    json!({ "pane_id": which.id(remote)?, "mode": mode.unwrap_or("toggle") }),
                )
            }
            Self::Rename { pane, label, clear } => remote.print(
                "pane.rename",
                json!({ "pane_id": pane, "label": (!clear).then(|| label.join(" ")) }),
            ),
            Self::Close { pane } => remote.print("pane.close", json!({ "pane_id": pane })),
            Self::Read { pane, read } => {
                remote.print_text("pane.read", read.with(json!({ "pane_id": pane })))
            }
            Self::WaitOutput {
                pane,
                text,
                regex,
                rows,
                timeout,
            } => {
                let pattern = json!({ "type": if text.is_some() { "substring" } else { "regex" }, "value": text.or(regex) });
                remote.print(
                    "pane.wait_for_output",
                    rows.with(json!({ "pane_id": pane, "match": pattern, "timeout_ms": timeout })),
                )
            }
            Self::Run(Text { pane, text }) => remote.print_nothing(
                "pane.send_input",
                json!({ "pane_id": pane, "text": text.join(" "), "keys": ["enter"] }),
            ),
            Self::SendText(Text { pane, text }) => remote.print_nothing(
                "pane.send_text",
                json!({ "pane_id": pane, "text": text.join(" ") }),
            ),
            Self::SendKeys { pane, keys } => {
                remote.print_nothing("pane.send_keys", json!({ "pane_id": pane, "keys": keys }))
            }
            Self::ReportAgent {
                by,
                state,
                message,
                named,
            } => {
                let params = merged(
                    merged(json!(by), json!(named)),
                    json!({ "state": state, "message": message }),
                );
                remote.print_nothing("pane.report_agent", params)
            }
            Self::ReportAgentSession { by, named } => {
                remote.print_nothing("pane.report_agent_session", merged(json!(by), json!(named)))
            }
            Self::ReleaseAgent(by) => remote.print_nothing("pane.release_agent", json!(by)),
            Self::ReportMetadata(report) => {
                let labels: BTreeMap<_, _> = report.state_label.iter().cloned().collect();
                let set = report.token.iter().map(|(key, value)| (key, Some(value)));
                let tokens: BTreeMap<_, _> = set
                    .chain(report.clear_token.iter().map(|key| (key, None)))
                    .collect();
                let maps = json!({ "state_labels": labels, "tokens": tokens });
                remote.print_nothing("pane.report_metadata", merged(json!(report), maps))
            }
        }
    }
}

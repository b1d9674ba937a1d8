//! The `pane` commands by which programs report on themselves.

use clap::{Args, Subcommand};
use herdr_api::PaneId;

use super::pair;
use crate::protocol::{self, MetadataReport, Method, ReportedState};

#[derive(Subcommand)]
pub enum Command {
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

#[derive(Args)]
pub struct Reporter {
    #[arg(value_name = "PANE")]
    pane_id: PaneId,
    /// Who reports, such as custom:my-tool
    #[arg(long)]
    source: String,
    #[arg(long, value_name = "LABEL")]
    agent: String,
    /// A number that grows with each report, so that a late one is ignored
    #[arg(long)]
    seq: Option<u64>,
}

#[derive(Args)]
pub struct SessionReport {
    #[arg(long, value_name = "ID")]
    agent_session_id: Option<String>,
    #[arg(long, value_name = "PATH")]
    agent_session_path: Option<String>,
    /// Why the session changed, such as clear or resume
    #[arg(long, value_name = "CAUSE")]
    session_start_source: Option<String>,
}

#[derive(Args)]
pub struct Metadata {
    #[arg(value_name = "PANE")]
    pane_id: PaneId,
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
    state_label: Vec<(String, String)>,
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    token: Vec<(String, String)>,
    #[arg(long, value_name = "KEY")]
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
    pub fn request(self) -> Method {
        let reporter = |Reporter {
                            pane_id,
                            source,
                            agent,
                            seq,
                        }| protocol::Reporter {
            pane_id,
            source,
            agent,
            seq,
        };
        let session = |named: SessionReport| protocol::SessionReport {
            agent_session_id: named.agent_session_id,
            agent_session_path: named.agent_session_path,
            session_start_source: named.session_start_source,
        };
        match self {
            Self::ReportAgent {
                by,
                state,
                message,
                named,
            } => Method::PaneReportAgent {
                by: reporter(by),
                state,
                message,
                session: session(named),
            },
            Self::ReportAgentSession { by, named } => Method::PaneReportAgentSession {
                by: reporter(by),
                session: session(named),
            },
            Self::ReleaseAgent(by) => Method::PaneReleaseAgent(reporter(by)),
            Self::ReportMetadata(report) => {
                let set = report
                    .token
                    .into_iter()
                    .map(|(key, value)| (key, Some(value)));
                let cleared = report.clear_token.into_iter().map(|key| (key, None));
                Method::PaneReportMetadata(MetadataReport {
                    pane_id: report.pane_id,
                    source: report.source,
                    agent: report.agent,
                    applies_to_source: report.applies_to_source,
                    seq: report.seq,
                    ttl_ms: report.ttl_ms,
                    title: report.title,
                    display_agent: report.display_agent,
                    state_labels: report.state_label.into_iter().collect(),
                    tokens: set.chain(cleared).collect(),
                    clear_title: report.clear_title,
                    clear_display_agent: report.clear_display_agent,
                    clear_state_labels: report.clear_state_labels,
                })
            }
        }
    }
}

//! `agent`.

use std::thread::sleep;
use std::time::{Duration, Instant};

use clap::{Args, Subcommand};
use herdr_api::PaneId;
use serde_json::Value;

use super::pane::Read;
use super::{Failure, Outcome, Remote};
use crate::protocol::{self, Method, Prompt, Status, Wait, line};
use crate::session::{START_TIMEOUT_MS, agent_kind};

/// How long a new pane's shell gets to come up.
const SHELL_PATIENCE: Duration = Duration::from_secs(2);
/// Stock's protocol has no event for a shell that is up, or for an agent that is ready.
const RETRY: Duration = Duration::from_millis(25);

#[derive(Subcommand)]
#[command(after_help = "A TARGET is an agent's name, or the id of its pane.")]
pub enum Command {
    /// List the agents
    List,
    /// Show one agent
    Get { target: String },
    /// Start an agent in a pane's shell, and wait until it is ready
    Start(Start),
    /// Paste a prompt and submit it, unless the agent shows a dialog
    Prompt {
        target: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
        /// Wait until the agent has reacted and settled
        #[arg(long)]
        wait: bool,
        /// Wait for this status instead of idle, done or blocked
        #[arg(long, value_name = "STATUS", requires = "wait")]
        until: Vec<Status>,
        #[arg(long, value_name = "MS", requires = "wait")]
        timeout: Option<u64>,
    },
    /// Wait until an agent is idle, done or blocked
    Wait {
        target: String,
        /// Wait for this status instead
        #[arg(long, value_name = "STATUS")]
        until: Vec<Status>,
        #[arg(long, value_name = "MS")]
        timeout: Option<u64>,
    },
    /// Print an agent's text
    Read {
        target: String,
        #[command(flatten)]
        read: Read,
    },
    /// Press keys, such as enter, esc or ctrl+c
    SendKeys {
        target: String,
        #[arg(required = true)]
        keys: Vec<String>,
    },
    /// Give an agent a name
    Rename {
        target: String,
        #[arg(required_unless_present = "clear")]
        name: Option<String>,
        /// Remove the name
        #[arg(long, conflicts_with = "name")]
        clear: bool,
    },
    /// Move the focus to an agent
    Focus { target: String },
}

#[derive(Args)]
#[group(skip)]
pub struct Start {
    name: String,
    /// Such as claude or codex
    #[arg(long)]
    kind: String,
    #[arg(long, value_name = "ID")]
    pane: PaneId,
    #[arg(long, value_name = "MS", default_value_t = START_TIMEOUT_MS)]
    timeout: u64,
    /// Arguments for the agent
    #[arg(last = true)]
    args: Vec<String>,
}

impl Command {
    pub fn run(self, remote: &Remote) -> Outcome {
        remote.print(match self {
            Self::Start(start) => return start.run(remote),
            Self::Read { target, read } => {
                return remote.print_text(Method::AgentRead {
                    target,
                    read: read.options(),
                });
            }
            Self::List => Method::AgentList {},
            Self::Get { target } => Method::AgentGet { target },
            Self::Prompt {
                target,
                text,
                wait,
                until,
                timeout,
            } => Method::AgentPrompt(Prompt {
                target,
                text,
                wait: wait.then_some(Wait {
                    until,
                    timeout_ms: timeout,
                }),
                from_pane_id: remote.address.calling_pane(),
            }),
            Self::Wait {
                target,
                until,
                timeout,
            } => Method::AgentWait {
                target,
                wait: Wait {
                    until,
                    timeout_ms: timeout,
                },
            },
            Self::SendKeys { target, keys } => Method::AgentSendKeys { target, keys },
            Self::Rename { target, name, .. } => Method::AgentRename { target, name },
            Self::Focus { target } => Method::AgentFocus { target },
        })
    }
}

impl Start {
    fn run(self, remote: &Remote) -> Outcome {
        let kind = agent_kind(&self.kind)
            .map_err(|error| Failure::Usage(error.message))?
            .label();
        let request = Method::AgentStart(protocol::Start {
            name: self.name.clone(),
            kind: kind.into(),
            pane_id: self.pane.clone(),
            args: self.args.clone(),
            timeout_ms: Some(self.timeout),
            parent_pane_id: remote.address.calling_pane(),
        });
        let first_try = Instant::now();
        let (asked, mut response) = loop {
            let asked = Instant::now();
            match remote.call(request.clone()) {
                Err(busy)
                    if busy.code() == Some("agent_pane_busy")
                        && first_try.elapsed() < SHELL_PATIENCE =>
                {
                    sleep(RETRY)
                }
                response => break (asked, response?),
            }
        };
        response["result"]["agent"] = self.when_ready(remote, kind, asked)?;
        Ok(line(&response))
    }

    fn when_ready(&self, remote: &Remote, kind: &str, asked: Instant) -> Result<Value, Failure> {
        let Self {
            name,
            pane,
            timeout,
            ..
        } = self;
        loop {
            let agent = match remote.call(Method::AgentGet {
                target: pane.to_string(),
            }) {
                Err(gone) if gone.code() == Some("agent_not_found") => Value::Null,
                response => response?["result"]["agent"].take(),
            };
            let named = agent["name"] == *name;
            let (code, message) = match agent["agent"].as_str() {
                Some(other) if other != kind => (
                    "agent_kind_mismatch",
                    format!("{other} came up in {pane}, and not {kind}"),
                ),
                _ if named && agent["interactive_ready"] == true => return Ok(agent),
                _ if named && agent["agent_status"] == "blocked" => (
                    "agent_not_ready",
                    format!("{name} is running, but waits at a dialog: see `agent read {name}`"),
                ),
                // The server drops the name at its own deadline, so a retry finds the pane free.
                _ if named && asked.elapsed() < Duration::from_millis(timeout + 1000) => {
                    sleep(RETRY);
                    continue;
                }
                _ if asked.elapsed() >= Duration::from_millis(*timeout) => (
                    "timeout",
                    format!("{name} was not ready after {timeout} ms: see `pane read {pane}`"),
                ),
                _ => (
                    "agent_start_failed",
                    format!("{name} exited before it was ready: see `pane read {pane}`"),
                ),
            };
            return Err(remote.refusal(code, message));
        }
    }
}

//! The names of upstream's agents and states, which stay the same whatever upstream calls them.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::detect::{identify_agent, Agent, AgentState};

impl Agent {
    /// Its name in the socket protocol.
    pub fn label(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Cursor => "cursor",
            Self::Cline => "cline",
            Self::OpenCode => "opencode",
            Self::GithubCopilot => "copilot",
            Self::Kimi => "kimi",
            Self::Droid => "droid",
            Self::Amp => "amp",
        }
    }
}

impl Serialize for Agent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.label())
    }
}

impl<'de> Deserialize<'de> for Agent {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let label = String::deserialize(from)?;
        identify_agent(&label).ok_or_else(|| D::Error::custom(format!("unknown agent {label}")))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "AgentState", rename_all = "snake_case")]
enum State {
    Idle,
    Busy,
    Waiting,
    Unknown,
}

impl Serialize for AgentState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        State::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for AgentState {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        State::deserialize(from)
    }
}

//! What a harness's hooks and channel server send from an agent's pane, and what they get back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Decision, Request};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hook {
    pub event: String,
    pub session_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub transcript_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[schema(value_type = String)]
    pub socket_path: PathBuf,
    /// The process that ran the hook, which tells a seat from a harness started inside it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
}

/// A seat's channel server, asking for its next event.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChannelRequest {
    #[schema(value_type = String)]
    pub socket_path: PathBuf,
    /// The harness that started the server.
    pub pid: u32,
    /// Tells this server from the harness's earlier ones.
    #[schema(value_type = String, format = DateTime)]
    pub started_at: jiff::Timestamp,
    /// The latest message that it passed on.
    pub last: Option<super::MessageId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum ChannelReply {
    Event {
        id: super::MessageId,
        content: String,
    },
    /// This server will never get an event.
    Unwanted,
}

/// A harness's hook, asking for the owner's decision.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HookRequest {
    #[schema(value_type = String)]
    pub socket_path: PathBuf,
    /// The harness that ran the hook.
    pub pid: u32,
    pub request: Request,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HookReply {
    /// None leaves the dialog to the pane.
    pub decision: Option<Decision>,
}

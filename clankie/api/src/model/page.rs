//! How a link to the commons becomes a token, and what only the page asks.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::failure::{Failure, Reason};

/// A link to the commons, which works once.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageUrl {
    pub url: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: jiff::Timestamp,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Ticket {
    pub ticket: String,
    /// For a pairing: what to call the device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SignedTicket {
    /// One that was offered.
    pub ticket: String,
    /// Its HMAC-SHA-256 under the page's token, in hex.
    pub signature: String,
    /// The fragment of the URL that the tab was opened at.
    pub view: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PageSession {
    /// A bearer token for this port, which outlives a restart.
    pub token: String,
    /// The owner's home, which the page shows as `~`.
    #[schema(value_type = Option<String>)]
    pub home: Option<PathBuf>,
    /// The id of the device that has just been paired.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub id: String,
    /// As it called itself.
    pub name: String,
    #[schema(value_type = String, format = DateTime)]
    pub paired_at: jiff::Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub last_used: jiff::Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DeviceList {
    pub devices: Vec<Device>,
}

/// The refusal of something that only the owner's desk may do.
pub fn not_for_devices(act: &str) -> Failure {
    Failure::new(
        Reason::OwnerOnly,
        format!("a paired device cannot {act}"),
        "do it at your desk",
    )
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Challenge {
    pub nonce: String,
    /// The id of the device that asks.
    pub device: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Proof {
    /// SHA-256 of `proof NONCE TOKEN`, in hex. For a device, TOKEN is the SHA-256 of its token.
    pub proof: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct DirectoryQuery {
    /// An absolute path, or one that starts with `~`, after `HOST:` for another machine.
    #[schema(value_type = String)]
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Directory {
    #[schema(value_type = String)]
    pub working_directory: PathBuf,
}

//! The client's end of the event stream.

use clankie_core::failure::{Attempt, Result};
use clankie_core::model::Snapshot;
use http_body_util::BodyExt;
use hyper::Method;
use hyper::body::Incoming;
use tokio::time::timeout;

use super::{Client, SILENCE, stuck, unreachable};

/// The service says something at least every 15 seconds.
const QUIET: std::time::Duration = std::time::Duration::from_secs(40);

pub struct Snapshots {
    body: Incoming,
    unread: Vec<u8>,
}

impl Client {
    pub async fn snapshots(&self) -> Result<Snapshots> {
        let request = self.request(Method::GET, "/v1/fleet/events?live=true", Vec::new());
        let response = timeout(SILENCE, request).await.map_err(|_| stuck())??;
        Ok(Snapshots {
            body: response.into_body(),
            unread: Vec::new(),
        })
    }
}

impl Snapshots {
    /// The next snapshot. It fails when the service goes away. Safe to cancel.
    pub async fn next(&mut self) -> Result<Snapshot> {
        loop {
            while let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                if let Some(data) = line.strip_prefix(b"data:") {
                    return serde_json::from_slice(data).trying_to("read an event");
                }
            }
            let frame = timeout(QUIET, self.body.frame())
                .await
                .map_err(|_| stuck())?
                .ok_or_else(|| unreachable("its stream ended"))?;
            self.unread
                .extend_from_slice(&frame.map_err(unreachable)?.into_data().unwrap_or_default());
        }
    }
}

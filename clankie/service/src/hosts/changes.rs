//! The stream of a host's changes.

use std::sync::Arc;
use std::time::Duration;

use clankie_core::failure::Result;
use clankie_core::model::{FleetChange, Persona, Seat};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;

use super::link::MOST_BYTES;
use super::{Call, Link};
use crate::off_thread;

/// A service says something at least every 15 seconds.
const QUIET: Duration = Duration::from_secs(40);
/// A host that never stops is read at 10 MB a second.
const FOR_EACH_BYTE: Duration = Duration::from_nanos(100);

pub struct Changes {
    link: Arc<Link>,
    body: Incoming,
    unread: Vec<u8>,
    /// So many of those bytes have no newline.
    searched: usize,
}

impl Changes {
    pub async fn open(link: &Arc<Link>) -> Result<Self> {
        let route = if link.has("workers") {
            "/v1/fleet/changes"
        } else {
            "/v1/fleet/events"
        };
        let (_, response) = link.begin(&Call::get(route, &())).await?;
        Ok(Self {
            link: link.clone(),
            body: response.into_body(),
            unread: Vec::new(),
            searched: 0,
        })
    }

    pub async fn next(&mut self) -> Result<FleetChange> {
        loop {
            let line = self.line().await?;
            if line.starts_with(b"data:") {
                let link = self.link.clone();
                return off_thread(move || read(&link, &line[5..])).await;
            }
        }
    }

    async fn line(&mut self) -> Result<Vec<u8>> {
        loop {
            if let Some(end) = self.unread[self.searched..]
                .iter()
                .position(|&it| it == b'\n')
            {
                tokio::task::yield_now().await;
                return Ok(self
                    .unread
                    .drain(..=std::mem::take(&mut self.searched) + end)
                    .collect());
            }
            self.searched = self.unread.len();
            if self.searched > MOST_BYTES {
                return Err(self.link.garbled("an event has no end"));
            }
            let frame = tokio::time::timeout(QUIET, self.body.frame())
                .await
                .map_err(|_| self.link.cut("its service is silent"))?;
            let frame = frame
                .ok_or_else(|| self.link.cut("its service has stopped"))?
                .map_err(|_| self.link.cut("the connection ended"))?;
            let bytes = frame.into_data().unwrap_or_default();
            if bytes.len() > 4096 {
                tokio::time::sleep(FOR_EACH_BYTE * bytes.len() as u32).await;
            }
            self.unread.extend_from_slice(&bytes);
        }
    }
}

/// A newer release may have a word that this one lacks. That costs only the detail or the seat that has it.
fn read(link: &Link, data: &[u8]) -> Result<FleetChange> {
    let FleetChange::<Value, Value> {
        cursor,
        partial,
        personas,
        seats,
        gone,
        closed,
        edges,
    } = link.read(
        serde_json::from_slice(data).map_err(|it| link.garbled(it))?,
        true,
    )?;
    let gone = gone
        .iter()
        .map(|it| clankie_core::model::Name(format!("{it}@{}", link.naming.host)))
        .collect();
    let (personas, seats) = (
        personas
            .into_iter()
            .filter_map(understood::<Persona>)
            .collect(),
        seats.into_iter().filter_map(understood::<Seat>).collect(),
    );
    Ok(FleetChange {
        cursor,
        partial,
        personas,
        seats,
        gone,
        closed,
        edges,
    })
}

fn understood<T: serde::de::DeserializeOwned>(mut value: Value) -> Option<T> {
    T::deserialize(&value).ok().or_else(|| {
        value.as_object_mut()?.retain(|key, _| {
            !["attention", "dialog", "stance", "lastMessage", "latest"].contains(&key.as_str())
        });
        serde_json::from_value(value).ok()
    })
}

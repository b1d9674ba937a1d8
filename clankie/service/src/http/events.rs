//! The event stream. Each event is a whole snapshot, so a client that reconnects misses nothing.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use clankie_core::failure::Result;
use clankie_core::model::{EdgeKind, FleetChange, FleetQuery, PROMPT_EDGE_LIFE, Snapshot};
use clankie_local::clock::now;
use futures_util::{Stream, StreamExt};

use super::Shared;
use super::extract::Query;
use crate::service::Service;

/// Changes that come closer together than this share an event.
const SPACING: Duration = Duration::from_millis(20);

/// A `snapshot` event at once, and another after every change.
#[utoipa::path(get, path = "/v1/fleet/events", params(FleetQuery),
    responses((status = OK, body = Snapshot, content_type = "text/event-stream")))]
pub async fn stream(
    State(service): Shared,
    Query(FleetQuery { live }): Query<FleetQuery>,
) -> impl IntoResponse {
    let snapshots = snapshots(service, move |it| it.snapshot_anywhere(live));
    Sse::new(snapshots.map(|it| {
        Event::default()
            .event("snapshot")
            .id(it.cursor.to_string())
            .json_data(&it)
    }))
    .keep_alive(KeepAlive::default())
}

/// This machine's own seats at once, and then only those that change.
#[utoipa::path(get, path = "/v1/fleet/changes", responses((status = OK, body = Object, content_type = "text/event-stream")))]
pub async fn changes(State(service): Shared) -> impl IntoResponse {
    let mut last = None;
    let change = move |now| {
        Event::default()
            .event("change")
            .json_data(FleetChange::between(
                last.replace(Snapshot::clone(&now)).as_ref(),
                now,
            ))
    };
    Sse::new(snapshots(service, |it| it.roster.snapshot(true)).map(change))
        .keep_alive(KeepAlive::default())
}

fn snapshots(
    service: Arc<Service>,
    take: impl Fn(&Service) -> Result<Snapshot> + Copy,
) -> impl Stream<Item = Snapshot> {
    futures_util::stream::unfold(
        (service.roster.changes(), service, None),
        move |(mut changes, service, quiet)| async move {
            if let Some(quiet) = quiet {
                tokio::time::sleep(SPACING).await;
                let _ = tokio::time::timeout(quiet, changes.changed()).await;
            }
            changes.mark_unchanged();
            let snapshot = take(&service).ok()?;
            let quiet = until_expiry(&snapshot);
            Some((snapshot, (changes, service, Some(quiet))))
        },
    )
}

/// How long it is until a stance or an edge ends by itself.
fn until_expiry(snapshot: &Snapshot) -> Duration {
    let stances = snapshot
        .seats
        .iter()
        .filter_map(|seat| Some(seat.stance.as_ref()?.expires_at));
    let prompts = snapshot
        .edges
        .iter()
        .filter(|edge| edge.kind == EdgeKind::Prompt);
    let first = stances
        .chain(prompts.map(|edge| edge.at + PROMPT_EDGE_LIFE))
        // A host's clock may differ from this one.
        .filter(|at| *at > now() - SPACING)
        .min();
    first.map_or(Duration::MAX, |at| {
        at.duration_since(now()).try_into().unwrap_or_default()
    })
}

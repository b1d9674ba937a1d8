//! The event stream. Each event is a whole snapshot, so a client that reconnects misses nothing.

use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use clankie_core::model::{EdgeKind, FleetQuery, PROMPT_EDGE_LIFE, Snapshot};
use clankie_local::clock::now;

use super::Shared;
use super::extract::Query;

/// Changes that come closer together than this share an event.
const SPACING: Duration = Duration::from_millis(20);

/// A `snapshot` event at once, and another after every change.
#[utoipa::path(get, path = "/v1/fleet/events", params(FleetQuery),
    responses((status = OK, body = Snapshot, content_type = "text/event-stream")))]
pub async fn stream(
    State(service): Shared,
    Query(FleetQuery { live }): Query<FleetQuery>,
) -> impl IntoResponse {
    let start = (service.roster.changes(), service, None);
    let events =
        futures_util::stream::unfold(start, move |(mut changes, service, quiet)| async move {
            if let Some(quiet) = quiet {
                tokio::time::sleep(SPACING).await;
                let _ = tokio::time::timeout(quiet, changes.changed()).await;
            }
            changes.mark_unchanged();
            let snapshot = service.roster.snapshot(live).ok()?;
            let event = Event::default()
                .event("snapshot")
                .id(snapshot.cursor.to_string());
            Some((
                event.json_data(&snapshot),
                (changes, service, Some(until_expiry(&snapshot))),
            ))
        });
    Sse::new(events).keep_alive(KeepAlive::default())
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
        .min();
    first.map_or(Duration::MAX, |at| {
        at.duration_since(now()).try_into().unwrap_or_default()
    })
}

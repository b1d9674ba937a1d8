//! Routes for an agent's work in git.

use axum::Json;
use axum::extract::State;
use clankie_core::model::{
    Diff, DiffQuery, MergeRequest, Merged, PruneRequest, Pruned, SetupOutput, SetupQuery,
    owner_only,
};

use super::extract::{Optional, Origin, Query, Sender, Target};
use super::{Reply, Shared, to_the_end};

/// All that has changed in a persona's checkout since its base.
#[utoipa::path(get, path = "/v1/fleet/seats/{seat}/diff", params(("seat" = String, Path), DiffQuery),
    responses((status = OK, body = Diff)))]
pub async fn diff(
    State(service): Shared,
    Target(name): Target,
    Query(query): Query<DiffQuery>,
) -> Reply<Diff> {
    Ok(Json(service.diff(&name, &query).await?))
}

/// Merges a persona's branch, or changes nothing. For the owner only.
#[utoipa::path(post, path = "/v1/fleet/seats/{seat}/merge", params(("seat" = String, Path)),
    request_body = Option<MergeRequest>, responses((status = OK, body = Merged)))]
pub async fn merge(
    State(service): Shared,
    Target(name): Target,
    Sender(by): Sender,
    Optional(request): Optional<MergeRequest>,
) -> Reply<Merged> {
    owner_only(by.as_ref(), "merging")?;
    to_the_end(async move { service.merge(&name, request).await }).await
}

/// Removes Clankie's worktrees that have no seat and hold no work. For the owner only.
#[utoipa::path(post, path = "/v1/fleet/prune", request_body = Option<PruneRequest>, responses((status = OK, body = Pruned)))]
pub async fn prune(
    State(service): Shared,
    Sender(by): Sender,
    Origin(origin): Origin,
    Optional(request): Optional<PruneRequest>,
) -> Reply<Pruned> {
    owner_only(by.as_ref(), "pruning")?;
    to_the_end(async move {
        match origin {
            Some(_) => service.prune(request).await,
            None => service.prune_anywhere(request).await,
        }
    })
    .await
}

/// What the set-up of a hire's worktree has printed so far.
#[utoipa::path(get, path = "/v1/setup", params(SetupQuery), responses((status = OK, body = SetupOutput)))]
pub async fn setup(State(service): Shared, Query(query): Query<SetupQuery>) -> Json<SetupOutput> {
    Json(service.setup_anywhere(&query).await)
}

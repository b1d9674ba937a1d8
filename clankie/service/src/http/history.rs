//! Routes that look back.

use axum::Json;
use axum::extract::State;
use clankie_core::model::{
    Digest, DigestQuery, Done, ForgetRequest, Found, NoticeQuery, Notices, SearchQuery, Usage,
    UsageQuery, owner_only,
};

use super::extract::{Body, Origin, Query, Sender};
use super::{Reply, Shared};

/// The tokens that were used, and their cost where a harness gives one.
#[utoipa::path(get, path = "/v1/usage", params(UsageQuery), responses((status = OK, body = Usage)))]
pub async fn usage(
    State(service): Shared,
    Origin(origin): Origin,
    Query(query): Query<UsageQuery>,
) -> Reply<Usage> {
    Ok(Json(match origin {
        Some(_) => service.usage(query).await?,
        None => service.usage_anywhere(query).await?,
    }))
}

/// What each seat has done since a time.
#[utoipa::path(get, path = "/v1/digest", params(DigestQuery), responses((status = OK, body = Digest)))]
pub async fn digest(
    State(service): Shared,
    Origin(origin): Origin,
    Query(query): Query<DigestQuery>,
) -> Reply<Digest> {
    Ok(Json(match origin {
        Some(_) => service.digest(query.since).await?,
        None => service.digest_anywhere(query).await?,
    }))
}

/// Finds words in all threads.
#[utoipa::path(get, path = "/v1/search", params(SearchQuery), responses((status = OK, body = Found)))]
pub async fn search(
    State(service): Shared,
    Origin(origin): Origin,
    Query(query): Query<SearchQuery>,
) -> Reply<Found> {
    Ok(Json(match origin {
        Some(_) => service.search(query).await?,
        None => service.search_anywhere(query).await?,
    }))
}

/// Answers, and seats that have come to need the owner.
#[utoipa::path(get, path = "/v1/events", params(NoticeQuery), responses((status = OK, body = Notices)))]
pub async fn notices(State(service): Shared, Query(query): Query<NoticeQuery>) -> Reply<Notices> {
    Ok(Json(service.notices(query).await?))
}

/// Deletes closed personas and their threads. For the owner only.
#[utoipa::path(post, path = "/v1/fleet/forget", request_body = ForgetRequest, responses((status = OK, body = Done)))]
pub async fn forget(
    State(service): Shared,
    Sender(by): Sender,
    Body(request): Body<ForgetRequest>,
) -> Reply<Done> {
    owner_only(by.as_ref(), "forgetting a persona")?;
    service.forget_anywhere(request).await?;
    Ok(Json(Done::new("forgotten")))
}

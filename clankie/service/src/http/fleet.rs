//! Routes for the service, the fleet as a whole, and messages by id.

use axum::Json;
use axum::extract::State;
use clankie_core::model::{
    ClosedQuery, Done, FleetQuery, HerdrStatus, Identity, Message, MessageId, Persona, Receipt,
    ResumeRequest, Resumed, Retried, RetryRequest, ServiceStatus, Settled, Snapshot, WaitRequest,
};

use super::extract::{Body, Optional, Origin, Query, Segment, Sender};
use super::{Reply, Shared, to_the_end};

/// Needs no token.
#[utoipa::path(get, path = "/health", responses((status = OK, body = Done)))]
pub async fn health() -> Json<Done> {
    Json(Done::new("ok"))
}

#[utoipa::path(get, path = "/v1/status", responses((status = OK, body = ServiceStatus)))]
pub async fn status(State(service): Shared) -> Json<ServiceStatus> {
    Json(service.status())
}

/// Starts the bundled fleet if it is stopped.
#[utoipa::path(post, path = "/v1/up", responses((status = OK, body = ServiceStatus)))]
pub async fn up(State(service): Shared) -> Reply<ServiceStatus> {
    to_the_end(async move { service.ensure_fleet().await.map(|()| service.status()) }).await
}

/// Stops the service. The fleet goes on.
#[utoipa::path(post, path = "/v1/down", responses((status = OK, body = Done)))]
pub async fn down(State(service): Shared) -> Json<Done> {
    service.stop.notify_one();
    Json(Done::new("stopping"))
}

/// The settings as they are written now, and the binding in use.
#[utoipa::path(get, path = "/v1/herdr", responses((status = OK, body = HerdrStatus)))]
pub async fn herdr(State(service): Shared) -> Reply<HerdrStatus> {
    let file = service.paths.settings();
    let settings = crate::off_thread(move || clankie_local::settings::load(&file))
        .await?
        .herdr;
    Ok(Json(HerdrStatus {
        settings,
        active: Some(service.roster.binding()),
    }))
}

/// The seat that the `X-Clankie-Pane` and `X-Clankie-Socket` headers name.
#[utoipa::path(get, path = "/v1/caller", responses((status = OK, body = Identity)))]
pub async fn caller(Sender(seat): Sender) -> Json<Identity> {
    Json(Identity { seat })
}

/// The roster.
#[utoipa::path(get, path = "/v1/fleet", params(FleetQuery), responses((status = OK, body = Snapshot)))]
pub async fn snapshot(State(service): Shared, Query(query): Query<FleetQuery>) -> Reply<Snapshot> {
    Ok(Json(service.snapshot_anywhere(query.live)?))
}

/// The personas that a `live` snapshot leaves out.
#[utoipa::path(get, path = "/v1/fleet/closed", params(ClosedQuery), responses((status = OK, body = Vec<Persona>)))]
pub async fn closed(
    State(service): Shared,
    Origin(origin): Origin,
    Query(query): Query<ClosedQuery>,
) -> Json<Vec<Persona>> {
    Json(match origin {
        Some(_) => service.roster.closed(query.name.as_deref()),
        None => service.closed_anywhere(&query).await,
    })
}

/// Sends a failed message again as a new one, or releases a queue that a failure holds.
#[utoipa::path(post, path = "/v1/fleet/retry", request_body = RetryRequest, responses((status = OK, body = Retried)))]
pub async fn retry(
    State(service): Shared,
    Sender(by): Sender,
    Body(request): Body<RetryRequest>,
) -> Reply<Retried> {
    to_the_end(async move { service.retry_anywhere(request, by.as_ref()).await }).await
}

/// Waits for messages to settle, or for seats to be idle with nothing queued.
#[utoipa::path(post, path = "/v1/fleet/wait", request_body = WaitRequest, responses((status = OK, body = Settled)))]
pub async fn wait(State(service): Shared, Body(request): Body<WaitRequest>) -> Reply<Settled> {
    Ok(Json(service.wait_anywhere(&request).await?))
}

/// Seats again every persona that lost its seat.
#[utoipa::path(post, path = "/v1/fleet/resume", request_body = Option<ResumeRequest>, responses((status = OK, body = Resumed)))]
pub async fn resume_all(
    State(service): Shared,
    Sender(by): Sender,
    Origin(origin): Origin,
    Optional(mut request): Optional<ResumeRequest>,
) -> Reply<Resumed> {
    request.environment.take_if(|_| by.is_some());
    to_the_end(async move {
        match origin {
            Some(_) => service.resume_all(request).await,
            None => service.resume_everywhere(request, by.as_ref()).await,
        }
    })
    .await
}

#[utoipa::path(get, path = "/v1/fleet/messages/{message}", params(("message" = String, Path)),
    responses((status = OK, body = Message)))]
pub async fn message(State(service): Shared, Segment(id): Segment) -> Reply<Message> {
    Ok(Json(service.message_anywhere(&MessageId(id)).await?))
}

/// Cancels a queued message.
#[utoipa::path(delete, path = "/v1/fleet/messages/{message}", params(("message" = String, Path)),
    responses((status = OK, body = Receipt)))]
pub async fn cancel(State(service): Shared, Segment(id): Segment) -> Reply<Receipt> {
    let message = service.cancel_anywhere(&MessageId(id)).await?;
    Ok(Json(Receipt {
        outcome: "cancelled".to_owned(),
        message,
    }))
}

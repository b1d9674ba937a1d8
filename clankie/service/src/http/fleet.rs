//! Routes for the service, the fleet as a whole, and messages by id.

use axum::Json;
use axum::extract::State;
use clankie_core::model::{
    Done, HerdrStatus, Identity, Message, MessageId, Receipt, Resumed, ServiceStatus, Settled,
    Snapshot, WaitRequest,
};

use super::extract::{Body, Segment, Sender};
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
    let settings = crate::off_thread(move || clankie_local::settings::load(&file)).await?;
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
#[utoipa::path(get, path = "/v1/fleet", responses((status = OK, body = Snapshot)))]
pub async fn snapshot(State(service): Shared) -> Reply<Snapshot> {
    Ok(Json(service.roster.snapshot()?))
}

/// Waits for messages to settle, or for seats to be idle with nothing queued.
#[utoipa::path(post, path = "/v1/fleet/wait", request_body = WaitRequest, responses((status = OK, body = Settled)))]
pub async fn wait(State(service): Shared, Body(request): Body<WaitRequest>) -> Reply<Settled> {
    Ok(Json(service.wait(&request).await?))
}

/// Seats again every persona that lost its seat.
#[utoipa::path(post, path = "/v1/fleet/resume", responses((status = OK, body = Resumed)))]
pub async fn resume_all(State(service): Shared) -> Reply<Resumed> {
    to_the_end(async move { service.resume_all().await }).await
}

#[utoipa::path(get, path = "/v1/fleet/messages/{message}", params(("message" = String, Path)),
    responses((status = OK, body = Message)))]
pub async fn message(State(service): Shared, Segment(id): Segment) -> Reply<Message> {
    Ok(Json(service.message(&MessageId(id))?))
}

/// Cancels a queued message.
#[utoipa::path(delete, path = "/v1/fleet/messages/{message}", params(("message" = String, Path)),
    responses((status = OK, body = Receipt)))]
pub async fn cancel(State(service): Shared, Segment(id): Segment) -> Reply<Receipt> {
    let message = service.cancel(&MessageId(id)).await?;
    Ok(Json(Receipt {
        outcome: "cancelled".to_owned(),
        message,
    }))
}

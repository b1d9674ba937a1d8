//! The service's routes, on its Unix socket and, behind a guard, on 127.0.0.1.

mod commons;
mod events;
mod extract;
mod fleet;
mod guard;
mod seats;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use utoipa::OpenApi;

pub use extract::{PANE_HEADER, SOCKET_HEADER};

use crate::failure::{Failure, Reason, Result};
use crate::model::MAX_MESSAGE_BYTES;
use crate::service::Service;

type Shared = State<Arc<Service>>;
type Reply<T> = Result<Json<T>>;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Clankie",
        description = "Every failure has the `Failure` body.",
        license(name = "Apache-2.0")
    ),
    components(schemas(Failure)),
    paths(
        commons::page,
        commons::file,
        commons::link,
        commons::session,
        commons::directory,
        description,
        fleet::health,
        fleet::status,
        fleet::up,
        fleet::down,
        fleet::herdr,
        fleet::caller,
        fleet::snapshot,
        events::stream,
        fleet::wait,
        fleet::resume_all,
        fleet::message,
        fleet::cancel,
        seats::hire,
        seats::close,
        seats::send,
        seats::relocate,
        seats::resume,
        seats::stance,
        seats::watch,
        seats::hook,
        seats::channel,
        seats::thread,
        seats::screen,
        seats::keys,
        seats::interrupt,
        seats::answer,
    )
)]
struct Api;

/// The routes with no guard, for the socket in the private state folder.
pub fn local(service: &Arc<Service>) -> Router {
    Router::new()
        .route("/", get(commons::page))
        .route("/commons/{file}", get(commons::file))
        .route("/v1/commons/links", post(commons::link))
        .route("/v1/commons/session", post(commons::session))
        .route("/v1/directory", get(commons::directory))
        .route("/health", get(fleet::health))
        .route("/v1/openapi.json", get(description))
        .route("/v1/status", get(fleet::status))
        .route("/v1/up", post(fleet::up))
        .route("/v1/down", post(fleet::down))
        .route("/v1/herdr", get(fleet::herdr))
        .route("/v1/caller", get(fleet::caller))
        .route("/v1/fleet", get(fleet::snapshot))
        .route("/v1/fleet/events", get(events::stream))
        .route("/v1/fleet/wait", post(fleet::wait))
        .route("/v1/fleet/resume", post(fleet::resume_all))
        .route(
            "/v1/fleet/messages/{message}",
            get(fleet::message).delete(fleet::cancel),
        )
        .route("/v1/fleet/seats", post(seats::hire))
        .route("/v1/fleet/seats/{seat}", delete(seats::close))
        .route("/v1/fleet/seats/{seat}/messages", post(seats::send))
        .route("/v1/fleet/seats/{seat}/move", post(seats::relocate))
        .route("/v1/fleet/seats/{seat}/resume", post(seats::resume))
        .route("/v1/fleet/seats/{seat}/stance", post(seats::stance))
        .route("/v1/fleet/seats/{seat}/watch", post(seats::watch))
        .route("/v1/fleet/seats/{seat}/hook", post(seats::hook))
        .route("/v1/fleet/seats/{seat}/channel", post(seats::channel))
        .route("/v1/fleet/seats/{seat}/thread", get(seats::thread))
        .route("/v1/fleet/seats/{seat}/screen", get(seats::screen))
        .route("/v1/fleet/seats/{seat}/keys", post(seats::keys))
        .route("/v1/fleet/seats/{seat}/interrupt", post(seats::interrupt))
        .route("/v1/fleet/seats/{seat}/answer", post(seats::answer))
        .fallback(unknown_route)
        .method_not_allowed_fallback(unknown_route)
        // JSON can take six bytes to write one.
        .layer(DefaultBodyLimit::max(8 * MAX_MESSAGE_BYTES))
        .with_state(service.clone())
}

/// The routes for the loopback port.
pub fn guarded(service: &Arc<Service>, token: String, port: u16) -> Router {
    guard::around(local(service), token, port)
}

/// This document.
#[utoipa::path(get, path = "/v1/openapi.json", responses((status = OK, body = Object)))]
async fn description() -> Json<utoipa::openapi::OpenApi> {
    Json(Api::openapi())
}

async fn unknown_route() -> Failure {
    let fix = "GET /v1/openapi.json lists the routes; after an update, run `clankie restart`";
    Failure::new(Reason::UnknownRoute, "there is no such route", fix)
}

/// Runs work to its end even if the caller goes away, so that none is left half done.
async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Reply<T> {
    let done = crate::failure::Attempt::trying_to(tokio::spawn(work).await, "finish the request");
    done?.map(Json)
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        use Reason::*;
        let status = match self.reason {
            Unauthorized => StatusCode::UNAUTHORIZED,
            OwnerOnly | ForeignOrigin => StatusCode::FORBIDDEN,
            UnknownRoute | UnknownSeat | UnknownMessage => StatusCode::NOT_FOUND,
            NameTaken | NotReady | SeatBlocked | SeatLost | NotCancellable | StaleDialog
            | ConfirmationRequired | LimitReached => StatusCode::CONFLICT,
            TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            RateLimited => StatusCode::TOO_MANY_REQUESTS,
            // Not 408, which browsers repeat by themselves.
            Timeout => StatusCode::GATEWAY_TIMEOUT,
            HerdrUnreachable | HerdrRefused => StatusCode::SERVICE_UNAVAILABLE,
            StoreFailed | SystemError => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(self)).into_response()
    }
}

//! The service's routes, on its Unix socket and, behind a guard, on 127.0.0.1.

mod branches;
mod commons;
mod events;
mod extract;
mod fleet;
mod forward;
mod guard;
mod history;
mod hosts;
mod leading;
mod panes;
mod seats;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::MAX_MESSAGE_BYTES;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::service::Service;

pub use extract::Peer;

type Shared = State<Arc<Service>>;
type Reply<T> = Result<Json<T>, Refusal>;

/// A failure, as a response.
pub struct Refusal(Failure);

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(failure)
    }
}

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Clankie",
        description = "Every failure has the `Failure` body.",
        license(name = "Apache-2.0")
    ),
    components(schemas(Failure))
)]
struct Api;

/// Each handler says its own method and path.
fn routes() -> OpenApiRouter<Arc<Service>> {
    OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(commons::page))
        .routes(routes!(commons::file))
        .routes(routes!(commons::link))
        .routes(routes!(commons::session))
        .routes(routes!(commons::proof))
        .routes(routes!(commons::directory))
        .routes(routes!(description))
        .routes(routes!(fleet::health))
        .routes(routes!(fleet::status))
        .routes(routes!(fleet::up))
        .routes(routes!(fleet::down))
        .routes(routes!(fleet::herdr))
        .routes(routes!(fleet::caller))
        .routes(routes!(fleet::snapshot))
        .routes(routes!(events::stream))
        .routes(routes!(events::changes))
        .routes(routes!(hosts::hosts, hosts::add_host))
        .routes(routes!(hosts::remove_host))
        .routes(routes!(hosts::mail, hosts::settle_mail))
        .routes(routes!(fleet::closed))
        .routes(routes!(fleet::retry))
        .routes(routes!(history::usage))
        .routes(routes!(history::digest))
        .routes(routes!(history::search))
        .routes(routes!(history::notices))
        .routes(routes!(history::forget))
        .routes(routes!(branches::diff))
        .routes(routes!(branches::merge))
        .routes(routes!(branches::prune))
        .routes(routes!(branches::setup))
        .routes(routes!(leading::choices))
        .routes(routes!(leading::broadcast))
        .routes(routes!(leading::upload))
        .routes(routes!(leading::command))
        .routes(routes!(leading::run))
        .routes(routes!(fleet::wait))
        .routes(routes!(fleet::resume_all))
        .routes(routes!(fleet::message, fleet::cancel))
        .routes(routes!(seats::hire))
        .routes(routes!(seats::close))
        .routes(routes!(seats::send))
        .routes(routes!(seats::relocate))
        .routes(routes!(seats::resume))
        .routes(routes!(seats::stance))
        .routes(routes!(seats::watch))
        .routes(routes!(panes::hook))
        .routes(routes!(panes::channel))
        .routes(routes!(panes::link))
        .routes(routes!(panes::request))
        .routes(routes!(seats::thread))
        .routes(routes!(seats::read))
        .routes(routes!(seats::screen))
        .routes(routes!(seats::keys))
        .routes(routes!(seats::interrupt))
        .routes(routes!(seats::choose))
        .routes(routes!(seats::answer))
}

/// The routes with no guard, for the socket in the private state folder.
pub fn local(service: &Arc<Service>) -> Router {
    Router::from(routes())
        .fallback(unknown_route)
        .method_not_allowed_fallback(unknown_route)
        .layer(axum::middleware::from_fn_with_state(
            service.clone(),
            forward::around,
        ))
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
    Json(routes().into_openapi())
}

async fn unknown_route() -> Refusal {
    let fix = "GET /v1/openapi.json lists the routes; after an update, run `clankie restart`";
    Failure::new(Reason::UnknownRoute, "there is no such route", fix).into()
}

/// Runs work to its end even if the caller goes away, so that none is left half done.
async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Reply<T> {
    let done =
        clankie_core::failure::Attempt::trying_to(tokio::spawn(work).await, "finish the request");
    Ok(Json(done??))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        use Reason::*;
        let status = match self.0.reason {
            Unauthorized => StatusCode::UNAUTHORIZED,
            OwnerOnly | ForeignOrigin => StatusCode::FORBIDDEN,
            UnknownRoute | UnknownSeat | UnknownMessage | UnknownHost => StatusCode::NOT_FOUND,
            NameTaken | NotReady | SeatBlocked | SeatLost | NotCancellable | StaleDialog
            | PartialDialog | NoDialog | NothingToRetry | MergeConflict | UncommittedChanges
            | UnmergedWork | SeatBusy | NotInterrupted | ConfirmationRequired | LimitReached => {
                StatusCode::CONFLICT
            }
            TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            RateLimited => StatusCode::TOO_MANY_REQUESTS,
            // Not 408, which browsers repeat by themselves.
            Timeout => StatusCode::GATEWAY_TIMEOUT,
            HerdrUnreachable | HerdrRefused | HostAway | HostRefused => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            StoreFailed | SystemError => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        (status, Json(self.0)).into_response()
    }
}

//! Routes for leading a crew.

use axum::Json;
use axum::body::Body as Bytes;
use axum::extract::State;
use clankie_core::failure::{Failure, Reason};
use clankie_core::model::*;

use super::extract::{Body, Query, Sender, Target};
use super::{Reply, Shared, to_the_end};

/// What a hire's form offers.
#[utoipa::path(get, path = "/v1/hiring", responses((status = OK, body = HireChoices)))]
pub async fn choices(State(service): Shared) -> Json<HireChoices> {
    let harnesses = clankie_harness::ALL
        .iter()
        .map(|it| it.name().to_owned())
        .collect();
    Json(HireChoices {
        harnesses,
        profiles: service.settings().await.0.profiles.into_keys().collect(),
    })
}

/// Sends one text to several seats.
#[utoipa::path(post, path = "/v1/fleet/messages", request_body = BroadcastRequest, responses((status = OK, body = Broadcast)))]
pub async fn broadcast(
    State(service): Shared,
    Sender(from): Sender,
    Body(request): Body<BroadcastRequest>,
) -> Reply<Broadcast> {
    Ok(Json(service.broadcast(&request, from.as_ref()).await?))
}

/// Takes a file for a message. The body is the file itself.
#[utoipa::path(post, path = "/v1/attachments", params(AttachmentQuery), responses((status = OK, body = Attachment)))]
pub async fn upload(
    State(service): Shared,
    Query(query): Query<AttachmentQuery>,
    body: Bytes,
) -> Reply<Attachment> {
    let bytes = axum::body::to_bytes(body, MAX_ATTACHMENT_BYTES)
        .await
        .map_err(|_| attachment_too_large())?;
    if bytes.is_empty() {
        return Err(Failure::new(
            Reason::EmptyMessage,
            format!("{} is empty", query.name),
            "attach a file with something in it",
        )
        .into());
    }
    Ok(Json(Attachment {
        id: service.upload(&query.name, bytes.into()).await?,
    }))
}

/// Runs a slash command of an idle seat's harness. For the owner only.
#[utoipa::path(post, path = "/v1/fleet/seats/{seat}/command", params(("seat" = String, Path)),
    request_body = CommandRequest, responses((status = OK, body = Done)))]
pub async fn command(
    State(service): Shared,
    Target(name): Target,
    Sender(by): Sender,
    Body(request): Body<CommandRequest>,
) -> Reply<Done> {
    owner_only(by.as_ref(), "running a slash command")?;
    to_the_end(async move {
        service
            .run_command(&name, &request.text)
            .await
            .map(|()| Done::new("sent"))
    })
    .await
}

/// Hires an agent for one task, waits for its answer, and closes it.
#[utoipa::path(post, path = "/v1/fleet/run", request_body = RunRequest, responses((status = OK, body = Ran)))]
pub async fn run(
    State(service): Shared,
    Sender(by): Sender,
    Body(request): Body<RunRequest>,
) -> Reply<Ran> {
    to_the_end(async move { service.run_anywhere(request, by).await }).await
}

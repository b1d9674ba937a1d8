//! The commons: its files, and how a link becomes a token.

use std::path::PathBuf;

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{Link, join_place, owner_only};
use clankie_local::clock::now;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::{IntoParams, ToSchema};

use super::extract::{Body, Query, Segment, Sender};
use super::guard::PageToken;
use super::{Refusal, Reply, Shared, unknown_route};
use crate::hosts::Call;
use crate::service::district;

macro_rules! embed {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../../commons/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed! {
    "api.js" "asking.css" "asking.js" "attention.js" "base.css" "branches.js" "closed.js"
    "closing.js" "composer.js" "dialogs.js" "diff.js" "districts.js" "dom.js" "drag.js" "edges.js"
    "entry.js" "figure.css" "figure.js" "fleet.js" "hire.js" "history.css" "icon.svg" "index.html"
    "keys.js" "look.js" "main.js" "markdown.js" "messages.js" "move.js" "panel.css" "panel.js"
    "questions.js" "resume.js" "review.css" "review.js" "robot.js" "room.css" "room.js" "scenery.js"
    "search.js" "stream.js" "text.js" "thread.css" "thread.js" "usage.js"
};

#[derive(Deserialize, ToSchema)]
pub struct Ticket {
    ticket: String,
}

#[derive(Serialize, ToSchema)]
pub struct Session {
    /// A bearer token for this port, which outlives a restart.
    token: String,
    /// The owner's home, which the page shows as `~`.
    #[schema(value_type = Option<String>)]
    home: Option<PathBuf>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DirectoryQuery {
    /// An absolute path, or one that starts with `~`, after `HOST:` for another machine.
    path: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Directory {
    #[schema(value_type = String)]
    working_directory: PathBuf,
}

/// The page. It holds nothing of the fleet, and needs no token.
#[utoipa::path(get, path = "/", responses((status = OK, content_type = "text/html")))]
pub async fn page() -> Result<Response, Refusal> {
    file(Segment("index.html".to_owned())).await
}

/// One of the page's files. Needs no token.
#[utoipa::path(get, path = "/commons/{file}", params(("file" = String, Path)), responses((status = OK)))]
pub async fn file(Segment(name): Segment) -> Result<Response, Refusal> {
    let Some((_, content)) = FILES.iter().find(|(known, _)| *known == name) else {
        return Err(unknown_route().await);
    };
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], *content).into_response())
}

/// Makes a link to the commons that works once. For the owner only.
#[utoipa::path(post, path = "/v1/commons/links", responses((status = OK, body = Link)))]
pub async fn link(State(service): Shared, Sender(by): Sender) -> Reply<Link> {
    owner_only(by.as_ref(), "opening the commons")?;
    let (ticket, expires_at) = service.tickets.issue(now());
    Ok(Json(Link {
        url: format!("{}/#ticket={ticket}", service.url),
        expires_at,
    }))
}

/// Trades a link's ticket for a token. On the port only, where the ticket stands for a token.
#[utoipa::path(post, path = "/v1/commons/session",
    request_body = Ticket, responses((status = OK, body = Session)))]
pub async fn session(
    State(service): Shared,
    token: Option<Extension<PageToken>>,
    Body(Ticket { ticket }): Body<Ticket>,
) -> Reply<Session> {
    let Some(Extension(PageToken(token))) = token else {
        return Err(unknown_route().await);
    };
    if !service.tickets.spend(&ticket, now()) {
        return Err(Failure::new(
            Reason::Unauthorized,
            "this link has been used, or has expired",
            "`clankie commons` makes a new one",
        )
        .into());
    }
    let home = Some(district("~".as_ref()).await).filter(|home| home.is_absolute());
    Ok(Json(Session { token, home }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Challenge {
    nonce: String,
}

#[derive(Serialize, ToSchema)]
pub struct Proof {
    /// SHA-256 of `proof NONCE TOKEN`, in hex.
    proof: String,
}

/// Shows that this is the service that gave a page its token. On the port only, and needs no token.
#[utoipa::path(get, path = "/v1/commons/proof", params(Challenge), responses((status = OK, body = Proof)))]
pub async fn proof(
    token: Option<Extension<PageToken>>,
    Query(Challenge { nonce }): Query<Challenge>,
) -> Reply<Proof> {
    let Some(Extension(PageToken(token))) = token else {
        return Err(unknown_route().await);
    };
    let proof = format!("{:x}", Sha256::digest(format!("proof {nonce} {token}")));
    Ok(Json(Proof { proof }))
}

/// Checks a directory, and spells it as a seat there would.
#[utoipa::path(get, path = "/v1/directory", params(DirectoryQuery), responses((status = OK, body = Directory)))]
pub async fn directory(
    State(service): Shared,
    Query(query): Query<DirectoryQuery>,
) -> Reply<Directory> {
    let mut path = PathBuf::from(query.path);
    if let Some(host) = service.locate(&mut path, None)? {
        let there: Directory = host
            .reach()
            .await?
            .ask(&Call::get("/v1/directory", &[("path", path)]))
            .await?;
        return Ok(Json(Directory {
            working_directory: join_place(Some(&host.name), &there.working_directory),
        }));
    }
    let working_directory = district(&path).await;
    let checked = working_directory.clone();
    crate::off_thread(move || crate::seat::launch::check_directory(&checked)).await?;
    Ok(Json(Directory { working_directory }))
}

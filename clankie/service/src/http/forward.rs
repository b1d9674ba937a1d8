//! Passing a request for `NAME@HOST` on to that host, whatever its route.

use std::sync::Arc;

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::Method;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{CURSOR_HEADER, Name, ResumeRequest, Status, owner_only};
use serde_json::{Value, json};

use super::extract::{Optional, Origin, Sender};
use super::{Refusal, Shared};
use crate::hosts::Call;
use crate::service::{Remote, Service};

/// These have more to do here, so their own handlers take them.
const HANDLED: [&str; 4] = ["/messages", "/move", "/thread", "/watch"];
/// A host of the first release takes every request for the owner's, so these are refused here.
const OWNERS: [&str; 5] = ["/keys", "/answer", "/dialog", "/merge", "/command"];
/// Only a pane's own processes call these.
const PANES: [&str; 4] = ["/hook", "/link", "/channel", "/request"];

pub async fn around(
    State(service): Shared,
    Origin(origin): Origin,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if origin.is_some() {
        let mut response = next.run(request).await;
        response
            .headers_mut()
            .insert(CURSOR_HEADER, (*service.roster.changes().borrow()).into());
        return Ok(response);
    }
    let path = request
        .uri()
        .path()
        .strip_prefix("/v1/fleet/seats/")
        .unwrap_or_default();
    let (seat, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let (seat, rest) = (
        percent_encoding::percent_decode_str(seat)
            .decode_utf8_lossy()
            .into_owned(),
        rest.to_owned(),
    );
    if !seat.contains('@') || HANDLED.contains(&&*rest) || PANES.contains(&&*rest) {
        return Ok(next.run(request).await);
    }
    let (remote, (mut parts, body)) = (
        service
            .remote(&seat)?
            .ok_or_else(|| service.roster.no_seat(&Name(seat.clone())))?,
        request.into_parts(),
    );
    let Sender(by) = Sender::from_request_parts(&mut parts, &service).await?;
    let (method, query) = (
        parts.method.clone(),
        parts
            .uri
            .query()
            .map(|it| format!("?{it}"))
            .unwrap_or_default(),
    );
    let Optional(body) = Optional::from_request(Request::from_parts(parts, body), &()).await?;
    // A seat id names one seat, and not whoever has its name now.
    let route = crate::hosts::route(
        "seats",
        &seat[..seat.len() - remote.host.name.len() - 1],
        &format!("{rest}{query}"),
    );
    let call = Call::new(method, route).by(by.as_ref());
    Ok(Json(forward(&service, &remote, &rest, call, body).await?).into_response())
}

async fn forward(
    service: &Arc<Service>,
    seat: &Remote,
    rest: &str,
    mut call: Call,
    mut body: Value,
) -> Result<Value> {
    let (link, by) = (seat.host.reach().await?, call.by.clone());
    let is_blocked = seat
        .host
        .mirror()
        .seat(seat.name().as_str())
        .is_some_and(|it| it.status == Status::Blocked);
    if OWNERS.contains(&rest) || rest == "/interrupt" && (is_blocked || !link.has("workers")) {
        owner_only(by.as_ref(), "that")?;
    }
    if rest == "/read" && !link.has("history") {
        return Ok(json!({"outcome": "ignored"}));
    }
    if rest == "/resume"
        && let Ok(ResumeRequest {
            working_directory: Some(mut place),
            carry_on,
            ..
        }) = serde_json::from_value(body.clone())
    {
        if service
            .locate(&mut place, Some(&seat.host.name))?
            .is_none_or(|it| it.name != seat.host.name)
        {
            return Err(Failure::new(
                Reason::InvalidRequest,
                "a conversation cannot go to another machine",
                "move it there with a recap",
            ));
        }
        call.needs.push("history");
        body = json!(ResumeRequest {
            working_directory: Some(place),
            carry_on,
            environment: None
        });
    }
    match call.method {
        Method::GET => link.ask(&call).await,
        _ => {
            seat.host
                .change(
                    &if body.is_null() {
                        call
                    } else {
                        call.with(body)
                    },
                    false,
                )
                .await
        }
    }
}

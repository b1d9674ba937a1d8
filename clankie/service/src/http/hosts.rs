//! Routes for other machines: the owner's, and those that a leading machine calls on its host.

use axum::Json;
use axum::extract::State;
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::*;

use super::extract::{Body, Origin, Query, Segment, Sender};
use super::{Reply, Shared, to_the_end};

#[utoipa::path(get, path = "/v1/hosts", responses((status = OK, body = HostList)))]
pub async fn hosts(State(service): Shared) -> Reply<HostList> {
    let hosts = service
        .hosts
        .all()
        .iter()
        .map(|it| service.host_status(it))
        .collect::<Result<_>>()?;
    Ok(Json(HostList { hosts }))
}

/// Adds a host that can be reached, or tries a known one at once. For the owner only.
#[utoipa::path(post, path = "/v1/hosts", request_body = HostRequest, responses((status = OK, body = HostAdded)))]
pub async fn add_host(
    State(service): Shared,
    Sender(by): Sender,
    Body(request): Body<HostRequest>,
) -> Reply<HostAdded> {
    owner_only(by.as_ref(), "adding a host")?;
    to_the_end(async move { service.add_host(request).await }).await
}

/// Its agents go on. For the owner only.
#[utoipa::path(delete, path = "/v1/hosts/{host}", params(("host" = String, Path)), responses((status = OK, body = Done)))]
pub async fn remove_host(
    State(service): Shared,
    Sender(by): Sender,
    Segment(name): Segment,
) -> Reply<Done> {
    owner_only(by.as_ref(), "removing a host")?;
    service.remove_host(&name).await?;
    Ok(Json(Done::new("removed")))
}

fn leader(Origin(origin): Origin, Sender(by): Sender) -> Result<String> {
    owner_only(by.as_ref(), "handling another machine's mail")?;
    origin.ok_or_else(|| {
        Failure::new(
            Reason::InvalidRequest,
            "this route is for the service that leads this one",
            "use `clankie host add` there",
        )
    })
}

/// Waits for messages from the seats here to those of the calling machine.
#[utoipa::path(get, path = "/v1/mail", params(MailQuery), responses((status = OK, body = Vec<Mail>)))]
pub async fn mail(
    State(service): Shared,
    origin: Origin,
    sender: Sender,
    Query(query): Query<MailQuery>,
) -> Reply<Vec<Mail>> {
    Ok(Json(
        service
            .mail_for(&leader(origin, sender)?, query.after)
            .await?,
    ))
}

/// Says how one of those ended.
#[utoipa::path(post, path = "/v1/mail", request_body = MailReport, responses((status = OK, body = Done)))]
pub async fn settle_mail(
    State(service): Shared,
    origin: Origin,
    sender: Sender,
    Body(report): Body<MailReport>,
) -> Reply<Done> {
    service.settle_mail(&leader(origin, sender)?, &report)?;
    Ok(Json(Done::new("settled")))
}

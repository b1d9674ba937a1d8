//! Routes for the helpers that run in a seat's pane.

use axum::Json;
use axum::extract::State;
use clankie_core::model::{
    ChannelReply, ChannelRequest, Done, Hook, HookReply, HookRequest, LinkOrders, LinkReport,
    PaneId, not_a_seat,
};

use super::extract::{Body, Peer, Segment};
use super::{Reply, Shared};

/// Takes a harness's hook. One from outside the fleet is `ignored`.
#[utoipa::path(post, path = "/v1/fleet/seats/{seat}/hook", params(("seat" = String, Path)),
    request_body = Hook, responses((status = OK, body = Done)))]
pub async fn hook(
    State(service): Shared,
    Segment(seat): Segment,
    Body(hook): Body<Hook>,
) -> Reply<Done> {
    Ok(Json(Done::new(if service.hook(&seat, hook) {
        "heard"
    } else {
        "ignored"
    })))
}

/// For the worker plugin's channel server: waits for the next event for the seat in its pane.
#[utoipa::path(post, path = "/v1/fleet/seats/{seat}/channel", params(("seat" = String, Path)),
    request_body = ChannelRequest, responses((status = OK, body = ChannelReply)))]
pub async fn channel(
    State(service): Shared,
    Segment(pane): Segment,
    Body(request): Body<ChannelRequest>,
) -> Reply<ChannelReply> {
    Ok(Json(service.channel(PaneId(pane), request).await?))
}

/// For a native lane's part in the pane: takes its report, and waits for its orders. On the Unix
/// socket only, where the service can tell who is asking.
#[utoipa::path(post, path = "/v1/fleet/seats/{seat}/link", params(("seat" = String, Path)),
    request_body = LinkReport, responses((status = OK, body = LinkOrders)))]
pub async fn link(
    State(service): Shared,
    Segment(pane): Segment,
    Peer(peer): Peer,
    Body(report): Body<LinkReport>,
) -> Reply<LinkOrders> {
    let peer = peer.ok_or_else(not_a_seat)?;
    Ok(Json(service.link(PaneId(pane), peer, report).await?))
}

/// For a harness's hook: takes its request, and waits for the owner's decision.
#[utoipa::path(post, path = "/v1/fleet/seats/{seat}/request", params(("seat" = String, Path)),
    request_body = HookRequest, responses((status = OK, body = HookReply)))]
pub async fn request(
    State(service): Shared,
    Segment(pane): Segment,
    Body(hook): Body<HookRequest>,
) -> Reply<HookReply> {
    Ok(Json(service.request(PaneId(pane), hook).await?))
}

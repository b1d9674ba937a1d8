//! Signing in: how a link becomes a token, at the desk and on a paired device.

use std::sync::Arc;

use axum::response::{IntoResponse, Redirect, Response};
use clankie_api::failure::{Attempt, Failure, Reason, Result};
use clankie_api::model::{DeviceList, Done, PageSession, PageUrl, Proof, SignedTicket, Ticket};
use clankie_api::operations as op;
use clankie_fleet::lifecycle::canonical_directory;
use clankie_fleet::off_thread;
use clankie_hosts::Call;
use clankie_local::clock::now;
use clankie_local::platform;
use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};

use crate::guard::Door;
use crate::routes::unknown_route;
use crate::service::{Server, ServerHandler};
use crate::tickets::Purpose;

const SPENT: &str = "this link has been used, or has expired";

fn link(server: &Server, origin: &str, purpose: Purpose) -> PageUrl {
    let (ticket, expires_at) = server.tickets.issue(purpose, now());
    PageUrl {
        url: format!("{origin}/#ticket={ticket}"),
        expires_at,
    }
}

impl ServerHandler for op::MakePageUrl {
    async fn respond(server: Arc<Server>, _: Call<Self>, _: Door) -> Result<Response> {
        Self::json(link(&server, &server.url, Purpose::Link))
    }
}

impl ServerHandler for op::MakePairingUrl {
    async fn respond(server: Arc<Server>, _: Call<Self>, _: Door) -> Result<Response> {
        let (settings, mistake) = server.router.fleet.settings.load().await;
        mistake.map_or(Ok(()), Err)?;
        let origin = settings.commons.origin.ok_or_else(|| {
            let fix = format!(
                "put an HTTPS proxy, such as `tailscale serve`, in front of {}, and set its address as `origin` under [commons] in your settings",
                server.url
            );
            Failure::new(Reason::InvalidRequest, "no device could reach this machine's page", fix)
        })?;
        Self::json(link(&server, &origin.0, Purpose::Pairing))
    }
}

impl ServerHandler for op::ListDevices {
    async fn respond(server: Arc<Server>, _: Call<Self>, _: Door) -> Result<Response> {
        let devices = server.devices.list(now());
        Self::json(DeviceList { devices })
    }
}

impl ServerHandler for op::RevokeDevice {
    async fn respond(server: Arc<Server>, call: Call<Self>, _: Door) -> Result<Response> {
        server.devices.revoke(&call.target.to_string(), now())?;
        Self::json(Done::new("revoked"))
    }
}

impl ServerHandler for op::OfferTicket {
    async fn respond(server: Arc<Server>, _: Call<Self>, door: Door) -> Result<Response> {
        let Door::Desk { .. } = door else {
            return Err(unknown_route());
        };
        Self::json(Ticket {
            ticket: server.tickets.issue(Purpose::Signing, now()).0,
            name: None,
        })
    }
}

/// Whether a ticket's signature was made with the page's token, which a browser keeps as a key that
/// no page can read.
fn is_signed(ticket: &str, signature: &str, page_token: &str) -> Result<bool> {
    let mut expected =
        Hmac::<Sha256>::new_from_slice(page_token.as_bytes()).trying_to("check a signature")?;
    expected.update(ticket.as_bytes());
    let expected = format!("{:x}", expected.finalize().into_bytes());
    Ok(Sha256::digest(expected) == Sha256::digest(signature))
}

/// Another program may have had the port, and left a page of its own open that can use the key. So
/// a signature earns a link only where that page and its program cannot see it: in a redirect, to a
/// whole tab of the owner's own browser.
impl ServerHandler for op::VisitPage {
    async fn respond(server: Arc<Server>, call: Call<Self>, door: Door) -> Result<Response> {
        let Door::Desk {
            page_token,
            navigation: Some(ports),
        } = door
        else {
            return Err(unknown_route());
        };
        let SignedTicket {
            ticket,
            signature,
            view,
        } = call.request;
        let is_owner = server.tickets.spend(&ticket, Purpose::Signing, now())
            && is_signed(&ticket, &signature, &page_token)?
            && !off_thread(move || platform::is_another_users_connection(ports)).await;
        let link = is_owner.then(|| server.tickets.issue(Purpose::Link, now()).0);
        let fragment = [("ticket", link.unwrap_or_default()), ("view", view)];
        let fragment = serde_urlencoded::to_string(fragment).trying_to("make a link")?;
        // The page has another policy. That change cuts every other page's hold on this tab.
        let policy = [("cross-origin-opener-policy", "unsafe-none")];
        Ok((policy, Redirect::to(&format!("/#{fragment}"))).into_response())
    }
}

impl ServerHandler for op::TradeTicket {
    async fn respond(server: Arc<Server>, call: Call<Self>, door: Door) -> Result<Response> {
        let (Ticket { ticket, name }, devices) = (call.request, &server.devices);
        let spend = |purpose| server.tickets.spend(&ticket, purpose, now());
        let (token, device) = match door {
            Door::Socket => return Err(unknown_route()),
            Door::Desk { page_token, .. } if spend(Purpose::Link) => (page_token, None),
            Door::Desk { .. } => {
                return Err(Failure::new(
                    Reason::Unauthorized,
                    SPENT,
                    "`clankie commons` makes a new one",
                ));
            }
            Door::Proxy => {
                devices.check_failures(now())?;
                if !spend(Purpose::Pairing) {
                    return Err(devices.refuse(SPENT, now()));
                }
                let (id, token) = devices.pair(name.as_deref().unwrap_or("a device"), now())?;
                (token, Some(id))
            }
        };
        let home = Some(canonical_directory("~".as_ref()).await).filter(|it| it.is_absolute());
        Self::json(PageSession {
            token,
            home,
            device,
        })
    }
}

impl ServerHandler for op::ProveService {
    async fn respond(server: Arc<Server>, call: Call<Self>, door: Door) -> Result<Response> {
        let secret = match door {
            Door::Socket => return Err(unknown_route()),
            Door::Desk { page_token, .. } => page_token,
            // For a device that it does not know, the proof is wrong, and the page signs out.
            Door::Proxy => (call.request.device)
                .and_then(|id| server.devices.hash_of(&id, now()))
                .unwrap_or_default(),
        };
        let proof = Sha256::digest(format!("proof {} {secret}", call.request.nonce));
        Self::json(Proof {
            proof: format!("{proof:x}"),
        })
    }
}

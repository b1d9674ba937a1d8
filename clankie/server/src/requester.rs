//! Finding out who makes a request.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, OnceLock};

use axum::extract::ConnectInfo;
use axum::extract::connect_info::Connected;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use axum::serve::IncomingStream;
use clankie_api::failure::Result;
use clankie_api::model::{Address, Caller, Name, PaneId, is_word};
use clankie_api::{Access, wire};
use clankie_fleet::roster::Roster;
use clankie_hosts::Requester;
use clankie_local::platform;
use tokio::net::UnixListener;

/// The process at the other end of the Unix socket.
#[derive(Clone)]
pub struct Peer {
    pid: Option<u32>,
    /// Read once for all its requests.
    ancestors: Arc<OnceLock<Vec<u32>>>,
}

impl Peer {
    fn ancestors(&self) -> &[u32] {
        let read = || Vec::from_iter(self.pid.into_iter().flat_map(platform::lineage).skip(1));
        self.ancestors.get_or_init(read)
    }
}

impl Connected<IncomingStream<'_, UnixListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Self {
        let pid = stream.io().peer_cred().ok().and_then(|it| it.pid());
        Self {
            pid: pid.and_then(|pid| pid.try_into().ok()),
            ancestors: Arc::default(),
        }
    }
}

pub fn identify(
    roster: &Roster,
    Parts {
        headers,
        extensions,
        ..
    }: &Parts,
    access: Access,
) -> Result<Requester> {
    let peer = extensions.get::<ConnectInfo<Peer>>();
    let pid = peer.and_then(|it| it.pid);
    if let Access::Public | Access::Pane = access {
        return Ok(Requester {
            pid,
            ..Default::default()
        });
    }
    let mut seat = peer
        .and_then(|it| roster.seat_among(it.ancestors()))
        .or_else(|| seat_in_pane(roster, headers));
    let leader = word(headers, wire::ORIGIN_HEADER)?;
    if let Some(leader) = &leader {
        let protocol = headers
            .get(wire::PROTOCOL_HEADER)
            .and_then(|it| it.to_str().ok()?.parse().ok());
        wire::check_protocol(
            "the host",
            "the machine that leads it",
            protocol.unwrap_or(0),
        )?;
        if let (None, Some(from)) = (&seat, word(headers, wire::FROM_HEADER)?) {
            let guest = seat.insert(Address::on(from, leader).to_name());
            // From now on, mail can be left for it.
            if !roster.store().knows_remote_seat(guest)? {
                roster.update_outgoing(|store| store.add_remote_seat(guest))?;
            }
        }
    }
    Ok(Requester {
        seat,
        leader,
        pid,
        is_device: false,
    })
}

fn seat_in_pane(roster: &Roster, headers: &HeaderMap) -> Option<Name> {
    let pane = PaneId(headers.get(wire::PANE_HEADER)?.to_str().ok()?.to_owned());
    let socket = OsStr::from_bytes(headers.get(wire::SOCKET_HEADER)?.as_bytes()).into();
    roster.seat_of(&Caller { pane, socket })
}

/// A header that is not a name is refused, or its seat would pass for the owner.
fn word(headers: &HeaderMap, header: &str) -> Result<Option<String>> {
    match headers.get(header).map(|it| it.to_str()) {
        None => Ok(None),
        Some(Ok(word)) if is_word(word) => Ok(Some(word.to_owned())),
        Some(_) => Err(wire::not_understood(format!("{header} is not a name"))),
    }
}

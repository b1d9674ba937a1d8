//! Reading requests, with `Failure`s for what is wrong with them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::serve::IncomingStream;
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{
    Caller, FROM_HEADER, Name, ORIGIN_HEADER, PANE_HEADER, PaneId, SOCKET_HEADER, is_word,
    too_large,
};
use serde::de::DeserializeOwned;
use tokio::net::UnixListener;

use super::Refusal;
use crate::service::Service;

fn invalid(cause: impl std::fmt::Display) -> Refusal {
    let fix = "GET /v1/openapi.json describes each request";
    Failure::new(
        Reason::InvalidRequest,
        format!("the request is not understood: {cause}"),
        fix,
    )
    .into()
}

/// A JSON body, whatever its content type says.
pub struct Body<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let bytes = bytes(request, state).await?;
        serde_json::from_slice(&bytes).map(Self).map_err(invalid)
    }
}

/// A JSON body that may be left out.
pub struct Optional<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Default> FromRequest<S> for Optional<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let given = match bytes(request, state).await?.trim_ascii() {
            [] => None,
            bytes => serde_json::from_slice(bytes).map_err(invalid)?,
        };
        Ok(Self(given.unwrap_or_default()))
    }
}

async fn bytes(request: Request, state: &(impl Send + Sync)) -> Result<Bytes, Refusal> {
    let read = Bytes::from_request(request, state).await;
    read.map_err(|refusal| match refusal.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large().into(),
        _ => invalid(refusal),
    })
}

pub struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(invalid)
    }
}

/// The path's one variable.
pub struct Segment(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Segment {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refusal> {
        Path::from_request_parts(parts, state)
            .await
            .map(|path| Self(path.0))
            .map_err(invalid)
    }
}

/// The persona that `{seat}` names.
pub struct Target(pub Name);

impl FromRequestParts<Arc<Service>> for Target {
    type Rejection = Refusal;

    async fn from_request_parts(
        parts: &mut Parts,
        service: &Arc<Service>,
    ) -> Result<Self, Refusal> {
        let Segment(seat) = Segment::from_request_parts(parts, service).await?;
        Ok(Self(service.roster.resolve(&seat)?))
    }
}

/// The seat that the request came from, if it is not the owner's.
pub struct Sender(pub Option<Name>);

impl FromRequestParts<Arc<Service>> for Sender {
    type Rejection = Refusal;

    async fn from_request_parts(
        parts: &mut Parts,
        service: &Arc<Service>,
    ) -> Result<Self, Refusal> {
        let caller = || {
            let pane = PaneId(parts.headers.get(PANE_HEADER)?.to_str().ok()?.to_owned());
            let socket = OsStr::from_bytes(parts.headers.get(SOCKET_HEADER)?.as_bytes()).into();
            service.roster.seat_of(&Caller { pane, socket })
        };
        let Peer(peer) = parts
            .extensions
            .get::<ConnectInfo<Peer>>()
            .map_or(Peer(None), |it| it.0);
        let own = peer
            .and_then(|pid| service.roster.seat_above(pid))
            .or_else(caller);
        let guest = word(parts, FROM_HEADER)
            .zip(word(parts, ORIGIN_HEADER))
            .filter(|_| own.is_none());
        let guest = guest.map(|(seat, origin)| Name(format!("{seat}@{origin}")));
        // It gets a persona here, which holds its mail.
        guest
            .iter()
            .try_for_each(|it| service.roster.update(it, |_, _| Ok(())))?;
        Ok(Self(own.or(guest)))
    }
}

fn word(parts: &Parts, header: &str) -> Option<String> {
    parts
        .headers
        .get(header)?
        .to_str()
        .ok()
        .filter(|it| is_word(it))
        .map(Into::into)
}

/// The machine whose service made the request, if another's did. It asks of this machine alone.
pub struct Origin(pub Option<String>);

impl<S: Send + Sync> FromRequestParts<S> for Origin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Ok(Self(word(parts, ORIGIN_HEADER)))
    }
}

/// The process at the other end of the Unix socket.
#[derive(Clone, Copy)]
pub struct Peer(pub Option<u32>);

impl Connected<IncomingStream<'_, UnixListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, UnixListener>) -> Self {
        let pid = stream.io().peer_cred().ok().and_then(|it| it.pid());
        Self(pid.and_then(|pid| pid.try_into().ok()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Peer {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let known = parts.extensions.get::<ConnectInfo<Self>>();
        Ok(known.map_or(Self(None), |it| it.0))
    }
}

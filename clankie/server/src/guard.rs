//! What stands between the loopback port and other users, web pages and the owner's proxy.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use clankie_api::Method;
use clankie_api::failure::{Failure, Reason, Result};
use clankie_local::clock::now;
use futures_util::StreamExt;
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use crate::routes::refusal;
use crate::service::Server;

/// On every response. With Trusted Types and no policy, no string can become markup or script.
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
         connect-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// How the names start of the headers that proxies add.
const OF_PROXIES: [&str; 5] = [
    "forwarded",
    "x-forwarded-",
    "x-real-ip",
    "via",
    "tailscale-",
];

/// The way by which a request has come.
#[derive(Clone, Default)]
pub enum Door {
    #[default]
    Socket,
    /// The port, from this machine.
    Desk {
        /// What a page gets for its ticket. It is derived, so that it outlives a restart with nothing
        /// stored; and from the port, so that it is void once another program has taken that.
        page_token: String,
        /// The ports at both ends, if a browser says that it is loading a whole tab.
        navigation: Option<[u16; 2]>,
    },
    /// The port, through the owner's proxy. Only a paired device is let in.
    Proxy,
}

struct Guard {
    server: Arc<Server>,
    token: String,
    page_token: String,
    port: u16,
    hosts: [String; 2],
    /// What a browser must reach before it has a token.
    public: Vec<(Method, &'static str)>,
}

pub fn around(server: &Arc<Server>, token: String, port: u16) -> Router {
    let page_token = Sha256::digest(format!("commons 1 {port} {token}"));
    let guard = Guard {
        server: server.clone(),
        token,
        port,
        public: crate::routes::public(),
        page_token: format!("{page_token:x}"),
        hosts: ["127.0.0.1", "localhost"].map(|host| format!("{host}:{port}")),
    };
    crate::routes::unguarded(server).layer(from_fn_with_state(Arc::new(guard), pass))
}

async fn pass(State(guard): State<Arc<Guard>>, mut request: Request, next: Next) -> Response {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    let door = guard
        .door(request.headers(), peer.map(|it| it.port()))
        .await;
    let admitted = door.and_then(|door| {
        let presence = guard.check_token(&request, &door)?;
        request.extensions_mut().insert(door);
        Ok(presence)
    });
    let mut response = match admitted {
        Ok(None) => next.run(request).await,
        Ok(Some(presence)) => until_revoked(presence, next.run(request)).await,
        Err(failure) => refusal(failure),
    };
    for (name, value) in HEADERS {
        let value = HeaderValue::from_static(value);
        response.headers_mut().entry(name).or_insert(value);
    }
    response
}

/// A device's response, which ends when the device is revoked, even if it is a wait or a stream.
async fn until_revoked(
    mut presence: watch::Receiver<()>,
    response: impl Future<Output = Response>,
) -> Response {
    let response = tokio::select! {
        response = response => response,
        _ = presence.changed() => {
            let fix = "run `clankie commons --pair` at your desk";
            return refusal(Failure::new(Reason::Unauthorized, "this device was revoked", fix));
        }
    };
    let revoked = async move { presence.changed().await };
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(revoked)))
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

/// No script can set this header.
fn is_navigation(headers: &HeaderMap) -> bool {
    headers
        .get("sec-fetch-dest")
        .is_some_and(|it| it == "document")
}

impl Guard {
    fn is_public(&self, request: &Request) -> bool {
        let path = request.uri().path();
        self.public.iter().any(|(method, route)| {
            let fits = route
                .split_once('{')
                .map_or(path == *route, |(start, _)| path.starts_with(start));
            fits && request.method() == method.word()
        })
    }

    /// A proxy's headers are never believed. They only keep a request from passing for the desk's.
    async fn door(&self, headers: &HeaderMap, peer: Option<u16>) -> Result<Door> {
        let is_ours = |host: &str| self.hosts.iter().any(|ours| ours == host);
        let (host, origin) = (
            text(headers, header::HOST).unwrap_or_default(),
            text(headers, header::ORIGIN),
        );
        let is_local = is_ours(host)
            && origin.is_none_or(|it| it.strip_prefix("http://").is_some_and(is_ours));
        let is_forwarded =
            (headers.keys()).any(|name| OF_PROXIES.iter().any(|it| name.as_str().starts_with(it)));
        let admitted = match is_local && !is_forwarded {
            true => None,
            false => {
                self.server
                    .router
                    .fleet
                    .settings
                    .load()
                    .await
                    .0
                    .commons
                    .origin
            }
        };
        match admitted {
            None if is_local => Ok(Door::Desk {
                page_token: self.page_token.clone(),
                navigation: peer
                    .filter(|_| is_navigation(headers))
                    .map(|it| [it, self.port]),
            }),
            Some(it)
                if (host.trim_end_matches(":443") == it.host()
                    || is_ours(host) && is_forwarded)
                    && origin.is_none_or(|origin| origin == it.0) =>
            {
                Ok(Door::Proxy)
            }
            _ => Err(Failure::new(
                Reason::ForeignOrigin,
                "the Host or Origin is not this service's",
                format!(
                    "use http://{}, or the `origin` under [commons] in your settings",
                    self.hosts[0]
                ),
            )),
        }
    }

    /// For a device, it gives what closes when that is revoked.
    fn check_token(&self, request: &Request, door: &Door) -> Result<Option<watch::Receiver<()>>> {
        if self.is_public(request) {
            return Ok(None);
        }
        let bearer = text(request.headers(), header::AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |it| it.1);
        if let Door::Proxy = door {
            let devices = &self.server.devices;
            let refuse = || devices.refuse("this device is not paired", now());
            return devices.admit(bearer, now()).ok_or_else(refuse).map(Some);
        }
        // Comparing digests takes no longer for a guess that starts right.
        let known = [&self.token, &self.page_token].map(Sha256::digest);
        match known.contains(&Sha256::digest(bearer)) {
            true => Ok(None),
            false => Err(Failure::new(
                Reason::Unauthorized,
                "the token is missing or wrong",
                "send `Authorization: Bearer TOKEN`, with the `token` file of Clankie's state folder",
            )),
        }
    }
}

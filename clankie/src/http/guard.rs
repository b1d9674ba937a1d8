//! What stands between the loopback port and other users and web pages.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, Method, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use sha2::{Digest, Sha256};

use crate::failure::{Failure, Reason, Result};

struct Guard {
    token: String,
    hosts: [String; 2],
}

pub fn around(routes: Router, token: String, port: u16) -> Router {
    let hosts = ["127.0.0.1", "localhost"].map(|host| format!("{host}:{port}"));
    routes.layer(from_fn_with_state(Arc::new(Guard { token, hosts }), check))
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Result<Response> {
    let headers = request.headers();
    let is_ours = |host: &str| guard.hosts.iter().any(|ours| ours == host);
    let origin = text(headers, header::ORIGIN);
    if !text(headers, header::HOST).is_some_and(is_ours)
        || origin.is_some_and(|origin| !origin.strip_prefix("http://").is_some_and(is_ours))
    {
        let fix = format!("use http://{}", guard.hosts[0]);
        return Err(Failure::new(
            Reason::ForeignOrigin,
            "the Host or Origin is not this service's",
            fix,
        ));
    }
    let open = request.method() == Method::GET && request.uri().path() == "/health";
    let bearer =
        text(headers, header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    // Comparing digests takes no longer for a guess that starts right.
    if !open && bearer.is_none_or(|bearer| Sha256::digest(bearer) != Sha256::digest(&guard.token)) {
        let fix =
            "send `Authorization: Bearer TOKEN`, with the `token` file of Clankie's state folder";
        return Err(Failure::new(
            Reason::Unauthorized,
            "the token is missing or wrong",
            fix,
        ));
    }
    Ok(next.run(request).await)
}

//! HTTP to a host's service, through its tunnel. All that comes back is untrusted.

use std::fmt::Display;
use std::sync::Mutex;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{CURSOR_HEADER, FROM_HEADER, ORIGIN_HEADER, ServiceStatus, excerpt};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::{Request, Response};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Call;
use super::naming::Naming;
use super::tunnel::Facts;
use crate::{lock, off_thread};

/// The most that one answer or event may have.
pub const MOST_BYTES: usize = 32 << 20;
/// A new connection costs a round trip, so this many are kept.
const MOST_IDLE: usize = 8;

type Connection = SendRequest<Full<Bytes>>;

pub struct Link {
    pub naming: Naming,
    pub facts: Facts,
    pub status: ServiceStatus,
    idle: Mutex<Vec<Connection>>,
}

impl Link {
    pub async fn greet(naming: Naming, facts: Facts) -> Result<Self> {
        let mut link = Self {
            naming,
            facts,
            status: ServiceStatus::default(),
            idle: Mutex::default(),
        };
        link.status = link.ask(&Call::get("/v1/status", &())).await.map_err(|failure| Failure {
            fix: "check `clankie doctor` there, and that its sshd has AllowStreamLocalForwarding and AllowTcpForwarding on".into(),
            ..failure
        })?;
        Ok(link)
    }

    pub fn has(&self, feature: &str) -> bool {
        self.status.features.iter().any(|it| it == feature)
    }

    pub fn lacks(&self, what: &str) -> Failure {
        let host = &self.naming.host;
        Failure::new(
            Reason::HostLacks,
            format!("Clankie on {host} is too old for {what}"),
            format!("run `clankie update` on {host}"),
        )
    }

    pub(super) fn cut(&self, cause: impl Display) -> Failure {
        let fix = "its agents go on, and `clankie host list` says when it is back; check before you repeat this";
        Failure::new(
            Reason::HostAway,
            format!("the link to {} was cut: {cause}", self.naming.host),
            fix,
        )
    }

    pub(super) fn garbled(&self, cause: impl Display) -> Failure {
        let detail = format!(
            "what {} sent is not understood: {}",
            self.naming.host,
            excerpt(&cause.to_string())
        );
        Failure::new(
            Reason::HostLacks,
            detail,
            "run `clankie doctor` there, and `clankie update` on both machines",
        )
    }

    /// The answer, with the host's name on its names.
    pub async fn ask<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        self.read(self.exchange(call).await?.0, true)
    }

    pub fn read<T: DeserializeOwned>(&self, mut value: Value, qualified: bool) -> Result<T> {
        if qualified {
            self.naming.qualify(&mut value);
        }
        serde_json::from_value(value).map_err(|it| self.garbled(it))
    }

    /// The answer as it came, and the host's cursor after it.
    pub async fn exchange(&self, call: &Call) -> Result<(Value, Option<u64>)> {
        if let Some(feature) = call.needs.iter().find(|it| !self.has(it)) {
            return Err(self.lacks(&format!("that option ({feature})")));
        }
        let (connection, response) = self.begin(call).await?;
        let (head, body) = response.into_parts();
        let body = Limited::new(body, MOST_BYTES)
            .collect()
            .await
            .map_err(
                |error| match error.is::<http_body_util::LengthLimitError>() {
                    true => self.garbled(error),
                    false => self.cut(error),
                },
            )?;
        {
            let mut idle = lock(&self.idle);
            if idle.len() < MOST_IDLE {
                idle.push(connection);
            }
        }
        let value = off_thread(move || serde_json::from_slice(&body.to_bytes()))
            .await
            .map_err(|it| self.garbled(it))?;
        if head.status.is_success() {
            return Ok((
                value,
                head.headers
                    .get(CURSOR_HEADER)
                    .and_then(|it| it.to_str().ok()?.parse().ok()),
            ));
        }
        let mut failure: Failure = self.read(value, true)?;
        match failure.reason {
            Reason::UnknownRoute => return Err(self.lacks("that")),
            // Callers repeat a request that fails so, and the page takes these for its own.
            Reason::HostAway | Reason::ServiceUnreachable | Reason::Unauthorized => {
                failure.reason = Reason::Other
            }
            _ => {}
        }
        Err(Failure {
            detail: format!("on {}: {}", self.naming.host, failure.detail),
            ..failure
        })
    }

    pub(super) async fn begin(&self, call: &Call) -> Result<(Connection, Response<Incoming>)> {
        let mut request = Request::builder()
            .method(&call.method)
            .uri(&call.route)
            .header("host", "clankie")
            .header(ORIGIN_HEADER, &self.naming.origin);
        if let Some(by) = &call.by {
            request = request.header(FROM_HEADER, by.as_str());
        }
        let request = request
            .body(Full::new(call.body.clone()))
            .map_err(|it| self.garbled(it))?;
        let mut connection = self.connection().await?;
        let response = connection
            .send_request(request)
            .await
            .map_err(|it| self.cut(it))?;
        Ok((connection, response))
    }

    async fn connection(&self) -> Result<Connection> {
        while let Some(mut kept) = { lock(&self.idle).pop() } {
            if kept.ready().await.is_ok() {
                return Ok(kept);
            }
        }
        let stream = tokio::net::UnixStream::connect(&self.facts.socket)
            .await
            .map_err(|it| self.cut(it))?;
        let (connection, driver) = handshake(hyper_util::rt::TokioIo::new(stream))
            .await
            .map_err(|it| self.cut(it))?;
        tokio::spawn(driver);
        Ok(connection)
    }
}

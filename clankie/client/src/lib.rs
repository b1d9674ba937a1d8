//! How the CLI, hooks, MCP and the console reach the service: HTTP on its Unix socket.

mod connection;
mod events;
mod helpers;
mod lifecycle;
mod worktree;

use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use clankie_api::failure::{Attempt, Failure, Reason, Result};
use clankie_api::model::{Address, Caller, Empty, PaneId, Settled, WaitRequest};
use clankie_api::wire::{self, PANE_HEADER, SOCKET_HEADER};
use clankie_api::{Access, Operation, operations as op};
pub use clankie_local::fresh_key;
use clankie_local::paths::Paths;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::HeaderValue;
use hyper::{Request, Response};
use serde::de::DeserializeOwned;

/// How long a request that is safe to repeat waits for a restarting service.
const RESTART: Duration = Duration::from_secs(15);
/// A service that takes connections and is silent for this long is stopped or stuck.
const SILENCE: Duration = Duration::from_secs(8);
/// How much later than a wait's own limit its answer may come.
const GRACE: Duration = Duration::from_secs(2);
const RECONNECT: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Client {
    pub paths: Paths,
    /// The pane that this process runs in, if any.
    pub caller: Option<Caller>,
    spare: connection::Spare,
}

fn unreachable(cause: impl std::fmt::Display) -> Failure {
    Failure::new(
        Reason::ServiceUnreachable,
        format!("the service does not answer: {cause}"),
        "`clankie up` starts it, and it finishes whatever it had accepted; check before you repeat this",
    )
}

fn stuck() -> Failure {
    let fix = "`clankie restart` replaces it, and harms no agent";
    Failure::new(
        Reason::ServiceStuck,
        "the service runs, and does not answer",
        fix,
    )
}

impl Client {
    pub fn from_environment() -> Result<Self> {
        let pane = std::env::var("HERDR_PANE_ID").ok().map(PaneId);
        let caller = pane.zip(clankie_local::herdr::binding::surrounding());
        Ok(Self {
            paths: Paths::resolve()?,
            caller: caller.map(|(pane, socket)| Caller { pane, socket }),
            spare: Default::default(),
        })
    }

    /// Calls an operation whose path has no variable.
    pub async fn call<O: Operation>(&self, request: &O::Request) -> Result<O::Reply> {
        self.call_on::<O>(Address::default(), request).await
    }

    /// Calls an operation on a seat, a message or whatever else its path names.
    pub async fn call_on<O: Operation>(
        &self,
        target: impl Into<Address>,
        request: &O::Request,
    ) -> Result<O::Reply> {
        self.call_as::<O, _>(&target.into(), request.clone()).await
    }

    /// As `call_on`, with the reply read as a `T`. What is safe to repeat waits out a restart.
    pub async fn call_as<O: Operation, T: DeserializeOwned>(
        &self,
        target: &Address,
        mut request: O::Request,
    ) -> Result<T> {
        if let Some(key) = O::SPEC.key {
            key(&mut request).get_or_insert_with(fresh_key);
        }
        let mut deadline = None;
        loop {
            let began = Instant::now();
            let once = async { read(self.request::<O>(target, request.clone()).await?).await };
            let done = tokio::select! {
                biased;
                done = once => done,
                // A helper in a pane has nothing better to do than to wait for the service.
                stuck = self.until_stuck(), if O::SPEC.access != Access::Pane => Err(stuck),
            };
            match done {
                Err(failure)
                    if O::SPEC.repeatable && failure.reason == Reason::ServiceUnreachable =>
                {
                    // A service that held the request for so long was another one.
                    deadline.take_if(|_| began.elapsed() > RESTART);
                    if Instant::now() > *deadline.get_or_insert_with(|| Instant::now() + RESTART) {
                        return Err(failure);
                    }
                }
                done => return done,
            }
            tokio::time::sleep(RECONNECT).await;
        }
    }

    /// A call may take any time, so long as the service shows signs of life.
    async fn until_stuck(&self) -> Failure {
        let (begun, nobody) = (Instant::now(), Address::default());
        loop {
            tokio::time::sleep(begun.elapsed().clamp(SILENCE / 8, SILENCE * 2)).await;
            let health = self.request::<op::CheckHealth>(&nobody, Empty {});
            if tokio::time::timeout(SILENCE, health).await.is_err() {
                return stuck();
            }
        }
    }

    /// Waits, through any number of restarts. `on_loss` is called when the service goes away.
    pub async fn wait(&self, mut request: WaitRequest, on_loss: impl Fn()) -> Result<Settled> {
        let (begun, limit, mut told) = (Instant::now(), request.timeout, false);
        loop {
            request.timeout = limit.map(|limit| limit - begun.elapsed().as_secs_f64());
            let left = request
                .timeout
                .and_then(|it| Duration::try_from_secs_f64(it.max(0.0)).ok());
            let left = left.map_or(Duration::MAX, |it| it.saturating_add(GRACE));
            let Ok(answer) = tokio::time::timeout(left, self.call::<op::Wait>(&request)).await
            else {
                return Err(Failure {
                    reason: Reason::Timeout,
                    ..stuck()
                });
            };
            match answer {
                Err(failure) if failure.reason == Reason::ServiceUnreachable => {
                    if limit.is_some_and(|limit| begun.elapsed().as_secs_f64() >= limit) {
                        let fix = "`clankie up` starts it; the agents have gone on working";
                        return Err(Failure::new(
                            Reason::Timeout,
                            "timed out with the service down",
                            fix,
                        ));
                    }
                    if !std::mem::replace(&mut told, true) {
                        on_loss();
                    }
                    tokio::time::sleep(RECONNECT * 2).await;
                }
                done => return done,
            }
        }
    }

    async fn request<O: Operation>(
        &self,
        target: &Address,
        request: O::Request,
    ) -> Result<Response<Incoming>> {
        let (route, body) = wire::encode::<O>(target, request)?;
        let mut connection = match self.spare.take().await {
            Some(spare) => spare,
            None => connection::open(&self.paths.socket())
                .await
                .map_err(unreachable)?,
        };
        let mut request = Request::builder()
            .method(O::SPEC.method.word())
            .uri(route)
            .header("host", "clankie");
        if let Some(Caller { pane, socket }) = &self.caller
            && let Ok(pane) = HeaderValue::from_str(pane.as_str())
            && let Ok(socket) = HeaderValue::from_bytes(socket.as_os_str().as_bytes())
        {
            request = request
                .header(PANE_HEADER, pane)
                .header(SOCKET_HEADER, socket);
        }
        let request = request
            .body(Full::new(Bytes::from(body)))
            .trying_to("write the request")?;
        let response = connection
            .send_request(request)
            .await
            .map_err(unreachable)?;
        self.spare.keep(connection);
        Ok(response)
    }
}

async fn read<T: DeserializeOwned>(response: Response<Incoming>) -> Result<T> {
    let succeeded = response.status().is_success();
    let body = response
        .into_body()
        .collect()
        .await
        .map_err(unreachable)?
        .to_bytes();
    let misread = |error| {
        let detail = format!("the service's answer is not understood: {error}");
        Failure::new(
            Reason::SystemError,
            detail,
            "`clankie restart` runs this release's service",
        )
    };
    match succeeded {
        true => serde_json::from_slice(&body).map_err(misread),
        false => Err(serde_json::from_slice(&body).map_err(misread)?),
    }
}

//! The client. It sets no timeouts, since some methods wait without one: wrap calls in your own.

use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use crate::request::{Method, ReadOptions};
use crate::{
    Event, MAX_REQUEST_BYTES, PaneId, Pong, ProcessInfo, Read, ReadFormat, ReadSource, Snapshot,
    Subscription,
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was sent.
    #[error("cannot reach herdr at {}: {source}", socket.display())]
    Connect { socket: PathBuf, source: io::Error },
    /// Nothing was sent.
    #[error("the request has {0} bytes, and herdr takes at most {MAX_REQUEST_BYTES}")]
    TooLarge(usize),
    /// The request may or may not have taken effect.
    #[error("the connection to herdr broke: {0}")]
    Io(#[from] io::Error),
    #[error("herdr's answer is not understood: {0}")]
    Json(#[from] serde_json::Error),
    /// The server refused the request.
    #[error("{message} ({code})")]
    Api { code: String, message: String },
}

impl Error {
    /// The server's error code, such as `pane_not_found`.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Api { code, .. } => Some(code),
            _ => None,
        }
    }
}

/// The address of a server. Each call makes a connection of its own.
#[derive(Clone, Debug)]
pub struct Client {
    socket: PathBuf,
}

impl Client {
    pub fn new(socket: impl Into<PathBuf>) -> Self {
        Self {
            socket: socket.into(),
        }
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Sends a request, and reads its `result` object as `T`, which may be a `Value`.
    pub async fn send<T: DeserializeOwned>(&self, request: Method) -> Result<T, Error> {
        Ok(self.exchange(request).await?.0)
    }

    /// Sends a request, and reads one field of its result, such as `agent` or `pane`.
    pub async fn send_for<T: DeserializeOwned>(
        &self,
        request: Method,
        field: &str,
    ) -> Result<T, Error> {
        field_of(&self.send(request).await?, field)
    }

    /// Calls any method, and reads its `result` object as `T`, which may be a `Value`.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, Error> {
        let request = json!({ "method": method, "params": serde_json::to_value(params)? });
        Ok(self.exchange(request).await?.0)
    }

    /// Calls any method, and reads one field of its result, such as `agent` or `pane`.
    pub async fn call_field<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        field: &str,
    ) -> Result<T, Error> {
        field_of(&self.call(method, params).await?, field)
    }

    pub async fn ping(&self) -> Result<Pong, Error> {
        self.send(Method::Ping {}).await
    }

    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        self.send_for(Method::SessionSnapshot {}, "snapshot").await
    }

    pub async fn read(
        &self,
        pane: &PaneId,
        source: ReadSource,
        format: ReadFormat,
        lines: Option<u32>,
    ) -> Result<Read, Error> {
        let (pane_id, read) = (
            pane.clone(),
            ReadOptions {
                source,
                format,
                lines,
            },
        );
        self.send_for(Method::PaneRead { pane_id, read }, "read")
            .await
    }

    /// Pastes `text`, bracketed if the program asked for that, then presses `keys`. Either may be empty.
    pub async fn send_input(&self, pane: &PaneId, text: &str, keys: &[&str]) -> Result<(), Error> {
        self.send::<Value>(Method::PaneSendInput {
            pane_id: pane.clone(),
            text: text.into(),
            keys: keys.iter().map(ToString::to_string).collect(),
        })
        .await
        .map(drop)
    }

    pub async fn process_info(&self, pane: &PaneId) -> Result<ProcessInfo, Error> {
        let pane_id = Some(pane.clone());
        self.send_for(Method::PaneProcessInfo { pane_id }, "process_info")
            .await
    }

    /// Returns once the server has confirmed the subscription.
    pub async fn subscribe(&self, subscriptions: &[Subscription]) -> Result<Events, Error> {
        let params = json!({ "subscriptions": subscriptions });
        let (_, stream) = self
            .exchange::<Value>(json!({ "method": "events.subscribe", "params": params }))
            .await?;
        Ok(Events {
            stream,
            line: Vec::new(),
        })
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        request: impl Serialize,
    ) -> Result<(T, BufReader<UnixStream>), Error> {
        #[derive(Serialize)]
        struct Envelope<R> {
            id: &'static str,
            #[serde(flatten)]
            request: R,
        }
        #[derive(Deserialize)]
        struct Refusal {
            code: String,
            #[serde(default)]
            message: String,
        }
        #[derive(Deserialize)]
        struct Reply<T> {
            result: Option<T>,
            error: Option<Refusal>,
        }

        let mut line = serde_json::to_vec(&Envelope { id: "api", request })?;
        if line.len() > MAX_REQUEST_BYTES {
            return Err(Error::TooLarge(line.len()));
        }
        line.push(b'\n');
        // A Unix socket connects at once or not at all, so the request need not wait for the event loop.
        let connected = mio::net::UnixStream::connect(&self.socket);
        let mut stream = connected.map_err(|source| Error::Connect {
            socket: self.socket.clone(),
            source,
        })?;
        let sent = io::Write::write(&mut stream, &line).unwrap_or(0);
        let mut stream = BufReader::new(UnixStream::from_std(stream.into())?);
        stream.write_all(&line[sent..]).await?;
        line.clear();
        stream.read_until(b'\n', &mut line).await?;
        if !line.ends_with(b"\n") {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "it closed without an answer",
            )
            .into());
        }
        match serde_json::from_slice(&line)? {
            Reply {
                error: Some(Refusal { code, message }),
                ..
            } => Err(Error::Api { code, message }),
            Reply {
                result: Some(result),
                ..
            } => Ok((result, stream)),
            Reply { .. } => Err(Error::Json(serde::de::Error::missing_field("result"))),
        }
    }
}

fn field_of<T: DeserializeOwned>(
    result: &std::collections::HashMap<String, Box<RawValue>>,
    field: &str,
) -> Result<T, Error> {
    Ok(serde_json::from_str(
        result.get(field).map_or("null", |value| value.get()),
    )?)
}

/// A subscription's stream. Dropping it unsubscribes.
#[derive(Debug)]
pub struct Events {
    stream: BufReader<UnixStream>,
    line: Vec<u8>,
}

impl Events {
    /// The next event, or `None` once the server has closed the stream. Safe to cancel in `select!`.
    pub async fn next(&mut self) -> Result<Option<Event>, Error> {
        self.stream.read_until(b'\n', &mut self.line).await?;
        let line = std::mem::take(&mut self.line);
        if !line.ends_with(b"\n") {
            return Ok(None);
        }
        Ok(Some(Event::parse(&line)?))
    }
}

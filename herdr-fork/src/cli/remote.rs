//! The CLI's end of the socket. It passes responses on as they are, so it works with stock too.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use herdr_api::PROTOCOL;
use serde_json::{Value, json};

use super::{Failure, Outcome};
use crate::address::Address;
use crate::protocol::{Method, line, request_line};

/// A server that is stopped or hung must not hang its callers too.
const PING_PATIENCE: Duration = Duration::from_secs(30);

pub struct Remote {
    pub address: Address,
    id: String,
    compatible: Cell<bool>,
}

impl Remote {
    pub fn new(address: Address, id: String) -> Self {
        Self {
            address,
            id,
            compatible: Cell::new(false),
        }
    }

    pub fn refusal(&self, code: &str, message: String) -> Failure {
        Failure::Refused(json!({ "id": self.id, "error": { "code": code, "message": message } }))
    }

    /// The whole response, from a server that speaks our protocol.
    pub fn call(&self, method: Method) -> Result<Value, Failure> {
        if !self.compatible.replace(true) {
            let protocol = &self.ping()?["protocol"];
            if *protocol != PROTOCOL {
                let message = format!(
                    "the server speaks protocol {protocol}, and this program {PROTOCOL}: use the server's own"
                );
                return Err(self.refusal("protocol_mismatch", message));
            }
        }
        self.call_any(method)
    }

    pub fn ping(&self) -> Result<Value, Failure> {
        Ok(self.call_any(Method::Ping {})?["result"].take())
    }

    pub fn call_any(&self, method: Method) -> Result<Value, Failure> {
        let socket = self.address.socket.display();
        let stream =
            UnixStream::connect(&self.address.socket).map_err(|error| match error.kind() {
                ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
                    let flag = self
                        .address
                        .name
                        .as_ref()
                        .map(|name| format!(" --session {name}"))
                        .unwrap_or_default();
                    self.refusal(
                        "server_not_running",
                        format!(
                            "no server is running at {socket}: start one with `herdr-fork{flag}`"
                        ),
                    )
                }
                _ => self.refusal(
                    "server_unreachable",
                    format!("cannot connect to {socket}: {error}"),
                ),
            })?;
        stream.set_read_timeout((matches!(method, Method::Ping {})).then_some(PING_PATIENCE))?;
        let response = exchange(&stream, &request_line(&self.id, &method)).map_err(|error| {
            self.refusal(
                "server_unreachable",
                format!("no answer came from {socket}: {error}"),
            )
        })?;
        if response.get("error").is_some() {
            Err(Failure::Refused(response))
        } else {
            Ok(response)
        }
    }

    pub fn print(&self, method: Method) -> Outcome {
        Ok(line(&self.call(method)?))
    }

    pub fn print_nothing(&self, method: Method) -> Outcome {
        self.call(method).map(|_| String::new())
    }

    pub fn print_text(&self, method: Method) -> Outcome {
        Ok(self.call(method)?["result"]["read"]["text"]
            .as_str()
            .unwrap_or_default()
            .to_owned())
    }
}

fn exchange(mut stream: &UnixStream, request: &str) -> io::Result<Value> {
    // A server that refuses before it has read everything has still said why.
    let sent = stream.write_all(request.as_bytes());
    let mut response = String::new();
    if BufReader::new(stream).read_line(&mut response)? == 0 {
        return sent.and(Err(io::Error::other("it closed the connection")));
    }
    Ok(serde_json::from_str(&response)?)
}

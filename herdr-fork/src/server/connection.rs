//! One client: a request line, and then one reply or a stream of events.

use std::io::ErrorKind;
use std::rc::Rc;
use std::time::Duration;

use herdr_api::MAX_REQUEST_BYTES;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{Notify, OwnedSemaphorePermit};
use tokio::time::{sleep, timeout};

use super::{dispatch, subscribe};
use crate::protocol::{self, Method, Reply, Result, refuse, response_line};
use crate::session::Shared;

const TO_ASK: Duration = Duration::from_secs(5);
const TO_LISTEN: Duration = Duration::from_secs(30);

pub async fn serve(
    mut stream: UnixStream,
    _permit: OwnedSemaphorePermit,
    session: Shared,
    stop: Rc<Notify>,
) {
    let request = match read_line(&mut stream).await {
        // A probe, which only connects.
        Ok(line) if line.is_empty() => return,
        line => line.and_then(|line| protocol::parse(&line)),
    };
    match request {
        Err(error) => reply(&mut stream, "", Err(error)).await,
        Ok((id, Method::EventsSubscribe { subscriptions })) => {
            subscribe::serve(stream, &id, &session, subscriptions).await
        }
        Ok((id, Method::WindowAttach(request))) => {
            crate::window::serve(stream, &id, session, request).await
        }
        Ok((id, Method::ServerStop {})) => {
            reply(&mut stream, &id, Ok(Reply::Ok)).await;
            stop.notify_one();
        }
        Ok((id, method)) => tokio::select! {
            // First, so that a client that sends and leaves is still served.
            biased;
            outcome = dispatch::answer(&session, method) => reply(&mut stream, &id, outcome).await,
            () = hung_up(&stream) => {}
        },
    }
}

pub async fn turn_away(mut stream: UnixStream) {
    let busy = refuse(
        "server_busy",
        "the server is out of file descriptors: close some clients or panes",
    );
    reply(&mut stream, "", busy).await;
}

async fn read_line(stream: &mut UnixStream) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    let mut reader = BufReader::new(stream.take(MAX_REQUEST_BYTES as u64 + 1));
    if timeout(TO_ASK, reader.read_until(b'\n', &mut line))
        .await
        .is_err()
    {
        return refuse(
            "invalid_request",
            "invalid request: no line break came within 5 seconds",
        );
    }
    if line.len() > MAX_REQUEST_BYTES && !line.ends_with(b"\n") {
        return refuse(
            "invalid_request",
            format!("invalid request: it is longer than {MAX_REQUEST_BYTES} bytes"),
        );
    }
    Ok(line)
}

pub async fn reply(stream: &mut UnixStream, id: &str, outcome: Result<Reply>) {
    let line = response_line(id, &outcome);
    drop(outcome);
    timeout(TO_LISTEN, stream.write_all(line.as_bytes()))
        .await
        .ok();
}

/// Returns when the client has gone. Whatever else it writes is dropped.
pub async fn hung_up(stream: &UnixStream) {
    while stream.readable().await.is_ok() {
        match stream.try_read(&mut [0; 1024]) {
            Ok(0) => break,
            Ok(_) => tokio::task::yield_now().await,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => return,
        }
    }
    // `nc` and `socat` close their writing half and go on reading. Only a write tells them from the dead.
    while !rustix::io::write(stream, &[]).is_err_and(|error| error != rustix::io::Errno::AGAIN) {
        sleep(Duration::from_secs(1)).await;
    }
}

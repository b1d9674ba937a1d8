//! One client: a request line, and then one reply or a stream of events.

use std::io::ErrorKind;
use std::rc::Rc;
use std::time::Duration;

use herdr_api::MAX_REQUEST_BYTES;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{Notify, OwnedSemaphorePermit};
use tokio::time::{sleep, timeout};

use super::dispatch::{self, Answer};
use super::{prompt, subscribe, waits};
use crate::protocol::{self, Reply, Result, refuse, response_line};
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
    let (id, answer) = match request {
        Ok((id, method)) => (id, dispatch::answer(&mut session.borrow_mut(), method)),
        Err(error) => (String::new(), Err(error)),
    };
    let outcome = match answer {
        Err(error) => Some(Err(error)),
        Ok(Answer::Now(result)) => Some(Ok(result)),
        Ok(Answer::Wait(waiting)) => while_there(&stream, waiting.answer(&session)).await,
        Ok(Answer::Prompt(request)) => {
            while_there(&stream, prompt::answer(&session, request)).await
        }
        Ok(Answer::Programs(pane)) => Some(waits::for_programs(&session, pane.as_ref()).await),
        Ok(Answer::Subscribe(subscriptions)) => {
            return subscribe::serve(stream, &id, &session, subscriptions).await;
        }
        Ok(Answer::Window(request)) => {
            return crate::window::serve(stream, &id, session, request).await;
        }
        Ok(Answer::Stop) => {
            reply(&mut stream, &id, Ok(Reply::Ok)).await;
            return stop.notify_one();
        }
    };
    if let Some(outcome) = outcome {
        reply(&mut stream, &id, outcome).await;
    }
}

/// Gives up on `work` if the client goes.
async fn while_there<T>(stream: &UnixStream, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        // First, so that a client that sends and leaves is still served.
        biased;
        outcome = work => Some(outcome),
        () = hung_up(stream) => None,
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

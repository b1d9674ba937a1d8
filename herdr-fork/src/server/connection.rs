//! One client: a request line, and then one reply or a stream of events.

use std::io::ErrorKind;
use std::rc::Rc;
use std::time::{Duration, Instant};

use herdr_api::MAX_REQUEST_BYTES;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::clients::{Busy, Clients, Doing, Order, Parked, Parking};
use super::dispatch::{self, Answer};
use super::waits::{self, Waiting};
use super::{prompt, subscribe};
use crate::protocol::{self, Reply, Result, refuse, response_line};
use crate::window;

const TO_ASK: Duration = Duration::from_secs(5);
const TO_LISTEN: Duration = Duration::from_secs(30);

pub async fn serve(
    mut stream: UnixStream,
    _permit: OwnedSemaphorePermit,
    clients: Rc<Clients>,
    busy: Busy,
) {
    let session = &clients.session;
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
        Err(error) => Err(error),
        Ok(Answer::Now(result)) => Ok(result),
        Ok(Answer::Programs(pane)) => (waits::for_programs(session, pane.as_ref()).await)
            .map(|process_info| Reply::PaneProcessInfo { process_info }),
        Ok(Answer::Inspection(pane, after)) => waits::inspect(session, &pane, after).await,
        Ok(Answer::Wait(waiting)) => {
            let work = waiting.clone().answer(session);
            return wait(stream, id, &clients, clients.settle(busy), waiting, work).await;
        }
        Ok(Answer::Prompt(request)) => {
            match while_there(&stream, prompt::send(session, request)).await {
                None => return,
                Some(Err(error)) => Err(error),
                Some(Ok(prompted)) => match prompted.waiting() {
                    Some(waiting) => {
                        return wait(
                            stream,
                            id,
                            &clients,
                            clients.settle(busy),
                            waiting,
                            prompted.answer(),
                        )
                        .await;
                    }
                    None => prompted.answer().await,
                },
            }
        }
        Ok(Answer::Subscribe(subscriptions)) => {
            drop(busy);
            return subscribe::serve(stream, &id, session, subscriptions).await;
        }
        Ok(Answer::Window(request)) => match window::Window::open(session, &id, request) {
            Ok(window) => return show(stream, id, &clients, clients.settle(busy), window).await,
            Err(error) => Err(error),
        },
        Ok(Answer::Handoff(request)) => return clients.order(Order::Handoff(request, stream, id)),
        Ok(Answer::Stop) => {
            reply(&mut stream, &id, Ok(Reply::Ok)).await;
            return clients.order(Order::Stop);
        }
    };
    reply(&mut stream, &id, outcome).await;
}

/// Goes on with a client that was parked, in this server or in the one before.
pub async fn resume(Parked { stream, id, doing }: Parked, clients: Rc<Clients>, parking: Parking) {
    let _permit = clients
        .session
        .borrow()
        .descriptors
        .clone()
        .try_acquire_owned();
    match doing {
        Doing::Waiting(waiting) => {
            let work = waiting.clone().answer(&clients.session);
            wait(stream, id, &clients, parking, waiting, work).await
        }
        Doing::Window(parked) => {
            let window = window::Window::resume(&clients.session, parked);
            show(stream, id, &clients, parking, window).await
        }
    }
}

async fn wait(
    mut stream: UnixStream,
    id: String,
    clients: &Clients,
    mut parking: Parking,
    waiting: Waiting,
    work: impl Future<Output = Result<Reply>>,
) {
    let begun = Instant::now();
    tokio::select! {
        biased;
        outcome = while_there(&stream, work) => if let Some(outcome) = outcome {
            reply(&mut stream, &id, outcome).await;
        },
        () = parking.called() => {
            let doing = Doing::Waiting(waiting.after(begun.elapsed()));
            clients.park(Parked { stream, id, doing });
        }
    }
}

async fn show(
    mut stream: UnixStream,
    id: String,
    clients: &Clients,
    mut parking: Parking,
    window: window::Window,
) {
    if let Some(parked) = window.serve(&mut stream, parking.called()).await {
        clients.park(Parked {
            stream,
            id,
            doing: Doing::Window(parked),
        });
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

//! A connection to the service, which a call that follows at once can use again.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;

/// After this long, the service at its other end may have been replaced.
const FRESH_FOR: Duration = Duration::from_millis(20);

pub type Connection = SendRequest<Full<Bytes>>;

pub async fn open(socket: &Path) -> io::Result<Connection> {
    let stream = tokio::net::UnixStream::connect(socket).await?;
    let (sender, work) =
        (http1::handshake(TokioIo::new(stream)).await).map_err(io::Error::other)?;
    tokio::spawn(work);
    Ok(sender)
}

/// The last connection that was used, and when.
#[derive(Clone, Default)]
pub struct Spare(Arc<Mutex<Option<(Connection, Instant)>>>);

impl Spare {
    pub fn keep(&self, connection: Connection) {
        if let Ok(mut spare) = self.0.lock() {
            *spare = Some((connection, Instant::now()));
        }
    }

    pub async fn take(&self) -> Option<Connection> {
        let spare = self.0.lock().ok()?.take();
        let (connection, _) = spare.filter(|it| it.1.elapsed() < FRESH_FOR)?;
        // Its own task may have yet to see that the last reply is over, or that the service is.
        tokio::task::yield_now().await;
        Some(connection).filter(Connection::is_ready)
    }
}

//! Stdio for the server, with an answer to each request that is not valid JSON text.
//!
//! The SDK drops such a line in silence. A model writes one when it splits an emoji's `\u` escapes.

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::mpsc;

#[derive(Deserialize)]
struct Request {
    id: Value,
}

pub fn open() -> DuplexStream {
    let (servers, ours) = tokio::io::duplex(64 << 10);
    let (from_server, mut to_server) = tokio::io::split(ours);
    let (answers, mut unwritten) = mpsc::unbounded_channel::<String>();
    let refusals = answers.clone();
    tokio::spawn(async move {
        let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
        while let Ok(Some(mut line)) = lines.next_segment().await {
            if let Some(refusal) = refusal(&line) {
                refusals.send(refusal.to_string()).ok()?;
                continue;
            }
            line.push(b'\n');
            to_server.write_all(&line).await.ok()?;
        }
        to_server.shutdown().await.ok()
    });
    tokio::spawn(async move {
        let mut lines = BufReader::new(from_server).lines();
        while let Some(line) = lines.next_line().await.ok()? {
            answers.send(line).ok()?;
        }
        Some(())
    });
    tokio::spawn(async move {
        while let Some(line) = unwritten.recv().await {
            std::io::Write::write_all(&mut std::io::stdout(), (line + "\n").as_bytes()).ok()?;
        }
        Some(())
    });
    servers
}

fn refusal(line: &[u8]) -> Option<Value> {
    let cause = serde_json::from_slice::<Value>(line).err()?;
    let Request { id } = serde_json::from_slice(line).ok()?;
    let message = format!(
        "the request is not valid text ({cause}); write each character whole, and call again"
    );
    Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32700, "message": message}}))
}

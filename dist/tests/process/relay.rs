//! A fleet behind a relay, which can delay a request or change a reply.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::thread::spawn;

use scripted::Owner;
use serde_json::Value;

/// Makes the relay to `server` the owner's fleet.
pub fn bind(
    owner: &Owner,
    server: &Path,
    before: impl Fn(&Value) + Send + Sync + 'static,
    change: impl Fn(&mut Value) + Send + Sync + 'static,
) {
    let socket = owner.root().join("relay.sock");
    let (listener, shared) = (
        UnixListener::bind(&socket).unwrap(),
        Arc::new((server.to_owned(), before, change)),
    );
    spawn(move || {
        for mut client in listener.incoming().flatten() {
            let shared = shared.clone();
            spawn(move || -> std::io::Result<()> {
                let ((server, before, change), mut request) = (&*shared, String::new());
                BufReader::new(&client).read_line(&mut request)?;
                before(&serde_json::from_str(&request)?);
                let mut server = UnixStream::connect(server)?;
                server.write_all(request.as_bytes())?;
                for line in BufReader::new(server).lines() {
                    let mut reply = serde_json::from_str(&line?)?;
                    visit(&mut reply, change);
                    writeln!(client, "{reply}")?;
                }
                Ok(())
            });
        }
    });
    owner.json(&["herdr", "set", "--socket", socket.to_str().unwrap()]);
}

/// Offers each object in a reply to `change`.
fn visit(value: &mut Value, change: &impl Fn(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| visit(it, change)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|it| visit(it, change));
            change(value);
        }
        _ => {}
    }
}

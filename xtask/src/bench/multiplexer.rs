//! The fork or tmux, behind the few things that a benchmark does to both.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use herdr_term::{Pump, Read, Size, Terminal};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use scripted::{Owner, PATIENCE, install, until};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Fork,
    Tmux,
}

pub struct Multiplexer {
    pub kind: Kind,
    pub owner: Owner,
    server: Child,
    socket: PathBuf,
}

impl Multiplexer {
    /// A server with one pane of 94 by 39, which a window will show. Returns that pane too.
    pub fn start(kind: Kind, owner: Owner) -> (Self, String) {
        let socket = owner.root().join("bench.sock");
        let mut command = command(kind, &owner, &socket);
        match kind {
            Kind::Fork => command.arg("server"),
            Kind::Tmux => {
                install::require("tmux");
                let config =
                    "set -g history-limit 10000\nset -g default-size 94x39\nset -g status off\n";
                command
                    .arg("-D")
                    .arg("-f")
                    .arg(owner.write("tmux.conf", config))
            }
        };
        let server = command
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("the server starts");
        until("the server", || UnixStream::connect(&socket).is_ok());
        let started = Self {
            kind,
            owner,
            server,
            socket,
        };
        let pane = match kind {
            Kind::Fork => started.open(),
            Kind::Tmux => started.tmux(&["new-session", "-d", "-P", "-F", "#{pane_id}"]),
        };
        (started, pane)
    }

    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// The fork's reply, unparsed so that a time does not include the parsing.
    pub fn ask(&self, method: &str, params: Value) -> String {
        let mut stream = UnixStream::connect(&self.socket).expect("the fork runs");
        let request = json!({ "id": "bench", "method": method, "params": params });
        stream
            .write_all(format!("{request}\n").as_bytes())
            .expect("the fork reads");
        let mut reply = String::new();
        BufReader::with_capacity(1 << 16, stream)
            .read_line(&mut reply)
            .expect("the fork answers");
        assert!(
            reply.starts_with(r#"{"id":"bench","result""#),
            "{method}: {reply}"
        );
        reply
    }

    fn text_at(&self, pointer: &str, method: &str, params: Value) -> String {
        let reply: Value = serde_json::from_str(&self.ask(method, params)).expect("it is JSON");
        let text = reply["result"].pointer(pointer).and_then(Value::as_str);
        text.expect("the reply has it").to_owned()
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let output = command(self.kind, &self.owner, &self.socket)
            .args(arguments)
            .output()
            .expect("tmux runs");
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub fn open(&self) -> String {
        match self.kind {
            Kind::Fork => self.text_at(
                "/root_pane/pane_id",
                "workspace.create",
                json!({ "cwd": self.owner.project() }),
            ),
            Kind::Tmux => self.tmux(&["new-window", "-d", "-P", "-F", "#{pane_id}"]),
        }
    }

    pub fn enter(&self, pane: &str, line: &str) {
        match self.kind {
            Kind::Fork => self.ask(
                "pane.send_text",
                json!({ "pane_id": pane, "text": format!("{line}\r") }),
            ),
            Kind::Tmux => self.tmux(&["send-keys", "-t", pane, line, "Enter"]),
        };
    }

    pub fn wait_for(&self, pane: &str, text: &str) {
        until(text, || {
            let screen = match self.kind {
                Kind::Fork => self.text_at(
                    "/read/text",
                    "pane.read",
                    json!({ "pane_id": pane, "source": "visible" }),
                ),
                Kind::Tmux => self.tmux(&["capture-pane", "-p", "-t", pane]),
            };
            screen.contains(text)
        });
    }

    /// A window in which the pane keeps its size.
    pub fn attach(&self) -> Window {
        let mut command = command(self.kind, &self.owner, &self.socket);
        let size = match self.kind {
            Kind::Fork => Size {
                rows: 40,
                cols: 120,
            },
            Kind::Tmux => {
                command.arg("attach");
                Size { rows: 39, cols: 94 }
            }
        };
        Window(Terminal::spawn(command, size).expect("the window opens"))
    }
}

impl Drop for Multiplexer {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

fn command(kind: Kind, owner: &Owner, socket: &std::path::Path) -> Command {
    let mut command = owner.command(if kind == Kind::Fork {
        "herdr-fork"
    } else {
        "tmux"
    });
    match kind {
        Kind::Fork => command.env("HERDR_SOCKET_PATH", socket),
        Kind::Tmux => command.arg("-u").arg("-S").arg(socket),
    };
    command
}

/// A window's process, on a terminal that is read as fast as it draws.
pub struct Window(pub Terminal);

impl Window {
    /// Returns when the bytes arrived that made the screen as wanted.
    pub fn wait_until(&mut self, holds: impl Fn(&str) -> bool) -> Instant {
        let (fd, limit) = (
            self.0.fd(),
            Timespec::try_from(PATIENCE).expect("it is short"),
        );
        let mut arrived = Instant::now();
        while !holds(&self.0.screen().read(Read::VISIBLE)) {
            let ready = poll(&mut [PollFd::new(&fd, PollFlags::IN)], Some(&limit));
            assert_ne!(ready, Ok(0), "the window draws nothing more");
            arrived = Instant::now();
            loop {
                match self.0.pump() {
                    Pump::Output => {}
                    Pump::Drained => break,
                    Pump::Closed => panic!("the window has closed"),
                }
            }
        }
        arrived
    }
}

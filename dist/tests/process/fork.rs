//! A fork server in a scratch home, for the `fork_*` modules.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use scripted::{Owner, PATIENCE, eventually, until};
use serde_json::{Value, json};

pub struct Fork {
    pub server: Child,
    pub socket: PathBuf,
    pub owner: Owner,
}

impl Fork {
    /// A server with workspace `w1`, whose pane `w1:p1` has the focus.
    pub fn start() -> Self {
        Self::of(Owner::scripted())
    }

    pub fn of(owner: Owner) -> Self {
        let command = server_command(&owner);
        Self::by(owner, command)
    }

    pub fn by(owner: Owner, command: Command) -> Self {
        let socket = owner.home().join(".config/herdr/herdr.sock");
        let fork = Self {
            server: serve(command, &socket),
            socket,
            owner,
        };
        fork.at_prompt(&fork.call("workspace.create", json!({ "cwd": fork.owner.project() })));
        fork
    }

    /// Waits for the server to exit, and starts another.
    pub fn start_again(&mut self) {
        self.server.wait().unwrap();
        self.server = serve(server_command(&self.owner), &self.socket);
    }

    pub fn state_file(&self) -> PathBuf {
        self.socket.with_added_extension("fork-state.json")
    }

    pub fn connect(&self) -> Lines {
        let stream = UnixStream::connect(&self.socket).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Lines(BufReader::new(stream))
    }

    pub fn send(&self, method: &str, params: Value) -> Lines {
        let mut lines = self.connect();
        lines.write(
            format!(
                "{}\n",
                json!({ "id": "test", "method": method, "params": params })
            )
            .as_bytes(),
        );
        lines
    }

    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        self.send(method, params).result()
    }

    /// The code that a request is refused with.
    #[track_caller]
    pub fn refusal(&self, method: &str, params: Value) -> String {
        self.send(method, params).code()
    }

    #[track_caller]
    pub fn subscribe(&self, subscriptions: Value) -> Lines {
        let mut events = self.send(
            "events.subscribe",
            json!({ "subscriptions": subscriptions }),
        );
        assert_eq!(events.result()["type"], "subscription_started");
        events
    }

    /// The `result` of a command that must succeed.
    #[track_caller]
    pub fn cli(&self, arguments: &[&str]) -> Value {
        self.owner.fork(arguments).success().json()["result"].take()
    }

    /// The pane of a new tab, which does not have the focus.
    pub fn new_tab(&self) -> String {
        self.at_prompt(&self.call("tab.create", json!({})))
    }

    pub fn at_prompt(&self, created: &Value) -> String {
        let pane = created.get("root_pane").unwrap_or(&created["pane"])["pane_id"]
            .as_str()
            .unwrap();
        self.wait_for(pane, "[$#]$");
        pane.to_owned()
    }

    pub fn type_line(&self, pane: &str, line: &str) {
        self.call(
            "pane.send_input",
            json!({ "pane_id": pane, "text": line, "keys": ["enter"] }),
        );
    }

    /// The first line of the pane that matches, once there is one.
    #[track_caller]
    pub fn wait_for(&self, pane: &str, regex: &str) -> String {
        let params = json!({ "pane_id": pane, "source": "recent", "match": { "type": "regex", "value": regex } });
        self.call("pane.wait_for_output", params)["matched_line"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn wait_for_status(&self, target: &str, status: &str) -> Value {
        self.call("agent.wait", json!({ "target": target, "until": [status] }))["agent"].take()
    }

    /// Starts `claude` under a name in a new tab, and returns its pane.
    pub fn hire(&self, name: &str, arguments: &[&str]) -> String {
        let pane = self.new_tab();
        let start = [
            "agent",
            "start",
            name,
            "--kind",
            "claude",
            "--pane",
            &pane,
            "--timeout",
            "80000",
            "--",
        ];
        assert_eq!(
            self.cli(&[&start, arguments].concat())["agent"]["interactive_ready"],
            true
        );
        pane
    }

    pub fn snapshot(&self) -> Value {
        self.call("session.snapshot", json!({}))["snapshot"].take()
    }

    /// The content of a file in the project, once it ends with `end`.
    pub fn file_ending(&self, name: &str, end: &str) -> String {
        let read = || {
            fs::read_to_string(self.owner.project().join(name))
                .ok()
                .filter(|text| text.ends_with(end))
        };
        eventually(&format!("{name} to end with {end:?}"), read)
    }
}

impl Drop for Fork {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

/// Puts a shell script on the owner's `PATH`, in place of any program of that name.
pub fn script(owner: &Owner, name: &str, body: &str) -> PathBuf {
    // Written by another process: a file that this one holds open for writing while a test in
    // another thread forks cannot be run.
    let (draft, path) = (
        owner.write("draft", format!("#!/bin/sh\n{body}\n")),
        owner.bin().join(name),
    );
    fs::remove_file(&path).ok();
    owner.run("cp").args(&[&draft, &path]).output().success();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// With all features on, whatever this test run was told.
pub fn server_command(owner: &Owner) -> Command {
    let mut command = owner.command("herdr-fork");
    command.arg("server").env_remove("HERDR_FORK_FEATURES");
    command
}

pub fn serve(mut command: Command, socket: &Path) -> Child {
    let mut server = command
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    until("the server to listen", || {
        assert_eq!(server.try_wait().unwrap(), None, "the server exited");
        UnixStream::connect(socket).is_ok()
    });
    server
}

/// One field of each record in a list.
pub fn column(records: &Value, field: &str) -> Value {
    records
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record[field].clone())
        .collect()
}

pub struct Lines(pub BufReader<UnixStream>);

impl Lines {
    /// The server may refuse and hang up before it has read everything.
    pub fn write(&mut self, bytes: &[u8]) {
        self.0.get_mut().write_all(bytes).ok();
    }

    /// The next line, or null after a hang-up.
    #[track_caller]
    pub fn line(&mut self) -> Value {
        let mut line = String::new();
        match self.0.read_line(&mut line).expect("a line in time") {
            0 => Value::Null,
            _ => serde_json::from_str(&line).unwrap(),
        }
    }

    #[track_caller]
    pub fn result(&mut self) -> Value {
        let mut response = self.line();
        assert!(response["result"].is_object(), "{response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn code(&mut self) -> String {
        let response = self.line();
        let Some(code) = response["error"]["code"].as_str() else {
            panic!("not refused: {response}")
        };
        code.to_owned()
    }
}

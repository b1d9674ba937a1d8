//! An owner with one agent, ada, and what they do to her.

use std::ops::Deref;

use scripted::{Output, Owner, until};
use serde_json::Value;

pub struct Seat {
    owner: Owner,
    pub harness: &'static str,
    /// The lane that a hire asks for.
    lane: Option<&'static str>,
}

impl Deref for Seat {
    type Target = Owner;

    fn deref(&self) -> &Owner {
        &self.owner
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.clankie(&["peek", "ada"]).stdout);
        }
    }
}

impl Seat {
    pub fn of(owner: Owner, harness: &'static str) -> Self {
        Self {
            owner,
            harness,
            lane: None,
        }
    }

    pub fn claude() -> Self {
        Self::of(Owner::real(), "claude")
    }

    pub fn codex() -> Self {
        Self::of(Owner::real(), "codex")
    }

    pub fn pi() -> Self {
        Self::of(Owner::builder().plugged().build(), "pi")
    }

    pub fn opencode() -> Self {
        Self::of(Owner::builder().plugged().build(), "opencode")
    }

    pub fn claude_typed() -> Self {
        Self::claude().typed()
    }

    pub fn codex_typed() -> Self {
        Self::codex().typed()
    }

    pub fn old_claude() -> Self {
        Self::of(Owner::builder().old_claude().build(), "claude")
    }

    pub fn typed(mut self) -> Self {
        self.lane = Some("terminal");
        self
    }

    #[track_caller]
    pub fn is_native(&self) -> bool {
        self.seat("ada").expect("ada has a seat")["control"]["lane"] == "native"
    }

    pub fn scripted() -> Self {
        Self::of(Owner::scripted(), "claude")
    }

    pub fn is_claude(&self) -> bool {
        self.harness == "claude"
    }

    #[track_caller]
    pub fn hire_with(&self, name: &str, options: &[&str]) -> Output {
        self.json_run(&["hire", name, "--harness", self.harness])
            .args(&Vec::from_iter(
                self.lane.map(|lane| format!("--lane={lane}")),
            ))
            .args(options)
            .output()
    }

    #[track_caller]
    pub fn start(&self) {
        self.hire_with("ada", &[]).success();
    }

    /// Queues a message whatever the seat is doing, and gives its id.
    #[track_caller]
    pub fn queue(&self, text: &str) -> String {
        id(&self.json(&["send", "ada", text, "--queue"]))
    }

    /// Sends a message, and returns once it is proved and the model has it.
    #[track_caller]
    pub fn begin(&self, text: &str) -> String {
        let id = self.send("ada", text);
        self.wait_for_prompt(text.trim());
        until("proof", || {
            self.seat("ada").unwrap()["lastMessage"]["state"] == "delivered"
        });
        id
    }

    #[track_caller]
    pub fn ended(&self, id: &str) -> Value {
        let waited = self.json_run(&["wait", id]).output();
        assert!(waited.json()["results"].is_array(), "{waited}");
        let message = waited.json()["results"][0]["message"].take();
        waited.exits(i32::from(message["state"] != "answered"));
        message
    }

    #[track_caller]
    pub fn expect_reply(&self, id: &str, reply: &str) {
        let message = self.ended(id);
        assert!(
            message["state"] == "answered" && message["reply"] == reply,
            "{message}"
        );
    }

    #[track_caller]
    pub fn expect_state(&self, id: &str, state: &str) {
        let message = self.ended(id);
        assert!(
            message["state"] == state && message["reply"].is_null(),
            "{message}"
        );
    }

    /// Asserts that a wait on the message exits 3, and that the model has not seen `cue`.
    #[track_caller]
    pub fn expect_held(&self, id: &str, cue: &str) {
        let waited = self.json_run(&["wait", id]).output().exits(3);
        assert_eq!(self.times_taken(cue), 0, "{waited}");
    }

    pub fn times_taken(&self, cue: &str) -> usize {
        self.prompts()
            .iter()
            .filter(|prompt| prompt.contains(cue))
            .count()
    }

    #[track_caller]
    pub fn keys(&self, keys: &[&str]) {
        self.json_run(&["keys", "ada"])
            .args(keys)
            .output()
            .success();
    }

    #[track_caller]
    pub fn pane(&self) -> String {
        let seat = self.seat("ada").expect("ada has a seat");
        seat["paneId"].as_str().unwrap().to_owned()
    }

    /// Types into the pane as the owner, past Clankie, and waits until it shows.
    #[track_caller]
    pub fn type_in(&self, text: &str) {
        self.fleet(&["pane", "send-text", &self.pane(), text])
            .success();
        self.wait_for_screen(text.trim());
    }

    /// Sends a prompt as the owner. It is pasted, since Codex takes an Enter that follows quick
    /// typing for part of a paste.
    #[track_caller]
    pub fn submit(&self, text: &str) {
        let paste = format!("\x1b[200~{text}\x1b[201~");
        self.fleet(&["pane", "send-text", &self.pane(), &paste])
            .success();
        self.wait_for_screen(text.trim());
        self.keys(&["enter"]);
    }

    /// Runs a slash command as the owner.
    #[track_caller]
    pub fn slash(&self, command: &str) {
        self.wait_for_status("ada", "idle");
        // OpenCode's list of completions lags behind quick typing, and Enter picks from it.
        if self.harness == "opencode" {
            return drop(self.json(&["send", "ada", command, "--command"]));
        }
        self.type_in(command);
        // Codex takes an Enter that follows typing at once for part of a paste.
        self.keys(&["right", "enter"]);
    }

    #[track_caller]
    pub fn screen(&self) -> String {
        self.json(&["peek", "ada"])["text"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn wait_for_screen(&self, text: &str) {
        until(&format!("{text:?} on the screen"), || {
            self.screen().contains(text)
        });
    }

    /// Waits for a dialog whose text has this in it, as the harness itself tells it.
    #[track_caller]
    pub fn dialog(&self, text: &str) -> Value {
        scripted::eventually(&format!("a dialog with {text:?}"), || {
            let dialog = self.seat("ada")?["dialog"].take();
            (dialog["tool"].is_string() && dialog["text"].as_str()?.contains(text))
                .then_some(dialog)
        })
    }

    #[track_caller]
    pub fn answer(&self, words: &[&str]) -> Output {
        self.json_run(&["answer", "ada"]).args(words).output()
    }

    /// The texts of ada's thread that have this role.
    #[track_caller]
    pub fn thread(&self, role: &str) -> Vec<String> {
        let thread = self.json(&["thread", "ada"]);
        let entries = thread["entries"].as_array().unwrap().iter();
        let text = |entry: &Value| entry["text"].as_str().unwrap().to_owned();
        entries
            .filter(|entry| entry["role"] == role)
            .map(text)
            .collect()
    }

    /// The id in the name of each of the harness's transcripts.
    pub fn conversations(&self) -> Vec<String> {
        let folder = self.home().join(if self.is_claude() {
            ".claude/projects"
        } else {
            ".codex/sessions"
        });
        let found = self
            .run("find")
            .args(&[folder])
            .args(&["-name", "*.jsonl"])
            .output()
            .success();
        let id = |path: &str| {
            path.strip_suffix(".jsonl")
                .map(|it| it[it.len() - 36..].to_owned())
        };
        found.stdout.lines().filter_map(id).collect()
    }

    /// Puts a script in the place of a program, which runs `first` and then the program itself.
    pub fn wrap(&self, program: &str, first: &str) {
        let (link, real) = (
            self.bin().join(program),
            format!("{}/{program}", self.folder("real")),
        );
        std::fs::rename(&link, &real).unwrap();
        std::fs::write(
            &link,
            format!("#!/bin/sh\n{first}\n'{real}' \"$@\"\nexit\n"),
        )
        .unwrap();
        std::fs::set_permissions(&link, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .unwrap();
    }

    /// The processes in the foreground of ada's pane.
    #[track_caller]
    pub fn foreground(&self) -> Vec<u32> {
        let info = self
            .fleet(&["pane", "process-info", "--pane", &self.pane()])
            .success()
            .json();
        let processes = info["result"]["process_info"]["foreground_processes"].as_array();
        let pid = |process: &Value| process["pid"].as_u64().unwrap() as u32;
        processes.expect("a list").iter().map(pid).collect()
    }
}

/// The id of the message in a command's result.
#[track_caller]
pub fn id(result: &Value) -> String {
    let id = result["message"]["id"].as_str();
    id.unwrap_or_else(|| panic!("no message in {result}"))
        .to_owned()
}

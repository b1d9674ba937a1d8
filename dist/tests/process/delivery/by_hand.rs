//! Typing to an agent that the owner started in a shell, and beside the owner's own keys.

use std::sync::{Arc, Mutex};

use scripted::process::{Signal, signal};
use scripted::{eventually, until};
use serde_json::{Value, json};

use super::contract;
use super::seat::Seat;
use crate::binding::Own;
use crate::crew_support::list;

/// Holds each request of one method on its way to the server, until it is dropped.
struct Delay {
    seen: Arc<Mutex<bool>>,
    _release: std::sync::mpsc::Sender<()>,
}

impl Delay {
    fn of(method: &'static str, ada: &Seat, server: &Own) -> Self {
        let (seen, (release, released)) = (Arc::new(Mutex::new(false)), std::sync::mpsc::channel());
        let (shared, released) = (seen.clone(), Mutex::new(released));
        let before = move |request: &Value| {
            if request["method"] == method {
                *shared.lock().unwrap() = true;
                let _ = released.lock().unwrap().recv();
            }
        };
        crate::relay::bind(ada, &server.socket, before, |_| {});
        Self {
            seen,
            _release: release,
        }
    }

    fn wait(&self) {
        until("the request", || *self.seen.lock().unwrap());
    }
}

/// Starts ada's harness from `shell`, and gives the pane.
fn start_in_shell(ada: &Seat, server: &Own, shell: &str) -> String {
    let created = server.herdr(&[
        "workspace",
        "create",
        "--cwd",
        ada.project().to_str().unwrap(),
    ]);
    let pane = created["result"]["root_pane"]["pane_id"].as_str().unwrap();
    server.herdr(&["pane", "run", pane, &format!("exec {shell}")]);
    let alone = if ada.is_claude() { "" } else { "--no-daemon" };
    server.herdr(&["pane", "run", pane, &format!("{} {alone}", ada.harness)]);
    let name = eventually("the agent", || Some(ada.seats().pop()?["name"].take()));
    ada.wait_for_status(name.as_str().unwrap(), "idle");
    server.herdr(&["agent", "rename", pane, "ada"]);
    until("its name", || {
        ada.seat("ada").is_some_and(|it| it["status"] == "idle")
    });
    pane.to_owned()
}

contract!(a_long_message_arrives_whole_a_line_at_a_time: claude, codex);
fn a_long_message_arrives_whole_a_line_at_a_time(ada: Seat) {
    // Stock herdr has no such paste, so the server has its features in both runs.
    let server = Own::start_guarded(&ada, "mine");
    ada.json(&["herdr", "set", "--socket", server.socket.to_str().unwrap()]);
    start_in_shell(&ada, &server, "sh");
    let text = String::from_iter((0..2000).map(|it| format!("Line {it} of many\n\n"))) + "The end";
    let sent = ada
        .json_run(&["send", "ada", "-", "--wait"])
        .stdin(text.clone());
    assert_eq!(sent.output().success().json()["message"]["reply"], "ok");
    assert!(matches!(&ada.prompts()[..], [only] if only.contains(&text)));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn no_shell_runs_a_line_of_a_paste_that_its_agent_left_unread() {
    for shell in ["sh", "bash --norc", "zsh", "fish"] {
        let ada = Seat::scripted();
        let server = Own::start_guarded(&ada, "mine");
        ada.json(&["herdr", "set", "--socket", server.socket.to_str().unwrap()]);
        let pane = start_in_shell(&ada, &server, shell);
        let agent = ada.foreground()[0];
        // So long a paste is still going in when the agent has read this much of it.
        let read = || {
            let counts = std::fs::read_to_string(format!("/proc/{agent}/io")).unwrap();
            counts
                .split_whitespace()
                .nth(1)
                .unwrap()
                .parse::<u64>()
                .unwrap()
        };
        let (before, text) = (read(), "touch ran.txt\n".repeat(18_000));
        let _sending = ada.json_run(&["send", "ada", "-"]).stdin(text).start();
        while read() < before + 2_000 {
            std::thread::yield_now();
        }
        assert!(signal(agent, Signal::KILL));
        until("the loss", || ada.seat("ada").is_none());
        // A line feed ends a line even if the agent has left the terminal raw.
        until("the shell to run a line of the owner's", || {
            server.herdr(&["pane", "send-text", &pane, "touch mine.txt\n"]);
            ada.project().join("mine.txt").exists()
        });
        assert!(!ada.project().join("ran.txt").exists(), "{shell}");
    }
}

contract!(a_key_that_is_not_drawn_yet_joins_no_message: claude_typed, codex_typed);
fn a_key_that_is_not_drawn_yet_joins_no_message(ada: Seat) {
    let server = Own::start_guarded(&ada, "mine");
    let enter = Delay::of("pane.submit", &ada, &server);
    ada.start();
    let pane = ada.pane();
    let mut info = server.herdr(&["pane", "process-info", "--pane", &pane]);
    let processes = info["result"]["process_info"]["foreground_processes"].take();
    let harness = Vec::from_iter(
        list(&processes)
            .iter()
            .map(|it| it["pid"].as_u64().unwrap() as u32),
    );
    let sending = ada.json_run(&["send", "ada", "whole", "--wait"]).start();
    enter.wait();
    // A stopped harness draws nothing, so the screen cannot tell of the key.
    harness.iter().for_each(|it| _ = signal(*it, Signal::STOP));
    server.herdr(&["pane", "send-text", &pane, "mine"]);
    let request = json!({"pane_id": pane, "guard": {}});
    let client = herdr_api::Client::new(&server.socket);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let refused = runtime.block_on(client.call::<Value>("pane.submit", request));
    assert_eq!(refused.unwrap_err().code(), Some("guard_failed"));
    drop(enter);
    harness.iter().for_each(|it| _ = signal(*it, Signal::CONT));
    sending.finish().exits(3);
    assert_eq!(ada.seat("ada").unwrap()["attention"]["kind"], "draft");
    assert_eq!(ada.prompts(), [""; 0]);
}

//! What the tests of a crew share.

use scripted::{Owner, eventually};
use serde_json::{Value, json};

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The directive that runs a command in the agent's own shell.
pub fn run(command: &str) -> String {
    format!("@@run:{}", json!(command))
}

/// Has an agent run `clankie --json COMMAND`, and gives the result.
#[track_caller]
pub fn as_agent(owner: &Owner, name: &str, command: &str) -> Value {
    let line = format!("clankie --json {command} || true");
    let reply = owner.ask(name, &format!("Run {}", run(&line)));
    serde_json::from_str(&reply).unwrap_or_else(|_| panic!("`{command}` printed {reply:?}"))
}

/// A thread, as `role: text` lines.
#[track_caller]
pub fn thread(owner: &Owner, name: &str) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let line = |entry: &Value| format!("{}: {}", word(&entry["role"]), word(&entry["text"]));
    let thread = owner.json(&["thread", name]);
    list(&thread["entries"]).iter().map(line).collect()
}

/// Waits until a thread has a line that holds `text`, and gives that line.
#[track_caller]
pub fn wait_for_entry(owner: &Owner, name: &str, text: &str) -> String {
    eventually(&format!("{text:?} in {name}'s thread"), || {
        thread(owner, name).into_iter().find(|it| it.contains(text))
    })
}

/// A message once it has settled, however it did.
#[track_caller]
pub fn settled(owner: &Owner, id: &str) -> Value {
    owner.json_run(&["wait", id]).output().json()["results"][0]["message"].take()
}

pub fn times_taken(owner: &Owner, text: &str) -> usize {
    let prompts = owner.prompts();
    prompts.iter().filter(|it| it.contains(text)).count()
}

/// The command line of a process.
#[track_caller]
pub fn command_line(owner: &Owner, pid: u32) -> String {
    let arguments = ["-ww", "-o", "args=", "-p", &pid.to_string()];
    owner.run("ps").args(&arguments).output().stdout
}

/// Replaces the service with one that kills itself at `point`, and gives its process.
#[track_caller]
pub fn doom(owner: &Owner, point: &str) -> u32 {
    let restart = owner.json_run(&["restart"]).env("CLANKIE_CRASH_AT", point);
    restart.output().success().json()["pid"].as_u64().unwrap() as u32
}

#[track_caller]
pub fn wait_for_death(pid: u32) {
    scripted::until("a process to end", || !scripted::process::is_alive(pid));
}

/// Opens a shell in the fleet, as the owner would by hand, and gives its pane.
#[track_caller]
pub fn new_pane(owner: &Owner) -> String {
    // The system's profile resets `PATH`, and only the scratch harnesses may be found first.
    owner.write(".profile", format!("PATH={:?}:$PATH\n", owner.bin()));
    let made = owner.fleet(&["workspace", "create", "--cwd", &owner.folder("api")]);
    let pane = &made.success().json()["result"]["root_pane"]["pane_id"];
    pane.as_str().unwrap().to_owned()
}

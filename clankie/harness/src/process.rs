//! Finding a harness among a pane's processes, and asking a program for its release.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use clankie_local::herdr::Process;
use clankie_local::platform;
use semver::Version;

/// The outermost process that runs one of these programs. An agent may start another of its kind,
/// and a wrapper script of the same name runs as its interpreter.
pub fn outermost(foreground: &[Process], programs: &[&str]) -> Option<u32> {
    const INTERPRETERS: [&str; 5] = ["sh", "bash", "zsh", "python", "python3"];
    let is_one_of =
        |names: &[&str], path: &String| names.contains(&path.rsplit('/').next().unwrap_or(path));
    let runs_it = |it: &&Process| is_one_of(programs, it.argv.first().unwrap_or(&it.name));
    let interprets_it = |it: &&Process| matches!(&it.argv[..], [first, script, ..] if is_one_of(&INTERPRETERS, first) && is_one_of(programs, script));
    let found: Vec<u32> = foreground.iter().filter(runs_it).map(|it| it.pid).collect();
    // A script of that name is usually a wrapper, so it counts only while it has started no other.
    if found.is_empty() {
        return foreground.iter().find(interprets_it).map(|it| it.pid);
    }
    found.iter().copied().find(|&pid| {
        !platform::lineage(pid)
            .skip(1)
            .take(if found.len() > 1 { 8 } else { 0 })
            .any(|ancestor| found.contains(&ancestor))
    })
}

pub fn version(program: &Path) -> Option<Version> {
    // In a pane's foreground it would be taken for an agent.
    let output = Command::new(program)
        .process_group(0)
        .arg("--version")
        .stdin(Stdio::null())
        .output();
    version_in(&String::from_utf8(output.ok()?.stdout).ok()?)?
        .parse()
        .ok()
}

/// The release in what `--version` printed.
pub fn version_in(said: &str) -> Option<&str> {
    let mut words = said.split_whitespace().map(|it| it.trim_start_matches('v'));
    words.find(|it| it.starts_with(|first: char| first.is_ascii_digit()))
}

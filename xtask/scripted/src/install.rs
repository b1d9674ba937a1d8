//! The programs that tests need: the pinned harnesses, the scripted agent and system tools.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub const CLAUDE_VERSION: &str = "2.1.285";
pub const CODEX_VERSION: &str = "0.177.3";
const PINS: [(&str, &str); 2] = [
    ("@anthropic-ai/claude-code", CLAUDE_VERSION),
    ("@openai/codex", CODEX_VERSION),
];

/// Names a scripted agent that is already built.
pub const AGENT_VARIABLE: &str = "SCRIPTED_AGENT";

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("xtask/scripted is two deep")
}

/// The folder of the running program's profile, such as `target/debug`.
pub fn profile_folder() -> PathBuf {
    let program = env::current_exe().expect("the running program has a path");
    let folder = program
        .ancestors()
        .skip(1)
        .find(|folder| !folder.ends_with("deps"));
    folder
        .expect("the running program is in a folder")
        .to_owned()
}

/// The folder that holds the pinned `claude` and `codex`, which are installed if they are missing.
pub fn harnesses() -> Result<PathBuf> {
    let folder = profile_folder().with_file_name("harnesses");
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("install.lock"))?;
    lock.lock()?;
    let programs = folder.join("node_modules/.bin");
    // npm lays the packages out before it finishes them, so a stopped install can look whole.
    let unfinished = folder.join("unfinished");
    let pinned = |(name, version): &(&str, &str)| {
        let manifest = fs::read(folder.join("node_modules").join(name).join("package.json"));
        let manifest = serde_json::from_slice::<Value>(&manifest.unwrap_or_default());
        manifest.is_ok_and(|manifest| manifest["version"] == *version)
    };
    if PINS.iter().all(pinned) && !unfinished.exists() {
        return Ok(programs);
    }

    eprintln!(
        "Installing Claude Code {CLAUDE_VERSION} and Codex {CODEX_VERSION} in {}",
        folder.display()
    );
    fs::write(&unfinished, "")?;
    fs::remove_dir_all(folder.join("node_modules")).ok();
    let manifest = json!({"private": true, "dependencies": Value::from_iter(PINS),
        "allowScripts": {PINS[0].0: true}});
    fs::write(folder.join("package.json"), manifest.to_string())?;
    let output = Command::new("npm")
        .args(["install", "--no-audit", "--no-fund", "--no-package-lock"])
        .current_dir(&folder)
        .output()
        .context("cannot run npm: install Node.js 20 or later, from https://nodejs.org")?;
    ensure!(
        output.status.success(),
        "npm failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    fs::remove_file(unfinished)?;
    Ok(programs)
}

/// The scripted agent. Cargo builds no program of a dev-dependency, so a plain `cargo test`
/// builds it here, once.
pub fn agent() -> &'static Path {
    static AGENT: OnceLock<PathBuf> = OnceLock::new();
    AGENT.get_or_init(|| {
        if let Some(built) = env::var_os(AGENT_VARIABLE) {
            return built.into();
        }
        let output = Command::new(env!("CARGO"))
            .args([
                "build",
                "--quiet",
                "--package",
                "scripted",
                "--bin",
                "scripted-agent",
            ])
            .current_dir(workspace())
            .stdin(Stdio::null())
            .output()
            .expect("cargo runs");
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        profile_folder()
            .with_file_name("debug")
            .join("scripted-agent")
    })
}

pub fn find(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH")?;
    env::split_paths(&path)
        .map(|folder| folder.join(program))
        .find(|file| file.is_file())
}

/// Where a system tool such as tmux, zsh, fish or chromium is. Panics with how to get it.
#[track_caller]
pub fn require(program: &str) -> PathBuf {
    let Some(found) = find(program) else {
        panic!(
            "this test needs {program} on PATH: `apt-get install {program}` or `brew install {program}`"
        );
    };
    found
}

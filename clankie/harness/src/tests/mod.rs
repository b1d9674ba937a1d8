//! The harnesses against recordings of the real programs.

mod launch;
mod plugged;
mod screens;
mod sessions;
mod transcripts;
mod typing;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::claude::Claude;
use super::codex::Codex;
use super::*;

/// Those that have a terminal lane.
const TYPED: &[&dyn Harness] = &[&Claude, &Codex];

fn fixture(harness: &dyn Harness, file: &str) -> String {
    let version = match harness.name() {
        "claude" => "claude-2.1.285".into(),
        name => format!("{name}-{}", harness.tested_version()),
    };
    let path: PathBuf = [env!("CARGO_MANIFEST_DIR"), "tests/fixtures", &version, file]
        .iter()
        .collect();
    std::fs::read_to_string(path).unwrap()
}

#[derive(Deserialize)]
struct Recording {
    title: String,
    cursor: (u16, u16),
}

fn recordings(harness: &dyn Harness) -> BTreeMap<String, Recording> {
    serde_json::from_str(&fixture(harness, "screens.json")).unwrap()
}

fn input(harness: &dyn Harness, name: &str) -> Input {
    view(harness, name).input
}

fn view(harness: &dyn Harness, name: &str) -> View {
    let recording = &recordings(harness)[name];
    let screen = Screen {
        ansi: &fixture(harness, &format!("screens/{name}.ansi")),
        title: &recording.title,
        cursor: Some(recording.cursor),
    };
    harness.look(&screen)
}

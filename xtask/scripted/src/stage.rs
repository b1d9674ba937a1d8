//! The folder that a test shares with the scripted model and agents: gates, and a log of prompts.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::script::quote;

#[derive(Clone, Debug)]
pub struct Stage(PathBuf);

/// A prompt that the scripted model or a scripted agent took.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taken {
    pub text: String,
    /// The scripted agent's process. The model cannot tell.
    pub pid: Option<u32>,
    /// It came as a channel event.
    pub channel: bool,
}

impl Stage {
    /// Tells a scripted agent where its stage is.
    pub const VARIABLE: &str = "SCRIPTED_STAGE";

    pub fn at(folder: impl Into<PathBuf>) -> Stage {
        Stage(folder.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Releases whatever waits at this gate, now or later.
    pub fn open(&self, gate: &str) {
        fs::write(self.gate(gate), "").expect("the stage is writable");
    }

    /// Every prompt so far, in order. A harness's retry of one that failed does not count.
    pub fn taken(&self) -> Vec<Taken> {
        let Ok(log) = File::open(self.log()) else {
            return Vec::new();
        };
        log.lock_shared().expect("the log can be locked");
        let entries = serde_json::Deserializer::from_reader(std::io::BufReader::new(log));
        entries
            .into_iter()
            .map(|entry| entry.expect("the log is whole"))
            .collect()
    }

    /// A stage that is gone holds nobody, so that no thread outlives its test.
    pub(crate) fn is_open(&self, gate: &str) -> bool {
        self.gate(gate).exists() || !self.0.exists()
    }

    pub(crate) fn waiting_command(&self, gate: &str) -> String {
        let gate = quote(&self.gate(gate).to_string_lossy());
        format!("until [ -e {gate} ]; do sleep 0.05; done")
    }

    pub(crate) fn record(&self, taken: &Taken) -> std::io::Result<()> {
        let mut log = File::options().create(true).append(true).open(self.log())?;
        log.lock()?;
        log.write_all((serde_json::to_string(taken)? + "\n").as_bytes())
    }

    fn gate(&self, name: &str) -> PathBuf {
        self.0.join(format!("gate-{name}"))
    }

    fn log(&self) -> PathBuf {
        self.0.join("prompts.jsonl")
    }
}

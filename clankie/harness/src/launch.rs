//! What a harness is started with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clankie_core::model::LaneKind;
use clankie_local::paths::Paths;

/// Variables of another terminal, which a harness would take for its own.
const OF_TERMINALS: &[&str] = &[
    "COLUMNS",
    "LINES",
    "ITERM_SESSION_ID",
    "KITTY_WINDOW_ID",
    "STY",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMUX",
    "TMUX_PANE",
    "WEZTERM_PANE",
    "ZELLIJ",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
];

/// Variables that mark a process as the child of an agent or of another terminal, and that a new
/// harness must not inherit.
pub fn inherited() -> impl Iterator<Item = &'static str> {
    let marks = crate::ALL.iter().flat_map(|harness| harness.child_marks());
    marks
        .chain(OF_TERMINALS)
        .copied()
        .chain([crate::plugin::VARIABLE])
}

/// Whether a seat with an environment of its own still gets this variable of the fleet's.
pub fn survives(name: &str) -> bool {
    let mut starts = crate::ALL
        .iter()
        .flat_map(|harness| harness.own_variables());
    clankie_local::environment::is_kept(name) || starts.any(|it| name.starts_with(it))
}

/// Where a harness runs, which decides the settings and files that it reads.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub directory: &'a Path,
    /// The owner's `--env` values.
    pub environment: &'a BTreeMap<String, String>,
}

impl Place<'_> {
    /// A value from the harness's environment, if it is text.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let value = self
            .environment
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok());
        value.filter(|it| !it.is_empty())
    }

    /// A path from the harness's environment, which is this process's own but for `--env`.
    pub(crate) fn variable(&self, name: &str) -> Option<PathBuf> {
        let given = self.environment.get(name).map(Into::into);
        let value = given.or_else(|| std::env::var_os(name));
        value
            .filter(|it| !it.is_empty())
            .map(|it| self.directory.join(it))
    }
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub paths: &'a Paths,
    pub program: &'a Path,
    pub place: Place<'a>,
    pub model: Option<&'a str>,
    /// The owner's own arguments.
    pub arguments: &'a [String],
    /// The id of the conversation to resume.
    pub resume: Option<&'a str>,
    /// It goes on in a copy of that conversation.
    pub fork: bool,
    /// Who the worker is. It goes beside the system prompt, never into a message.
    pub introduction: &'a str,
    /// For a captain, the program whose `mcp` command serves its tools.
    pub tools: Option<&'a Path>,
}

impl Launch<'_> {
    /// The program and its arguments, for a seat on `lane`.
    pub fn command(&self, harness: &dyn crate::Harness, lane: LaneKind) -> Vec<String> {
        let mut command = Vec::new();
        if lane == LaneKind::Native && harness.bridge().is_some() {
            let clankie = self.paths.bin().join("clankie").display().to_string();
            command.extend([
                clankie,
                "seat-bridge".into(),
                harness.name().into(),
                "--".into(),
            ]);
        }
        command.push(self.program.display().to_string());
        command.extend(harness.arguments(self, lane));
        command
    }
}

//! Clankie's own herdr server, in private XDG folders.

use std::path::PathBuf;
use std::process::Command;

use clankie_core::failure::Result;
use clankie_core::model::HerdrSettings;

use crate::paths::{Paths, sibling};

/// Each variable that is private to the server, and its folder.
pub const PRIVATE: [(&str, &str); 3] = [
    ("XDG_CONFIG_HOME", "config"),
    ("XDG_STATE_HOME", "state"),
    ("XDG_RUNTIME_DIR", "run"),
];

/// What a herdr pane tells its programs about itself.
pub const PANE_VARIABLES: [&str; 7] = [
    "HERDR_ENV",
    "HERDR_SESSION",
    "HERDR_SOCKET_PATH",
    "HERDR_PANE_ID",
    "HERDR_TAB_ID",
    "HERDR_WORKSPACE_ID",
    "HERDR_BIN_PATH",
];

pub fn binary(settings: &HerdrSettings) -> Result<PathBuf> {
    settings
        .binary
        .clone()
        .map_or_else(|| sibling("herdr-fork"), Ok)
}

/// Gives a herdr command the bundled server's folders.
pub fn make_private(command: &mut Command, paths: &Paths) {
    command.env_remove("HERDR_CONFIG_PATH");
    command.envs(PRIVATE.map(|(variable, part)| (variable, paths.herdr(part))));
}

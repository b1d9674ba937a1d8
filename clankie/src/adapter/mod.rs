//! The Claude worker plugin, and which lane a seat's messages take.

use std::path::PathBuf;

use crate::failure::Result;
use crate::model::{Control, TerminalReason};
use crate::paths::{Paths, replace_file};

macro_rules! embedded {
    ($($file:literal),*) => { [$(($file, include_str!(concat!("../../plugin/", $file)))),*] };
}

/// Writes the `clankie` marketplace into the state folder, whose path outlives an update.
pub fn install(paths: &Paths) -> Result<()> {
    let files = embedded![
        ".claude-plugin/marketplace.json",
        "clankie-worker/.claude-plugin/plugin.json",
        "clankie-worker/hooks/hooks.json"
    ];
    files
        .iter()
        .try_for_each(|(file, text)| replace_file(&marketplace(paths).join(file), text, 0o600))
}

fn marketplace(paths: &Paths) -> PathBuf {
    paths.state.join("plugin")
}

pub fn plugin(paths: &Paths) -> PathBuf {
    marketplace(paths).join("clankie-worker")
}

pub fn control(paths: &Paths, harness: &str) -> Control {
    if harness != "claude" {
        return Control::Terminal {
            reason: TerminalReason::NoAdapter,
            detail: format!("Clankie has no adapter for {harness}."),
            fix: "None is needed: messages are typed into its terminal.".to_owned(),
        };
    }
    Control::Terminal {
        reason: TerminalReason::ConsentRequired,
        detail: "clankie-worker@clankie is not installed.".to_owned(),
        fix: format!(
            "Run `claude plugin marketplace add {}` and `claude plugin install \
             clankie-worker@clankie`, then approve its channel in Claude's managed settings.",
            crate::herdr::quote(marketplace(paths))
        ),
    }
}

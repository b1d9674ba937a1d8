//! The Claude worker plugin, and which lane a seat's messages take.

mod consent;
pub mod verdict;

use std::path::{Path, PathBuf};

pub use consent::consent;

use clankie_core::failure::Result;
use clankie_core::model::Recipe;
use clankie_core::model::{Control, TerminalReason};
use clankie_local::paths::{Paths, replace_file};

/// The plugin as Claude names it.
pub const PLUGIN: &str = "clankie-worker@clankie";

macro_rules! embedded {
    ($($file:literal),*) => { [$(($file, include_str!(concat!("../plugin/", $file)))),*] };
}

/// Writes the `clankie` marketplace into the state folder, whose path outlives an update, and
/// beside it the plugin with its hooks only.
pub fn install(paths: &Paths) -> Result<()> {
    let hooks = embedded![
        "clankie-worker/.claude-plugin/plugin.json",
        "clankie-worker/hooks/hooks.json"
    ];
    let rest = embedded![
        ".claude-plugin/marketplace.json",
        "clankie-worker/.mcp.json"
    ];
    let write = |folder: &Path, files: &[(&str, &str)]| {
        files
            .iter()
            .try_for_each(|(file, text)| replace_file(&folder.join(file), text, 0o600))
    };
    write(&paths.state.join("inline"), &hooks)?;
    write(&marketplace(paths), &[hooks, rest].concat())
}

fn marketplace(paths: &Paths) -> PathBuf {
    paths.state.join("plugin")
}

/// The plugin with no channel server, which needs no consent. Claude loads it in place of an
/// installed one of the same name, so no hook runs twice.
pub fn plugin(paths: &Paths) -> PathBuf {
    paths.state.join("inline/clankie-worker")
}

/// The lane of a seat that is about to be launched.
pub fn control(paths: &Paths, recipe: &Recipe) -> Control {
    if recipe.harness != "claude" {
        return no_adapter(&recipe.harness);
    }
    let is_settings = |word: &String| word.split('=').next() == Some("--settings");
    match consent(paths, &recipe.env, &recipe.directory) {
        // Claude keeps only the last `--settings`, and the owner's come first in importance.
        Control::Adapter if recipe.arguments.iter().any(is_settings) => Control::Terminal {
            reason: TerminalReason::ChannelUnavailable,
            detail: "Its own --settings leaves no way to enable the plugin.".to_owned(),
            fix: "Put those settings in one of Claude's settings files, and hire it again."
                .to_owned(),
        },
        control => control,
    }
}

/// The lane of an agent that Clankie did not launch.
pub fn hand_started(paths: &Paths, harness: &str, directory: &Path) -> Control {
    if harness != "claude" {
        return no_adapter(harness);
    }
    match consent(paths, &Default::default(), directory) {
        Control::Adapter => Control::Terminal {
            reason: TerminalReason::ChannelUnavailable,
            detail: "It was started by hand, without the channel.".to_owned(),
            fix: "None is needed. A seat that `clankie hire` starts gets the channel.".to_owned(),
        },
        control => control,
    }
}

/// The lane of a seat whose channel turned out not to work.
pub fn fallback(detail: &str) -> Control {
    Control::Terminal {
        reason: TerminalReason::ChannelUnavailable,
        detail: detail.to_owned(),
        fix: "None is needed: messages are typed into its terminal. Channels need a signed-in \
              Claude Code that has them; the next hire, move or resume tries again."
            .to_owned(),
    }
}

fn no_adapter(harness: &str) -> Control {
    Control::Terminal {
        reason: TerminalReason::NoAdapter,
        detail: format!("Clankie has no adapter for {harness}."),
        fix: "None is needed: messages are typed into its terminal.".to_owned(),
    }
}

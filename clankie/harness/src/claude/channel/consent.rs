//! Whether the owner has let Claude take Clankie's channel. This only ever reads.

use std::path::Path;

use clankie_core::model::{Control, TerminalReason};
use clankie_local::herdr::quote;
use clankie_local::paths::Paths;
use serde_json::Value;

use crate::Place;
use crate::claude::plugin::{ID as PLUGIN, marketplace};
use crate::claude::settings::{self, read};

const APPROVAL: &str = r#"{"channelsEnabled": true, "allowedChannelPlugins": [{"marketplace": "clankie", "plugin": "clankie-worker"}]}"#;

/// The channel if a Claude in this place has the owner's consent; else what is missing, and both
/// steps that give it.
pub fn consent(paths: &Paths, place: Place) -> Control {
    let claude = match place.variable("CLAUDE_CONFIG_DIR") {
        Some(folder) => format!("CLAUDE_CONFIG_DIR={} claude", quote(&folder)),
        None => "claude".to_owned(),
    };
    let Err(detail) =
        installed(&settings::home(place), place.directory).and_then(|()| approved(place))
    else {
        return Control::CHANNEL;
    };
    let fix = format!(
        "1. Install the plugin, disabled: `{claude} plugin marketplace add {} && {claude} plugin \
         install {PLUGIN} && {claude} plugin disable {PLUGIN}`. 2. As an administrator, approve \
         its channel in {}: {APPROVAL}",
        quote(marketplace(paths)),
        settings::managed_files(place)[0].display()
    );
    Control::terminal(TerminalReason::ConsentRequired, detail, fix)
}

fn installed(config: &Path, directory: &Path) -> Result<(), String> {
    let record = read(&config.join("plugins/installed_plugins.json"))?;
    let installs = list(&record["plugins"][PLUGIN]);
    let applies = |install: &Value| {
        let project = install["projectPath"].as_str();
        project.is_none_or(|project| directory.starts_with(project))
    };
    match installs {
        [] => Err(format!("{PLUGIN} is not installed.")),
        _ if installs.iter().any(applies) => Ok(()),
        _ => Err(format!("{PLUGIN} is installed for another project only.")),
    }
}

/// As Claude merges them: the last value of a switch wins, and lists add up.
fn approved(place: Place) -> Result<(), String> {
    let (mut enabled, mut allowed) = (false, false);
    for file in settings::managed_files(place) {
        let settings = read(&file)?;
        enabled = settings
            .get("channelsEnabled")
            .map_or(enabled, |it| *it == true);
        allowed |= list(&settings["allowedChannelPlugins"])
            .iter()
            .any(|it| it["marketplace"] == "clankie" && it["plugin"] == "clankie-worker");
    }
    match (enabled, allowed) {
        (true, true) => Ok(()),
        (false, _) => Err("Claude's managed settings do not set channelsEnabled to true.".into()),
        (true, false) => Err(format!(
            "Claude's managed settings do not list {PLUGIN} in allowedChannelPlugins."
        )),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

//! Whether the owner has let Claude take Clankie's channel. This only ever reads.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use clankie_core::model::{Control, TerminalReason};
use clankie_local::herdr::quote;
use clankie_local::paths::Paths;
use serde_json::Value;

use super::{PLUGIN, marketplace};

const MANAGED: &str = match cfg!(target_os = "macos") {
    true => "/Library/Application Support/ClaudeCode",
    false => "/etc/claude-code",
};
const APPROVAL: &str = r#"{"channelsEnabled": true, "allowedChannelPlugins": [{"marketplace": "clankie", "plugin": "clankie-worker"}]}"#;

/// `Adapter` if a Claude in `directory`, with `env` on top of this process's variables, has the
/// owner's consent; else what is missing, and both steps that give it.
pub fn consent(paths: &Paths, env: &BTreeMap<String, String>, directory: &Path) -> Control {
    let variable = |name: &str| {
        let value = env.get(name).map(Into::into).or(std::env::var_os(name));
        value
            .filter(|it| !it.is_empty())
            .map(|it| directory.join(it))
    };
    let (config, claude) = match variable("CLAUDE_CONFIG_DIR") {
        Some(folder) => {
            let claude = format!("CLAUDE_CONFIG_DIR={} claude", quote(&folder));
            (folder, claude)
        }
        None => (
            variable("HOME").unwrap_or_default().join(".claude"),
            "claude".to_owned(),
        ),
    };
    let managed = variable("CLANKIE_MANAGED_SETTINGS_DIR").unwrap_or_else(|| MANAGED.into());
    let Err(detail) = installed(&config, directory).and_then(|()| approved(&managed)) else {
        return Control::Adapter;
    };
    Control::Terminal {
        reason: TerminalReason::ConsentRequired,
        detail,
        fix: format!(
            "1. Install the plugin, disabled: `{claude} plugin marketplace add {} && {claude} \
             plugin install {PLUGIN} && {claude} plugin disable {PLUGIN}`. 2. As an \
             administrator, approve its channel in {}: {APPROVAL}",
            quote(marketplace(paths)),
            managed.join("managed-settings.json").display()
        ),
    }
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
fn approved(managed: &Path) -> Result<(), String> {
    let entries = std::fs::read_dir(managed.join("managed-settings.d"));
    let mut files: Vec<PathBuf> = (entries.into_iter().flatten().flatten())
        .filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.ends_with(".json") && !name.starts_with('.')
        })
        .map(|entry| entry.path())
        .collect();
    files.sort();
    files.insert(0, managed.join("managed-settings.json"));
    let (mut enabled, mut allowed) = (false, false);
    for file in files {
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

/// Null for a file that is missing or blank.
fn read(file: &Path) -> Result<Value, String> {
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => read.map_err(|error| format!("{} cannot be read: {error}.", file.display()))?,
    };
    match encoding_rs::UTF_8.decode(&bytes).0.trim() {
        "" => Ok(Value::Null),
        text => serde_json::from_str(text)
            .map_err(|error| format!("{} is not valid JSON: {error}.", file.display())),
    }
}

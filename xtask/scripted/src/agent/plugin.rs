//! Plugins, and their hooks.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, thread};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::options::{Options, read_json};
use super::turn::shell;
use crate::model::list;

pub const ROOT: &str = "CLAUDE_PLUGIN_ROOT";

pub struct Plugin {
    pub name: String,
    pub root: PathBuf,
    pub manifest: Value,
    hooks: Value,
}

impl Plugin {
    /// Those of `--plugin-dir`, then installed ones that `--settings` enables.
    pub fn all(options: &Options) -> Result<Vec<Plugin>> {
        let installed = read_json(&options.config.join("plugins/installed_plugins.json"));
        let enabled = options.settings["enabledPlugins"]
            .as_object()
            .into_iter()
            .flatten();
        let enabled = enabled
            .filter(|(_, on)| **on == true)
            .filter_map(|(id, _)| {
                installed["plugins"][id][0]["installPath"]
                    .as_str()
                    .map(PathBuf::from)
            });
        let mut plugins: Vec<Plugin> = Vec::new();
        for root in options.plugin_folders.iter().cloned().chain(enabled) {
            let manifest = read_json(&root.join(".claude-plugin/plugin.json"));
            let name = manifest["name"].as_str().unwrap_or_default().to_owned();
            ensure!(!name.is_empty(), "{} is not a plugin", root.display());
            if plugins.iter().all(|plugin| plugin.name != name) {
                let hooks = read_json(&root.join("hooks/hooks.json"))["hooks"].take();
                plugins.push(Plugin {
                    name,
                    root,
                    manifest,
                    hooks,
                });
            }
        }
        Ok(plugins)
    }

    /// Replaces `${NAME}` and `${NAME:-default}`.
    pub fn expand(&self, text: &str) -> String {
        let mut parts = text.split("${");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |expanded, part| {
            let (variable, rest) = part.split_once('}').unwrap_or((part, ""));
            let (name, default) = variable.split_once(":-").unwrap_or((variable, ""));
            let value = match name {
                ROOT => self.root.to_string_lossy().into_owned(),
                _ => env::var(name).unwrap_or_else(|_| default.to_owned()),
            };
            expanded + &value + rest
        })
    }

    /// As in Claude Code, a hook that fails stops nothing, and one for a permission runs while its
    /// dialog shows. `hear` gets what that one prints.
    pub fn run_hooks(
        &self,
        event: &str,
        body: &Value,
        hear: impl Fn(Value) + Clone + Send + 'static,
    ) {
        let decides = event == "PermissionRequest";
        for hook in list(&self.hooks[event])
            .iter()
            .flat_map(|group| list(&group["hooks"]))
        {
            let line = hook["command"].as_str().unwrap_or_default();
            let mut command = match hook["args"].as_array() {
                Some(_) => program(hook, |text| self.expand(text)),
                None => shell(line),
            };
            command.env(ROOT, &self.root).stdin(Stdio::piped());
            let output = if decides {
                Stdio::piped()
            } else {
                Stdio::null()
            };
            let Ok(mut child) = command.stdout(output).stderr(Stdio::null()).spawn() else {
                continue;
            };
            let (body, hear) = (body.to_string(), hear.clone());
            let finish = move || {
                child
                    .stdin
                    .take()
                    .map(|mut stdin| stdin.write_all(body.as_bytes()));
                let output = child.wait_with_output().map(|it| it.stdout);
                serde_json::from_slice(&output.unwrap_or_default())
                    .map(hear)
                    .ok();
            };
            if decides || hook["async"] == true {
                thread::spawn(finish);
            } else {
                finish();
            }
        }
    }
}

/// The command of a `{command, args, env}` object.
pub fn program(config: &Value, expand: impl Fn(&str) -> String) -> Command {
    let text = |value: &Value| expand(value.as_str().unwrap_or_default());
    let mut command = Command::new(text(&config["command"]));
    command.args(list(&config["args"]).iter().map(text));
    let variables = config["env"].as_object().into_iter().flatten();
    command.envs(variables.map(|(name, value)| (name, text(value))));
    command
}

//! The agent's arguments, faults and folders.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::install::OLD_CLAUDE_VERSION;

#[derive(Default)]
pub struct Options {
    pub folder: PathBuf,
    pub home: PathBuf,
    /// `~/.claude`, or `CLAUDE_CONFIG_DIR`.
    pub config: PathBuf,
    trust_file: PathBuf,
    pub resume: Option<String>,
    pub session_id: Option<String>,
    pub plugin_folders: Vec<PathBuf>,
    /// Such as `plugin:NAME@MARKETPLACE`.
    pub channels: Vec<String>,
    pub settings: Value,
    pub mcp_configs: Vec<Value>,
    pub skips_permissions: bool,
    pub faults: Faults,
}

impl Options {
    /// Gives nothing when the arguments only asked for the version.
    pub fn parse() -> Result<Option<Options>> {
        let home = PathBuf::from(env::var_os("HOME").context("HOME is not set")?);
        let config = env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let faults = env::var(super::FAULTS).unwrap_or_default();
        let mut options = Options {
            folder: env::current_dir()?,
            trust_file: config.as_ref().unwrap_or(&home).join(".claude.json"),
            config: config.unwrap_or_else(|| home.join(".claude")),
            home,
            faults: Faults(faults.split(',').map(str::to_owned).collect()),
            ..Options::default()
        };
        let mut arguments =
            env::args()
                .skip(1)
                .flat_map(|argument| match argument.split_once('=') {
                    Some((flag, value)) if flag.starts_with("--") => {
                        vec![flag.into(), value.into()]
                    }
                    _ => vec![argument],
                });
        while let Some(flag) = arguments.next() {
            let mut value = || {
                arguments
                    .next()
                    .with_context(|| format!("{flag} needs a value"))
            };
            match flag.as_str() {
                "--version" | "-v" => {
                    println!("{OLD_CLAUDE_VERSION} (Claude Code)");
                    return Ok(None);
                }
                "--resume" | "-r" => options.resume = Some(value()?),
                "--session-id" => options.session_id = Some(value()?),
                "--plugin-dir" => options.plugin_folders.push(value()?.into()),
                "--channels" => options.channels.push(value()?),
                "--settings" => options.settings = json_or_file(&value()?)?,
                "--mcp-config" => options.mcp_configs.push(json_or_file(&value()?)?),
                "--dangerously-skip-permissions" => options.skips_permissions = true,
                "--append-system-prompt" | "--model" => drop(value()?),
                "plugin" => {
                    bail!("the scripted agent installs no plugins: use the real Claude Code")
                }
                _ => {}
            }
        }
        Ok(Some(options))
    }

    pub fn is_trusted(&self) -> bool {
        let projects = &read_json(&self.trust_file)["projects"];
        let trusted = |folder: &Path| projects[&*folder.to_string_lossy()][TRUSTED] == true;
        self.folder.ancestors().any(trusted)
    }

    pub fn trust(&self) -> Result<()> {
        let mut config = read_json(&self.trust_file);
        config["projects"][&*self.folder.to_string_lossy()][TRUSTED] = true.into();
        replace(&self.trust_file, &config)
    }
}

const TRUSTED: &str = "hasTrustDialogAccepted";

fn json_or_file(argument: &str) -> Result<Value> {
    if argument.starts_with('{') {
        return Ok(serde_json::from_str(argument)?);
    }
    Ok(serde_json::from_slice(
        &fs::read(argument).with_context(|| argument.to_owned())?,
    )?)
}

/// Null where there is no such file.
pub fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

/// Writes a file so that nobody reads half of it.
pub fn replace(file: &Path, content: &Value) -> Result<()> {
    let draft = file.with_extension(format!("{}.tmp", std::process::id()));
    crate::home::write(&draft, content.to_string())?;
    Ok(fs::rename(draft, file)?)
}

#[derive(Default)]
pub struct Faults(Vec<String>);

impl Faults {
    fn position(&self, name: &str) -> Option<usize> {
        self.0
            .iter()
            .position(|fault| fault.split(':').next() == Some(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    pub fn argument(&self, name: &str) -> Option<&str> {
        Some(self.0[self.position(name)?].split_once(':')?.1)
    }

    /// Uses up a fault that happens once.
    pub fn take(&mut self, name: &str) -> bool {
        self.position(name)
            .map(|index| self.0.remove(index))
            .is_some()
    }
}

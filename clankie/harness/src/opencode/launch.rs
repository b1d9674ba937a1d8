//! OpenCode's command line, and the settings that load the plugin.

use std::path::Path;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::LaneKind;
use clankie_local::paths::tilde;
use serde_json::{Map, Value, json};

use super::PLUGIN;
use crate::Launch;
use crate::arguments::take;
use crate::process::version;

/// Settings that OpenCode lays over the owner's files. Its list of plugins adds to theirs.
const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

/// The plugin's option that keeps what the owner had there.
const OWNERS: &str = "ownersSettings";

pub fn check_version(program: &Path) -> Result<()> {
    match version(program) {
        Some(found) if found.major < 2 => Err(Failure::new(
            Reason::HarnessUnavailable,
            format!(
                "{} is OpenCode {found}, and Clankie works only with OpenCode 2",
                tilde(program)
            ),
            "run `npm uninstall -g opencode-ai`, then `npm install -g @opencode/cli`",
        )),
        _ => Ok(()),
    }
}

pub fn obstacle(arguments: &[String]) -> Option<String> {
    let servers = take(&mut arguments.to_vec(), &["--server"]);
    (!servers.is_empty()).then(|| "With --server, its turns would run outside its pane.".into())
}

pub fn arguments(launch: &Launch) -> Vec<String> {
    // The shared server would run turns outside the pane, without its environment or the plugin.
    let owners = launch.arguments.iter().filter(|it| *it != "--standalone");
    let resume = launch.resume.into_iter().flat_map(|it| ["--session", it]);
    let ours = ["--standalone"].into_iter().chain(resume).map(Into::into);
    ours.chain(owners.cloned()).collect()
}

pub fn reusable(arguments: &[String]) -> Vec<String> {
    let mut arguments = arguments.to_vec();
    take(&mut arguments, &["--session", "-s", "--prompt"]);
    arguments.retain(|it| !["--continue", "-c"].contains(&it.as_str()));
    arguments
}

/// A captain hands its variables on to its hires, with what Clankie made of this one.
fn without_ours(settings: String) -> Option<String> {
    let parsed: Value = serde_json::from_str(&settings).unwrap_or_default();
    let last = parsed["plugins"].as_array().and_then(|it| it.last());
    match last.and_then(|it| it["options"].get(OWNERS)) {
        Some(owners) => owners.as_str().map(Into::into),
        None => Some(settings),
    }
}

pub fn variables(launch: &Launch, lane: LaneKind) -> Result<Vec<(String, String)>> {
    let owners = launch.place.text(SETTINGS).and_then(without_ours);
    let unreadable = |error: serde_json::Error| {
        Failure::new(
            Reason::InvalidRequest,
            format!("Clankie cannot add its plugin to {SETTINGS}: {error}"),
            "make it a JSON object without comments, or move it to opencode.json",
        )
    };
    let mut settings: Map<String, Value> =
        serde_json::from_str(owners.as_deref().unwrap_or("{}")).map_err(unreadable)?;
    let listed = settings.remove("plugins").unwrap_or(json!([]));
    let mut plugins: Vec<Value> = serde_json::from_value(listed).map_err(unreadable)?;
    let folder = PLUGIN.folder(launch.paths);
    plugins.push(json!({"package": folder.to_string_lossy(), "options": {OWNERS: owners}}));
    settings.insert("plugins".into(), plugins.into());
    if let Some(model) = launch.model {
        if !model.contains('/') {
            return Err(Failure::new(
                Reason::InvalidRequest,
                format!("OpenCode names a model with its provider, and {model:?} has none"),
                "give PROVIDER/MODEL, as `opencode models` lists them",
            ));
        }
        settings.insert("model".into(), model.into());
    }
    let own = json!({"resume": launch.resume, "fork": launch.fork});
    Ok(vec![
        (SETTINGS.into(), Value::from(settings).to_string()),
        PLUGIN.settings(launch, lane, own),
    ])
}

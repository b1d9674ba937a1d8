//! Codex's command line, as the terminal lane runs it. The bridge divides it between two programs.

use std::path::Path;

use super::instructions;
use crate::Launch;
use crate::arguments::take;

pub const CHILD_MARKS: &[&str] = &[
    "CODEX_CI",
    "CODEX_MANAGED_BY_NPM",
    "CODEX_MANAGED_PACKAGE_ROOT",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_TOOL_CALL_ID",
    "CODEX_VERSION",
    // Without colour, a box's hint could not be told from a draft.
    "NO_COLOR",
];

const UPDATE_CHECK: &str = "check_for_update_on_startup";

/// A `wait` takes as long as the work does, and Codex would give up on it after a minute.
const TOOL_SECONDS: u32 = 7 * 24 * 3600;

pub fn arguments(launch: &Launch) -> Vec<String> {
    let mut arguments: Vec<String> = Vec::new();
    arguments.extend(launch.resume.into_iter().flat_map(|id| {
        [
            if launch.fork { "fork" } else { "resume" }.into(),
            id.into(),
        ]
    }));
    arguments.extend_from_slice(launch.arguments);
    // Ours go last, where they apply to a subcommand too and win over the same setting.
    let at = arguments
        .iter()
        .position(|it| it == "--")
        .unwrap_or(arguments.len());
    let mut ours: Vec<String> = Vec::new();
    // A shared daemon would run the turn outside the pane, without its environment.
    if !arguments.iter().any(|it| it == "--no-daemon") {
        ours.push("--no-daemon".into());
    }
    // It would ask which directory is meant, where the conversation began in another.
    if launch.resume.is_some() && take(&mut launch.arguments.to_vec(), &["--cd", "-C"]).is_empty() {
        ours.extend(["--cd".into(), launch.place.directory.display().to_string()]);
    }
    // Its offer of an update would stop every hire after each of its releases.
    if !arguments.iter().any(|it| it.contains(UPDATE_CHECK)) {
        ours.extend(["-c".into(), format!("{UPDATE_CHECK}=false")]);
    }
    // Codex refuses an option that is given twice.
    if take(&mut launch.arguments.to_vec(), &["--model", "-m"]).is_empty() {
        ours.extend(
            launch
                .model
                .into_iter()
                .flat_map(|it| ["--model".into(), it.into()]),
        );
    }
    ours.extend(
        instructions::setting(launch)
            .into_iter()
            .flat_map(|it| ["-c".into(), it]),
    );
    arguments.splice(at..at, ours);
    arguments
}

pub fn captain_arguments(clankie: &Path) -> Vec<String> {
    let command = clankie.to_string_lossy();
    // Codex passes a server only the variables that it is told to. The server needs its pane's
    // and Clankie's, and a service that it starts hands the rest on to the agents.
    let mut variables: Vec<String> = std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .chain(["HERDR_PANE_ID", "HERDR_SOCKET_PATH", "CLANKIE_STATE_HOME"].map(Into::into))
        .collect();
    variables.sort();
    variables.dedup();
    let settings: [(_, toml::Value); 4] = [
        ("command", command.as_ref().into()),
        ("args", vec!["mcp"].into()),
        ("env_vars", variables.into()),
        ("tool_timeout_sec", TOOL_SECONDS.into()),
    ];
    let setting = |(key, value)| ["-c".into(), format!("mcp_servers.clankie.{key}={value}")];
    settings.into_iter().flat_map(setting).collect()
}

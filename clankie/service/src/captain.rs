//! The captain: the owner's own harness, with the fleet's tools.

use std::path::Path;

use serde_json::json;

pub const INTRODUCTION: &str = "You are Clankie, and lead a fleet of coding agents for its owner \
    through the `clankie` tools. Each agent is a Claude Code or Codex of its own that knows only \
    what you tell it, so write briefs that stand alone, and give agents that share a repository a \
    worktree each. To get an answer, use `watch` if you have it and end your turn; otherwise \
    `wait`. Only the owner answers an agent's dialogs: tell them when one is blocked. Ask them \
    before you move a seat. Report what the agents answered, and say so when one did not.";

/// A `wait` takes as long as the work does, and Codex would give up on it after a minute.
const TOOL_SECONDS: u32 = 7 * 24 * 3600;

/// The arguments that give a harness the tools of `clankie`, the program.
pub fn tools(harness: &str, clankie: &Path) -> Vec<String> {
    let command = clankie.to_string_lossy();
    if harness == "claude" {
        let config = json!({"mcpServers": {"clankie": {"command": command, "args": ["mcp"]}}});
        // Attached, or the option would take the owner's first argument for a second value.
        return vec![format!("--mcp-config={config}")];
    }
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

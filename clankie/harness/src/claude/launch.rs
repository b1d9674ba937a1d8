//! Claude's command line.

use clankie_core::model::LaneKind;

use super::{plugin, settings};
use crate::Launch;
use crate::arguments::{introduce, take};

pub const CHILD_MARKS: &[&str] = &[
    // With the first three, a new Claude saves no transcript.
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_SESSION",
    "AI_AGENT",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SESSION_KIND",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_EFFORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_JOB_DIR",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PROJECT_DIR",
];

pub fn arguments(launch: &Launch, lane: LaneKind) -> Vec<String> {
    let mut owners = launch.arguments.to_vec();
    let mut arguments = match lane {
        // `--channels` takes any number of values, so it must not come last.
        LaneKind::Channel => vec![
            "--channels".into(),
            format!("plugin:{}", plugin::ID),
            "--settings".into(),
            serde_json::json!({"enabledPlugins": {plugin::ID: true}}).to_string(),
        ],
        _ if settings::forbids_plugin_folders(launch.place) => Vec::new(),
        lane => vec![
            "--plugin-dir".into(),
            plugin::folder(launch.paths, lane).display().to_string(),
        ],
    };
    if !launch.introduction.is_empty() {
        // Claude keeps only the last use of this option.
        let appended = take(&mut owners, &["--append-system-prompt"]).pop();
        let prompt = introduce(appended, launch.introduction);
        arguments.extend(["--append-system-prompt".into(), prompt]);
    }
    for (option, value) in [("--model", launch.model), ("--resume", launch.resume)] {
        arguments.extend(value.into_iter().flat_map(|it| [option.into(), it.into()]));
    }
    arguments.extend(launch.fork.then(|| "--fork-session".into()));
    arguments.extend(owners);
    arguments
}

//! Claude Code.

pub mod channel;
mod record;
mod screen;
mod session;
mod transcript;
mod typing;

use std::time::Duration;

use super::arguments::{introduce, take};
use super::{Draft, Harness, Launch, Place, Process, Reader, Screen, Session, View};

pub struct Claude;

impl Harness for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn tested_version(&self) -> &'static str {
        "2.1.285"
    }

    fn arguments(&self, launch: &Launch) -> Vec<String> {
        let mut owners = launch.arguments.to_vec();
        let mut arguments = match launch.channel {
            // `--channels` takes any number of values, so it must not come last.
            Some(plugin) => vec![
                "--channels".into(),
                format!("plugin:{plugin}"),
                "--settings".into(),
                serde_json::json!({"enabledPlugins": {plugin: true}}).to_string(),
            ],
            None => vec!["--plugin-dir".into(), launch.plugin.display().to_string()],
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
        arguments.extend(owners);
        arguments
    }

    fn reusable_arguments(&self, arguments: &[String]) -> Vec<String> {
        let mut arguments = arguments.to_vec();
        let choosing = ["--resume", "-r", "--session-id", "--from-pr", "--teleport"];
        take(&mut arguments, &choosing);
        arguments.retain(|it| !["--continue", "-c", "--fork-session"].contains(&it.as_str()));
        arguments
    }

    fn warm_up(&self) -> Duration {
        // Its offer to change the permission mode comes about a quarter of a second late.
        Duration::from_millis(500)
    }

    fn wire_text(&self, text: &str, place: &Place) -> String {
        typing::wire_text(text, place)
    }

    fn look(&self, screen: &Screen) -> View {
        screen::look(screen)
    }

    fn holds(&self, draft: &Draft, wire: &str) -> bool {
        typing::holds(draft, wire)
    }

    fn clearing_keys(&self, _wire: &str) -> Vec<&'static str> {
        // Each deletes a row or a newline. Claude drops a burst of 64 or more unread.
        // In Vim's normal mode the cursor is on the last character, which only Ctrl-K takes.
        [&["ctrl+k"][..], &["ctrl+u"; 30]].concat()
    }

    fn process(&self, foreground: &[Process]) -> Option<u32> {
        super::outermost(foreground, &["claude", "claude.exe"])
    }

    fn session(&self, pid: u32) -> Option<Session> {
        session::of(pid)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<transcript::Transcript>::default()
    }
}

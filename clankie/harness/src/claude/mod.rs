//! Claude Code.

mod channel;
mod checks;
mod dialogs;
mod launch;
mod limits;
mod notes;
mod outlook;
mod plugin;
mod record;
mod request;
mod sandbox;
mod screen;
mod session;
mod settings;
mod transcript;
mod turn;
mod typing;

use std::path::Path;
use std::time::Duration;

use clankie_core::failure::Result;
use clankie_core::feed::Ending;
use clankie_core::finding::Findings;
use clankie_core::model::{Capabilities, Decision, Hook, LaneKind, Request, TurnEnd, TurnId};
use clankie_local::paths::Paths;
use clankie_local::sandbox::Policy;
use semver::Version;
use serde_json::Value;

pub(crate) use transcript::Transcript;

use crate::arguments::take;
use crate::feed::Jsonl;
use crate::{Channel, Draft, Feed, Harness, Launch, Place, Process, Screen, Session, Start, View};

const FIRST_WITH_MODS: Version = Version::new(2, 1, 287);

pub struct Claude;

impl Harness for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn tested_version(&self) -> &'static str {
        "2.1.358"
    }

    fn confine(&self, place: Place, arguments: &[String], policy: &Policy) -> Result<Vec<String>> {
        sandbox::confine(place, arguments, policy)
    }

    fn outlook(&self, place: Place, root: &Path, arguments: &[String]) -> crate::Outlook {
        outlook::outlook(place, root, arguments)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            terminal: true,
            channel: true,
            permissions: true,
            resets: true,
            costs: true,
        }
    }

    fn install(&self, paths: &Paths) -> Result<()> {
        plugin::install(paths)
    }

    fn examine(&self, paths: &Paths, found: &mut Findings) {
        checks::examine(paths, found);
    }

    fn arguments(&self, launch: &Launch, lane: LaneKind) -> Vec<String> {
        launch::arguments(launch, lane)
    }

    fn captain_arguments(&self, clankie: &Path) -> Vec<String> {
        let server = serde_json::json!({"command": clankie.to_string_lossy(), "args": ["mcp"]});
        // Attached, or the option would take the owner's first argument for a second value.
        vec![format!(
            "--mcp-config={}",
            serde_json::json!({"mcpServers": {"clankie": server}})
        )]
    }

    fn options(&self) -> crate::Options {
        crate::Options {
            flags: "--allow-account-switch --allow-dangerously-skip-permissions \
                --ax-screen-reader --background --bare --bg --brief --chrome --continue -c \
                --dangerously-skip-permissions --desktop --disable-slash-commands \
                --exclude-dynamic-system-prompt-sections --fork-session \
                --forward-subagent-text --ide --include-hook-events \
                --include-partial-messages --no-chrome --no-session-persistence --print -p \
                --replay-user-messages --restricted --safe-mode --strict-mcp-config --tmux \
                --verbose",
            lists: "--add-dir --allowed-tools --allowedTools --betas --channels \
                --disallowed-tools --disallowedTools --file --mcp-config --tools",
        }
    }

    fn reusable_arguments(&self, arguments: &[String]) -> Vec<String> {
        let mut arguments = arguments.to_vec();
        let choosing = ["--resume", "-r", "--session-id", "--from-pr", "--teleport"];
        take(&mut arguments, &choosing);
        arguments.retain(|it| !["--continue", "-c", "--fork-session"].contains(&it.as_str()));
        arguments
    }

    fn drop_directory(&self, arguments: &mut Vec<String>) {
        take(arguments, &["--worktree", "-w"]);
    }

    fn child_marks(&self) -> &'static [&'static str] {
        launch::CHILD_MARKS
    }

    fn own_variables(&self) -> &'static [&'static str] {
        &["ANTHROPIC_", "CLAUDE_", "DISABLE_"]
    }

    fn home_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_CONFIG_DIR"]
    }

    fn takes_commands(&self) -> bool {
        true
    }

    fn process(&self, foreground: &[Process]) -> Option<u32> {
        crate::process::outermost(foreground, &["claude", "claude.exe"])
    }

    fn native_obstacle(&self, launch: &Launch) -> Option<String> {
        settings::against_mods(launch.place, launch.arguments)
    }

    fn too_old_for_native(&self, version: &str) -> Option<String> {
        let old = Version::parse(version).is_ok_and(|it| it < FIRST_WITH_MODS);
        old.then(|| format!("Claude Code {version} loads no mods; {FIRST_WITH_MODS} and later do."))
    }

    fn native_text(&self, text: &str) -> String {
        // JavaScript also trims a byte-order mark.
        let blank = |symbol: char| symbol.is_whitespace() || symbol == '\u{feff}';
        match text.trim_start_matches(blank).starts_with('/') {
            true => crate::text::prefixed(text),
            false => text.to_owned(),
        }
    }

    fn channel(&self) -> Option<&'static dyn Channel> {
        Some(&channel::ClaudeChannel)
    }

    fn warm_up(&self) -> Duration {
        // Its offer to change the permission mode comes about a quarter of a second late.
        Duration::from_millis(500)
    }

    fn enter_window(&self) -> Duration {
        // A turn that it starts by itself takes 1.7 s to raise a dialog.
        Duration::from_millis(1300)
    }

    fn dialog_delay(&self) -> Duration {
        // It drops the keys of a dialog's first tenth of a second or so.
        Duration::from_millis(400)
    }

    fn rebound_enter(&self, place: Place) -> Option<std::path::PathBuf> {
        settings::rebound_enter(place)
    }

    fn typed_text(&self, text: &str, place: &Place) -> String {
        typing::wire_text(text, place)
    }

    fn token_variables(&self) -> &'static [&'static str] {
        &["CLAUDE_CODE_OAUTH_TOKEN"]
    }

    fn is_limit_menu(&self, dialog: &clankie_core::model::Dialog) -> bool {
        limits::is_menu(dialog)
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

    fn session(&self, pid: u32) -> Option<Session> {
        session::of(pid)
    }

    fn session_again(&self, pid: u32, last: &Session) -> Option<Session> {
        (last.home.clone()).and_then(|home| session::in_home(pid, home))
    }

    fn feed(&self, start: Start) -> Box<dyn Feed> {
        Jsonl::<Transcript>::open(start)
    }

    fn records_every_turn(&self) -> bool {
        // Esc before any output leaves no record.
        false
    }

    fn hooked_request(&self, fired: &Value) -> Option<Request> {
        request::read(fired)
    }

    fn hook_output(&self, fired: &Value, decision: &Decision) -> Option<Value> {
        request::output(fired, decision)
    }

    fn hooked_ending(&self, hook: &Hook) -> Option<TurnEnd> {
        let ending = match (hook.event.as_str(), &hook.last_message) {
            ("Stop", Some(answer)) => Ending::answered(answer),
            ("StopFailure", Some(error)) => Ending::failed(error),
            ("Interrupt", _) => Ending::interrupted(record::INTERRUPTED),
            _ => return None,
        };
        // Another hook may make the turn go on.
        Some(TurnEnd {
            turn: TurnId(hook.prompt_id.clone()?),
            ending,
            conclusive: false,
        })
    }
}

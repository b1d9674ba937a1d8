//! Claude's channels: an MCP server's notifications, which it takes with the owner's consent.

mod consent;
mod verdict;

use std::path::Path;

use clankie_core::model::{Control, LaneKind, MessageId, TerminalReason};
use clankie_local::paths::Paths;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Channel, ChannelVerdict, Place};

/// Numbers Clankie's events, whose text Claude may escape.
pub const ATTRIBUTE: &str = "clankie_message";

pub struct ClaudeChannel;

impl Channel for ClaudeChannel {
    fn consent(&self, paths: &Paths, place: Place, arguments: &[String]) -> Control {
        let is_settings = |word: &String| word.split('=').next() == Some("--settings");
        match consent::consent(paths, place) {
            // Claude keeps only the last `--settings`, and the owner's come first in importance.
            given if given.lane == LaneKind::Channel && arguments.iter().any(is_settings) => {
                Control::terminal(
                    TerminalReason::ChannelUnavailable,
                    "Its own --settings leaves no way to enable the plugin.",
                    "Put those settings in one of Claude's settings files, and hire it again.",
                )
            }
            control => control,
        }
    }

    fn capability(&self) -> &'static str {
        "claude/channel"
    }

    fn notification(&self, message: &MessageId, text: &str) -> (&'static str, Value) {
        let number = message.row().unwrap_or_default().to_string();
        (
            "notifications/claude/channel",
            json!({"content": text, "meta": {ATTRIBUTE: number}}),
        )
    }

    fn verdict(
        &self,
        pid: u32,
        directory: &Path,
        conversation: Option<&str>,
        since: Timestamp,
        screen: &str,
    ) -> ChannelVerdict {
        use ChannelVerdict::*;
        let logged = conversation.map_or(Silent, |it| verdict::in_log(pid, directory, it, since));
        match (logged, verdict::on_screen(screen)) {
            (Listening, _) => Listening,
            (_, Refused(why)) | (Refused(why), _) => Refused(format!("Claude says: {why}.")),
            (Silent, Silent) => Silent,
            _ => Pending,
        }
    }

    fn fallback(&self, why: &str) -> Control {
        let fix = "None is needed: messages are typed into its terminal. Channels need a signed-in \
                   Claude Code that has them; the next hire, move or resume tries again.";
        Control::terminal(TerminalReason::ChannelUnavailable, why, fix)
    }
}

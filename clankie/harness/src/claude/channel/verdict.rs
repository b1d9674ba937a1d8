//! What Claude says of its channel. It completes the handshake either way, and drops the events
//! of a channel that it has refused without a word to their sender.
//!
//! Its banner tells, unless another notice hides that one. Its log of the MCP server always does.

use std::path::{Path, PathBuf};

use clankie_local::platform::Environment;
use jiff::Timestamp;
use serde::Deserialize;

use crate::ChannelVerdict as Verdict;
use crate::claude::session::slug;

const LOGS: &str = "mcp-logs-plugin-clankie-worker-channel";

pub fn on_screen(screen: &str) -> Verdict {
    const REFUSALS: [&str; 5] = [
        "Channels are not ",
        "--channels blocked",
        "· plugin not installed",
        "approved channels list",
        "approved channels allowlist",
    ];
    let lines = || screen.lines().map(str::trim);
    // A notice has a bar before it in the banner, and nothing before it above the box.
    let notice = |line: &str| {
        let bare = line.starts_with(REFUSALS[0]).then_some(line);
        let words = line.strip_prefix("▎ ").or(bare)?;
        (REFUSALS.iter().any(|it| words.contains(it))).then(|| words.to_owned())
    };
    let hides = |line: &str| line.ends_with("notice hidden") || line.ends_with("notices hidden");
    match lines().find_map(notice) {
        Some(words) => Verdict::Refused(words),
        None if lines().any(hides) => Verdict::Pending,
        None => Verdict::Silent,
    }
}

/// What the Claude with this `pid` has logged about a channel server that started at `since`.
pub fn in_log(pid: u32, directory: &Path, session: &str, since: Timestamp) -> Verdict {
    let Some(cache) = cache(pid) else {
        return Verdict::Silent;
    };
    // Claude cuts a longer name here, and adds a hash.
    let mut slug = slug(&directory.to_string_lossy());
    slug.truncate(200);
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_recent = |file: &std::fs::DirEntry| {
        let changed = file.metadata().and_then(|it| it.modified());
        changed.is_ok_and(|at| {
            Timestamp::try_from(at).is_ok_and(|at| since.duration_since(at).as_secs() < 60)
        })
    };
    let log: String = entries(cache.join("claude-cli-nodejs"))
        .filter(|project| project.file_name().to_string_lossy().starts_with(&slug))
        .flat_map(|project| entries(project.path().join(LOGS)))
        .filter(is_recent)
        .filter_map(|file| std::fs::read_to_string(file.path()).ok())
        .collect();
    judge(&log, session, since)
}

fn cache(pid: u32) -> Option<PathBuf> {
    let environment = Environment::of(pid)?;
    let home = |folder| Some(Path::new(&environment.get("HOME")?).join(folder));
    match environment.get("XDG_CACHE_HOME") {
        _ if cfg!(target_os = "macos") => home("Library/Caches"),
        Some(folder) => Some(folder.into()),
        None => home(".cache"),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    debug: String,
    timestamp: Timestamp,
    session_id: String,
}

fn judge(log: &str, session: &str, since: Timestamp) -> Verdict {
    let lines = log.lines().filter_map(|it| serde_json::from_str(it).ok());
    // Seats share a folder's log, and a resumed conversation keeps its id.
    let own = lines.filter(|line: &Line| line.session_id == session);
    own.fold(Verdict::Silent, |verdict, line| {
        let said = line.debug.strip_prefix("Channel notifications ");
        match said.filter(|_| line.timestamp >= since) {
            Some(said) => match said.strip_prefix("skipped: ") {
                Some(why) => Verdict::Refused(why.to_owned()),
                None => Verdict::Listening,
            },
            None if verdict == Verdict::Silent => Verdict::Pending,
            None => verdict,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_sessions_word_on_this_server_counts() {
        let line = |second: i64, session: &str, debug: &str| {
            let timestamp = Timestamp::from_second(second).unwrap();
            let line =
                serde_json::json!({"debug": debug, "timestamp": timestamp, "sessionId": session});
            format!("{line}\n")
        };
        let judged = |log: &str| judge(log, "ours", Timestamp::from_second(10).unwrap());
        let mut log = line(11, "other", "Channel notifications registered");
        assert_eq!(judged(&log), Verdict::Silent);
        log += &line(1, "ours", "Channel notifications skipped: last time");
        assert_eq!(judged(&log), Verdict::Pending);
        log += &line(12, "ours", "Channel notifications registered");
        log += &line(13, "ours", "notifications/claude/channel: hello");
        assert_eq!(judged(&log), Verdict::Listening);
        log += &line(14, "ours", "Channel notifications skipped: no more");
        assert_eq!(judged(&log), Verdict::Refused("no more".into()));
    }

    #[test]
    fn a_notice_is_told_from_talk_about_one() {
        let words = "Channels are not currently available";
        for notice in [format!("▎ {words}"), format!("{words:>118}")] {
            assert_eq!(on_screen(&notice), Verdict::Refused(words.into()));
        }
        assert_eq!(on_screen(&format!("● It said: {words}")), Verdict::Silent);
        assert_eq!(on_screen("  1 more notice hidden"), Verdict::Pending);
    }
}

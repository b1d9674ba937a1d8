//! Finding a Codex process's conversation among the rollouts that it is writing. It also reads
//! those of other processes, as it starts and for `/resume`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use clankie_core::model::Conversation;
use clankie_local::platform;
use serde::Deserialize;

use crate::Session;

const ID_LENGTH: usize = 36;

#[derive(Deserialize)]
struct FirstLine {
    payload: Meta,
}

#[derive(Deserialize)]
struct Meta {
    thread_source: Option<String>,
}

/// Codex shows a new conversation only from its first prompt on: until then this is `None`, or the
/// one before.
pub fn of(pid: u32) -> Option<Session> {
    let mut open: Vec<Conversation> = platform::files_being_written(pid)
        .into_iter()
        .filter_map(|transcript| {
            let name = transcript.file_name()?.to_str()?;
            let stem = name.strip_prefix("rollout-")?.strip_suffix(".jsonl")?;
            // After an edit of an earlier prompt, the name ends `THREAD_ROLLOUT`.
            let stem = stem.split('_').next()?;
            let id = stem.get(stem.len().checked_sub(ID_LENGTH)?..)?.to_owned();
            Some(Conversation {
                id,
                transcript,
                directory: None,
            })
        })
        .collect();
    if open.len() > 1 {
        // Codex keeps earlier conversations open, and those of side chats and subagents. Ids grow
        // with time, so they settle a tie.
        open.retain(|session| is_main(&session.transcript));
        open.sort_by_cached_key(|session| {
            let written = session.transcript.metadata().and_then(|it| it.modified());
            (written.ok(), session.id.clone())
        });
    }
    Some(Session {
        background: false,
        stop: None,
        home: None,
        conversation: open.pop()?,
        activity: None,
        version: None,
    })
}

fn is_main(rollout: &Path) -> bool {
    let first = File::open(rollout)
        .ok()
        .and_then(|it| BufReader::new(it).lines().next()?.ok());
    let first = first.and_then(|line| serde_json::from_str::<FirstLine>(&line).ok());
    first.is_some_and(|it| it.payload.thread_source.is_none_or(|it| it == "user"))
}

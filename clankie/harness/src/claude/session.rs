//! Finding a Claude process's conversation from the report that it keeps of itself.

use std::fs;
use std::path::{Path, PathBuf};

use clankie_core::model::Conversation;
use clankie_core::seat::Activity;
use clankie_local::platform::{self, Environment, Stamp};
use serde::Deserialize;

use crate::Session;
use crate::feed::entries;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    session_id: String,
    cwd: String,
    status: Option<String>,
    version: Option<String>,
    proc_start: Option<String>,
    started_at: Option<u64>,
    job_id: Option<String>,
    parked_job_id: Option<String>,
}

pub fn of(pid: u32) -> Option<Session> {
    let environment = Environment::of(pid)?;
    let home = match environment.get("CLAUDE_CONFIG_DIR") {
        Some(folder) => PathBuf::from(folder),
        None => Path::new(&environment.get("HOME")?).join(".claude"),
    };
    let report = read(&home.join(format!("sessions/{pid}.json")))?;
    let stamp = Stamp {
        start: report.proc_start.as_deref(),
        millisecond: report.started_at,
    };
    // A Claude that was killed leaves its report, and ids come round again after a reboot.
    if platform::is_namesake(pid, &stamp) {
        return None;
    }
    in_home(pid, home)
}

/// For a process whose report is known to be its own.
pub fn in_home(pid: u32, home: PathBuf) -> Option<Session> {
    let reports = home.join("sessions");
    let mut report = read(&reports.join(format!("{pid}.json")))?;
    // Opening the agents view hands the conversation to a background process, which the pane
    // then only shows.
    let job = report.parked_job_id.take();
    if let Some(job) = &job {
        report = entries(&reports)
            .filter(|path| path.extension().is_some_and(|it| it == "json"))
            .filter_map(|path| read(&path))
            .find(|other| other.job_id.as_ref() == Some(job))?;
    }
    let transcript = transcript(&home.join("projects"), &report);
    Some(Session {
        activity: report.status.as_deref().map(|status| match status {
            // `shell` is a ready box with a command in the background, which may never end.
            "idle" | "shell" => Activity::Idle,
            "waiting" => Activity::Asking,
            _ => Activity::Busy,
        }),
        conversation: Conversation {
            id: report.session_id,
            transcript,
            directory: Some(report.cwd.into()),
        },
        version: report.version,
        home: Some(home),
        stop: job.map(|job| ["stop".into(), job]),
        background: report.status.as_deref() == Some("shell"),
    })
}

fn read(path: &Path) -> Option<Report> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// A directory, as Claude names its folders for it.
pub fn slug(directory: &str) -> String {
    let dashed = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '-',
    };
    directory.encode_utf16().map(dashed).collect()
}

fn transcript(projects: &Path, report: &Report) -> PathBuf {
    let name = format!("{}.jsonl", report.session_id);
    let usual = projects.join(slug(&report.cwd)).join(&name);
    if usual.exists() {
        return usual;
    }
    // Claude shortens a long folder's name, and a conversation may have begun in another folder.
    let mut elsewhere = entries(projects).map(|project| project.join(&name));
    elsewhere.find(|path| path.exists()).unwrap_or(usual)
}

//! A conversation's files: its transcript, and the report of this process's status.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::options::{Options, replace};
use crate::install::OLD_CLAUDE_VERSION;
use crate::model;

pub struct Session {
    id: String,
    folder: PathBuf,
    transcripts: PathBuf,
    report: Option<PathBuf>,
    started: i64,
    /// The record that the next one follows.
    leaf: Option<String>,
    prompt_id: Option<String>,
    /// A prompt's record that is to be written after those that follow it.
    held: Option<Value>,
}

pub fn uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

fn merged(mut base: Value, fields: Value) -> Value {
    if let (Value::Object(base), Value::Object(fields)) = (&mut base, fields) {
        base.extend(fields);
    }
    base
}

impl Session {
    pub fn open(options: &Options) -> Result<Session> {
        let slug = options
            .folder
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let report = options
            .config
            .join(format!("sessions/{}.json", std::process::id()));
        let mut session = Session {
            id: options
                .resume
                .clone()
                .or(options.session_id.clone())
                .unwrap_or_else(uuid),
            folder: options.folder.clone(),
            transcripts: options.config.join("projects").join(slug),
            report: (!options.faults.has("no-report")).then_some(report),
            started: Timestamp::now().as_millisecond(),
            leaf: None,
            prompt_id: None,
            held: None,
        };
        if options.resume.is_some() {
            session.resume()?;
        }
        Ok(session)
    }

    /// Like Claude Code, it makes up an answer for a prompt that a kill left without one.
    fn resume(&mut self) -> Result<()> {
        let missing = format!("No conversation found with session ID: {}", self.id);
        let lines = BufReader::new(File::open(self.transcript()).context(missing)?).lines();
        let records = lines
            .map_while(Result::ok)
            .filter(|line| line.contains("\"parentUuid\""));
        let last: Value = serde_json::from_str(&records.last().unwrap_or("null".into()))?;
        self.leaf = last["uuid"].as_str().map(str::to_owned);
        if last["type"] == "user" && !last.to_string().contains("[Request interrupted") {
            self.synthetic(
                "No response requested.",
                json!({"isApiErrorMessage": false}),
            )?;
        }
        Ok(())
    }

    fn transcript(&self) -> PathBuf {
        self.transcripts.join(format!("{}.jsonl", self.id))
    }

    pub fn clear(&mut self) -> Result<()> {
        (self.id, self.leaf, self.prompt_id) = (uuid(), None, None);
        self.report("idle")
    }

    pub fn report(&self, status: &str) -> Result<()> {
        let Some(file) = &self.report else {
            return Ok(());
        };
        let (pid, now) = (std::process::id(), Timestamp::now().as_millisecond());
        let report = json!({"pid": pid, "sessionId": self.id, "cwd": self.folder,
            "startedAt": self.started, "procStart": crate::process::start_mark(pid),
            "version": OLD_CLAUDE_VERSION, "kind": "interactive", "entrypoint": "cli",
            "status": status, "updatedAt": now, "statusUpdatedAt": now});
        replace(file, &report)
    }

    pub fn hook_body(&self, event: &str, fields: Value) -> Value {
        let mut body = json!({"session_id": self.id, "transcript_path": self.transcript(),
            "cwd": self.folder, "hook_event_name": event});
        if let Some(id) = &self.prompt_id {
            body["prompt_id"] = id.as_str().into();
        }
        merged(body, fields)
    }

    pub fn begin_turn(&mut self) {
        self.prompt_id = Some(uuid());
    }

    /// Keeps a prompt's record back until [`Session::release`].
    pub fn hold_prompt(&mut self, text: &str, fields: Value) {
        let record = self.user_record(json!(text), fields);
        self.held = Some(self.chained(record));
    }

    pub fn release(&mut self) -> Result<()> {
        self.held
            .take()
            .map_or(Ok(()), |record| self.write(&record))
    }

    fn user_record(&self, content: Value, fields: Value) -> Value {
        let record = json!({"type": "user", "promptId": self.prompt_id,
            "message": {"role": "user", "content": content}});
        merged(record, fields)
    }

    pub fn user(&mut self, content: Value, fields: Value) -> Result<()> {
        self.append(self.user_record(content, fields))
    }

    pub fn assistant(&mut self, block: Value, stop_reason: Option<&str>) -> Result<()> {
        self.append(
            json!({"type": "assistant", "message": {"id": model::id("msg"),
            "type": "message", "role": "assistant", "model": "scripted", "content": [block],
            "stop_reason": stop_reason}}),
        )
    }

    /// An assistant's record that no model wrote.
    pub fn synthetic(&mut self, text: &str, fields: Value) -> Result<()> {
        let record = json!({"type": "assistant", "message": {"id": uuid(), "type": "message",
            "role": "assistant", "model": "<synthetic>", "stop_reason": "stop_sequence",
            "content": [{"type": "text", "text": text}]}});
        self.append(merged(record, fields))
    }

    pub fn note_queued(&self, text: &str) -> Result<()> {
        self.write(
            &json!({"type": "queue-operation", "operation": "enqueue", "timestamp": now(),
            "sessionId": self.id, "content": text}),
        )
    }

    pub fn append(&mut self, record: Value) -> Result<()> {
        let record = self.chained(record);
        self.write(&record)
    }

    fn chained(&mut self, record: Value) -> Value {
        let id = uuid();
        let common = json!({"parentUuid": self.leaf.replace(id.clone()), "uuid": id,
            "isSidechain": false, "timestamp": now(), "userType": "external", "entrypoint": "cli",
            "cwd": self.folder, "sessionId": self.id, "version": OLD_CLAUDE_VERSION});
        merged(common, record)
    }

    fn write(&self, record: &Value) -> Result<()> {
        fs::create_dir_all(&self.transcripts)?;
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(self.transcript())?;
        Ok(file.write_all(format!("{record}\n").as_bytes())?)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if let Some(report) = &self.report {
            fs::remove_file(report).ok();
        }
    }
}

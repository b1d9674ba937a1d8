//! One line of Claude's transcript, reduced to its place and its meaning.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::text::{Pattern, pattern};
use crate::{CHANNEL_ATTRIBUTE, Origin};

/// Claude may put these around what was pasted.
static PASTE_TAG: Pattern = pattern!(r#"\n?</?pasted_content id="[0-9a-f]{4}">\n?"#);

pub struct Record {
    pub id: String,
    pub parent: Option<String>,
    /// The turn, on the records that name it.
    pub turn: Option<String>,
    pub meaning: Meaning,
}

pub enum Meaning {
    Prompt {
        text: String,
        origin: Origin,
    },
    /// A slash or shell command, which the model may go on to answer.
    Command,
    /// A prompt that was entered during a turn.
    Joined {
        text: String,
        origin: Origin,
    },
    /// One block of the model's message with this id.
    Said {
        message: String,
        text: String,
    },
    Backgrounded {
        task: String,
    },
    Error(String),
    Interrupted(&'static str),
    Finished {
        background: bool,
    },
    /// Only a link in the chain.
    Link,
}

/// The large parts stay unparsed until they are needed, and cannot spoil the rest of the record.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line<'a> {
    r#type: &'a str,
    subtype: Option<&'a str>,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    logical_parent_uuid: Option<String>,
    prompt_id: Option<String>,
    origin: Option<Source>,
    turn_origin: Option<IgnoredAny>,
    is_sidechain: bool,
    is_meta: bool,
    is_compact_summary: bool,
    is_api_error_message: bool,
    pending_background_agent_count: Option<u32>,
    message: Message<'a>,
    #[serde(borrow)]
    attachment: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_use_result: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message<'a> {
    id: String,
    model: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Source {
    kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    prompt: &'a RawValue,
    origin: Option<Source>,
    command_mode: Option<&'a str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult {
    background_task_id: String,
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
}

/// `None` for a line that is no part of the main conversation.
pub fn parse(line: &[u8]) -> Option<Record> {
    let line: Line = serde_json::from_slice(line).ok()?;
    if line.is_sidechain {
        return None;
    }
    let meaning = match (line.r#type, line.subtype) {
        ("user", _) => user(&line),
        ("assistant", _) => assistant(&line),
        ("attachment", _) => joined(&line).unwrap_or(Meaning::Link),
        ("system", Some("turn_duration")) => Meaning::Finished {
            background: line.pending_background_agent_count.unwrap_or(0) > 0,
        },
        _ => Meaning::Link,
    };
    Some(Record {
        id: line.uuid?,
        // A compaction starts a new chain, even in the middle of a turn.
        parent: line.parent_uuid.or(line.logical_parent_uuid),
        turn: line.prompt_id,
        meaning,
    })
}

fn inner<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> Option<T> {
    serde_json::from_str(raw?.get()).ok()
}

/// Content is a string, or blocks of which some are text.
fn text_of(content: Option<&RawValue>) -> String {
    inner(content).unwrap_or_else(|| {
        let blocks: Vec<Block> = inner(content).unwrap_or_default();
        let texts: Vec<String> = blocks.into_iter().filter_map(|it| it.text).collect();
        texts.join("\n")
    })
}

fn user(line: &Line) -> Meaning {
    if let Some(result) = inner::<ToolResult>(line.tool_use_result) {
        return Meaning::Backgrounded {
            task: result.background_task_id,
        };
    }
    let text = text_of(line.message.content);
    let command = ["<command-", "<local-command-", "<bash-"]
        .iter()
        .any(|it| text.starts_with(it));
    let kind = match &line.origin {
        _ if command && (line.turn_origin.is_some() || line.origin.is_some()) => {
            return Meaning::Command;
        }
        Some(origin) => origin.kind.as_str(),
        None if text.starts_with("[Request interrupted by user for tool use") => {
            return Meaning::Interrupted("a tool was refused or stopped");
        }
        None if text.starts_with("[Request interrupted by user") => {
            return Meaning::Interrupted("the turn was interrupted");
        }
        None if line.is_meta && text.starts_with("<channel ") => "channel",
        None if line.is_meta || line.is_compact_summary || line.tool_use_result.is_some() => {
            return Meaning::Link;
        }
        None if command || text.is_empty() || text.starts_with('/') => return Meaning::Link,
        None => "human",
    };
    let (text, origin) = prompt(&text, kind);
    Meaning::Prompt { text, origin }
}

fn joined(line: &Line) -> Option<Meaning> {
    let queued: Attachment = inner(line.attachment)?;
    let kind = match (&queued.origin, queued.command_mode) {
        (Some(origin), _) => &origin.kind,
        (None, None | Some("prompt")) => "human",
        (None, Some(mode)) => mode,
    };
    (queued.r#type == "queued_command").then(|| {
        let (text, origin) = prompt(&text_of(Some(queued.prompt)), kind);
        Meaning::Joined { text, origin }
    })
}

fn prompt(text: &str, kind: &str) -> (String, Origin) {
    match kind {
        "human" if text.contains("<pasted_content") => (
            PASTE_TAG.replace_all(text, "\n").trim().to_owned(),
            Origin::Typed,
        ),
        "human" => (text.to_owned(), Origin::Typed),
        "channel" => (
            inside_channel(text).unwrap_or(text).to_owned(),
            Origin::Channel(event_number(text)),
        ),
        _ => (text.to_owned(), Origin::Harness),
    }
}

fn event_number(text: &str) -> Option<i64> {
    let (attributes, _) = text.split_once("<channel ")?.1.split_once('>')?;
    let (_, value) = attributes.split_once(&format!(" {CHANNEL_ATTRIBUTE}=\""))?;
    value.split_once('"')?.0.parse().ok()
}

fn inside_channel(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("<channel ")?.1.split_once('>')?;
    Some(rest.rsplit_once("</channel>")?.0.trim_matches('\n'))
}

fn assistant(line: &Line) -> Meaning {
    let text = text_of(line.message.content);
    if line.is_api_error_message {
        Meaning::Error(text)
    } else if line.message.model == "<synthetic>" {
        // Claude makes up an answer to a prompt that it was killed over, once it is resumed.
        Meaning::Interrupted("Claude stopped before it answered")
    } else {
        let message = line.message.id.clone();
        Meaning::Said { message, text }
    }
}

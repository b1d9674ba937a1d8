//! The tools, and the command line that each call stands for.

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::Name;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use Kind::*;

pub struct Spec {
    /// Also the command's.
    pub name: &'static str,
    about: &'static str,
    read_only: bool,
    /// Each one's name, which is also its option's, and what it is for.
    parameters: &'static [(&'static str, Kind, &'static str)],
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A required operand.
    Operand,
    Operands,
    /// A required text, which may be too long for a command line.
    Body,
    /// An optional one.
    Brief,
    Word,
    Count,
    Seconds,
    Switch,
}

/// The words after `clankie`, and its stdin.
pub struct Invocation {
    pub words: Vec<String>,
    pub input: String,
}

type Parameter = (&'static str, Kind, &'static str);
const SEAT: Parameter = ("name", Operand, "The agent's name, seat id or pane id");
const WAIT: Parameter = ("wait", Switch, "Wait for the answer, in `message.reply`");
const TIMEOUT: Parameter = (
    "timeout",
    Seconds,
    "Seconds to wait; the work goes on after",
);

#[rustfmt::skip]
pub const TOOLS: &[Spec] = &[
    Spec {
        name: "roster",
        about: "List the agents: their status, directory and stance, and who hired whom.",
        read_only: true,
        parameters: &[],
    },
    Spec {
        name: "hire",
        about: "Start a coding agent in a directory. It knows only what its brief says.",
        read_only: false,
        parameters: &[
            ("name", Operand, "Up to 32 of a-z, 0-9, _ and -, starting with a letter"),
            ("harness", Word, "`claude`, the default, or `codex`"),
            ("dir", Word, "Where it works; by default your own directory"),
            ("brief", Brief, "Its first message"),
            ("model", Word, "The model that it should use"),
            ("worktree", Word, "A branch to work on, in a git worktree of its own"),
            WAIT,
            TIMEOUT,
        ],
    },
    Spec {
        name: "send",
        about: "Message an agent. If it is working, the message waits its turn.",
        read_only: false,
        parameters: &[
            SEAT,
            ("text", Body, "The message"),
            ("queue", Switch, "Hold it for an agent that is blocked or lost, instead of failing"),
            ("id", Word, "A key of your own: a repeat with it returns the first message"),
            WAIT,
            TIMEOUT,
        ],
    },
    Spec {
        name: "wait",
        about: "Wait for messages to be answered, or for agents to finish all that they have.",
        read_only: true,
        parameters: &[
            ("targets", Operands, "Agents' names, or message ids such as msg_12"),
            ("any", Switch, "Return when the first has settled"),
            TIMEOUT,
        ],
    },
    Spec {
        name: "thread",
        about: "Read the end of an agent's conversation.",
        read_only: true,
        parameters: &[
            SEAT,
            ("limit", Count, "How many entries; 200 by default"),
            ("before", Count, "Only entries older than the one with this id"),
        ],
    },
    Spec {
        name: "peek",
        about: "Read an agent's screen.",
        read_only: true,
        parameters: &[SEAT, ("lines", Count, "The last so many lines, history included")],
    },
    Spec {
        name: "move",
        about: "Restart an agent in another directory. It keeps its name, thread and queue, and \
                forgets its conversation.",
        read_only: false,
        parameters: &[
            SEAT,
            ("dir", Operand, "Where it works from now on"),
            ("yes", Switch, "The owner accepts that it forgets; without this, only checks"),
            ("recap", Switch, "Brief it from the end of its thread"),
        ],
    },
    Spec {
        name: "close",
        about: "End an agent and cancel its queue. Its thread and its files stay.",
        read_only: false,
        parameters: &[SEAT],
    },
    Spec {
        name: "watch",
        about: "Be sent one message, with the answer, when an agent finishes, blocks or dies. \
                End your turn after calling this.",
        read_only: false,
        parameters: &[SEAT],
    },
];

impl Kind {
    fn is_required(self) -> bool {
        matches!(self, Operand | Operands | Body)
    }

    fn schema(self) -> Value {
        match self {
            Operand | Body | Brief | Word => json!({"type": "string"}),
            Operands => json!({"type": "array", "items": {"type": "string"}}),
            Count => json!({"type": "integer"}),
            Seconds => json!({"type": "number"}),
            Switch => json!({"type": "boolean"}),
        }
    }
}

impl Spec {
    pub fn describe(&self) -> Tool {
        let (mut properties, mut required) = (JsonObject::new(), Vec::new());
        for &(name, kind, about) in self.parameters {
            let mut schema = kind.schema();
            schema["description"] = about.into();
            properties.insert(name.into(), schema);
            required.extend(kind.is_required().then_some(name));
        }
        let schema = json!({"type": "object", "properties": properties, "required": required,
            "additionalProperties": false});
        Tool::new(self.name, self.about, rmcp::model::object(schema))
            .with_annotations(ToolAnnotations::new().read_only(self.read_only))
    }

    /// No value can become an option: each is attached to its own, or comes after `--`.
    pub fn invocation(&self, arguments: &JsonObject) -> Result<Invocation> {
        let is_known = |key: &&String| self.parameters.iter().any(|(name, ..)| name == key);
        if let Some(key) = arguments.keys().find(|key| !is_known(key)) {
            return Err(self.misused(format!("{} has no parameter {key:?}", self.name)));
        }
        let (mut words, mut operands, mut input) = (vec![self.name.into()], Vec::new(), "");
        for &(name, kind, _) in self.parameters {
            match (kind, arguments.get(name).unwrap_or(&Value::Null)) {
                (_, Value::Null) if !kind.is_required() => {}
                (Operand, Value::String(word)) => operands.push(word.as_str()),
                (Operands, Value::Array(all)) if all.iter().all(Value::is_string) => {
                    operands.extend(all.iter().filter_map(Value::as_str));
                }
                (Body, Value::String(text)) => {
                    operands.push("-");
                    input = text;
                }
                (Brief, Value::String(text)) => {
                    words.push(format!("--{name}=-"));
                    input = text;
                }
                (Word | Seconds, Value::String(word)) => words.push(format!("--{name}={word}")),
                (Count | Seconds, Value::Number(it)) => words.push(format!("--{name}={it}")),
                (Switch, Value::Bool(on)) => words.extend(on.then(|| format!("--{name}"))),
                _ => {
                    let wanted = &kind.schema()["type"];
                    return Err(self.misused(format!("{name} must be given, as {wanted}")));
                }
            }
        }
        match (self.name, operands.first()) {
            // After `--` come the harness's arguments, which are not an agent's to give.
            ("hire", Some(name)) => drop(Name::parse(name)?),
            _ => words.push("--".into()),
        }
        words.extend(operands.into_iter().map(Into::into));
        let input = input.to_owned();
        Ok(Invocation { words, input })
    }

    fn misused(&self, detail: String) -> Failure {
        let names: Vec<_> = self.parameters.iter().map(|(name, ..)| *name).collect();
        let fix = format!("{} takes [{}]", self.name, names.join(", "));
        Failure::new(Reason::Usage, detail, fix)
    }
}

//! What callers ask of the service, and what they get back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::message::words;
use super::{
    Binding, Control, CutOff, Dialog, HerdrSettings, LaneKind, Message, Name, Seat, Stance, Status,
    Variables,
};
use crate::failure::Failure;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct HireRequest {
    /// With `@HOST` for another machine.
    #[serde(default)]
    pub name: String,
    /// By default that of the settings, or else `claude`. A task may name several, with commas, and
    /// starts on the first whose account has room.
    pub harness: Option<String>,
    /// An absolute path, or one that starts with `~`, after `HOST:` for another machine. With
    /// `from`, it may be left out.
    #[schema(value_type = String)]
    #[serde(default, alias = "dir", alias = "directory")]
    pub working_directory: PathBuf,
    pub brief: Option<String>,
    pub model: Option<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    #[serde(default)]
    pub args: Vec<String>,
    /// A branch to check out in a git worktree of the seat's own. An empty one is the seat's name.
    pub worktree: Option<String>,
    /// What a new branch starts from; by default `HEAD`.
    pub base: Option<String>,
    /// One of the settings' profiles.
    pub profile: Option<String>,
    /// A persona, with a copy of whose conversation it starts.
    pub from: Option<String>,
    /// Confine it to its worktree, even if the settings do not.
    #[serde(default)]
    pub sandbox: bool,
    /// The caller's variables, which the harness gets in place of the fleet's.
    #[schema(value_type = Option<Object>)]
    pub environment: Option<Variables>,
    /// The only lane that will do; by default the first that works.
    pub lane: Option<LaneKind>,
    /// The `PATH` on which to find and run the harness; by default the service's and your shell's.
    pub path: Option<String>,
    /// Go ahead even if this name has work that has not landed in another worktree. Without it, such
    /// a hire fails with `confirmation_required`.
    #[serde(default, alias = "yes")]
    pub confirmed: bool,
    /// Repeating a request with the same key does not hire twice.
    pub key: Option<String>,
}

impl HireRequest {
    /// Whether it names no argument, variable or program of its own.
    pub fn is_plain(&self) -> bool {
        self.args.is_empty()
            && self.env.is_empty()
            && self.environment.is_none()
            && self.path.is_none()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MoveRequest {
    #[schema(value_type = String)]
    #[serde(alias = "dir", alias = "directory")]
    pub working_directory: PathBuf,
    /// The owner knows that the harness will forget its conversation. Without it the move is
    /// only checked, and one that could go ahead fails with `confirmation_required`.
    #[serde(default, alias = "yes")]
    pub confirmed: bool,
    /// Brief the new seat from the thread.
    #[serde(default)]
    pub recap: bool,
    /// Resume the conversation there. That needs `confirmed` only while a turn runs.
    #[serde(default)]
    pub keep_conversation: bool,
    /// The caller's variables. Those of its login session are taken.
    #[schema(value_type = Option<Object>)]
    pub environment: Option<Variables>,
    /// Refuse the directory that it is in, where a move would only wipe its conversation.
    #[serde(default)]
    pub elsewhere: bool,
    /// Repeating a request with the same key does not move twice.
    pub key: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResumeRequest {
    /// Where to go on; by default where it was.
    #[schema(value_type = Option<String>)]
    #[serde(alias = "dir", alias = "directory")]
    pub working_directory: Option<PathBuf>,
    /// The model to go on with, now and after later resumes; by default the one that it had.
    pub model: Option<String>,
    /// Carry on a turn that was cut off, before the queue.
    #[serde(default, rename = "continue")]
    pub carry_on: bool,
    /// The caller's variables. Those of its login session are taken, or all for a closed persona.
    #[schema(value_type = Option<Object>)]
    pub environment: Option<Variables>,
}

/// The result of a hire (`spawned`), a move (`moved`) or a resume (`resumed`).
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Seated {
    pub outcome: String,
    pub seat: Seat,
    pub control: Control,
    /// Such as what its branch was made from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// For a resume, the turn that its last seat was in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_off: Option<CutOff>,
    /// The brief or recap, or the message that carries that turn on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SendRequest {
    pub text: String,
    /// Accept it even if the seat is blocked or lost.
    #[serde(default)]
    pub queue: bool,
    /// A key that this persona has had before returns that first message.
    #[serde(alias = "id")]
    pub key: Option<String>,
    /// Return as soon as it is stored, for a caller that follows it from there.
    #[serde(default)]
    pub at_once: bool,
    /// A person is sending it just now, so it may wake an agent that they stopped with Esc.
    #[serde(default)]
    pub in_person: bool,
    /// Put it into the running turn, if there is one.
    #[serde(default)]
    pub now: bool,
    /// The ids of uploaded files.
    #[serde(default)]
    pub attachments: Vec<String>,
}

/// The result of a send (`accepted`) or a cancel (`cancelled`).
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub outcome: String,
    pub message: Message,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitRequest {
    /// Seats and message ids.
    pub targets: Vec<String>,
    /// Return when the first has settled.
    #[serde(default)]
    pub any: bool,
    /// Return the next answer of these seats that no wait has given the caller, or fail with
    /// `nothing_to_wait_for` if there is none and none is at work.
    #[serde(default)]
    pub news: bool,
    /// Also wait for background work, and for the seats that a target watches.
    #[serde(default)]
    pub crew: bool,
    /// Go on waiting while a usage limit with a known reset holds a target.
    #[serde(default)]
    pub through_limits: bool,
    /// Seconds; none waits for ever.
    pub timeout: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "outcome", rename = "settled")]
pub struct Settled {
    pub results: Vec<WaitResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitResult {
    pub name: Name,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
    /// False when `message` had settled before a wait for its seat began.
    pub waited_for: bool,
    /// Since `message`, the owner has spoken in the pane or the persona has had a new seat.
    #[serde(default)]
    pub superseded: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ThreadQuery {
    /// Entries older than this id. With neither bound, the latest page.
    pub before: Option<i64>,
    /// Entries newer than this id.
    pub after: Option<i64>,
    /// How many entries, up to 1,000. The route gives 100 by default.
    pub limit: Option<u32>,
    /// Do not answer until there is an entry.
    #[serde(default)]
    pub wait: bool,
    /// Give each agent's text as a tree too.
    #[serde(default)]
    pub markdown: bool,
    /// Give each turn's tool calls too.
    #[serde(default)]
    pub tools: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct PeekQuery {
    /// The last so many lines, history included; by default the visible screen.
    pub lines: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Peek {
    pub name: Name,
    pub status: Status,
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialog: Option<Dialog>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KeysRequest {
    /// herdr's key names, such as `enter`, `down`, `esc` and `ctrl+c`.
    pub keys: Vec<String>,
    /// Refuse unless the seat still shows the dialog with this fingerprint.
    pub fingerprint: Option<String>,
}

/// A request with nothing to it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Empty {}

/// A slash command that the harness has taken.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Commanded {
    pub outcome: String,
    /// What it showed, which may be its error. Empty if it began a turn or opened a dialog.
    #[serde(default)]
    pub output: String,
}

/// A result with nothing to it but its outcome: `closed`, `sent`, `stopping` and the like.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Done {
    pub outcome: String,
}

impl Done {
    pub fn new(outcome: &str) -> Self {
        Self {
            outcome: outcome.to_owned(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "outcome", rename = "stated")]
pub struct Stated {
    pub stance: Stance,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "outcome", rename = "watching")]
pub struct Watching {
    pub watcher: Name,
    pub name: Name,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Resumed {
    /// `resumed`, or `failed` if any was.
    pub outcome: String,
    pub results: Vec<ResumeResult>,
}

impl Resumed {
    pub fn of(each: impl IntoIterator<Item = (Name, Result<Seated, Failure>)>) -> Self {
        let results = Vec::from_iter(each.into_iter().map(|(name, done)| match done {
            Ok(seated) => ResumeResult {
                name: seated.seat.name.clone(),
                cut_off: seated.cut_off,
                seat: Some(seated.seat),
                failure: None,
            },
            Err(failure) => ResumeResult {
                name,
                cut_off: None,
                seat: None,
                failure: Some(failure),
            },
        }));
        let failed = results.iter().any(|it| it.failure.is_some());
        Self {
            outcome: if failed { "failed" } else { "resumed" }.to_owned(),
            results,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResumeResult {
    pub name: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_off: Option<CutOff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seat: Option<Seat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ServiceStatus {
    pub running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Machines work together only if theirs is the same.
    #[serde(default)]
    pub protocol: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct HerdrStatus {
    pub settings: HerdrSettings,
    /// None while the service is down.
    pub active: Option<Binding>,
}

words! {
    /// What became of the turn that an interrupt was meant for.
    TurnFate {
        Interrupted = "interrupted",
        /// It ended by itself first.
        Finished = "finished",
        /// No turn was running.
        None = "none",
        /// It is an agent that Clankie cannot read, and it got an Esc.
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "outcome", rename = "sent")]
pub struct Interrupted {
    pub turn: TurnFate,
}

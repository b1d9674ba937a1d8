//! What Clankie knows about each agent program. Adding a harness means adding one module.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// One agent program: how to start it, read its screen, type into it and follow its transcript.
pub trait Harness: Sync {
    /// The name of its executable, which is also herdr's name for the kind of agent.
    fn name(&self) -> &'static str;

    /// The arguments that follow the executable.
    fn arguments(&self, launch: &Launch) -> Vec<String>;

    /// The owner's arguments, less those that choose a conversation, for a move or a resume.
    fn reusable_arguments(&self, arguments: &[String]) -> Vec<String>;

    /// What to paste so that `text` arrives whole and as text.
    fn wire_text(&self, text: &str) -> String;

    /// What the screen shows.
    fn look(&self, screen: &Screen) -> View;

    /// Whether `draft` is a paste of `wire` and nothing else.
    fn holds(&self, draft: &Draft, wire: &str) -> bool;

    /// The herdr keys that empty a box which holds `wire`. They are harmless on an empty box.
    fn clearing_keys(&self, wire: &str) -> Vec<&'static str>;

    /// Whether a transcript's prompt is the record of `wire`.
    fn is_record_of(&self, recorded: &str, wire: &str) -> bool;

    /// The harness's own process among a pane's foreground processes.
    fn process(&self, foreground: &[Process]) -> Option<u32>;

    /// The conversation that process `pid` is in now, found without hooks.
    fn session(&self, pid: u32) -> Option<Session>;

    /// A reader for a transcript, from its start or from any point between turns.
    fn reader(&self) -> Box<dyn Reader>;
}

/// The harness of this name.
pub fn named(name: &str) -> Option<&'static dyn Harness> {
    ALL.iter().copied().find(|harness| harness.name() == name)
}

/// Every harness that hiring can start.
pub const ALL: &[&dyn Harness] = &[];

/// Variables that mark a process as the child of an agent or of another terminal, and that a
/// new harness must not inherit.
pub const INHERITED: &[&str] = &["CLAUDECODE", "CLAUDE_PID", "CLAUDE_CODE_CHILD_SESSION"];

pub struct Launch<'a> {
    pub model: Option<&'a str>,
    /// The owner's own arguments.
    pub arguments: &'a [String],
    /// The id of the conversation to resume.
    pub resume: Option<&'a str>,
    /// The worker plugin's folder, for its hooks.
    pub plugin: &'a Path,
    /// Who the worker is. It goes beside the system prompt, never into a message.
    pub introduction: &'a str,
}

pub struct Screen<'a> {
    /// The visible rows, with SGR sequences.
    pub ansi: &'a str,
    pub title: &'a str,
    /// Row and column from zero. Stock herdr does not tell.
    pub cursor: Option<(u16, u16)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// A turn is visibly running.
    pub working: bool,
    pub input: Input,
}

/// Where a key would go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// The main conversation's box, recognised and empty.
    Empty,
    /// That box with something in it, or in a mode of its own such as shell mode.
    Draft(Draft),
    Dialog(Dialog),
    /// Start-up, a half-drawn frame, a menu, or another view's box.
    Unrecognised,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The rows of the box as drawn, without its glyph.
    pub rows: Vec<String>,
}

/// A question that only the owner may answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dialog {
    /// One line, such as "Do you want to proceed?".
    pub question: String,
    /// The whole dialog as plain text.
    pub text: String,
    pub choices: Vec<Choice>,
    /// Changes with what is asked, and not with the highlighted choice or a spinner.
    pub fingerprint: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Choice {
    pub label: String,
    /// Whether Enter would pick it. Up and Down move the highlight.
    pub highlighted: bool,
}

pub struct Process {
    pub pid: u32,
    pub name: String,
    pub argv: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub id: String,
    /// Where the transcript is, or will be after the first prompt.
    pub transcript: PathBuf,
    /// The harness's own word on whether it is busy, where it gives one. Background work counts.
    pub busy: Option<bool>,
}

/// Turns a transcript's records into prompts and endings, by their ids and not their order.
pub trait Reader: Send {
    /// Takes one whole line. A turn's `Prompt` always comes out before its `Ended`.
    fn read(&mut self, line: &[u8]) -> Vec<Event>;

    /// Whether a turn is open, or a record still waits for its parent. When not, a new reader
    /// may take over from here.
    fn mid_turn(&self) -> bool;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Prompt(Prompt),
    Ended { turn: String, ending: Ending },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    /// The record's own id, the same each time that it is read.
    pub id: String,
    /// The turn that it started or joined. For Claude this is the hooks' `prompt_id`.
    pub turn: String,
    /// For a channel event, what is inside the tag.
    pub text: String,
    pub origin: Origin,
    /// It was entered while a turn was running, and became part of that turn.
    pub joined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Typed,
    Channel,
    /// The harness started the turn by itself.
    Harness,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Answered { text: String, background: bool },
    Failed { detail: String },
    Interrupted { detail: String },
}

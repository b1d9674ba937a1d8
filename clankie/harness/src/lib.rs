//! What Clankie knows about each agent program. Adding a harness means adding one module.

mod arguments;
pub mod claude;
mod codex;
mod dialog;
mod grid;
#[cfg(test)]
mod tests;
mod text;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use clankie_core::model::{Choice, Dialog};
pub use clankie_local::herdr::Process;

pub use arguments::{drop_prompt, take};

use clankie_local::platform;

/// One agent program: how to start it, read its screen, type into it and follow its transcript.
pub trait Harness: Sync {
    /// The name of its executable, which is also herdr's name for the kind of agent.
    fn name(&self) -> &'static str;

    /// The release whose screens and transcripts this module was written and tested against.
    fn tested_version(&self) -> &'static str;

    /// The arguments that follow the executable.
    fn arguments(&self, launch: &Launch) -> Vec<String>;

    /// The owner's arguments, less those that choose a conversation, for a move or a resume.
    fn reusable_arguments(&self, arguments: &[String]) -> Vec<String>;

    /// Options that name a directory to work in, which a move must drop.
    fn directory_options(&self) -> &'static [&'static str] {
        &[]
    }

    /// How long after its box first shows a start-up dialog may still replace it.
    fn warm_up(&self) -> Duration {
        Duration::ZERO
    }

    /// What to paste so that `text` arrives whole and as text.
    fn wire_text(&self, text: &str, place: &Place) -> String;

    /// What the screen shows.
    fn look(&self, screen: &Screen) -> View;

    /// Whether `draft` is a paste of `wire` and nothing else.
    fn holds(&self, draft: &Draft, wire: &str) -> bool;

    /// The herdr keys that empty a box which holds `wire`, or as much of it as one burst can:
    /// send them again, once the box has changed, until it is empty. They are harmless on an
    /// empty box.
    fn clearing_keys(&self, wire: &str) -> Vec<&'static str>;

    /// Whether a transcript's prompt is the record of `wire`.
    fn is_record_of(&self, recorded: &str, wire: &str) -> bool {
        text::same_words(recorded, wire)
    }

    /// The harness's own process among a pane's foreground processes.
    fn process(&self, foreground: &[Process]) -> Option<u32>;

    /// The conversation that process `pid` is in now, found without hooks. Codex shows a new
    /// conversation only from its first prompt on: until then this is `None`, or the one before.
    fn session(&self, pid: u32) -> Option<Session>;

    /// A reader for a transcript, from its start or from any point between turns.
    fn reader(&self) -> Box<dyn Reader>;
}

/// The harness of this name.
pub fn named(name: &str) -> Option<&'static dyn Harness> {
    ALL.iter().copied().find(|harness| harness.name() == name)
}

/// Every harness that hiring can start.
pub const ALL: &[&dyn Harness] = &[&claude::Claude, &codex::Codex];

/// Variables that mark a process as the child of an agent or of another terminal, and that a
/// new harness must not inherit.
pub const INHERITED: &[&str] = &[
    // From Claude's tools and hooks. With the first three, a new Claude saves no transcript.
    "CLAUDECODE",
    "CLAUDE_PID",
    "CLAUDE_CODE_CHILD_SESSION",
    "AI_AGENT",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING_SOCKET",
    "CLAUDE_CODE_MESSAGING_TOKEN",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SESSION_KIND",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_EFFORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_JOB_DIR",
    "CLAUDE_PLUGIN_DATA",
    "CLAUDE_PLUGIN_ROOT",
    "CLAUDE_PROJECT_DIR",
    // From Codex's tools. Without colour, a box's hint could not be told from a draft.
    "CODEX_CI",
    "CODEX_MANAGED_BY_NPM",
    "CODEX_MANAGED_PACKAGE_ROOT",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CODEX_TOOL_CALL_ID",
    "CODEX_VERSION",
    "NO_COLOR",
    // From another terminal, which a harness would take for its own.
    "COLUMNS",
    "LINES",
    "ITERM_SESSION_ID",
    "KITTY_WINDOW_ID",
    "STY",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMUX",
    "TMUX_PANE",
    "WEZTERM_PANE",
    "ZELLIJ",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
];

/// Where a harness runs, which decides the settings and files that it reads.
pub struct Place<'a> {
    pub directory: &'a Path,
    /// The owner's `--env` values.
    pub environment: &'a BTreeMap<String, String>,
}

impl Place<'_> {
    /// A path from the harness's environment, which is the service's own but for `--env`.
    fn variable(&self, name: &str) -> Option<PathBuf> {
        let given = self.environment.get(name).map(PathBuf::from);
        given.or_else(|| std::env::var_os(name).map(PathBuf::from))
    }
}

/// Numbers Clankie's channel events, whose text Claude may escape.
pub const CHANNEL_ATTRIBUTE: &str = "clankie_message";

pub struct Launch<'a> {
    pub model: Option<&'a str>,
    /// The owner's own arguments.
    pub arguments: &'a [String],
    /// The id of the conversation to resume.
    pub resume: Option<&'a str>,
    /// The worker plugin's folder, for its hooks.
    pub plugin: &'a Path,
    /// The installed plugin to load in its place, whose channel the owner has approved.
    pub channel: Option<&'a str>,
    /// Who the worker is. It goes beside the system prompt, never into a message.
    pub introduction: &'a str,
    /// These two are its [`Place`].
    pub directory: &'a Path,
    pub environment: &'a BTreeMap<String, String>,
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
    /// The box is in Vim's insert mode, where Esc only leaves that mode.
    pub inserting: bool,
    /// Stray output has overwritten the box. Ctrl-L has the harness draw it again.
    pub spoiled: bool,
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
    /// Start-up, a half-drawn frame, or another view's box.
    Unrecognised,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The rows of the box as drawn, without its glyph.
    pub rows: Vec<String>,
    /// Enter would run it in a shell.
    pub shell: bool,
}

/// The outermost process that runs one of these programs. An agent may start another of its kind,
/// and a wrapper script of the same name runs as its interpreter.
fn outermost(foreground: &[Process], programs: &[&str]) -> Option<u32> {
    const INTERPRETERS: [&str; 5] = ["sh", "bash", "zsh", "python", "python3"];
    let is_one_of =
        |names: &[&str], path: &String| names.contains(&path.rsplit('/').next().unwrap_or(path));
    let runs_it = |it: &&Process| is_one_of(programs, it.argv.first().unwrap_or(&it.name));
    let interprets_it = |it: &&Process| matches!(&it.argv[..], [first, script, ..] if is_one_of(&INTERPRETERS, first) && is_one_of(programs, script));
    let found: Vec<u32> = foreground.iter().filter(runs_it).map(|it| it.pid).collect();
    // A script of that name is usually a wrapper, so it counts only while it has started no other.
    if found.is_empty() {
        return foreground.iter().find(interprets_it).map(|it| it.pid);
    }
    found.iter().copied().find(|&pid| {
        !std::iter::successors(platform::parent(pid), |&pid| platform::parent(pid))
            .take(if found.len() > 1 { 8 } else { 0 })
            .any(|ancestor| found.contains(&ancestor))
    })
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub id: String,
    /// Where the transcript is, or will be after the first prompt.
    pub transcript: PathBuf,
    /// The harness's own word on whether it is busy, where it gives one. Background agents count.
    pub busy: Option<bool>,
    /// By its own word it is asking the owner something, which its screen may not show yet.
    pub asking: bool,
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
    /// With the event's `CHANNEL_ATTRIBUTE`, if it has one.
    Channel(Option<i64>),
    /// The harness started the turn by itself.
    Harness,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Answered { text: String, background: bool },
    Failed { detail: String },
    Interrupted { detail: String },
}

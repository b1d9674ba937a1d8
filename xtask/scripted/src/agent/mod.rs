//! A small stand-in for Claude Code, for load and fault tests. It draws the same screens, writes
//! the same transcript and session report, runs plugins' hooks and speaks MCP. It follows a
//! prompt's [directives](crate::script) itself, and at once.
//!
//! `SCRIPTED_FAULTS` holds any of these, separated by commas. Those marked * happen once.
//!
//! | Fault | Effect |
//! |---|---|
//! | `no-hooks` | No hook runs |
//! | `no-report` | Nothing is written to `~/.claude/sessions` |
//! | `no-channels` | It says that channels are unavailable, and drops their events |
//! | `deaf-channels` | It drops their events, and says nothing |
//! | `no-ending` | An answer reaches the `Stop` hook, and not the transcript |
//! | `answer-first` | A turn's records are written with the prompt last |
//! | `start-at:GATE` | It draws nothing until the gate opens |
//! | `start-after:SECONDS` | It draws nothing for that long |
//! | `record-at:GATE` | It writes no prompt to the transcript until the gate opens |
//! | `seems-idle` | Meanwhile it shows no sign of a turn |
//! | `lose-paste`*, `lose-enter`* | A paste, or the Enter after it, does nothing |
//! | `dialog-before-paste`* | A permission dialog comes up just before a paste, and swallows it |
//! | `dialog-after-paste`* | One comes up just after, with the paste in the box behind it |
//! | `dialog-at:GATE`* | One comes up when the gate opens |
//! | `die-at-start`, `die-on-paste`, `die-on-enter` | It kills itself there |
//!
//! Approving one of those dialogs makes the file `approved.txt`.

mod dialog;
mod editor;
mod input;
mod mcp;
mod options;
mod plugin;
mod screen;
mod session;
mod turn;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use crate::script::{Call, Script, Step};
use crate::{Stage, process};
use dialog::Dialog;
use editor::{Editor, Entered};
use input::{Event, Key};
use options::Options;
use plugin::Plugin;
use screen::Screen;
use session::Session;

/// The variable that holds the faults.
pub const FAULTS: &str = "SCRIPTED_FAULTS";

/// How often a gate is looked at while something waits for it.
const GATE_POLL: Duration = Duration::from_millis(10);

pub fn main() -> ExitCode {
    let run = || match Options::parse()? {
        Some(options) => Agent::start(options)?.run(),
        None => Ok(()),
    };
    match run() {
        Err(error) if !error.is::<Quit>() => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Unwinds the agent from wherever it is waiting.
#[derive(Debug, thiserror::Error)]
#[error("told to quit")]
struct Quit;

/// A turn that is due.
enum Work {
    Typed {
        text: String,
        queued: bool,
    },
    Channel(String),
    /// One that the agent starts by itself.
    Own(Script),
}

struct Background {
    gate: String,
    agent: bool,
    afterwards: Script,
}

struct Agent {
    options: Options,
    stage: Stage,
    events: Receiver<Event>,
    sender: mpsc::Sender<Event>,
    /// The tool call that waits for the owner, and what a hook has decided of it.
    request: Option<(String, Option<serde_json::Value>)>,
    screen: Screen,
    editor: Editor,
    session: Session,
    plugins: Vec<Plugin>,
    servers: Vec<mcp::Server>,
    due: VecDeque<Work>,
    background: Vec<Background>,
    working: bool,
}

impl Agent {
    fn start(options: Options) -> Result<Agent> {
        let stage = Stage::at(std::env::var_os(Stage::VARIABLE).map_or(PathBuf::new(), Into::into));
        if options.faults.has("die-at-start") {
            die();
        }
        while options
            .faults
            .argument("start-at")
            .is_some_and(|gate| !stage.is_open(gate))
        {
            std::thread::sleep(GATE_POLL);
        }
        if let Some(seconds) = options.faults.argument("start-after") {
            std::thread::sleep(Duration::try_from_secs_f64(seconds.parse()?)?);
        }
        let session = Session::open(&options)?;
        let plugins = Plugin::all(&options)?;
        let screen = Screen::open(&options)?;
        let (sender, events) = mpsc::channel();
        input::listen(sender.clone())?;
        let servers = mcp::start_all(&options, &plugins, &sender);
        Ok(Agent {
            options,
            stage,
            events,
            sender,
            request: None,
            screen,
            editor: Editor::default(),
            session,
            plugins,
            servers,
            due: VecDeque::new(),
            background: Vec::new(),
            working: false,
        })
    }

    fn run(mut self) -> Result<()> {
        if !self.options.is_trusted() {
            if self.ask(Dialog::trust(&self.options.folder))? != Some(1) {
                bail!("the folder is not trusted");
            }
            self.options.trust()?;
        }
        self.session.report("idle")?;
        let source = if self.options.resume.is_some() {
            "resume"
        } else {
            "startup"
        };
        self.hook("SessionStart", json!({"source": source}));
        let Err(ending) = self.serve();
        self.hook("SessionEnd", json!({"reason": "other"}));
        Err(ending)
    }

    fn serve(&mut self) -> Result<std::convert::Infallible> {
        loop {
            self.notice_gates();
            if let Some(work) = self.due.pop_front() {
                self.turn(work)?;
                continue;
            }
            let polling = !self.background.is_empty() || self.options.faults.has("dialog-at");
            self.step(polling.then_some(GATE_POLL))?;
        }
    }

    fn notice_gates(&mut self) {
        for ended in self
            .background
            .extract_if(.., |work| self.stage.is_open(&work.gate))
        {
            self.due.push_back(Work::Own(ended.afterwards));
        }
        if self
            .options
            .faults
            .argument("dialog-at")
            .is_some_and(|gate| self.stage.is_open(gate))
        {
            self.surprise("dialog-at");
        }
    }

    /// Makes a turn with a permission dialog due, if `fault` is still to happen.
    fn surprise(&mut self, fault: &str) -> bool {
        let happens = self.options.faults.take(fault);
        if happens {
            let steps = vec![Step::Call(Call::Guarded("touch approved.txt".into()))];
            self.due.push_front(Work::Own(Script {
                steps,
                ..Script::default()
            }));
        }
        happens
    }

    /// Draws, then waits for a key. Other events are dealt with here.
    fn key(&mut self, limit: Option<Duration>, dialog: Option<&Dialog>) -> Result<Option<Key>> {
        self.screen.draw(&self.editor, dialog, self.working)?;
        let event = match limit {
            Some(limit) => self.events.recv_timeout(limit).ok(),
            None => Some(self.events.recv()?),
        };
        match event {
            Some(Event::Key(key)) => return Ok(Some(key)),
            Some(Event::Channel(text)) => self.due.push_back(Work::Channel(text)),
            Some(Event::Decided(call, decision)) => {
                if let Some((_, slot)) = self.request.as_mut().filter(|it| it.0 == call) {
                    *slot = Some(decision);
                }
            }
            Some(Event::Hangup) => bail!(Quit),
            Some(Event::Resize) | None => {}
        }
        Ok(None)
    }

    /// Takes one key into the box, and says whether it interrupts.
    fn step(&mut self, limit: Option<Duration>) -> Result<bool> {
        match self.key(limit, None)? {
            Some(Key::Escape) => return Ok(true),
            Some(Key::Control('c')) if self.working => return Ok(true),
            Some(Key::Control('c' | 'd')) if self.editor.is_leaving() => bail!(Quit),
            Some(Key::Paste(_)) if self.options.faults.has("die-on-paste") => die(),
            Some(Key::Paste(_)) if self.options.faults.take("lose-paste") => {}
            Some(Key::Paste(_)) if self.surprise("dialog-before-paste") => {}
            Some(Key::Paste(text)) => {
                self.editor.paste(&text);
                self.surprise("dialog-after-paste");
            }
            Some(Key::Enter) if self.options.faults.has("die-on-enter") => die(),
            Some(Key::Enter) if self.options.faults.take("lose-enter") => {}
            Some(Key::Enter) => self.enter()?,
            Some(key) => self.editor.press(&key),
            None => {}
        }
        Ok(false)
    }

    fn enter(&mut self) -> Result<()> {
        match self.editor.enter() {
            None => {}
            Some(Entered::Prompt(text)) => {
                if self.working {
                    self.session.note_queued(&text)?;
                }
                self.due.push_back(Work::Typed {
                    text,
                    queued: self.working,
                });
            }
            Some(Entered::Shell(command)) => {
                let output = turn::shell(&command).output()?.stdout;
                let output = String::from_utf8_lossy(&output);
                self.session.user(
                    json!(format!("<bash-input>{command}</bash-input>")),
                    json!({}),
                )?;
                self.session.user(
                    json!(format!("<bash-stdout>{output}</bash-stdout>")),
                    json!({}),
                )?;
                self.screen.say("! ", &format!("{command}\n{output}"));
            }
            Some(Entered::Command(name)) => match name.as_str() {
                "exit" | "quit" => bail!(Quit),
                "clear" => {
                    self.hook("SessionEnd", json!({"reason": "clear"}));
                    self.session.clear()?;
                    self.screen.clear();
                    self.hook("SessionStart", json!({"source": "clear"}));
                }
                _ => self.screen.say("● ", &format!("Unknown command: /{name}")),
            },
        }
        Ok(())
    }

    /// Shows a dialog until it is answered, and gives the choice, or nothing for Esc or a hook's decision.
    fn ask(&mut self, mut dialog: Dialog) -> Result<Option<usize>> {
        loop {
            if let Some(answer) = self
                .key(None, Some(&dialog))?
                .and_then(|key| dialog.press(&key))
            {
                return Ok(answer);
            }
            if matches!(self.request, Some((_, Some(_)))) {
                return Ok(None);
            }
        }
    }

    fn hook(&self, event: &str, fields: serde_json::Value) {
        if self.options.faults.has("no-hooks") {
            return;
        }
        let body = self.session.hook_body(event, fields);
        let (sender, call) = (
            self.sender.clone(),
            self.request.clone().unwrap_or_default().0,
        );
        let hear = move |output: serde_json::Value| {
            let decision = output["hookSpecificOutput"]["decision"].clone();
            sender.send(Event::Decided(call.clone(), decision)).ok();
        };
        for plugin in &self.plugins {
            plugin.run_hooks(event, &body, hear.clone());
        }
    }
}

fn die() -> ! {
    process::signal(std::process::id(), process::Signal::KILL);
    std::process::abort()
}

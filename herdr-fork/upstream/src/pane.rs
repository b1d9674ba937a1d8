//! A pane on `herdr_term`, in place of upstream's threads, emulator and polling.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;
use herdr_term::{InputFull, Process, Size, Terminal};
use serde::{Deserialize, Serialize};

use crate::detect::{self, Agent, AgentState};
use crate::watch::Watch;

/// Pauses before each search for an agent after output. A program can take its name later than
/// its first output, or print nothing at all.
const SEARCHES: [Duration; 3] = [
    Duration::from_millis(100),
    Duration::from_millis(400),
    Duration::from_millis(1500),
];
/// A new job's first outputs get a search at once, since a launcher may have become the agent.
const EAGER_OUTPUTS: u8 = 4;

/// What a window shows of a pane besides its screen.
#[derive(Clone, Debug)]
pub struct PaneState {
    pub detected_agent: Option<Agent>,
    pub state: AgentState,
    /// False when it went idle out of sight, which reads as done.
    pub seen: bool,
    /// Its agent's name, or its own.
    pub label: Option<String>,
}

impl PaneState {
    pub fn new() -> Self {
        Self {
            detected_agent: None,
            state: AgentState::Unknown,
            seen: true,
            label: None,
        }
    }
}

impl Default for PaneState {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Detection {
    pub agent: Option<Agent>,
    pub state: AgentState,
}

/// A handle on a pane's terminal and on what is known of the agent in it.
#[derive(Clone)]
pub struct PaneRuntime(Rc<Shared>);

/// What a pane knows that its terminal does not, for a live handoff.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    agent: Option<(u32, Agent, AgentState)>,
    had_agent: bool,
    view_top: Option<u64>,
}

struct Shared {
    terminal: RefCell<Terminal>,
    occupant: RefCell<Occupant>,
    /// The top row in view, counted as `Screen::scrolled` counts, unless the view follows output.
    view_top: Cell<Option<u64>>,
}

#[derive(Default)]
struct Occupant {
    revision: u64,
    group: Option<u32>,
    agent: Option<(u32, Watch)>,
    had_agent: bool,
    next_search: Option<Instant>,
    searches: usize,
    /// How often the screen has changed since the group took the terminal.
    outputs: u8,
}

impl Occupant {
    fn detection(&self) -> Detection {
        let watch = self.agent.as_ref().map(|(_, watch)| watch);
        Detection {
            agent: watch.map(Watch::agent),
            state: watch.map_or(AgentState::Unknown, Watch::state),
        }
    }

    fn identify(&mut self, terminal: &mut Terminal, now: Instant) {
        let revision = terminal.screen().revision();
        let due = self.next_search.take_if(|due| *due <= now).is_some();
        let (mut look, mut lost) = (due, false);
        if due {
            self.searches += 1;
            self.next_search = SEARCHES.get(self.searches).map(|pause| now + *pause);
        }
        if self.revision != revision {
            let group = terminal.foreground_group();
            let gone = |(pid, _): &(u32, Watch)| !Process::exists(*pid);
            if group != self.group {
                self.outputs = 0;
            }
            self.outputs = self.outputs.saturating_add(1);
            lost = group != self.group || self.agent.as_ref().is_some_and(gone);
            look |= lost || self.outputs <= EAGER_OUTPUTS;
            (self.revision, self.group) = (revision, group);
            if lost || self.agent.is_none() {
                let soon = now + SEARCHES[0];
                self.searches = 0;
                self.next_search = Some(self.next_search.map_or(soon, |due| due.min(soon)));
            }
        }
        if !look {
            return;
        }
        let known = (self.agent.as_ref()).map(|(pid, watch)| (*pid, watch.agent()));
        let found = match known.filter(|_| !lost) {
            // A launcher with one agent's name may have become another kind since.
            Some((pid, agent)) => {
                let kind = Process::of(pid).as_ref().and_then(agent_of);
                Some((pid, kind.unwrap_or(agent)))
            }
            None => {
                self.group = terminal.foreground_group();
                find_agent(terminal)
            }
        };
        if found != known {
            if found.is_none() {
                terminal.screen_mut().forget_reports();
            }
            self.had_agent |= known.is_some();
            self.agent = found.map(|(pid, agent)| (pid, Watch::new(agent, self.had_agent, now)));
        }
    }
}

fn find_agent(terminal: &Terminal) -> Option<(u32, Agent)> {
    let identify = |process: Process| Some((process.pid, agent_of(&process)?));
    // The leader is nearly always the one, and listing the rest walks every process.
    let leader = Process::of(terminal.foreground_group()?).and_then(identify);
    leader.or_else(|| terminal.foreground().into_iter().find_map(identify))
}

/// An agent goes by `HERDR_AGENT`, its own name, or that of the script which an interpreter runs.
fn agent_of(process: &Process) -> Option<Agent> {
    let stem = |index: usize| {
        let name = Path::new(process.argv.get(index)?).file_name()?.to_str()?;
        // Agents ship under these endings. A `pi.py` is someone's own script.
        let endings = [".js", ".mjs", ".cjs", ".exe"];
        let bare = endings.iter().find_map(|ending| name.strip_suffix(ending));
        bare.or(Some(name))
    };
    let interpreted = stem(0).is_some_and(|program| {
        let program = program.split('.').next().unwrap_or(program);
        [
            "node", "bun", "deno", "python", "python3", "Python", "sh", "bash", "zsh",
        ]
        .contains(&program)
    });
    let names = [
        Some(&*process.name),
        stem(0),
        stem(1).filter(|_| interpreted),
    ];
    let declared = process.variable("HERDR_AGENT");
    let declared = declared.as_deref().and_then(detect::identify_agent);
    declared.or_else(|| names.into_iter().flatten().find_map(detect::identify_agent))
}

impl PaneRuntime {
    pub fn spawn(command: Command, size: Size) -> io::Result<Self> {
        Ok(Self::resume(
            Terminal::spawn(command, size)?,
            Memory::default(),
        ))
    }

    pub fn resume(terminal: Terminal, memory: Memory) -> Self {
        let resumed = |(pid, agent, state)| (pid, Watch::resumed(agent, state, Instant::now()));
        let occupant = Occupant {
            agent: memory.agent.map(resumed),
            had_agent: memory.had_agent,
            ..Occupant::default()
        };
        Self(Rc::new(Shared {
            terminal: RefCell::new(terminal),
            occupant: RefCell::new(occupant),
            view_top: Cell::new(memory.view_top),
        }))
    }

    pub fn memory(&self) -> Memory {
        let occupant = self.0.occupant.borrow();
        Memory {
            agent: (occupant.agent.as_ref())
                .map(|(pid, watch)| (*pid, watch.agent(), watch.state())),
            had_agent: occupant.had_agent,
            view_top: self.0.view_top.get(),
        }
    }

    pub fn term(&self) -> Ref<'_, Terminal> {
        self.0.terminal.borrow()
    }

    pub fn term_mut(&self) -> RefMut<'_, Terminal> {
        self.0.terminal.borrow_mut()
    }

    /// Call after all output and at the deadline. Returns the detection if it has changed.
    pub fn poll(&self, now: Instant) -> Option<Detection> {
        let (mut terminal, mut occupant) = (self.term_mut(), self.0.occupant.borrow_mut());
        let overdue = |due| due <= now;
        if terminal.screen().frame_deadline().is_some_and(overdue) && !terminal.has_output() {
            terminal.end_frame();
        }
        let before = occupant.detection();
        occupant.identify(&mut terminal, now);
        if let Some((_, watch)) = &mut occupant.agent {
            watch.observe(terminal.screen(), now, || terminal.has_output());
        }
        Some(occupant.detection()).filter(|after| *after != before)
    }

    /// When to call [`Self::poll`] if nothing is printed. A quiet pane has none.
    pub fn deadline(&self) -> Option<Instant> {
        let occupant = self.0.occupant.borrow();
        let watch = occupant.agent.as_ref().and_then(|(_, w)| w.deadline());
        let frame = self.term().screen().frame_deadline();
        [frame, watch, occupant.next_search]
            .into_iter()
            .flatten()
            .min()
    }

    /// The directory that the pane has reported, or else its shell's.
    pub fn cwd(&self) -> Option<PathBuf> {
        let terminal = self.term();
        let reported = terminal.screen().reported_cwd().map(Path::to_owned);
        reported.or_else(|| herdr_term::process_cwd(terminal.pid()))
    }

    pub fn resize(&self, rows: u16, cols: u16) {
        self.term_mut().resize(Size { rows, cols });
    }

    /// A key as the program in this pane expects it.
    pub fn key_bytes(&self, key: KeyEvent) -> Vec<u8> {
        crate::keys::encode(key, self.term().screen().modes())
    }

    pub fn send_key(&self, key: KeyEvent) -> Result<(), InputFull> {
        let bytes = self.key_bytes(key);
        self.term_mut().type_in(&bytes)
    }

    /// Text as a paste, bracketed if the program has asked for that.
    pub fn paste_bytes(&self, text: &str) -> Vec<u8> {
        const END: &str = "\x1b[201~";
        if !self.term().screen().modes().bracketed_paste {
            return text.into();
        }
        // A visible stand-in for its ESC, since taking it out could join two halves of another.
        format!("\x1b[200~{}{END}", text.replace(END, "␛[201~")).into()
    }

    /// How many rows above the live screen the view is.
    pub fn scroll_offset(&self) -> usize {
        let terminal = self.term();
        let screen = terminal.screen();
        let top = self.0.view_top.get().unwrap_or(u64::MAX);
        (screen.scrolled().saturating_sub(top) as usize).min(screen.history_len())
    }

    pub fn scroll_to(&self, offset: usize) {
        let terminal = self.term();
        let offset = offset.min(terminal.screen().history_len()) as u64;
        let top = terminal.screen().scrolled() - offset;
        self.0.view_top.set((offset > 0).then_some(top));
    }

    pub fn scroll_up(&self, rows: usize) {
        self.scroll_to(self.scroll_offset() + rows);
    }

    pub fn scroll_down(&self, rows: usize) {
        self.scroll_to(self.scroll_offset().saturating_sub(rows));
    }

    pub fn scroll_reset(&self) {
        self.scroll_to(0);
    }
}

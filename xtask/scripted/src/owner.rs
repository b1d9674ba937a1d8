//! Someone who uses Clankie, in a scratch home that leaves nothing behind.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, Once};
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::{Model, Output, Run, Stage, Terminal, home, process};

mod builder;

pub use builder::Builder;

/// The scratch folders in use, for the cleaning up that a signal would otherwise skip.
static ROOTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Its commands get a cleared environment, a dummy key and the scripted model. Dropping it ends
/// every process that they started, and removes the home unless `CLANKIE_TEST_KEEP` is set.
pub struct Owner {
    root: PathBuf,
    environment: BTreeMap<String, OsString>,
    stage: Stage,
    model: Model,
}

impl Owner {
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// An owner whose `claude` is the scripted agent, and who has no `codex`.
    #[track_caller]
    pub fn scripted() -> Owner {
        Owner::builder().build()
    }

    /// An owner of the real Claude Code and Codex, on the scripted model.
    #[track_caller]
    pub fn real() -> Owner {
        Owner::builder().real().build()
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The first folder on `PATH`.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    /// `~/src`, where commands run. The harnesses trust it, and nothing else in the home.
    pub fn project(&self) -> PathBuf {
        self.home().join("src")
    }

    /// Makes a trusted folder in the project, and gives its path.
    pub fn folder(&self, name: &str) -> String {
        let folder = self.project().join(name);
        fs::create_dir_all(&folder).expect("the home is writable");
        home::trust_for_codex(&self.home(), &folder).expect("the home is writable");
        folder.to_string_lossy().into_owned()
    }

    /// Makes a folder beside the project that both harnesses trust as a project of its own.
    pub fn other_project(&self, name: &str) -> String {
        let folder = self.home().join(name);
        fs::create_dir_all(&folder).expect("the home is writable");
        let file = self.home().join(".claude.json");
        let mut state: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        state["projects"][&*folder.to_string_lossy()]["hasTrustDialogAccepted"] = true.into();
        self.write(file, state.to_string());
        home::trust_for_codex(&self.home(), &folder).expect("the home is writable");
        folder.to_string_lossy().into_owned()
    }

    /// Makes a folder in which a harness asks for trust, and gives its path.
    pub fn untrusted_folder(&self, name: &str) -> String {
        let folder = self.home().join(name);
        fs::create_dir_all(&folder).expect("the home is writable");
        folder.to_string_lossy().into_owned()
    }

    /// Writes a file, with its folders, at a path from the home.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.home().join(path);
        // Those are links to the machine's own programs, which a write would go through.
        if file.starts_with(self.bin()) {
            let _ = fs::remove_file(&file);
        }
        home::write(&file, content).expect("the home is writable");
        file
    }

    /// Sets keys in Claude's `settings.json`.
    pub fn set_for_claude(&self, settings: Value) {
        let file = self.home().join(".claude/settings.json");
        let mut all: serde_json::Map<_, _> =
            serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        all.extend(settings.as_object().cloned().expect("an object"));
        self.write(file, Value::from(all).to_string());
    }

    /// Adds lines to the top of Codex's `config.toml`.
    pub fn set_for_codex(&self, lines: &str) {
        let file = self.home().join(".codex/config.toml");
        self.write(
            &file,
            format!("{lines}\n{}", fs::read_to_string(&file).unwrap()),
        );
    }

    /// Clankie's state folder.
    pub fn state(&self) -> PathBuf {
        self.base(&["CLANKIE_STATE_HOME", "XDG_STATE_HOME"], ".local/state")
            .join("clankie")
    }

    /// Clankie's `settings.toml`.
    pub fn settings(&self) -> PathBuf {
        self.base(&["XDG_CONFIG_HOME"], ".config")
            .join("clankie/settings.toml")
    }

    fn base(&self, variables: &[&str], default: &str) -> PathBuf {
        let set = variables
            .iter()
            .find_map(|name| self.environment.get(*name));
        set.map_or_else(|| self.home().join(default), PathBuf::from)
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Releases whatever waits at a gate.
    pub fn open(&self, gate: &str) {
        self.stage.open(gate);
    }

    /// The prompts that the model or the scripted agents took, in order.
    pub fn prompts(&self) -> Vec<String> {
        self.stage
            .taken()
            .into_iter()
            .map(|taken| taken.text)
            .collect()
    }

    /// Waits until a prompt that holds `text` was taken.
    #[track_caller]
    pub fn wait_for_prompt(&self, text: &str) {
        let what = format!("a prompt with {text:?}");
        crate::until(&what, || {
            self.prompts().iter().any(|prompt| prompt.contains(text))
        });
    }

    /// A bare command in this owner's environment and project, for pipes of a test's own.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        // With a path, and not a search, the standard library spawns without forking.
        let own = self.bin().join(program.as_ref());
        let mut command = Command::new(if own.exists() {
            own.as_ref()
        } else {
            program.as_ref()
        });
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.project());
        command
    }

    pub fn run(&self, program: impl AsRef<OsStr>) -> Run {
        Run::new(self.command(program))
    }

    /// Runs `clankie` as a person would.
    #[track_caller]
    pub fn clankie(&self, arguments: &[&str]) -> Output {
        self.run("clankie").args(arguments).output()
    }

    /// `clankie --json ARGUMENTS`, to start or to add to.
    pub fn json_run(&self, arguments: &[&str]) -> Run {
        self.run("clankie").args(&["--json"]).args(arguments)
    }

    /// The result of `clankie --json ARGUMENTS`, which must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.json_run(arguments).output().success().json()
    }

    /// Runs `herdr-fork` on the owner's own default session, which is not the fleet.
    #[track_caller]
    pub fn fork(&self, arguments: &[&str]) -> Output {
        self.run("herdr-fork").args(arguments).output()
    }

    /// Starts a program in a terminal of 120 by 40.
    #[track_caller]
    pub fn terminal(&self, argv: &[&str]) -> Terminal<'_> {
        self.terminal_of(120, 40, argv)
    }

    #[track_caller]
    pub fn terminal_of(&self, columns: u16, rows: u16, argv: &[&str]) -> Terminal<'_> {
        Terminal::open(self, argv, columns, rows)
    }

    /// Every living process that this owner's commands started.
    pub fn processes(&self) -> BTreeSet<u32> {
        process::started_in(&self.root)
    }

    fn print_logs(&self) {
        for entry in fs::read_dir(self.state().join("logs"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let log = fs::read_to_string(entry.path()).unwrap_or_default();
            let lines: Vec<&str> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(40)..].join("\n");
            eprintln!("--- the end of {}\n{tail}", entry.path().display());
        }
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_logs();
        }
        if self.state().exists() && self.project().exists() {
            let stops: [(_, &[&str]); 2] = [
                ("clankie", &["down"]),
                ("clankie-herdr", &["server", "stop"]),
            ];
            for (program, arguments) in stops {
                if self.bin().join(program).exists() {
                    let stop = self
                        .run(program)
                        .args(arguments)
                        .limit(Duration::from_secs(10));
                    stop.start().try_finish();
                }
            }
        }
        remove(&self.root);
        ROOTS.lock().unwrap().remove(&self.root);
    }
}

fn remove(root: &Path) {
    process::end_all_in(root);
    if env::var_os("CLANKIE_TEST_KEEP").is_some() {
        eprintln!("kept {}", root.display());
    } else {
        fs::remove_dir_all(root).ok();
    }
}

/// The service and the fleet detach, so Ctrl-C alone would leave them running.
fn clean_up_on_signals() {
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        let signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM]);
        let mut signals = signals.expect("signals can be caught");
        thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                std::panic::set_hook(Box::new(|_| {}));
                let roots = ROOTS.lock().unwrap();
                roots.iter().for_each(|root| remove(root));
                std::process::exit(128 + signal);
            }
        });
    });
}

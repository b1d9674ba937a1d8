//! One pane: starting its shell, typing into it, and ending it.

use std::cell::{OnceCell, RefCell};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::{Rc, Weak};
use std::time::Instant;

use herdr_api::{PaneId, TabId, TerminalId, WorkspaceId};
use herdr_term::{Census, Size, Terminal};
use herdr_upstream::detect::AgentState;
use herdr_upstream::pane::PaneRuntime;
use tokio::sync::{Mutex, Notify, mpsc, watch};
use tokio::task::AbortHandle;

use super::metadata::Metadata;
use super::occupant::Occupant;
use super::{Key, Session, ids, keys, pump};
use crate::address::home;
use crate::protocol::{Error, NewPane, Result, refuse};

/// Descriptors that panes leave for clients, so that a full server can still be told to close one.
const LEFT_FOR_CLIENTS: usize = 8;

pub struct Pane {
    pub id: PaneId,
    pub tab_id: TabId,
    pub workspace_id: WorkspaceId,
    pub terminal_id: TerminalId,
    pub label: Option<String>,
    pub runtime: PaneRuntime,
    pub occupant: Occupant,
    /// Ticks when the screen has changed, and closes with the pane.
    pub output: watch::Sender<()>,
    /// Held while a prompt is typed. It holds the earliest time for the next one.
    pub prompting: Rc<Mutex<Instant>>,
    pub(super) number: usize,
    pub(super) started_in: PathBuf,
    /// The shell's folder, which cannot change while it waits for an agent.
    pub(super) waiting_in: OnceCell<PathBuf>,
    pub(super) metadata: Metadata,
    /// What subscribers were last told.
    pub(super) published: herdr_api::Pane,
    pub(super) published_state: AgentState,
    pub(super) state_change_seq: u64,
    pub(super) revision: u64,
    /// The screen as waits were last told of it, and as windows were.
    pub(super) screen_revision: u64,
    pub(super) shown_revision: u64,
    pub(super) title: String,
    /// They get the agent's record at each change of status, and are dropped when it leaves.
    pub(super) watchers: Vec<(Option<String>, mpsc::UnboundedSender<herdr_api::Pane>)>,
    /// Tells the pump that a deadline has moved.
    pub(super) rearm: Rc<Notify>,
    port: Rc<pump::Port>,
    pump: Option<AbortHandle>,
}

/// A running shell that is not in a tab yet.
pub(super) struct Spawned {
    pub runtime: PaneRuntime,
    pub port: pump::Port,
    pub workspace_id: WorkspaceId,
    pub tab_id: TabId,
    pub number: usize,
    pub cwd: PathBuf,
}

impl Session {
    pub(super) fn shell(&self) -> Command {
        shell_command(&self.config.shell())
    }

    /// Tells a program which server it runs under.
    pub(super) fn introduce(&self, command: &mut Command) {
        command
            .env("HERDR_SOCKET_PATH", &self.address.socket)
            .env("HERDR_BIN_PATH", &self.binary)
            .env_remove("HERDR_SESSION")
            .envs(self.address.name.iter().map(|name| ("HERDR_SESSION", name)));
    }

    pub(super) fn spawn(
        &self,
        mut command: Command,
        workspace_id: &WorkspaceId,
        tab_id: &TabId,
        number: usize,
        new: &NewPane,
    ) -> Result<Spawned> {
        for (name, value) in &new.env {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                return refuse(
                    "invalid_env",
                    format!(
                        "variable {name:?}: a name needs text without '=', and no part may hold NUL"
                    ),
                );
            }
        }
        let failed = |cause: String| Error::new("pane_spawn_failed", cause);
        let permit = (self.descriptors.clone().try_acquire_owned().ok())
            .filter(|_| self.descriptors.available_permits() >= LEFT_FOR_CLIENTS)
            .ok_or_else(|| {
                failed(
                    "the server is out of file descriptors: close a pane, or raise `ulimit -n`"
                        .into(),
                )
            })?;
        let cwd = new
            .cwd
            .as_deref()
            .filter(|cwd| cwd.is_dir())
            .and_then(|cwd| std::path::absolute(cwd).ok());
        let cwd = cwd
            .or(Some(home()).filter(|home| home.is_dir()))
            .unwrap_or_else(|| "/".into());
        let shell = command.get_program().to_owned();
        // The server may have been started from under an agent, and its panes are not that agent.
        command.env_remove("HERDR_AGENT");
        command.current_dir(&cwd).env("PWD", &cwd).envs(&new.env);
        command
            .env("HERDR_ENV", "1")
            .env("HERDR_WORKSPACE_ID", workspace_id.as_str())
            .env("HERDR_TAB_ID", tab_id.as_str())
            .env("HERDR_PANE_ID", ids::pane(workspace_id, number).as_str());
        self.introduce(&mut command);

        let size = Size {
            rows: self.area.height,
            cols: self.area.width,
        };
        let started = Terminal::spawn_plain(command, size, self.file_limit.original())
            .map(|terminal| PaneRuntime::resume(terminal, Default::default()))
            .and_then(|runtime| Ok((pump::Port::new(&runtime, permit)?, runtime)));
        let (port, runtime) = started.map_err(|error| {
            failed(format!(
                "cannot start {} in {}: {error}",
                shell.display(),
                cwd.display()
            ))
        })?;
        Ok(Spawned {
            runtime,
            port,
            workspace_id: workspace_id.clone(),
            tab_id: tab_id.clone(),
            number,
            cwd,
        })
    }

    /// Takes in a shell that upstream's layout now knows as `key`.
    pub(super) fn adopt(&mut self, key: Key, spawned: Spawned) {
        let Spawned {
            runtime,
            port,
            workspace_id,
            tab_id,
            number,
            cwd,
        } = spawned;
        self.terminals_made += 1;
        let mut pane = Pane {
            id: ids::pane(&workspace_id, number),
            tab_id,
            workspace_id,
            terminal_id: ids::terminal(self.terminals_made),
            label: None,
            runtime,
            occupant: Occupant::default(),
            output: watch::Sender::new(()),
            prompting: Rc::new(Mutex::new(Instant::now())),
            number,
            started_in: cwd,
            waiting_in: OnceCell::new(),
            metadata: Metadata::default(),
            published: herdr_api::Pane::default(),
            published_state: AgentState::Unknown,
            state_change_seq: 0,
            revision: 0,
            screen_revision: 0,
            shown_revision: 0,
            title: String::new(),
            watchers: Vec::new(),
            rearm: Rc::default(),
            port: Rc::new(port),
            pump: None,
        };
        pane.published = pane.facts();
        pane.start_pump(self.me.clone(), key);
        self.keys.insert(pane.id.clone(), key);
        self.panes.insert(key, pane);
    }

    /// Forgets a pane, and ends its processes.
    pub(super) fn discard(&mut self, key: Key, census: &Census) {
        let Some(mut pane) = self.panes.remove(&key) else {
            return;
        };
        self.keys.retain(|_, other| *other != key);
        pane.stop_pump();
        let ending = pane.runtime.term_mut().hang_up(census);
        while self.endings.try_join_next().is_some() {}
        self.endings.spawn_local(pump::see_out(ending));
    }
}

/// Terminals on macOS start login shells, and people's profiles there count on it.
fn shell_command(shell: &Path) -> Command {
    let mut command = Command::new(shell);
    if cfg!(target_os = "macos") {
        command.arg0(format!(
            "-{}",
            shell.file_name().unwrap_or_default().display()
        ));
    }
    command
}

impl Pane {
    pub(super) fn start_pump(&mut self, session: Weak<RefCell<Session>>, key: Key) {
        self.stop_pump();
        let pump = pump::run(
            session,
            key,
            self.runtime.clone(),
            self.port.clone(),
            self.rearm.clone(),
        );
        self.pump = Some(tokio::task::spawn_local(pump).abort_handle());
    }

    pub(super) fn stop_pump(&mut self) {
        self.pump.take().inspect(|pump| pump.abort());
    }

    pub fn cwd(&self) -> PathBuf {
        self.cwd_under(|| self.runtime.term().foreground_group())
    }

    /// Its folder, for a caller that may know which group has the keyboard.
    pub(super) fn cwd_under(&self, group: impl FnOnce() -> Option<u32>) -> PathBuf {
        let look = || (self.runtime.cwd()).unwrap_or_else(|| self.started_in.clone());
        let terminal = self.runtime.term();
        let shell_waits = terminal.screen().reported_cwd().is_none()
            && self.occupant.detected().is_some()
            && group() != Some(terminal.pid());
        match shell_waits {
            true => self.waiting_in.get_or_init(look).clone(),
            false => look(),
        }
    }

    /// Where a pane that is opened from this one starts: in the folder of the job at its keyboard.
    pub fn job_cwd(&self) -> PathBuf {
        let terminal = self.runtime.term();
        let job = terminal
            .foreground_group()
            .filter(|it| *it != terminal.pid());
        job.and_then(herdr_term::process_cwd)
            .unwrap_or_else(|| self.cwd())
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        (self.runtime.term_mut().type_in(bytes)).map_err(|_| self.not_reading())
    }

    pub(super) fn not_reading(&self) -> Error {
        Error::new(
            "pane_send_failed",
            format!(
                "the program in {} is not reading its input; nothing was sent",
                self.id
            ),
        )
    }

    /// Pastes the text and presses the keys. One bad key, and nothing is written.
    pub fn send_input(&self, text: &str, names: &[impl AsRef<str>]) -> Result<()> {
        self.write(&self.input_bytes(text, names)?)
    }

    pub(super) fn input_bytes(&self, text: &str, names: &[impl AsRef<str>]) -> Result<Vec<u8>> {
        let mut bytes = if text.is_empty() {
            Vec::new()
        } else {
            self.runtime.paste_bytes(text)
        };
        for name in names {
            bytes.extend(self.runtime.key_bytes(keys::parse(name.as_ref())?));
        }
        Ok(bytes)
    }
}

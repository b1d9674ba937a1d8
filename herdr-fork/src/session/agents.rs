//! Starting, naming and finding agents, and telling everyone when a pane has changed.

use std::time::{Duration, Instant};

use herdr_api::{AgentStatus, Change, Edge, FleetPane, FleetSynced, PaneId};
use herdr_upstream::detect::{Agent, identify_agent};
use rustix::termios::{LocalModes, tcgetattr};
use tokio::sync::mpsc;

use super::occupant::Launch;
use super::records::without_spinner;
use super::{Key, Pane, Session};
use crate::protocol::{Error, Event, Result, Start, refuse};

pub const START_TIMEOUT_MS: u64 = 30_000;
const SHELLS: [&str; 14] = [
    "sh", "ash", "bash", "dash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu", "elvish",
    "xonsh", "pwsh",
];
/// A terminal in line mode silently drops what goes past this.
const LINE_MODE_LIMIT: usize = if cfg!(target_os = "linux") {
    4095
} else {
    1023
};

pub fn agent_kind(kind: &str) -> Result<Agent> {
    identify_agent(kind.trim()).ok_or_else(|| {
        Error::new(
            "unsupported_agent_kind",
            format!("{kind:?} is not a known kind, such as claude or codex"),
        )
    })
}

impl Session {
    /// A target is an agent's name, or the id of a pane that holds one.
    pub fn find_agent(&self, target: &str) -> Result<Key> {
        // Names first, since `w1-2` is a name as well as an older spelling of a pane's id.
        let key = self
            .named(target)
            .or_else(|| self.find_pane(&target.into()).ok());
        key.filter(|key| self.panes[key].occupant.exists())
            .ok_or_else(|| {
                Error::new(
                    "agent_not_found",
                    format!("there is no agent {target}: see `agent list`"),
                )
            })
    }

    fn named(&self, name: &str) -> Option<Key> {
        self.panes
            .iter()
            .find(|(_, pane)| pane.occupant.name.as_deref() == Some(name))
            .map(|(key, _)| *key)
    }

    fn check_name_is_free(&self, name: &str, but_for: Option<Key>) -> Result<()> {
        match self.named(name).filter(|holder| Some(*holder) != but_for) {
            Some(holder) => refuse(
                "agent_name_taken",
                format!("the agent in {} is named {name}", self.panes[&holder].id),
            ),
            None => Ok(()),
        }
    }

    pub fn rename_agent(&mut self, key: Key, name: Option<String>) -> Result<()> {
        if let Some(name) = &name {
            check_name(name)?;
            self.check_name_is_free(name, Some(key))?;
        }
        let occupant = &mut self.pane_mut(key).occupant;
        if occupant.is_pending() {
            return refuse(
                "agent_launch_pending",
                "an agent cannot be renamed until it has started",
            );
        }
        if name.is_none() {
            occupant.launch = Launch::None;
        }
        occupant.name = name;
        self.publish(key);
        Ok(())
    }

    /// Types the agent's command into the pane's shell, and returns that command.
    pub fn start_agent(&mut self, start: Start) -> Result<(Key, Vec<String>)> {
        check_name(&start.name)?;
        let kind = agent_kind(&start.kind)?;
        let program = if kind == Agent::Cursor {
            "cursor-agent"
        } else {
            kind.label()
        };
        let argv: Vec<String> = [program.to_owned()].into_iter().chain(start.args).collect();
        let line = command_line(&argv)?;
        let timeout = start.timeout_ms.unwrap_or(START_TIMEOUT_MS);
        if !(3001..=300_000).contains(&timeout) {
            return refuse(
                "invalid_agent_timeout",
                "timeout_ms must be from 3001 to 300000",
            );
        }
        self.check_name_is_free(&start.name, None)?;
        let key = self.find_pane(&start.pane_id).map_err(|error| Error {
            code: "agent_pane_not_found",
            ..error
        })?;
        let pane = &self.panes[&key];
        if pane.occupant.exists() || !pane.is_at_shell() {
            return refuse(
                "agent_pane_busy",
                format!("pane {} is not at a shell's prompt", pane.id),
            );
        }
        let line_mode = tcgetattr(pane.runtime.term().fd())
            .is_ok_and(|tty| tty.local_modes.contains(LocalModes::ICANON));
        if line_mode && line.len() > LINE_MODE_LIMIT {
            return refuse(
                "invalid_agent_argument",
                format!("this shell takes lines of up to {LINE_MODE_LIMIT} bytes"),
            );
        }
        self.launch(key, Some(start.name), kind, &line, timeout)?;
        self.publish_edge(Event::Spawned, start.parent_pane_id.as_ref(), key);
        Ok((key, argv))
    }

    pub(super) fn launch(
        &mut self,
        key: Key,
        name: Option<String>,
        kind: Agent,
        line: &str,
        timeout_ms: u64,
    ) -> Result<()> {
        let pane = self.pane_mut(key);
        pane.send_input(line, &["enter"])?;
        pane.occupant.name = name;
        pane.occupant.launch = Launch::Pending {
            kind,
            deadline: Some(Instant::now() + Duration::from_millis(timeout_ms)),
        };
        self.publish(key);
        Ok(())
    }

    /// Receives the agent's record at each change of status, until the agent or its pane is gone.
    /// If `target` is its name, the loss of that name ends the watch too.
    pub fn watch_agent(
        &mut self,
        key: Key,
        target: Option<&str>,
    ) -> mpsc::UnboundedReceiver<herdr_api::Pane> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let pane = self.pane_mut(key);
        let name = pane
            .occupant
            .name
            .clone()
            .filter(|name| Some(&**name) == target);
        pane.watchers.retain(|(_, watcher)| !watcher.is_closed());
        pane.watchers.push((name, sender));
        receiver
    }

    /// Follows every change to a pane's agent, label or metadata.
    pub(super) fn publish(&mut self, key: Key) {
        let (now, place) = (Instant::now(), self.place_of(key));
        let in_view = self.focused_tab() == Some(place);
        let Some(pane) = self.panes.get_mut(&key) else {
            return;
        };
        pane.metadata.expire(now);
        pane.occupant.settle(now, in_view);
        pane.rearm.notify_one();
        let state = pane.occupant.state();
        if std::mem::replace(&mut pane.published_state, state) != state {
            self.state_changes += 1;
            pane.state_change_seq = self.state_changes;
        }
        let new = pane.facts();
        if new == pane.published {
            return;
        }
        let old = std::mem::replace(&mut pane.published, new.clone());
        let replaced = old.agent.is_some() && new.agent.is_some() && old.agent != new.agent;
        let stays = pane.occupant.exists() && !replaced;
        pane.watchers
            .retain(|(name, _)| stays && (name.is_none() || *name == new.name));
        pane.revision += u64::from(old.tokens != new.tokens);
        if let Some(tile) = self.workspaces[place.workspace].tabs[place.tab]
            .tiles
            .panes
            .get_mut(&key)
        {
            tile.detected_agent = pane.occupant.detected();
            tile.state = state;
            tile.seen = new.agent_status != AgentStatus::Done;
            tile.label = new.name.clone().or(new.label.clone());
        }
        self.announce(key, &old, &new);
        self.changed.send_replace(());
        if (old.label, old.name, old.agent_session) != (new.label, new.name, new.agent_session) {
            self.unsaved.notify_one();
        }
    }

    fn announce(&self, key: Key, old: &herdr_api::Pane, new: &herdr_api::Pane) {
        let detected =
            |agent: &String, final_status: Option<AgentStatus>| Event::PaneAgentDetected {
                workspace_id: new.workspace_id.clone(),
                pane_id: new.pane_id.clone(),
                agent: agent.clone(),
                released: final_status.map(|_| true),
                final_status,
            };
        if old.agent != new.agent {
            old.agent
                .iter()
                .for_each(|agent| self.bus.emit(detected(agent, Some(old.agent_status))));
            new.agent
                .iter()
                .for_each(|agent| self.bus.emit(detected(agent, None)));
        }
        let relabelled = (&old.title, &old.display_agent, &old.state_labels)
            != (&new.title, &new.display_agent, &new.state_labels);
        if old.agent_status != new.agent_status || relabelled {
            self.bus.emit(Event::status_of(new));
        }
        if (&old.tokens, &old.name) != (&new.tokens, &new.name) {
            self.bus.emit(Event::PaneUpdated {
                pane: self.pane_record(key),
            });
        }
        if old.agent_status != new.agent_status {
            for (_, watcher) in &self.panes[&key].watchers {
                watcher.send(self.agent_record(key)).ok();
            }
        }
        self.publish_to_fleet(key, Change::Updated);
    }

    /// A spinner's frames are not news.
    pub(super) fn publish_title(&mut self, key: Key) {
        let pane = self.pane_mut(key);
        let terminal = pane.runtime.term();
        let title = without_spinner(terminal.screen().title());
        if title != pane.title {
            pane.title = title.to_owned();
            pane.revision += 1;
            drop(terminal);
            self.bus.emit(Event::PaneUpdated {
                pane: self.pane_record(key),
            });
        }
    }

    pub(super) fn publish_to_fleet(&self, key: Key, change: Change) {
        if self.features.fleet_events {
            let seq = self.fleet_changes.get() + 1;
            self.fleet_changes.set(seq);
            self.bus.emit(Event::FleetPane(FleetPane {
                seq,
                change,
                pane: self.whole_record(key),
            }));
        }
    }

    pub fn fleet(&self) -> FleetSynced {
        FleetSynced {
            seq: self.fleet_changes.get(),
            panes: self
                .pane_keys(None)
                .map(|key| self.whole_record(key))
                .collect(),
        }
    }

    /// A caller whose own pane is unknown makes no edge, and is served all the same.
    pub fn publish_edge(&self, event: fn(Edge) -> Event, from: Option<&PaneId>, to: Key) {
        let Some(from) = from
            .filter(|_| self.features.edges)
            .and_then(|id| self.find_pane(id).ok())
        else {
            return;
        };
        let (from, to) = (&self.panes[&from], &self.panes[&to]);
        self.bus.emit(event(Edge {
            from_pane_id: from.id.clone(),
            from_terminal_id: from.terminal_id.clone(),
            to_pane_id: to.id.clone(),
            to_terminal_id: to.terminal_id.clone(),
        }));
    }
}

impl Pane {
    fn is_at_shell(&self) -> bool {
        let terminal = self.runtime.term();
        matches!(&terminal.foreground()[..], [only] if only.pid == terminal.pid() && SHELLS.contains(&only.name.as_str()))
    }

    /// Keys that are meant for an agent must not reach whatever has taken its place.
    pub fn check_takes_keys(&self) -> Result<()> {
        let running = self.occupant.detected().map(Agent::label);
        if running.is_none() || running != self.occupant.agent() || self.is_at_shell() {
            return refuse(
                "agent_not_ready",
                format!("no agent of a known kind is running in {}", self.id),
            );
        }
        Ok(())
    }

    pub fn check_takes_prompts(&self) -> Result<()> {
        if self.occupant.status() == AgentStatus::Blocked {
            return refuse(
                "agent_blocked",
                format!(
                    "the agent in {} is waiting for an answer to a dialog",
                    self.id
                ),
            );
        }
        if self.occupant.is_pending() {
            return refuse(
                "agent_not_ready",
                format!("the agent in {} is still starting", self.id),
            );
        }
        self.check_takes_keys()
    }
}

fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-');
    if name.len() <= 32
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(allowed)
    {
        return Ok(());
    }
    refuse(
        "invalid_agent_name",
        "a name is a lowercase letter, then up to 31 lowercase letters, digits, '_' or '-'",
    )
}

/// No quoting protects a control character from a line editor.
pub(super) fn command_line(argv: &[String]) -> Result<String> {
    let words = argv.iter().map(String::as_str);
    let line = shlex::try_join(words)
        .ok()
        .filter(|line| !line.contains(char::is_control));
    line.ok_or_else(|| {
        Error::new(
            "invalid_agent_argument",
            "an argument holds a line break or another control character",
        )
    })
}

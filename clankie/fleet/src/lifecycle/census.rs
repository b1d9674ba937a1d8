//! Matching herdr's agents with the roster. A seat's own task decides when it is gone; this only
//! wakes it, and seats the agents that Clankie did not start.

use std::collections::HashMap;
use std::sync::Arc;

use clankie_core::failure::Result;
use clankie_core::lifecycle::{self, SeatRecord, Stage};
use clankie_core::model::{CAPTAIN, Name, Recipe, SeatId, Status};
use clankie_harness as harness;
use clankie_local::clock::now;
use clankie_local::herdr::pane_id;
use herdr_api::{AgentStatus, Event, Pane, TerminalId};

use super::Lifecycle;
use crate::mailbox::Command;
use crate::off_thread;

pub struct Census {
    lifecycle: Arc<Lifecycle>,
    /// What each terminal was last seen as, so that only a change wakes its seat.
    seen: HashMap<TerminalId, (Option<String>, Option<String>, AgentStatus)>,
    /// Who started the agents that have not appeared yet.
    parents: HashMap<TerminalId, Name>,
}

impl Census {
    pub fn new(lifecycle: &Arc<Lifecycle>) -> Self {
        Self {
            lifecycle: lifecycle.clone(),
            seen: HashMap::new(),
            parents: HashMap::new(),
        }
    }

    /// Takes a list that has every agent in it.
    pub async fn count(&mut self, panes: Vec<Pane>) -> Result<()> {
        let listed: std::collections::HashSet<_> =
            panes.iter().map(|it| it.terminal_id.as_str()).collect();
        self.seen
            .retain(|terminal, _| listed.contains(terminal.as_str()));
        let missing = self
            .lifecycle
            .roster
            .select(|name, it| (!listed.contains(it.seat()?.id.as_str())).then(|| name.clone()));
        missing
            .iter()
            .for_each(|name| self.lifecycle.roster.wake(name));
        for pane in panes {
            self.saw(pane).await?;
        }
        Ok(())
    }

    pub fn left(&mut self, pane: &Pane) {
        self.seen.remove(&pane.terminal_id);
        self.parents.remove(&pane.terminal_id);
        if let Some(name) = self.sitter(&pane.terminal_id) {
            self.lifecycle.roster.wake(&name);
        }
    }

    pub async fn saw(&mut self, pane: Pane) -> Result<()> {
        let state = (pane.agent.clone(), pane.name.clone(), pane.agent_status);
        let before = self.seen.insert(pane.terminal_id.clone(), state.clone());
        let Some(name) = self.sitter(&pane.terminal_id) else {
            return self.adopt(&pane, None).await;
        };
        if before.as_ref() == Some(&state) {
            return Ok(());
        }
        let (lifecycle, record) = (
            &self.lifecycle,
            self.lifecycle
                .roster
                .member(&name, |it| it.record.clone())?,
        );
        let is_same_agent =
            before.is_some_and(|it| it.0 == state.0 && it.2 != AgentStatus::Unknown);
        let is_idle = lifecycle.roster.member(&name, |it| {
            it.live.status == Status::Idle && it.live.hold.is_none()
        })?;
        match pane.agent_status {
            // herdr is only catching up with what the seat's own task has seen.
            AgentStatus::Idle | AgentStatus::Done if is_same_agent && is_idle => {}
            AgentStatus::Working if is_same_agent => {
                lifecycle.roster.mailbox(&name)?.tell(Command::SeenWorking)
            }
            _ => lifecycle.roster.wake(&name),
        }
        let Some(kind) = pane
            .agent
            .as_ref()
            .filter(|_| record.stage() == Stage::Seated)
        else {
            return Ok(());
        };
        if *kind != record.recipe.harness {
            // The seat's own agent has gone, and another has taken its pane.
            lifecycle.seats.refresh(&name).await;
            return self.adopt(&pane, None).await;
        }
        match &pane.name {
            None if record.seat.as_ref().is_some_and(|seat| seat.hired) => {
                let (lifecycle, pane) = (lifecycle.clone(), pane_id(&pane.pane_id));
                tokio::spawn(async move { lifecycle.name_agent(&name, &pane).await });
            }
            Some(new) if new != name.as_str() && self.is_free(new) => {
                let why = format!("its agent was renamed to {new}");
                lifecycle
                    .seats
                    .ask(&name, |reply| Command::Lose(why, reply))
                    .await?;
                // One that never spoke was forgotten with its seat.
                if lifecycle.roster.record(&name).is_ok() {
                    lifecycle.apply(&name, lifecycle::Event::Renamed)?;
                }
                self.adopt(&pane, Some(record.recipe.clone())).await?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Records a prompt or a start that went to herdr directly.
    pub fn edge(&mut self, event: &Event) -> Result<()> {
        let (Event::Prompted(edge) | Event::Spawned(edge)) = event else {
            return Ok(());
        };
        let Some(from) = self.sitter(&edge.from_terminal_id) else {
            return Ok(());
        };
        match (event, self.sitter(&edge.to_terminal_id)) {
            (Event::Prompted(_), Some(to)) => self.lifecycle.roster.update(&to, |store, _| {
                store.note_herdr_prompt(&from, &to)?;
                store.add_prompt_edge(&from, &to)
            }),
            (Event::Prompted(_), None) => Ok(()),
            (_, Some(to)) => self.lifecycle.roster.update(&to, |_, record| {
                record.parent = Some((from, now()));
                Ok(())
            }),
            (_, None) => {
                self.parents.insert(edge.to_terminal_id.clone(), from);
                Ok(())
            }
        }
    }

    fn sitter(&self, terminal: &TerminalId) -> Option<Name> {
        self.lifecycle.roster.seated_at(terminal.as_str())
    }

    fn is_free(&self, name: &str) -> bool {
        let record = self.lifecycle.roster.record(&Name(name.to_owned()));
        (name == CAPTAIN || Name::parse(name).is_ok())
            && record.ok().is_none_or(|record| record.stage().is_vacant())
    }

    /// Seats an agent that the owner started, under its herdr name or else as `claude-1`.
    async fn adopt(&mut self, pane: &Pane, recipe: Option<Recipe>) -> Result<()> {
        // The console reports itself as an agent of this kind.
        if pane.agent.as_ref().is_none_or(|kind| kind == CAPTAIN) {
            return Ok(());
        }
        // A live handoff gives a seat's pane a new terminal id, which its own task takes up.
        if let Some(name) = self.lifecycle.roster.seated_at(pane.pane_id.as_str()) {
            self.lifecycle.seats.refresh(&name).await;
        }
        if self.lifecycle.is_leftover(&pane_id(&pane.pane_id)).await {
            return Ok(());
        }
        // The event may be older than the closing of this very pane.
        let herdr = self.lifecycle.roster.herdr();
        let fresh = herdr.agent(&pane_id(&pane.pane_id)).await?;
        let Some(
            pane @ Pane {
                agent: Some(kind), ..
            },
        ) = &fresh
        else {
            return Ok(());
        };
        // Stock herdr goes on listing an agent for a moment after it has exited.
        if let Some(harness) = harness::named(kind) {
            let foreground = herdr.foreground(&pane_id(&pane.pane_id)).await;
            if !foreground.is_ok_and(|it| harness.process(&it).is_some()) {
                return Ok(());
            }
        }
        let directory: std::path::PathBuf = pane
            .foreground_cwd
            .clone()
            .or(pane.cwd.clone())
            .unwrap_or_default()
            .into();
        let (paths, kind_of, place) = (
            self.lifecycle.paths.clone(),
            kind.clone(),
            directory.clone(),
        );
        let control = off_thread(move || harness::hand_started(&kind_of, &paths, &place)).await;
        if self.sitter(&pane.terminal_id).is_some() {
            return Ok(());
        }
        let name = Name(
            pane.name
                .clone()
                .filter(|name| self.is_free(name))
                .unwrap_or_else(|| {
                    let unused =
                        |name: &String| self.lifecycle.roster.record(&Name(name.clone())).is_err();
                    (1..)
                        .map(|n| format!("{kind}-{n}"))
                        .find(unused)
                        .unwrap_or_default()
                }),
        );
        let old = self
            .lifecycle
            .roster
            .record(&name)
            .ok()
            .map(|it| it.recipe)
            .filter(|it| it.harness == *kind);
        let recipe = recipe.unwrap_or_else(|| Recipe {
            harness: kind.clone(),
            directory,
            ..old.unwrap_or_default()
        });
        let id = SeatId(pane.terminal_id.to_string());
        let seat = SeatRecord::new(
            herdr.socket().to_owned(),
            id,
            pane_id(&pane.pane_id),
            false,
            control,
        );
        let parent = self.parents.remove(&pane.terminal_id);
        self.lifecycle.apply(
            &name,
            lifecycle::Event::Adopt {
                recipe,
                parent,
                seat,
            },
        )?;
        tracing::info!(%name, "seated an agent that was started by hand");
        self.lifecycle.seats.start(&name)
    }
}

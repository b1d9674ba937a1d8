//! A bell or a toast when an agent needs the owner, or has finished.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use herdr_upstream::detect::{Agent, AgentState};
use herdr_upstream::layout::PaneId;

use super::chrome::shortened;
use super::outline::{self, Outline};
use super::settings::{Delivery, Sound};
use super::view::View;

const TOAST_TIME: Duration = Duration::from_secs(8);

#[derive(Default)]
pub struct Alerts {
    /// None until the first look, since what was so before the window opened is no news.
    states: Option<HashMap<PaneId, AgentState>>,
    /// Changes that are told if they still hold by then.
    pending: HashMap<PaneId, Instant>,
    pub muted: bool,
}

impl Alerts {
    pub fn deadline(&self) -> Option<Instant> {
        self.pending.values().min().copied()
    }

    /// Returns what the terminal is to get besides the frame.
    pub fn observe(&mut self, view: &mut View, outline: &Outline, now: Instant) -> String {
        let (agents, mut out) = (outline.agents(), String::new());
        let states: HashMap<_, _> = agents.iter().map(|it| (it.pane, it.state.state)).collect();
        self.pending.retain(|pane, _| states.contains_key(pane));
        let Some(before) = self.states.replace(states) else {
            return out;
        };
        for agent in agents {
            use AgentState::{Busy, Idle, Waiting};
            match (before.get(&agent.pane), agent.state.state) {
                (Some(old), new) if *old == new => None,
                (_, Waiting) | (Some(Busy | Waiting), Idle) => {
                    self.pending.insert(agent.pane, now + view.settings.delay)
                }
                _ => self.pending.remove(&agent.pane),
            };
            if self.pending.get(&agent.pane).is_some_and(|due| *due <= now) {
                self.pending.remove(&agent.pane);
                out += &self.tell(view, &agent, now);
            }
        }
        out
    }

    fn tell(&self, view: &mut View, agent: &outline::Agent, now: Instant) -> String {
        let blocked = agent.state.state == AgentState::Waiting;
        let in_view = view.tab.as_ref() == Some(agent.tab);
        let watched = in_view && view.terminal_focused;
        let kind = agent.state.detected_agent;
        let audible = match kind.and_then(|kind| view.settings.agent_sounds.get(kind.label())) {
            Some(Sound::On) => true,
            Some(Sound::Off) => false,
            Some(Sound::Default) | None => kind != Some(Agent::Droid),
        };
        let rings = view.settings.sound && !self.muted && audible && (blocked || !watched);
        let mut out = String::from_iter(rings.then_some('\x07'));
        let name = shortened(outline::name_of(agent.state).unwrap_or("An agent"), 32);
        let text = format!(
            "{name} {}",
            if blocked {
                "needs attention"
            } else {
                "finished"
            }
        );
        match view.settings.delivery {
            Delivery::Herdr if !in_view => view.toast = Some((text, now + TOAST_TIME)),
            Delivery::Terminal if !watched => out += &format!("\x1b]9;herdr: {text}\x1b\\"),
            _ => {}
        }
        if !in_view {
            view.alerted = Some(agent.pane);
        }
        out
    }
}

#[cfg(test)]
mod tests {
    use herdr_upstream::detect::AgentState::{Busy, Idle, Waiting};
    use herdr_upstream::layout::TileLayout;
    use herdr_upstream::pane::PaneState;
    use herdr_upstream::workspace::Workspace;

    use super::*;
    use crate::window::outline::{Space, Tab};
    use crate::window::settings::Settings;

    /// What the terminal gets while an agent goes through these states, 0.6 s apart.
    fn heard(config: &str, in_view: bool, states: &[AgentState]) -> String {
        let mut view = View::new(Settings::of(Ok(config.parse().unwrap())), 80, 24);
        view.tab = in_view.then(|| "t".into());
        let (mut alerts, mut now, (layout, pane)) =
            (Alerts::default(), Instant::now(), TileLayout::new());
        let step = |&state| {
            let state = PaneState {
                detected_agent: Some(Agent::Claude),
                state,
                ..PaneState::new()
            };
            let tiles = Workspace {
                name: String::new(),
                layout: layout.clone(),
                panes: [(pane, state)].into(),
                runtimes: HashMap::new(),
                zoomed: false,
            };
            let tabs = vec![Tab {
                id: "t".into(),
                tiles,
            }];
            let space = Space {
                id: "w".into(),
                label: String::new(),
                tabs,
                active: 0,
            };
            now += Duration::from_millis(600);
            alerts.observe(
                &mut view,
                &Outline {
                    spaces: vec![space],
                    focused: None,
                },
                now,
            )
        };
        states.iter().map(step).collect()
    }

    #[test]
    fn only_a_change_that_holds_is_told_and_a_watched_finish_is_not() {
        let (blocks, finishes) = (
            [Busy, Waiting, Waiting, Waiting, Waiting],
            [Busy, Idle, Idle, Idle],
        );
        assert_eq!(heard("", true, &blocks), "\x07");
        assert_eq!(heard("", false, &finishes), "\x07");
        assert_eq!(heard("", true, &finishes), "");
        assert_eq!(heard("", false, &[Waiting; 4]), "");
        assert_eq!(
            heard("", false, &[Busy, Idle, Busy, Waiting, Busy, Busy, Busy]),
            ""
        );
        assert_eq!(heard("ui.sound.agents.claude = 'off'", false, &blocks), "");
        assert_eq!(
            heard(
                "ui.sound.enabled = false\nui.toast.delivery = 'terminal'",
                false,
                &blocks
            ),
            "\x1b]9;herdr: claude needs attention\x1b\\"
        );
    }
}

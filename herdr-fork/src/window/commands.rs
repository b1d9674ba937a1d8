//! What each command of the window does.

use herdr_upstream::app::Mode;
use herdr_upstream::layout::PaneId;

use super::bindings::Command;
use super::copy::CopyMode;
use super::input::Handler;
use super::outline::{self, Action, Agent, PaneAction, Space, Status};
use super::overlay::{Named, Overlay};
use super::settings::Settings;
use super::text::Text;
use super::view::Copying;

/// The item that is `step` places after `here`, going round.
fn stepped<T>(list: &[T], here: usize, step: isize) -> Option<&T> {
    list.get((here as isize + step).checked_rem_euclid(list.len() as isize)? as usize)
}

impl<'a> Handler<'a> {
    pub fn space(&self) -> Option<&'a Space> {
        self.view
            .place
            .map(|(space, _)| &self.outline.spaces[space])
    }

    pub fn focus(&mut self, pane: PaneId) {
        self.actions.push(Action::Pane(pane, PaneAction::Focus));
    }

    pub fn run(&mut self, command: Command) {
        let state = &mut self.view.app.state;
        state.mode = Mode::Terminal;
        match command {
            Command::NewWorkspace => self.actions.push(Action::NewWorkspace),
            Command::PickWorkspace => state.mode = Mode::Navigate,
            Command::Sidebar => state.sidebar_collapsed ^= true,
            Command::Detach => state.should_quit = true,
            Command::Help => self.view.overlay = Overlay::Help(0),
            Command::Reload => {
                self.view.tell("Read config.toml again");
                self.view.configure(Settings::load());
                self.actions.push(Action::Reload);
            }
            _ => _ = self.run_in_tab(command),
        }
    }

    /// None if there is nothing for the command to act on.
    fn run_in_tab(&mut self, command: Command) -> Option<()> {
        let ((space_at, tab_at), pane) = self.view.place.zip(self.view.focused_pane())?;
        let (spaces, agents) = (&self.outline.spaces, self.outline.agents());
        let (space, runtime) = (&spaces[space_at], self.outline.runtime(pane)?);
        let tab = &space.tabs[tab_at];
        let agent_at = agents.iter().position(|agent| agent.pane == pane);
        let open = |space: &Space| Action::FocusTab(space.tabs[space.active].id.clone());
        let go_to = |pane| Action::Pane(pane, PaneAction::Focus);
        let here = |action| Action::Pane(pane, action);
        let action = match command {
            Command::NextBlocked => go_to(self.next_blocked(agents, agent_at)?),
            Command::NotificationTarget => {
                self.view.toast = None;
                go_to(self.view.alerted?)
            }
            Command::LastPane => go_to(self.view.recent[1]?),
            Command::FocusAgent(index) => go_to(agents.get(index)?.pane),
            Command::StepAgent(step) => {
                let from = agent_at.unwrap_or(if step > 0 {
                    agents.len().checked_sub(1)?
                } else {
                    0
                });
                go_to(stepped(&agents, from, step)?.pane)
            }
            Command::SwitchTab(index) => Action::FocusTab(space.tabs.get(index)?.id.clone()),
            Command::StepTab(step) => {
                Action::FocusTab(stepped(&space.tabs, tab_at, step)?.id.clone())
            }
            Command::MoveTab(step) => {
                let to = (tab_at as isize + step).rem_euclid(space.tabs.len() as isize) as usize;
                Action::MoveTab(tab.id.clone(), to + usize::from(to > tab_at))
            }
            Command::SwitchWorkspace(index) => open(spaces.get(index)?),
            Command::StepWorkspace(step) => open(stepped(spaces, space_at, step)?),
            Command::Split(way) => here(PaneAction::Split(way)),
            Command::Focus(side) => here(PaneAction::FocusBeside(side)),
            Command::Swap(side) => here(PaneAction::Swap(side)),
            Command::Resize(side) => here(PaneAction::Resize(side)),
            Command::EditScrollback => here(PaneAction::EditHistory),
            Command::Settings => here(PaneAction::EditSettings),
            Command::Script(index) => {
                let script = &self.view.settings.keys.scripts[index];
                here(PaneAction::Run(script.kind, script.command.clone()))
            }
            Command::ClosePane => {
                let ended = agents.iter().filter(|agent| agent.pane == pane);
                self.confirmed(command, here(PaneAction::Close), ended)?
            }
            Command::CloseTab => {
                let ended = agents.iter().filter(|agent| *agent.tab == tab.id);
                self.confirmed(command, Action::CloseTab(tab.id.clone()), ended)?
            }
            _ => {
                let (view, rows) = (&mut *self.view, runtime.term().screen().size().rows.into());
                let state = &mut view.app.state;
                let name = |named| Overlay::Name(named, String::new());
                match command {
                    Command::NewTab => view.overlay = name(Named::NewTab(space.id.clone())),
                    Command::RenameTab => view.overlay = name(Named::Tab(tab.id.clone())),
                    Command::RenamePane => view.overlay = name(Named::Pane(pane)),
                    Command::Goto => {
                        view.overlay = Overlay::Goto {
                            query: String::new(),
                            selected: 0,
                        }
                    }
                    Command::RenameWorkspace => {
                        state.name_input.clone_from(&spaces[state.selected].label);
                        state.mode = Mode::RenameSession;
                    }
                    Command::CloseWorkspace if state.confirm_close => {
                        state.mode = Mode::ConfirmClose
                    }
                    Command::CloseWorkspace => state.close_selected_workspace(),
                    Command::ResizeMode => state.mode = Mode::Resize,
                    Command::StepPane(step) => state.cycle_pane(step < 0),
                    Command::Zoom => state.toggle_fullscreen(),
                    Command::CopyMode if view.copying.is_none() => {
                        let (mut mode, offset) = (
                            CopyMode::new(Text(runtime.term().screen())),
                            runtime.scroll_offset(),
                        );
                        mode.cursor.row -= offset as isize;
                        view.copying = Some(Copying { pane, mode, offset });
                    }
                    // The prefix stays good for the next page.
                    Command::PageUp | Command::PageDown => {
                        view.overlay = Overlay::Prefix;
                        match command {
                            Command::PageUp => runtime.scroll_up(rows),
                            _ => runtime.scroll_down(rows),
                        }
                    }
                    _ => {}
                }
                return Some(());
            }
        };
        self.actions.push(action);
        Some(())
    }

    /// The next blocked agent after this pane, or failing that the next that is done.
    fn next_blocked(&mut self, mut agents: Vec<Agent>, here: Option<usize>) -> Option<PaneId> {
        agents.rotate_left(here.map_or(0, |index| index + 1));
        let next = agents.iter().min_by_key(|agent| Status::of(agent.state));
        let next = next.filter(|agent| Status::of(agent.state) <= Status::Done);
        if next.is_none() {
            self.view.tell("No agent is waiting for you");
        }
        next.map(|agent| agent.pane)
    }

    /// One stray key is not enough to end an agent.
    fn confirmed<'b>(
        &mut self,
        command: Command,
        action: Action,
        ended: impl Iterator<Item = &'b Agent<'b>>,
    ) -> Option<Action> {
        let names: Vec<_> = ended
            .map(|agent| outline::name_of(agent.state).unwrap_or("its agent"))
            .collect();
        if names.is_empty() || !self.view.app.state.confirm_close {
            return Some(action);
        }
        self.view.overlay = Overlay::Confirm(command, action, names.join(", "));
        None
    }
}

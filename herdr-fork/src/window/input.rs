//! A window's keys and mouse: ours first, then the pane's or upstream's.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use herdr_upstream::app::Mode;
use herdr_upstream::layout::PaneId;
use herdr_upstream::view::Request;
use ratatui::layout::Position;

use super::mouse;
use super::outline::{self, Action, Outline, Status};
use super::view::{Button, View};

const WHEEL_ROWS: usize = 3;

struct Handler<'a> {
    view: &'a mut View,
    outline: &'a Outline,
    actions: Vec<Action>,
}

/// Handles an event in a loaded view, and gives what the server is to do about it.
pub fn handle(view: &mut View, outline: &Outline, event: Event) -> Vec<Action> {
    let actions = Vec::new();
    let mut handler = Handler {
        view,
        outline,
        actions,
    };
    let closing = handler.view.closing;
    let mut ends_command = false;
    match event {
        Event::Key(key) => {
            use KeyCode::{Down, PageDown, PageUp, Up};
            let browsing = matches!(key.code, Up | Down | PageUp | PageDown);
            ends_command = handler.view.app.state.mode != Mode::Terminal && !browsing;
            (handler.view.closing, handler.view.notice) = (None, None);
            handler.key(key);
        }
        Event::Mouse(mouse) if handler.view.fits() => handler.mouse(mouse),
        Event::Mouse(_) => {}
        Event::Paste(text) => handler.paste(&text),
        Event::FocusGained => handler.view.terminal_focused = true,
        Event::FocusLost => handler.view.terminal_focused = false,
        Event::Resize(cols, rows) => handler.view.resize(cols, rows),
    }
    handler.collect(closing);
    // The prefix is good for one command, or `pwd` and Enter typed next would close a workspace.
    let state = &mut handler.view.app.state;
    if ends_command && state.mode == Mode::Navigate && handler.view.closing.is_none() {
        state.mode = Mode::Terminal;
    }
    handler.actions
}

impl Handler<'_> {
    fn write(&mut self, pane: PaneId, bytes: &[u8]) {
        if let Some(pane) = self.outline.runtime(pane)
            && let Err(full) = pane.term_mut().write(bytes)
        {
            self.view.tell(format!("Not sent: {full}"));
        }
    }

    fn type_key(&mut self, key: KeyEvent) {
        if let Some(pane) = self.view.focused_pane()
            && let Some(runtime) = self.outline.runtime(pane)
        {
            runtime.scroll_reset();
            self.write(pane, &runtime.key_bytes(key));
        }
    }

    fn paste(&mut self, text: &str) {
        let state = &mut self.view.app.state;
        let naming = matches!(state.mode, Mode::CreateSession | Mode::RenameSession);
        let typing = state.mode == Mode::Terminal;
        let name = naming.then_some(&mut state.name_input);
        if let Some(name) = self.view.tab_name.as_mut().or(name) {
            name.extend(text.chars().filter(|c| !c.is_control()).take(80));
        } else if let Some(pane) = self.view.focused_pane().filter(|_| typing)
            && let Some(runtime) = self.outline.runtime(pane)
        {
            runtime.scroll_reset();
            self.write(pane, &runtime.paste_bytes(text));
        }
    }

    fn key(&mut self, key: KeyEvent) {
        if self.view.tab_name.is_some() {
            return self.name_tab(key);
        }
        let state = &self.view.app.state;
        let binds = &state.keybinds;
        let configured = [
            binds.split_vertical,
            binds.split_horizontal,
            binds.close_pane,
            binds.fullscreen,
        ];
        let configured = configured
            .iter()
            .any(|(code, held)| *code == key.code && key.modifiers.contains(*held));
        let (Mode::Navigate, false, Some((space, tab))) = (state.mode, configured, self.view.place)
        else {
            return self.view.app.handle_key(key);
        };
        let tabs = &self.outline.spaces[space].tabs;
        let step = |by: usize| Action::FocusTab(tabs[(tab + by) % tabs.len()].id.clone());
        match key.code {
            // Twice sends it on: Claude Code has a use for ctrl+b too.
            _ if state.is_prefix(&key) => self.type_key(key),
            KeyCode::Char('a') => self.press(Button::NextBlocked),
            KeyCode::Char('c') => self.press(Button::NewTab),
            KeyCode::Char(']') => self.actions.push(step(1)),
            KeyCode::Char('[') => self.actions.push(step(tabs.len() - 1)),
            KeyCode::Char('T') => self.view.tab_name = Some(String::new()),
            KeyCode::PageUp | KeyCode::PageDown => return self.page(key.code == KeyCode::PageUp),
            _ => return self.view.app.handle_key(key),
        }
        self.view.app.state.mode = Mode::Terminal;
    }

    fn name_tab(&mut self, key: KeyEvent) {
        let Some(mut name) = self.view.tab_name.take() else {
            return;
        };
        match (key.code, self.view.tab.clone()) {
            (KeyCode::Enter, Some(tab)) if !name.trim().is_empty() => {
                return self
                    .actions
                    .push(Action::RenameTab(tab, name.trim().to_owned()));
            }
            (KeyCode::Enter | KeyCode::Esc, _) => return,
            (KeyCode::Backspace, _) => drop(name.pop()),
            (KeyCode::Char(c), _) if !key.modifiers.contains(KeyModifiers::CONTROL) => name.push(c),
            _ => {}
        }
        self.view.tab_name = Some(name);
    }

    fn page(&mut self, up: bool) {
        if let Some(pane) = self
            .view
            .focused_pane()
            .and_then(|pane| self.outline.runtime(pane))
        {
            let rows = usize::from(pane.term().screen().size().rows);
            match up {
                true => pane.scroll_up(rows),
                false => pane.scroll_down(rows),
            }
        }
    }

    fn press(&mut self, button: Button) {
        let space = self
            .view
            .place
            .map(|(space, _)| self.outline.spaces[space].id.clone());
        let action = match button {
            Button::Tab(tab) => Some(Action::FocusTab(tab)),
            Button::NewTab => space.map(Action::NewTab),
            Button::Agent(pane) => Some(Action::FocusPane(pane)),
            Button::NextBlocked => self.next_blocked().map(Action::FocusPane),
        };
        self.actions.extend(action);
    }

    /// The next blocked agent after this pane, or failing that the next that is done.
    fn next_blocked(&mut self) -> Option<PaneId> {
        let mut agents = self.outline.agents();
        let here = agents
            .iter()
            .position(|agent| Some(agent.pane) == self.view.focused_pane());
        agents.rotate_left(here.map_or(0, |index| index + 1));
        let next = agents.iter().min_by_key(|agent| Status::of(agent.state));
        let next = next.filter(|agent| Status::of(agent.state) <= Status::Done);
        if next.is_none() {
            self.view.tell("No agent is waiting for you");
        }
        next.map(|agent| agent.pane)
    }

    fn mouse(&mut self, event: MouseEvent) {
        let at = Position::new(event.column, event.row);
        let state = &mut self.view.app.state;
        let clicked = event.kind == MouseEventKind::Down(MouseButton::Left);
        if state.mode == Mode::ContextMenu {
            // Upstream's other handlers would move the selection from under the menu.
            if clicked {
                self.view.app.handle_mouse(event);
                let mode = &mut self.view.app.state.mode;
                if *mode == Mode::Navigate {
                    *mode = Mode::Terminal;
                }
            }
            return;
        }
        if !matches!(state.mode, Mode::Terminal | Mode::Navigate | Mode::Resize) {
            return;
        }
        let button = self.view.buttons.iter().find(|(area, _)| area.contains(at));
        if let (true, Some((_, button))) = (clicked, button) {
            state.mode = Mode::Terminal;
            return self.press(button.clone());
        }
        let sidebar = state.view.sidebar_rect;
        let below_list =
            at.y > state.list_rows() && at.y + 1 < sidebar.bottom() && !state.sidebar_collapsed;
        if sidebar.contains(at) && below_list && matches!(event.kind, MouseEventKind::Down(_)) {
            return;
        }
        if !self.mouse_in_pane(event, at) {
            self.view.app.handle_mouse(event);
        }
    }

    /// Whether a pane took the event.
    fn mouse_in_pane(&mut self, event: MouseEvent, at: Position) -> bool {
        use MouseEventKind::{Down, Drag, ScrollDown, ScrollUp, Up};
        let state = &mut self.view.app.state;
        let held = matches!(event.kind, Drag(_) | Up(_));
        let target = state.view.pane_infos.iter().find(|pane| match held {
            true => self.view.grab == Some(pane.id),
            false => pane.inner_rect.contains(at),
        });
        let (target, typing) = (target.cloned(), state.mode == Mode::Terminal);
        if matches!(event.kind, Up(_)) {
            self.view.grab = None;
        }
        let Some((pane, runtime)) =
            target.and_then(|pane| self.outline.runtime(pane.id).map(|runtime| (pane, runtime)))
        else {
            return false;
        };
        // Upstream lets a border be caught from the first column of text beside it.
        state.view.split_borders.clear();
        let modes = runtime.term().screen().modes();
        let wheel = matches!(event.kind, ScrollUp | ScrollDown);
        // The click that focuses a pane is not passed on, since it could answer a dialog.
        let its_own = wheel || held || typing && pane.is_focused;
        let selecting = event
            .modifiers
            .intersects(KeyModifiers::SHIFT | KeyModifiers::ALT);
        let report = mouse::report(event, pane.inner_rect, modes);
        if let Some(report) = report.filter(|_| its_own && (held || !selecting)) {
            if matches!(event.kind, Down(_)) {
                state.clear_selection();
                self.view.grab = Some(pane.id);
            }
            self.write(pane.id, &report);
            return true;
        }
        if wheel {
            state.clear_selection();
            let up = event.kind == ScrollUp;
            let arrow = KeyEvent::from(if up { KeyCode::Up } else { KeyCode::Down });
            match (modes.wheel_as_arrows, up) {
                (true, _) => self.write(pane.id, &runtime.key_bytes(arrow).repeat(WHEEL_ROWS)),
                (false, true) => runtime.scroll_up(WHEEL_ROWS),
                (false, false) => runtime.scroll_down(WHEEL_ROWS),
            }
        }
        wheel || held
    }

    /// Turns what upstream asked for, and what it did to its copy, into actions.
    fn collect(&mut self, closing: Option<PaneId>) {
        let spaces = &self.outline.spaces;
        for request in std::mem::take(&mut self.view.app.state.requests) {
            match request {
                Request::Type(key) => self.type_key(key),
                Request::Copy(text) if text.is_empty() => {}
                Request::Copy(text) => self.view.clipboard = Some(text),
                Request::NewWorkspace(name) => self.actions.push(Action::NewWorkspace(name)),
                Request::Split(way) => {
                    let pane = self.view.focused_pane();
                    self.actions
                        .extend(pane.map(|pane| Action::Split(pane, way)));
                }
                Request::ClosePane(pane) => self.close_pane(pane, closing),
                Request::CloseWorkspace(index) => {
                    // Upstream's copy is now one short, and compares with nothing.
                    return self
                        .actions
                        .push(Action::CloseWorkspace(spaces[index].id.clone()));
                }
            }
        }
        let state = &self.view.app.state;
        for (space, copy) in spaces.iter().zip(&state.workspaces) {
            if copy.name != space.label {
                self.actions
                    .push(Action::RenameWorkspace(space.id.clone(), copy.name.clone()));
            }
        }
        let (Some((space, tab)), Some(active)) = (self.view.place, state.active) else {
            return;
        };
        let (tab, copy) = (&spaces[space].tabs[tab], &state.workspaces[space]);
        if active != space {
            let next = &spaces[active];
            self.actions
                .push(Action::FocusTab(next.tabs[next.active].id.clone()));
        } else if copy.layout.focused() != tab.tiles.layout.focused() {
            self.actions.push(Action::FocusPane(copy.layout.focused()));
        } else if copy.layout != tab.tiles.layout || copy.zoomed != tab.tiles.zoomed {
            self.actions
                .push(Action::Arrange(tab.id.clone(), Box::new(copy.clone())));
        }
    }

    /// One stray key is not enough to end an agent.
    fn close_pane(&mut self, pane: PaneId, confirmed: Option<PaneId>) {
        let agents = self.outline.agents();
        match agents.iter().find(|agent| agent.pane == pane) {
            Some(agent) if self.view.app.state.confirm_close && confirmed != Some(pane) => {
                let name = outline::name_of(agent.state).unwrap_or("its agent");
                self.view.tell(format!("Press it again to end {name}"));
                self.view.closing = Some(pane);
            }
            _ => {
                self.actions.push(Action::ClosePane(pane));
                self.view.app.state.mode = Mode::Terminal;
            }
        }
    }
}

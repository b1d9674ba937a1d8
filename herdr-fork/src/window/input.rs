//! A window's keys: an overlay's first, then a binding's, then copy mode's or the pane's.

use crossterm::event::{Event, KeyCode, KeyEvent};
use herdr_upstream::app::Mode;
use herdr_upstream::layout::PaneId;
use herdr_upstream::view::Request;

use super::bindings::Command;
use super::copy::Outcome;
use super::outline::{Action, Outline, PaneAction};
use super::overlay::{self, Named, Overlay};
use super::text::Text;
use super::view::View;

pub struct Handler<'a> {
    pub view: &'a mut View,
    pub outline: &'a Outline,
    pub actions: Vec<Action>,
}

/// Handles an event in a loaded view, and gives what the server is to do about it.
pub fn handle(view: &mut View, outline: &Outline, event: Event) -> Vec<Action> {
    let mut handler = Handler {
        view,
        outline,
        actions: Vec::new(),
    };
    match event {
        Event::Key(key) => {
            handler.view.notice = None;
            handler.view.app.state.clear_selection();
            handler.key(key);
        }
        Event::Mouse(mouse) if handler.view.fits() => handler.mouse(mouse),
        Event::Mouse(_) => {}
        Event::Paste(text) => handler.paste(&text),
        Event::FocusGained => handler.view.terminal_focused = true,
        Event::FocusLost => handler.view.terminal_focused = false,
        Event::Resize(cols, rows) => handler.view.resize(cols, rows),
    }
    handler.collect();
    handler.actions
}

impl Handler<'_> {
    pub fn write(&mut self, pane: PaneId, bytes: &[u8]) {
        if let Some(pane) = self.outline.runtime(pane)
            && let Err(full) = pane.term_mut().type_in(bytes)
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
        match (&mut self.view.overlay, &mut self.view.copying, state.mode) {
            (Overlay::Name(_, line) | Overlay::Goto { query: line, .. }, ..) => {
                overlay::paste(line, text)
            }
            (Overlay::None, _, Mode::RenameSession) => overlay::paste(&mut state.name_input, text),
            (Overlay::None, Some(copying), _) => {
                if let Some(search) = &mut copying.mode.prompt {
                    overlay::paste(&mut search.text, text);
                }
            }
            (Overlay::None, None, Mode::Terminal) => {
                if let Some(pane) = self.view.focused_pane()
                    && let Some(runtime) = self.outline.runtime(pane)
                {
                    runtime.scroll_reset();
                    self.write(pane, &runtime.paste_bytes(text));
                }
            }
            _ => {}
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let keys = &self.view.settings.keys;
        let (is_prefix, direct, prefixed) = (
            keys.is_prefix(key),
            keys.find(key, false),
            keys.find(key, true),
        );
        match std::mem::take(&mut self.view.overlay) {
            Overlay::None => {}
            // Twice sends it on: Claude Code has a use for ctrl+b too.
            Overlay::Prefix if is_prefix => return self.plain_key(key),
            Overlay::Prefix => return prefixed.into_iter().for_each(|it| self.run(it)),
            Overlay::Confirm(command, action, _) if [direct, prefixed].contains(&Some(command)) => {
                return self.actions.push(action);
            }
            Overlay::Confirm(..) if !is_prefix => return,
            overlay => return self.view.overlay = self.overlay_key(overlay, key),
        }
        let empty = self.view.place.is_none();
        match (self.view.app.state.mode, key.code) {
            (Mode::Terminal | Mode::Navigate, _) if is_prefix => {
                self.view.overlay = Overlay::Prefix
            }
            (Mode::Terminal | Mode::Navigate, _) if let Some(command) = direct => self.run(command),
            (Mode::Terminal, _) => self.plain_key(key),
            (Mode::Navigate, KeyCode::Char('n')) if empty => self.run(Command::NewWorkspace),
            (Mode::Navigate, KeyCode::Char('j')) => self.view.app.handle_key(KeyCode::Down.into()),
            (Mode::Navigate, KeyCode::Char('k')) => self.view.app.handle_key(KeyCode::Up.into()),
            (
                Mode::Navigate,
                KeyCode::Up
                | KeyCode::Down
                | KeyCode::Enter
                | KeyCode::Esc
                | KeyCode::Char('1'..='9'),
            ) => self.view.app.handle_key(key),
            (Mode::Navigate, _) => prefixed.into_iter().for_each(|it| self.run(it)),
            _ => {
                self.view.app.handle_key(key);
                // Upstream's dialogs end in its list, where what is typed next would be commands.
                let mode = &mut self.view.app.state.mode;
                if *mode == Mode::Navigate {
                    *mode = Mode::Terminal;
                }
            }
        }
    }

    /// A key that is no command.
    fn plain_key(&mut self, key: KeyEvent) {
        let Some(copying) = &mut self.view.copying else {
            return self.type_key(key);
        };
        let Some(pane) = self.outline.runtime(copying.pane) else {
            return;
        };
        let outcome = copying.mode.key(key, Text(pane.term().screen()));
        if let Outcome::Leave(text) = outcome {
            self.view.clipboard = text.filter(|text| !text.is_empty());
            self.view.stop_copying(self.outline);
        }
    }

    /// Gives the overlay that there is after the key.
    fn overlay_key(&mut self, mut overlay: Overlay, key: KeyEvent) -> Overlay {
        use KeyCode::{Char, Down, Enter, Esc, PageDown, PageUp, Up};
        match (&mut overlay, key.code) {
            (_, Esc) | (Overlay::Help(_), Enter | Char('q' | '?')) => return Overlay::None,
            (Overlay::Name(named, name), Enter) => {
                let name = name.trim().to_owned();
                let given = (!name.is_empty()).then(|| name.clone());
                self.actions.extend(match named {
                    Named::NewTab(id) => Some(Action::NewTab(id.clone(), given)),
                    Named::Tab(id) => given.map(|name| Action::RenameTab(id.clone(), name)),
                    Named::Pane(pane) => Some(Action::Pane(*pane, PaneAction::Rename(name))),
                });
                return Overlay::None;
            }
            (Overlay::Name(_, name), _) => overlay::edit(name, key),
            (Overlay::Help(first), code) => {
                let step = match code {
                    Down | Char('j') => 1,
                    Up | Char('k') => -1,
                    PageDown | Char(' ') => 10,
                    PageUp => -10,
                    _ => 0,
                };
                let lines =
                    self.view.settings.keys.help().len() + self.view.settings.problems.len();
                *first = first
                    .saturating_add_signed(step)
                    .min(lines.saturating_sub(1));
            }
            (Overlay::Goto { query, selected }, code) => {
                let found = self.outline.find(query);
                match code {
                    Enter if let Some((pane, _)) = found.get(*selected) => {
                        self.focus(*pane);
                        return Overlay::None;
                    }
                    Down => *selected = (*selected + 1).min(found.len().saturating_sub(1)),
                    Up => *selected = selected.saturating_sub(1),
                    _ => {
                        overlay::edit(query, key);
                        *selected = 0;
                    }
                }
            }
            _ => {}
        }
        overlay
    }

    /// Turns what upstream asked for, and what it did to its copy, into actions.
    fn collect(&mut self) {
        let spaces = &self.outline.spaces;
        for request in std::mem::take(&mut self.view.app.state.host.requests) {
            match request {
                Request::Copy(text) => self.view.clipboard = Some(text).filter(|it| !it.is_empty()),
                // Upstream's copy is now one short, and compares with nothing.
                Request::CloseWorkspace(index) => {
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
            self.actions
                .push(Action::Pane(copy.layout.focused(), PaneAction::Focus));
        } else if copy.layout != tab.tiles.layout || copy.zoomed != tab.tiles.zoomed {
            self.actions
                .push(Action::Arrange(tab.id.clone(), Box::new(copy.clone())));
        }
    }
}

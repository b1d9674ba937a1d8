//! A window's mouse: our buttons first, then the pane's program, then upstream's interface.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use herdr_upstream::app::Mode;
use ratatui::layout::Position;

use super::bindings::Command;
use super::input::Handler;
use super::mouse;
use super::outline::Action;
use super::overlay::Overlay;
use super::view::Button;

const WHEEL_ROWS: usize = 3;

impl Handler<'_> {
    fn press(&mut self, button: Button) {
        match button {
            Button::Tab(tab) => self.actions.push(Action::FocusTab(tab)),
            Button::NewTab => self
                .actions
                .extend(self.space().map(|it| Action::NewTab(it.id.clone(), None))),
            Button::Agent(pane) => self.focus(pane),
            Button::NextBlocked => self.run(Command::NextBlocked),
        }
    }

    pub fn mouse(&mut self, event: MouseEvent) {
        if !matches!(self.view.overlay, Overlay::None)
            && !matches!(event.kind, MouseEventKind::Up(_))
        {
            if let MouseEventKind::Down(_) = event.kind {
                self.view.overlay = Overlay::None;
            }
            return;
        }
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
        if let Some(copying) = self.view.copying.as_mut().filter(|it| it.pane == pane.id) {
            let step = if event.kind == ScrollUp { -1 } else { 1 };
            copying.mode.cursor.row += step * isize::from(wheel) * WHEEL_ROWS as isize;
            return wheel;
        }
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
            // A program that is not reading its input has no use for more of the mouse.
            let _ = runtime.term_mut().write(&report);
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
}

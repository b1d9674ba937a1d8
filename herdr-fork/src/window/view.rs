//! One window's state: upstream's interface, pointed at a tab of its own.

use std::time::{Duration, Instant};

use herdr_api::{TabId, WorkspaceId};
use herdr_upstream::app::{App, Mode};
use herdr_upstream::config::Config;
use herdr_upstream::layout::PaneId;
use herdr_upstream::ui;
use ratatui::layout::Rect;

use super::outline::Outline;

const NOTICE_TIME: Duration = Duration::from_secs(5);

/// Something of ours, and not of upstream's, that can be clicked.
#[derive(Clone)]
pub enum Button {
    Tab(TabId),
    NewTab,
    Agent(PaneId),
    NextBlocked,
}

pub struct View {
    pub app: App,
    pub area: Rect,
    pub tab: Option<TabId>,
    /// Its workspace's index and its own, as of the last load.
    pub place: Option<(usize, usize)>,
    pub buttons: Vec<(Rect, Button)>,
    /// The name being typed for the tab.
    pub tab_name: Option<String>,
    /// A pane with an agent, which the next key closes if it asks for that again.
    pub closing: Option<PaneId>,
    /// The pane that gets the mouse until the button is released.
    pub grab: Option<PaneId>,
    pub terminal_focused: bool,
    pub notice: Option<(String, Instant)>,
    pub clipboard: Option<String>,
    /// Upstream counts workspaces, but others may open and close them under a dialog.
    selected: Option<WorkspaceId>,
    /// The pane that was last told that it has the focus.
    focus_told: Option<PaneId>,
}

impl View {
    pub fn new(config: &Config, cols: u16, rows: u16) -> Self {
        let mut view = Self {
            app: App::new(config),
            area: Rect::ZERO,
            tab: None,
            place: None,
            buttons: Vec::new(),
            tab_name: None,
            closing: None,
            grab: None,
            terminal_focused: true,
            notice: None,
            clipboard: None,
            selected: None,
            focus_told: None,
        };
        view.resize(cols, rows);
        view
    }

    pub fn resize(&mut self, cols: u16, rows: u16) {
        self.area = Rect::new(0, 0, cols.min(1000), rows.min(500));
        self.app.state.clear_selection();
    }

    /// Upstream draws outside a screen that is any smaller.
    pub fn fits(&self) -> bool {
        self.area.width >= 20 && self.area.height >= 7
    }

    pub fn show(&mut self, tab: Option<TabId>) {
        if tab != self.tab {
            (self.tab, self.tab_name) = (tab, None);
            self.app.state.clear_selection();
        }
    }

    /// Hands back the panes as the window closes.
    pub fn leave(&mut self, outline: &Outline) {
        self.terminal_focused = false;
        self.report_focus(outline);
    }

    pub fn tell(&mut self, notice: impl Into<String>) {
        self.notice = Some((notice.into(), Instant::now() + NOTICE_TIME));
    }

    /// Runs `work` with upstream's state filled in from the outline. With `sizing`, the panes in
    /// view take this window's size.
    pub fn loaded<T>(
        &mut self,
        outline: &Outline,
        sizing: bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.load(outline, sizing);
        let result = work(self);
        let state = &mut self.app.state;
        self.selected = outline
            .spaces
            .get(state.selected)
            .map(|space| space.id.clone());
        // A copy that stayed would keep a closed pane's terminal open.
        state.workspaces.clear();
        result
    }

    fn load(&mut self, outline: &Outline, sizing: bool) {
        let was_empty = self.place.is_none();
        self.place = self.tab.as_ref().and_then(|tab| outline.place_of(tab));
        let state = &mut self.app.state;
        state.active = self.place.map(|(space, _)| space);
        match (state.mode, state.active) {
            (Mode::Terminal, None) => state.mode = Mode::Navigate,
            (Mode::Navigate, Some(_)) if was_empty => state.mode = Mode::Terminal,
            _ => {}
        }

        let mut ids = outline.spaces.iter().map(|space| Some(&space.id));
        let selected = ids.position(|id| id == self.selected.as_ref());
        let on_selected = [Mode::RenameSession, Mode::ConfirmClose, Mode::ContextMenu];
        if selected.is_none() && on_selected.contains(&state.mode) {
            (state.mode, state.context_menu) = (Mode::Navigate, None);
        }
        let selected = selected.filter(|_| state.mode != Mode::Terminal);
        state.selected = selected.or(state.active).unwrap_or(0);
        if let Some(menu) = &mut state.context_menu {
            menu.ws_idx = state.selected;
        }
        if matches!(state.mode, Mode::CreateSession | Mode::RenameSession) {
            state.sidebar_collapsed = false;
        }

        for (index, space) in outline.spaces.iter().enumerate() {
            let own = self.place.filter(|(space, _)| *space == index);
            let mut tiles = space.tabs[own.map_or(space.active, |(_, tab)| tab)]
                .tiles
                .clone();
            tiles.name.clone_from(&space.label);
            // So that its dot speaks for every tab.
            for tab in &space.tabs {
                tiles.panes.extend(tab.tiles.panes.clone());
            }
            state.workspaces.push(tiles);
        }
        // Upstream resizes whichever panes it finds while it lays them out.
        let sizing = sizing && self.fits();
        let state = &mut self.app.state;
        let active = state.active.filter(|_| !sizing);
        let held =
            active.map(|index| (index, std::mem::take(&mut state.workspaces[index].runtimes)));
        ui::compute_view(state, self.area);
        if let Some((index, runtimes)) = held {
            state.workspaces[index].runtimes = runtimes;
        }
    }

    pub fn focused_pane(&self) -> Option<PaneId> {
        let panes = &self.app.state.view.pane_infos;
        panes
            .iter()
            .find(|pane| pane.is_focused)
            .map(|pane| pane.id)
    }

    /// Tells programs that asked when the keyboard comes to them or leaves.
    pub fn report_focus(&mut self, outline: &Outline) {
        let now = self.focused_pane().filter(|_| self.terminal_focused);
        let before = std::mem::replace(&mut self.focus_told, now);
        for (pane, report) in [(before, b"\x1b[O"), (now, b"\x1b[I")] {
            if before != now
                && let Some(pane) = pane.and_then(|pane| outline.runtime(pane))
                && pane.term().screen().modes().focus_reports
            {
                let _ = pane.term_mut().write(report);
            }
        }
    }
}

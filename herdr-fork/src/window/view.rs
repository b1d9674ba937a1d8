//! One window's state: upstream's interface, pointed at a tab of its own.

use std::time::{Duration, Instant};

use crossterm::event::KeyEvent;
use herdr_api::{TabId, WorkspaceId};
use herdr_upstream::app::{App, Mode};
use herdr_upstream::config::parse_color;
use herdr_upstream::layout::PaneId;
use herdr_upstream::ui;
use herdr_upstream::view::top_row;
use ratatui::layout::{Position, Rect};

use super::branches::Branches;
use super::copy::CopyMode;
use super::outline::Outline;
use super::overlay::Overlay;
use super::settings::Settings;
use super::text::Text;

const NOTICE_TIME: Duration = Duration::from_secs(5);

/// Something of ours, and not of upstream's, that can be clicked.
#[derive(Clone)]
pub enum Button {
    Tab(TabId),
    NewTab,
    Agent(PaneId),
    NextBlocked,
}

pub struct Copying {
    pub pane: PaneId,
    pub mode: CopyMode,
    /// How far the pane was scrolled before.
    pub offset: usize,
}

pub struct View {
    pub app: App,
    pub area: Rect,
    pub tab: Option<TabId>,
    /// Its workspace's index and its own, as of the last load.
    pub place: Option<(usize, usize)>,
    pub buttons: Vec<(Rect, Button)>,
    pub settings: Settings,
    pub overlay: Overlay,
    pub copying: Option<Copying>,
    pub branches: Branches,
    pub toast: Option<(String, Instant)>,
    /// The pane that the last alert was about.
    pub alerted: Option<PaneId>,
    /// The focused pane, and the one before it.
    pub recent: [Option<PaneId>; 2],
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
    pub fn new(settings: Settings, cols: u16, rows: u16) -> Self {
        let mut view = Self {
            app: App::default(),
            area: Rect::ZERO,
            tab: None,
            place: None,
            buttons: Vec::new(),
            settings: Settings::of(Ok(Default::default())),
            overlay: Overlay::None,
            copying: None,
            branches: Branches::new(),
            toast: None,
            alerted: None,
            recent: [None; 2],
            grab: None,
            terminal_focused: true,
            notice: None,
            clipboard: None,
            selected: None,
            focus_told: None,
        };
        view.configure(settings);
        view.resize(cols, rows);
        view
    }

    pub fn configure(&mut self, settings: Settings) {
        let state = &mut self.app.state;
        state.prefix_label.clone_from(&settings.keys.prefix_label);
        (state.sidebar_width, state.confirm_close) =
            (settings.ui.sidebar_width, settings.ui.confirm_close);
        state.accent = parse_color(&settings.ui.accent);
        match &settings.problems[..] {
            [] => {}
            [only] => self.tell(format!("config.toml: {only}")),
            [first, ..] => self.tell(format!("config.toml, and more in the help: {first}")),
        }
        self.settings = settings;
    }

    /// Whether a key that is no command goes to the pane.
    pub fn is_typing(&self) -> bool {
        self.app.state.mode == Mode::Terminal
            && matches!(self.overlay, Overlay::None)
            && self.copying.is_none()
    }

    /// Whether the key is for the pane, and clears neither a notice nor a selection.
    pub fn lets_through(&self, key: KeyEvent) -> bool {
        let keys = &self.settings.keys;
        self.is_typing()
            && self.notice.is_none()
            && self.app.state.selection.is_none()
            && !keys.is_prefix(key)
            && keys.find(key, false).is_none()
    }

    /// When a notice or a toast is to go.
    pub fn deadline(&self) -> Option<Instant> {
        self.notice
            .iter()
            .chain(&self.toast)
            .map(|(_, end)| *end)
            .min()
    }

    pub fn expire(&mut self, now: Instant) {
        self.notice.take_if(|(_, end)| *end <= now);
        self.toast.take_if(|(_, end)| *end <= now);
    }

    /// Whether so many workspaces leave the sidebar room for a branch under each.
    pub fn has_room_for_branches(&self, workspaces: usize) -> bool {
        !self.app.state.sidebar_collapsed && workspaces * 4 <= usize::from(self.area.height)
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
            self.tab = tab;
            self.app.state.clear_selection();
        }
    }

    /// Hands back the panes as the window closes.
    pub fn leave(&mut self, outline: &Outline) {
        self.stop_copying(outline);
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
        if state.mode == Mode::RenameSession {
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
        let tall = self.has_room_for_branches(outline.spaces.len())
            && outline
                .spaces
                .iter()
                .any(|it| self.branches.contains_key(&it.id));
        let state = &mut self.app.state;
        state.host.tall_rows = tall;
        let active = state.active.filter(|_| !sizing);
        let held =
            active.map(|index| (index, std::mem::take(&mut state.workspaces[index].runtimes)));
        ui::compute_view(state, self.area);
        if let Some((index, runtimes)) = held {
            state.workspaces[index].runtimes = runtimes;
        }
        if self.focused_pane() != self.recent[0] {
            self.recent = [self.focused_pane(), self.recent[0]];
            self.stop_copying(outline);
        }
        self.follow_copy_cursor(outline);
    }

    pub fn stop_copying(&mut self, outline: &Outline) {
        if let Some(copying) = self.copying.take()
            && let Some(pane) = outline.runtime(copying.pane)
        {
            pane.scroll_to(copying.offset);
        }
    }

    /// Scrolls the pane so that copy mode's cursor is in view.
    fn follow_copy_cursor(&mut self, outline: &Outline) -> Option<()> {
        let id = self.copying.as_ref()?.pane;
        let (pane, height) = (outline.runtime(id)?, self.area_of(id)?.height);
        let (terminal, cursor) = (pane.term(), &mut self.copying.as_mut()?.mode.cursor);
        let text = Text(terminal.screen());
        *cursor = text.clamp(*cursor);
        let row = cursor.row - text.top() - top_row(pane, height);
        let outside = row - row.clamp(0, (height as isize - 1).max(0));
        pane.scroll_to(pane.scroll_offset().saturating_add_signed(-outside));
        Some(())
    }

    pub fn copy_cursor(&self, outline: &Outline) -> Option<Position> {
        let Copying { pane, mode, .. } = self.copying.as_ref()?;
        let (pane, area) = (outline.runtime(*pane)?, self.area_of(*pane)?);
        let row = mode.cursor.row - Text(pane.term().screen()).top() - top_row(pane, area.height);
        let at = Position::new(
            area.x + mode.cursor.column,
            area.y + u16::try_from(row).ok()?,
        );
        area.contains(at).then_some(at)
    }

    /// Where a pane's text is drawn.
    pub fn area_of(&self, pane: PaneId) -> Option<Rect> {
        let panes = &self.app.state.view.pane_infos;
        panes
            .iter()
            .find(|it| it.id == pane)
            .map(|it| it.inner_rect)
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

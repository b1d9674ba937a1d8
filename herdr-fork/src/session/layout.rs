//! Creating, focusing, renaming and closing workspaces, tabs and panes.

use herdr_api::Change;
use herdr_term::{Census, Size};
use herdr_upstream::workspace::Workspace as Tiles;
use ratatui::layout::Direction;

use super::{Key, Place, Session, Tab, Workspace, ids};
use crate::protocol::{Event, NewPane, Result, SplitDirection};

pub(super) fn axis(direction: SplitDirection) -> Direction {
    match direction {
        SplitDirection::Right => Direction::Horizontal,
        SplitDirection::Down => Direction::Vertical,
    }
}

pub(super) fn split_along(axis: Direction) -> SplitDirection {
    match axis {
        Direction::Horizontal => SplitDirection::Right,
        Direction::Vertical => SplitDirection::Down,
    }
}

/// What a close was aimed at. Stock announces only that, and not what goes with it.
#[derive(Clone, Copy, PartialEq)]
enum Aim {
    Workspace,
    Tab,
    Pane,
    /// The pane's shell exited.
    Exit,
}

impl Workspace {
    /// It has no tab yet.
    pub(super) fn new(number: usize, label: Option<String>) -> Self {
        Self {
            id: ids::workspace(number),
            number,
            label,
            tabs: Vec::new(),
            active: 0,
            tabs_made: 0,
            panes_made: 0,
        }
    }
}

/// What went when a pane left its tab.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Emptied {
    Nothing,
    Tab,
    Workspace,
}

impl Session {
    pub fn create_workspace(&mut self, label: Option<String>, mut new: NewPane) -> Result<Key> {
        new.cwd = new
            .cwd
            .or_else(|| Some(self.panes[&self.focused_pane()?].job_cwd()));
        let mut workspace = Workspace::new(self.workspaces_made + 1, label);
        let (tab, key) = self.new_tab(&workspace.id, 1, 1, None, &new)?;
        workspace.tabs.push(tab);
        (workspace.tabs_made, workspace.panes_made) = (1, 1);
        self.workspaces.push(workspace);
        self.workspaces_made += 1;
        self.announce_new(key, new.focus, Aim::Workspace);
        Ok(key)
    }

    pub fn create_tab(
        &mut self,
        workspace: usize,
        label: Option<String>,
        mut new: NewPane,
    ) -> Result<Key> {
        let beside = self.tab(self.active_tab(workspace)).tiles.layout.focused();
        new.cwd = new.cwd.or_else(|| Some(self.panes[&beside].job_cwd()));
        let Workspace {
            ref id,
            tabs_made,
            panes_made,
            ..
        } = self.workspaces[workspace];
        let (tab, key) = self.new_tab(&id.clone(), tabs_made + 1, panes_made + 1, label, &new)?;
        let workspace = &mut self.workspaces[workspace];
        workspace.tabs.push(tab);
        workspace.tabs_made += 1;
        workspace.panes_made += 1;
        self.announce_new(key, new.focus, Aim::Tab);
        Ok(key)
    }

    pub fn split(
        &mut self,
        target: Key,
        direction: SplitDirection,
        ratio: f32,
        new: NewPane,
    ) -> Result<Key> {
        self.split_running(self.shell(), target, direction, ratio, new)
    }

    pub(super) fn split_running(
        &mut self,
        command: std::process::Command,
        target: Key,
        direction: SplitDirection,
        ratio: f32,
        mut new: NewPane,
    ) -> Result<Key> {
        let (place, pane) = (self.place_of(target), &self.panes[&target]);
        new.cwd = new.cwd.or_else(|| Some(pane.job_cwd()));
        let number = self.workspaces[place.workspace].panes_made + 1;
        let spawned = self.spawn(command, &pane.workspace_id, &pane.tab_id, number, &new)?;
        self.workspaces[place.workspace].panes_made = number;
        let key = Key::alloc();
        let (tiles, tile) = (
            &mut self.tab_mut(place).tiles,
            (key, spawned.runtime.clone()),
        );
        tiles.split(target, axis(direction), ratio, tile);
        self.adopt(key, spawned);
        self.announce_new(key, new.focus, Aim::Pane);
        Ok(key)
    }

    fn new_tab(
        &mut self,
        workspace: &herdr_api::WorkspaceId,
        number: usize,
        pane_number: usize,
        label: Option<String>,
        new: &NewPane,
    ) -> Result<(Tab, Key)> {
        let id = ids::tab(workspace, number);
        let spawned = self.spawn(self.shell(), workspace, &id, pane_number, new)?;
        let key = Key::alloc();
        let tiles = Tiles::of(key, spawned.runtime.clone());
        self.adopt(key, spawned);
        Ok((
            Tab {
                id,
                label,
                tiles,
                number,
                previous: None,
            },
            key,
        ))
    }

    fn announce_new(&mut self, key: Key, focus: bool, made: Aim) {
        let place = self.place_of(key);
        if focus {
            self.move_focus(place, key);
        }
        if made == Aim::Workspace {
            self.bus.emit(Event::WorkspaceCreated {
                workspace: self.workspace_record(place.workspace),
            });
        }
        if made != Aim::Pane {
            self.bus.emit(Event::TabCreated {
                tab: self.tab_record(place),
            });
        }
        self.bus.emit(Event::PaneCreated {
            pane: self.pane_record(key),
        });
        self.publish_to_fleet(key, Change::Created);
        self.relayout(place);
        self.refocus();
    }

    pub fn focus_pane(&mut self, key: Key) {
        let place = self.place_of(key);
        self.move_focus(place, key);
        if self.tab(place).tiles.zoomed {
            self.relayout(place);
        }
        self.refocus();
    }

    pub fn focus_tab(&mut self, place: Place) {
        self.focus_pane(self.tab(place).tiles.layout.focused());
    }

    pub(super) fn move_focus(&mut self, place: Place, key: Key) {
        self.active = place.workspace;
        self.workspaces[place.workspace].active = place.tab;
        let tab = self.tab_mut(place);
        if tab.tiles.layout.focused() != key {
            tab.previous = Some(tab.tiles.layout.focused());
            tab.tiles.layout.focus_pane(key);
        }
    }

    /// Ends every change to the layout: announces a focus that moved, and marks what is in view as seen.
    pub fn refocus(&mut self) {
        self.touch();
        let focused = self.focused_pane();
        let moved = std::mem::replace(&mut self.announced_focus, focused) != focused;
        let Some(key) = focused.filter(|_| moved) else {
            return;
        };
        let pane = &self.panes[&key];
        let workspace_id = || pane.workspace_id.clone();
        self.bus.emit(Event::WorkspaceFocused {
            workspace_id: workspace_id(),
        });
        self.bus.emit(Event::TabFocused {
            workspace_id: workspace_id(),
            tab_id: pane.tab_id.clone(),
        });
        self.bus.emit(Event::PaneFocused {
            workspace_id: workspace_id(),
            pane_id: pane.id.clone(),
        });
        for key in self.tab(self.place_of(key)).tiles.layout.pane_ids() {
            self.publish(key);
        }
    }

    /// Follows every change to a tab's tiling.
    pub fn relayout(&mut self, place: Place) {
        self.fit(place);
        self.bus.emit(Event::LayoutUpdated {
            layout: self.layout_record(place),
        });
        self.touch();
    }

    /// With no window on a tab, each of its terminals has the whole area, split or not, as on stock.
    pub fn fit(&self, place: Place) {
        if self.windows.area(&self.tab(place).id).is_some() {
            return;
        }
        let (rows, cols) = (self.area.height, self.area.width);
        for key in self.tab(place).tiles.layout.pane_ids() {
            let runtime = &self.panes[&key].runtime;
            runtime.term_mut().resize(Size { rows, cols });
        }
    }

    pub fn zoom(&mut self, place: Place, zoomed: bool) {
        self.tab_mut(place).tiles.zoomed = zoomed;
        self.relayout(place);
    }

    pub fn rename_workspace(&mut self, workspace: usize, label: String) {
        let workspace = &mut self.workspaces[workspace];
        workspace.label = Some(label.clone());
        self.bus.emit(Event::WorkspaceRenamed {
            workspace_id: workspace.id.clone(),
            label,
        });
        self.touch();
    }

    pub fn rename_tab(&mut self, place: Place, label: String) {
        self.tab_mut(place).label = Some(label.clone());
        let (workspace_id, tab_id) = (
            self.workspaces[place.workspace].id.clone(),
            self.tab(place).id.clone(),
        );
        self.bus.emit(Event::TabRenamed {
            workspace_id,
            tab_id,
            label,
        });
        self.touch();
    }

    pub fn rename_pane(&mut self, key: Key, label: Option<String>) {
        self.pane_mut(key).label = label
            .map(|label| label.trim().to_owned())
            .filter(|label| !label.is_empty());
        self.publish(key);
    }

    pub fn close_workspace(&mut self, workspace: usize) {
        self.close(self.pane_keys(Some(workspace)).collect(), Aim::Workspace);
    }

    pub fn close_tab(&mut self, place: Place) {
        self.close(self.tab(place).tiles.layout.pane_ids(), Aim::Tab);
    }

    pub fn close_pane(&mut self, key: Key) {
        self.close(vec![key], Aim::Pane);
    }

    pub fn close_exited(&mut self, key: Key) {
        if self.panes.contains_key(&key) {
            self.close(vec![key], Aim::Exit);
        }
    }

    /// Ends every pane, and tells nobody: the server is stopping, and they will be restored.
    pub fn shut_down(&mut self) {
        self.workspaces.clear();
        let census = Census::take();
        for key in self.panes.keys().copied().collect::<Vec<_>>() {
            self.discard(key, &census);
        }
    }

    /// Closes panes of one workspace, and whatever that leaves empty.
    fn close(&mut self, keys: Vec<Key>, aim: Aim) {
        let (complete, census) = (self.features.any(), Census::take());
        let record = self.workspace_record(self.place_of(keys[0]).workspace);
        let workspace_id = || record.workspace_id.clone();
        for key in keys {
            let (place, pane_id) = (self.place_of(key), self.panes[&key].id.clone());
            self.publish_to_fleet(key, Change::Closed);
            if aim == Aim::Exit {
                self.bus.emit(Event::PaneExited {
                    workspace_id: workspace_id(),
                    pane_id,
                });
            } else if aim == Aim::Pane || complete {
                self.bus.emit(Event::PaneClosed {
                    workspace_id: workspace_id(),
                    pane_id,
                });
            }
            self.discard(key, &census);
            let tab_id = self.tab(place).id.clone();
            let emptied = self.take_out(place, key);
            if emptied == Emptied::Nothing && matches!(aim, Aim::Pane | Aim::Exit) {
                self.relayout(place);
            }
            if emptied != Emptied::Nothing && (aim == Aim::Tab || complete) {
                self.bus.emit(Event::TabClosed {
                    workspace_id: workspace_id(),
                    tab_id,
                });
            }
            if emptied == Emptied::Workspace && (aim != Aim::Exit || complete) {
                self.bus.emit(Event::WorkspaceClosed {
                    workspace_id: workspace_id(),
                    workspace: record.clone(),
                });
            }
        }
        self.refocus();
    }

    /// Removes a pane's tile, and the tab and the workspace that this leaves empty.
    pub(super) fn take_out(&mut self, place: Place, key: Key) -> Emptied {
        let tab = self.tab_mut(place);
        let had_focus = tab.tiles.layout.focused() == key;
        let previous = tab.previous.take_if(|it| had_focus || *it == key);
        if tab.tiles.remove(key).is_some() {
            if let Some(previous) = previous.filter(|_| had_focus) {
                tab.tiles.layout.focus_pane(previous);
            }
            return Emptied::Nothing;
        }
        let workspace = &mut self.workspaces[place.workspace];
        workspace.tabs.remove(place.tab);
        if place.tab <= workspace.active {
            workspace.active = workspace.active.saturating_sub(1);
        }
        if !workspace.tabs.is_empty() {
            return Emptied::Tab;
        }
        self.workspaces.remove(place.workspace);
        if place.workspace < self.active || self.active == self.workspaces.len() {
            self.active = self.active.saturating_sub(1);
        }
        Emptied::Workspace
    }
}

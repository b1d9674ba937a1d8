//! Moving a pane to another tab, and putting tabs and workspaces in another order.

use herdr_api as api;
use herdr_upstream::workspace::Workspace as Tiles;

use super::layout::{Emptied, axis};
use super::{Key, Place, Session, Tab, Workspace, ids};
use crate::protocol::{Destination, Error, Event, Move, MoveResult, Result, refuse};

impl Session {
    pub fn move_pane(
        &mut self,
        key: Key,
        destination: Destination,
        focus: bool,
    ) -> Result<MoveResult> {
        let from = self.place_of(key);
        let pane = self.pane_record(key);
        let mut what = Move {
            previous_pane_id: pane.pane_id.clone(),
            previous_tab_id: pane.tab_id.clone(),
            previous_workspace_id: pane.workspace_id.clone(),
            pane,
            created_tab: None,
            created_workspace: None,
            closed_tab_id: None,
            closed_workspace_id: None,
        };
        let known = match &destination {
            Destination::Tab { tab_id, .. } => Some(self.find_tab(tab_id)?),
            _ => None,
        };
        let reason = if known == Some(from) {
            Some("same_tab")
        } else {
            let mut tabs = known.into_iter().chain([from]);
            tabs.any(|place| self.tab(place).tiles.zoomed)
                .then_some("zoomed_tab")
        };
        if reason.is_some() {
            return Ok(self.move_result(what, known.unwrap_or(from), reason));
        }

        let left = self.workspace_record(from.workspace);
        let new_workspace = matches!(destination, Destination::NewWorkspace { .. });
        let to = self.put_in(key, destination)?;
        self.readdress(key, to);
        let emptied = self.take_out(from, key);
        let to = self.place_of(key);
        if focus {
            self.move_focus(to, key);
            self.announced_focus = None;
        }
        what.pane = self.pane_record(key);
        what.created_tab = known.is_none().then(|| self.tab_record(to));
        what.created_workspace = new_workspace.then(|| self.workspace_record(to.workspace));
        what.closed_tab_id = (emptied != Emptied::Nothing).then(|| what.previous_tab_id.clone());
        what.closed_workspace_id =
            (emptied == Emptied::Workspace).then(|| left.workspace_id.clone());
        self.announce_move(&what, left);
        self.publish(key);
        if emptied == Emptied::Nothing {
            self.relayout(from);
        }
        self.relayout(to);
        self.refocus();
        Ok(self.move_result(what, to, None))
    }

    /// Gives a pane a tile at its destination, while it still has its old one.
    fn put_in(&mut self, key: Key, destination: Destination) -> Result<Place> {
        let runtime = self.panes[&key].runtime.clone();
        let (workspace, label) = match destination {
            Destination::Tab {
                tab_id,
                split,
                target_pane_id,
                ratio,
            } => {
                let place = self.find_tab(&tab_id)?;
                let target = match target_pane_id {
                    None => self.tab(place).tiles.layout.focused(),
                    Some(id) => (self.find_pane(&id).ok())
                        .filter(|it| self.place_of(*it) == place)
                        .ok_or_else(|| {
                            Error::new(
                                "target_pane_not_found",
                                format!("there is no pane {id} in {tab_id}"),
                            )
                        })?,
                };
                let tiles = &mut self.tab_mut(place).tiles;
                tiles.split(target, axis(split), ratio.unwrap_or(0.5), (key, runtime));
                return Ok(place);
            }
            Destination::NewTab {
                workspace_id,
                label,
            } => match workspace_id {
                Some(id) => (self.find_workspace(&id)?, label),
                None => (self.place_of(key).workspace, label),
            },
            Destination::NewWorkspace { label, tab_label } => {
                self.workspaces_made += 1;
                self.workspaces
                    .push(Workspace::new(self.workspaces_made, label));
                (self.workspaces.len() - 1, tab_label)
            }
        };
        let Workspace {
            id,
            tabs,
            tabs_made,
            ..
        } = &mut self.workspaces[workspace];
        *tabs_made += 1;
        tabs.push(Tab {
            id: ids::tab(id, *tabs_made),
            label,
            tiles: Tiles::of(key, runtime),
            number: *tabs_made,
            previous: None,
        });
        Ok(Place {
            workspace,
            tab: tabs.len() - 1,
        })
    }

    /// In another workspace a pane gets a new id. The old one goes on leading to it.
    fn readdress(&mut self, key: Key, to: Place) {
        let workspace = &mut self.workspaces[to.workspace];
        let Some(pane) = self.panes.get_mut(&key) else {
            return;
        };
        pane.tab_id = workspace.tabs[to.tab].id.clone();
        if pane.workspace_id != workspace.id {
            workspace.panes_made += 1;
            (pane.workspace_id, pane.number) = (workspace.id.clone(), workspace.panes_made);
            pane.id = ids::pane(&workspace.id, pane.number);
            self.keys.insert(pane.id.clone(), key);
        }
    }

    fn announce_move(&self, what: &Move, left: api::Workspace) {
        let workspace_id = || left.workspace_id.clone();
        if let Some(workspace) = what.created_workspace.clone() {
            self.bus.emit(Event::WorkspaceCreated { workspace });
        }
        if let Some(tab) = what.created_tab.clone() {
            self.bus.emit(Event::TabCreated { tab });
        }
        self.bus.emit(Event::PaneMoved(what.clone().into()));
        if let Some(tab_id) = what.closed_tab_id.clone() {
            self.bus.emit(Event::TabClosed {
                workspace_id: workspace_id(),
                tab_id,
            });
        }
        if what.closed_workspace_id.is_some() {
            self.bus.emit(Event::WorkspaceClosed {
                workspace_id: workspace_id(),
                workspace: left,
            });
        }
    }

    fn move_result(&self, what: Move, to: Place, reason: Option<&'static str>) -> MoveResult {
        let (from, target_layout) = (self.find_tab(&what.previous_tab_id), self.layout_record(to));
        MoveResult {
            changed: reason.is_none(),
            reason,
            what,
            source_layout: from.ok().map(|place| self.layout_record(place)),
            focused_pane_id: target_layout.focused_pane_id.clone(),
            target_layout,
        }
    }

    /// Returns its workspace's tabs.
    pub fn move_tab(&mut self, place: Place, insert_index: usize) -> Result<Vec<api::Tab>> {
        let tab_id = self.tab(place).id.clone();
        let Workspace {
            id, tabs, active, ..
        } = &mut self.workspaces[place.workspace];
        let workspace_id = id.clone();
        let moved = reorder(tabs, active, place.tab, insert_index, "tab_move_failed")?;
        let places = self.places(Some(place.workspace));
        let tabs: Vec<_> = places.map(|place| self.tab_record(place)).collect();
        if moved {
            self.bus.emit(Event::TabMoved {
                workspace_id,
                tab_id,
                insert_index,
                tabs: tabs.clone(),
            });
            self.touch();
        }
        Ok(tabs)
    }

    pub fn move_workspace(
        &mut self,
        index: usize,
        insert_index: usize,
    ) -> Result<Vec<api::Workspace>> {
        let workspace_id = self.workspaces[index].id.clone();
        let moved = reorder(
            &mut self.workspaces,
            &mut self.active,
            index,
            insert_index,
            "workspace_move_failed",
        )?;
        let workspaces = self.workspace_records();
        if moved {
            self.bus.emit(Event::WorkspaceMoved {
                workspace_id,
                insert_index,
                workspaces: workspaces.clone(),
            });
            self.touch();
        }
        Ok(workspaces)
    }
}

/// Puts an item before the one that is now at `before`, and tells whether that changed anything.
fn reorder<T>(
    list: &mut Vec<T>,
    active: &mut usize,
    from: usize,
    before: usize,
    code: &'static str,
) -> Result<bool> {
    if before > list.len() {
        return refuse(
            code,
            format!("insert_index must be from 0 to {}", list.len()),
        );
    }
    let to = before - usize::from(before > from);
    let item = list.remove(from);
    list.insert(to, item);
    let without = *active - usize::from(*active > from);
    *active = if *active == from {
        to
    } else {
        without + usize::from(without >= to)
    };
    Ok(to != from)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_active_item_stays_active_through_every_move() {
        for case in 0..4 * 4 * 5 {
            let (was, from, before) = (case % 4, case / 4 % 4, case / 16);
            let (mut list, mut active) = (vec![0, 1, 2, 3], was);
            let moved = super::reorder(&mut list, &mut active, from, before, "").unwrap();
            assert_eq!((list[active], moved), (was, !list.is_sorted()));
        }
    }
}

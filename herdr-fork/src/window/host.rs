//! Between a window and the session: the outline that it sees, and the changes that it asks for.

use std::path::PathBuf;

use herdr_api::{AgentStatus, WorkspaceId};
use herdr_upstream::pane::PaneState;

use super::bindings::ScriptKind;
use super::outline::{Action, Outline, PaneAction, Space, Tab};
use crate::address::config_file;
use crate::config::Config;
use crate::protocol::{Error, NewPane, Result, Swap, refuse};
use crate::session::{Key, Pane, Session};

fn state_of(pane: &Pane) -> PaneState {
    let occupant = &pane.occupant;
    let name = occupant.name.as_deref().or(pane.label.as_deref());
    PaneState {
        detected_agent: occupant.detected(),
        state: occupant.state(),
        seen: occupant.status() != AgentStatus::Done,
        label: name.or(occupant.agent()).map(str::to_owned),
    }
}

pub fn outline(session: &Session) -> Outline {
    let space = |(index, workspace): (usize, &crate::session::Workspace)| {
        let tabs = workspace.tabs.iter().zip(1..).map(|(tab, number)| {
            let mut tiles = tab.tiles.clone();
            tiles.name = tab.label.clone().unwrap_or_else(|| format!("{number}"));
            for (key, state) in &mut tiles.panes {
                *state = state_of(&session.panes[key]);
            }
            let id = tab.id.clone();
            Tab { id, tiles }
        });
        let mut label = session.workspace_record(index).label;
        label.retain(|c| !c.is_control());
        Space {
            id: workspace.id.clone(),
            label,
            tabs: tabs.collect(),
            active: workspace.active,
        }
    };
    Outline {
        spaces: session.workspaces.iter().enumerate().map(space).collect(),
        focused: session.focused_tab().map(|tab| session.tab(tab).id.clone()),
    }
}

/// The folder of each workspace's first pane.
pub fn folders(session: &Session) -> Vec<(WorkspaceId, PathBuf)> {
    let folder = |index| Some(session.panes[&session.pane_keys(Some(index)).next()?].cwd());
    let workspaces = session.workspaces.iter().enumerate();
    workspaces
        .filter_map(|(index, it)| Some((it.id.clone(), folder(index)?)))
        .collect()
}

fn focused() -> NewPane {
    NewPane {
        focus: true,
        ..NewPane::default()
    }
}

/// An `Arrange` must come from an outline that was taken under the same borrow.
pub fn act(session: &mut Session, action: Action) -> Result<()> {
    match action {
        Action::NewWorkspace => _ = session.create_workspace(None, focused())?,
        Action::RenameWorkspace(id, label) => {
            session.rename_workspace(session.find_workspace(&id)?, label)
        }
        Action::CloseWorkspace(id) => session.close_workspace(session.find_workspace(&id)?),
        Action::NewTab(id, label) => {
            _ = session.create_tab(session.find_workspace(&id)?, label, focused())?
        }
        Action::RenameTab(id, label) => session.rename_tab(session.find_tab(&id)?, label),
        Action::CloseTab(id) => session.close_tab(session.find_tab(&id)?),
        Action::MoveTab(id, index) => drop(session.move_tab(session.find_tab(&id)?, index)?),
        Action::FocusTab(id) => session.focus_tab(session.find_tab(&id)?),
        Action::Arrange(id, tiles) => {
            let place = session.find_tab(&id)?;
            session.tab_mut(place).tiles.layout = tiles.layout;
            session.zoom(place, tiles.zoomed);
        }
        Action::Pane(pane, action) => act_on(session, pane, action)?,
        Action::Reload => {
            session.config = Config::load().map_err(|it| Error::new("invalid_config", it))?
        }
    }
    Ok(())
}

fn act_on(session: &mut Session, pane: Key, action: PaneAction) -> Result<()> {
    let Some(id) = session.panes.get(&pane).map(|it| it.id.clone()) else {
        return refuse("pane_not_found", "That pane has closed");
    };
    match action {
        PaneAction::Focus => session.focus_pane(pane),
        PaneAction::FocusBeside(side) => drop(session.focus_beside(pane, side)),
        PaneAction::Swap(side) => drop(session.swap(Swap {
            pane_id: Some(id),
            direction: Some(side),
            ..Swap::default()
        })?),
        PaneAction::Resize(side) => drop(session.resize_pane(pane, side, None)),
        PaneAction::Split(way) => _ = session.split(pane, way, 0.5, focused())?,
        PaneAction::Rename(label) => session.rename_pane(pane, Some(label)),
        PaneAction::Close => session.close_pane(pane),
        PaneAction::Run(ScriptKind::Shell, script) => session.run_detached(pane, &script)?,
        PaneAction::Run(ScriptKind::Pane, script) => session.run_in_pane(pane, &script)?,
        PaneAction::EditHistory => session.edit_history(pane)?,
        PaneAction::EditSettings => session.edit(pane, &config_file(), "")?,
    }
    Ok(())
}

//! Between a window and the session: the outline that it sees, and the changes that it asks for.

use std::io::ErrorKind;

use herdr_api::AgentStatus;
use herdr_upstream::config::Config;
use herdr_upstream::pane::PaneState;

use super::outline::{Action, Outline, Space, Tab};
use crate::address::config_file;
use crate::protocol::{NewPane, Result};
use crate::session::{Pane, Session};

/// Upstream's part of `config.toml`, read afresh for each window.
pub fn config() -> Result<Config, String> {
    match std::fs::read_to_string(config_file()) {
        Ok(text) => toml::from_str(&text)
            .map_err(|error| error.message().to_owned())
            .and_then(with_known_keys),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Config::default()),
        Err(error) => Err(error.to_string()),
    }
}

/// Upstream reads a key that it does not know as `s`, and a prefix of `s` would take every `s` typed.
fn with_known_keys(config: Config) -> Result<Config, String> {
    const MODIFIERS: [&str; 5] = ["ctrl", "control", "shift", "alt", "meta"];
    const NAMED: [&str; 9] = [
        "space",
        "enter",
        "return",
        "esc",
        "escape",
        "tab",
        "minus",
        "backspace",
        "bs",
    ];
    let keys = &config.keys;
    for binding in [
        &keys.prefix,
        &keys.split_vertical,
        &keys.split_horizontal,
        &keys.close_pane,
        &keys.fullscreen,
    ] {
        let lower = binding.to_lowercase();
        let mut parts = lower.split('+').map(str::trim);
        let key = parts.rfind(|it| !MODIFIERS.contains(it)).unwrap_or("");
        let numbered = key
            .strip_prefix('f')
            .is_some_and(|it| it.parse::<u8>().is_ok());
        if key.len() != 1 && !numbered && !NAMED.contains(&key) {
            return Err(format!("{binding:?} is not a key, such as \"ctrl+a\""));
        }
    }
    Ok(config)
}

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

/// The action must come from an outline that was taken under the same borrow.
pub fn act(session: &mut Session, action: Action) -> Result<()> {
    let new = NewPane {
        focus: true,
        ..NewPane::default()
    };
    match action {
        Action::NewWorkspace(label) => drop(session.create_workspace(Some(label), new)?),
        Action::RenameWorkspace(id, label) => {
            session.rename_workspace(session.find_workspace(&id)?, label)
        }
        Action::CloseWorkspace(id) => session.close_workspace(session.find_workspace(&id)?),
        Action::NewTab(id) => drop(session.create_tab(session.find_workspace(&id)?, None, new)?),
        Action::RenameTab(id, label) => session.rename_tab(session.find_tab(&id)?, label),
        Action::FocusTab(id) => session.focus_tab(session.find_tab(&id)?),
        Action::Arrange(id, tiles) => {
            let place = session.find_tab(&id)?;
            session.tab_mut(place).tiles.layout = tiles.layout;
            session.zoom(place, tiles.zoomed);
        }
        Action::FocusPane(pane) => session.focus_pane(pane),
        Action::Split(pane, way) => drop(session.split(pane, way.into(), 0.5, new)?),
        Action::ClosePane(pane) => session.close_pane(pane),
    }
    Ok(())
}

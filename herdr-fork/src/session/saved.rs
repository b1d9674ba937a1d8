//! What survives a restart: layout, labels, folders and public ids.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use herdr_api::{AgentSession, TabId, WorkspaceId};
use herdr_upstream::detect::{Agent, identify_agent};
use herdr_upstream::layout::{Node, TileLayout};
use herdr_upstream::pane::PaneState;
use herdr_upstream::workspace::Workspace as Tiles;
use serde::{Deserialize, Serialize};

use super::agents::command_line;
use super::layout::{axis, split_along};
use super::pane::Spawned;
use super::{Key, START_TIMEOUT_MS, Session, Tab, Workspace, ids};
use crate::protocol::{NewPane, SplitDirection, line};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    version: u32,
    /// Kept, so that the id of a closed workspace never comes back.
    workspaces_made: usize,
    active: usize,
    workspaces: Vec<SavedWorkspace>,
}

#[derive(Serialize, Deserialize)]
struct SavedWorkspace {
    number: usize,
    label: Option<String>,
    active: usize,
    tabs_made: usize,
    panes_made: usize,
    tabs: Vec<SavedTab>,
}

#[derive(Serialize, Deserialize)]
struct SavedTab {
    number: usize,
    label: Option<String>,
    zoomed: bool,
    /// The number of its focused pane.
    focused: usize,
    /// The number of the pane that had the focus before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    previous: Option<usize>,
    /// Flat, with each split after its two halves, because JSON parsers limit nesting.
    tiles: Vec<Tile>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tile {
    Pane(SavedPane),
    Split {
        direction: SplitDirection,
        ratio: f32,
    },
}

#[derive(Serialize, Deserialize)]
pub(super) struct SavedPane {
    pub number: usize,
    label: Option<String>,
    cwd: String,
    name: Option<String>,
    session: Option<AgentSession>,
}

type Open<'a> = &'a mut dyn FnMut(&Session, &WorkspaceId, &TabId, &SavedPane) -> Option<Spawned>;

impl Session {
    pub fn capture(&self) -> String {
        line(&self.outline())
    }

    pub(super) fn outline(&self) -> Saved {
        let tab = |tab: &Tab| {
            let mut tiles = Vec::new();
            self.flatten(tab.tiles.layout.root(), &mut tiles);
            let focused = self.panes[&tab.tiles.layout.focused()].number;
            SavedTab {
                number: tab.number,
                label: tab.label.clone(),
                zoomed: tab.tiles.zoomed,
                focused,
                previous: tab.previous.map(|key| self.panes[&key].number),
                tiles,
            }
        };
        let workspaces = self.workspaces.iter().map(|workspace| SavedWorkspace {
            number: workspace.number,
            label: workspace.label.clone(),
            active: workspace.active,
            tabs_made: workspace.tabs_made,
            panes_made: workspace.panes_made,
            tabs: workspace.tabs.iter().map(tab).collect(),
        });
        let (workspaces_made, active) = (self.workspaces_made, self.active);
        Saved {
            version: VERSION,
            workspaces_made,
            active,
            workspaces: workspaces.collect(),
        }
    }

    fn flatten(&self, node: &Node, tiles: &mut Vec<Tile>) {
        match node {
            Node::Pane(key) => {
                let pane = &self.panes[key];
                tiles.push(Tile::Pane(SavedPane {
                    number: pane.number,
                    label: pane.label.clone(),
                    cwd: pane.cwd().to_string_lossy().into_owned(),
                    name: pane.occupant.name.clone(),
                    session: pane.occupant.session.clone(),
                }));
            }
            Node::Split {
                direction,
                ratio,
                first,
                second,
            } => {
                self.flatten(first, tiles);
                self.flatten(second, tiles);
                tiles.push(Tile::Split {
                    direction: split_along(*direction),
                    ratio: *ratio,
                });
            }
        }
    }

    /// Restores what it can. A file that it cannot restore whole is moved aside, so no save replaces it.
    pub fn restore(&mut self) -> io::Result<()> {
        let path = self.address.state_file();
        let problem = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => Some(error.to_string()),
            Ok(bytes) => parse(&bytes).map_or_else(Some, |saved| self.start_afresh(saved)),
        };
        if let Some(problem) = problem {
            let stamp = SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default()
                .as_millis();
            let aside = path.with_extension(format!("set-aside-{stamp}.json"));
            fs::rename(&path, &aside)?;
            self.notice(format!(
                "the saved session could not be restored whole ({problem}); it is kept as {}",
                aside.display()
            ));
        }
        Ok(())
    }

    /// Gives each pane a new shell. Returns why one is missing, if one is.
    fn start_afresh(&mut self, saved: Saved) -> Option<String> {
        let mut problem = None;
        let restored = self.rebuild(saved, &mut |session, workspace, tab, pane| {
            let new = NewPane {
                cwd: Some(pane.cwd.clone().into()),
                ..NewPane::default()
            };
            let spawned = session.spawn(session.shell(), workspace, tab, pane.number, &new);
            spawned.map_err(|error| problem = Some(error.message)).ok()
        });
        self.places(None).for_each(|place| self.fit(place));
        self.refocus();
        for (key, pane) in restored {
            self.rename_pane(key, pane.label);
            if let Some(session) = pane.session.filter(|_| self.config.resumes_agents()) {
                self.resume(key, pane.name, session);
            }
        }
        problem
    }

    /// Lays out the panes for which `open` has a terminal, and returns them.
    pub(super) fn rebuild(&mut self, saved: Saved, open: Open) -> Vec<(Key, SavedPane)> {
        let mut restored = Vec::new();
        for SavedWorkspace {
            number,
            label,
            active,
            tabs_made,
            panes_made,
            tabs,
        } in saved.workspaces
        {
            let id = ids::workspace(number);
            let tabs: Vec<Tab> = tabs
                .into_iter()
                .filter_map(|tab| self.rebuild_tab(&id, tab, &mut restored, open))
                .collect();
            if let Some(last) = tabs.len().checked_sub(1) {
                self.workspaces.push(Workspace {
                    id,
                    number,
                    label,
                    tabs,
                    active: active.min(last),
                    tabs_made,
                    panes_made,
                });
            }
        }
        self.workspaces_made = saved.workspaces_made;
        self.active = saved.active.min(self.workspaces.len().saturating_sub(1));
        restored
    }

    fn rebuild_tab(
        &mut self,
        workspace: &WorkspaceId,
        saved: SavedTab,
        restored: &mut Vec<(Key, SavedPane)>,
        open: Open,
    ) -> Option<Tab> {
        let id = ids::tab(workspace, saved.number);
        let (mut runtimes, mut focus, mut previous) = (HashMap::new(), None, None);
        let mut stack: Vec<Option<Node>> = Vec::new();
        for tile in saved.tiles {
            let node = match tile {
                Tile::Pane(pane) => open(self, workspace, &id, &pane).map(|spawned| {
                    let key = Key::alloc();
                    runtimes.insert(key, spawned.runtime.clone());
                    self.adopt(key, spawned);
                    if focus.is_none() || pane.number == saved.focused {
                        focus = Some(key);
                    }
                    if Some(pane.number) == saved.previous {
                        previous = Some(key);
                    }
                    restored.push((key, pane));
                    Node::Pane(key)
                }),
                Tile::Split { direction, ratio } => {
                    match (stack.pop().flatten(), stack.pop().flatten()) {
                        (Some(second), Some(first)) => Some(Node::Split {
                            direction: axis(direction),
                            ratio: ratio.clamp(0.1, 0.9),
                            first: first.into(),
                            second: second.into(),
                        }),
                        (second, first) => first.or(second),
                    }
                }
            };
            stack.push(node);
        }
        let tiles = Tiles {
            name: String::new(),
            layout: TileLayout::from_saved(stack.pop()??, focus?),
            panes: runtimes
                .keys()
                .map(|key| (*key, PaneState::new()))
                .collect(),
            runtimes,
            zoomed: saved.zoomed,
        };
        Some(Tab {
            id,
            label: saved.label,
            tiles,
            number: saved.number,
            previous: previous.filter(|it| Some(*it) != focus),
        })
    }

    fn resume(&mut self, key: Key, name: Option<String>, session: AgentSession) {
        let (kind, option) = match identify_agent(&session.agent) {
            Some(kind @ Agent::Claude) => (kind, "--resume"),
            Some(kind @ Agent::Codex) => (kind, "resume"),
            _ => return,
        };
        // An id that starts with a dash would be taken for an option.
        let line = command_line(&[kind.label(), option, &session.value].map(String::from));
        if let Some(line) = line
            .ok()
            .filter(|_| session.kind == "id" && !session.value.starts_with('-'))
        {
            self.pane_mut(key).occupant.session = Some(session);
            self.launch(key, name, kind, &line, START_TIMEOUT_MS).ok();
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Saved, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    if version != VERSION {
        return Err(format!(
            "it has version {version}, and this server reads version {VERSION}"
        ));
    }
    let saved: Saved = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    saved
        .is_consistent()
        .then_some(saved)
        .ok_or_else(|| "its ids or its layout contradict themselves".into())
}

impl Saved {
    /// No id is there twice or still to be given out, and each tab's tiles make one tree.
    fn is_consistent(&self) -> bool {
        let mut workspaces = HashSet::new();
        self.workspaces.iter().all(|workspace| {
            let (mut tabs, mut panes) = (HashSet::new(), HashSet::new());
            let mut is_tree = |tab: &SavedTab| {
                let depth = tab
                    .tiles
                    .iter()
                    .try_fold(0_usize, |depth, tile| match tile {
                        Tile::Pane(pane) => (pane.number <= workspace.panes_made
                            && panes.insert(pane.number))
                        .then_some(depth + 1),
                        Tile::Split { .. } => (depth >= 2).then(|| depth - 1),
                    });
                depth == Some(1)
            };
            workspaces.insert(workspace.number)
                && workspace.number <= self.workspaces_made
                && workspace.tabs.iter().all(|tab| {
                    tab.number <= workspace.tabs_made && tabs.insert(tab.number) && is_tree(tab)
                })
        })
    }
}

/// A crash at any point leaves either the old file or the new one.
pub fn write(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&draft)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()?;
    fs::rename(draft, path)
}

//! The session as the protocol describes it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use herdr_api::{self as api, AgentStatus};
use herdr_upstream::layout::Node;

use super::layout::split_along;
use super::occupant::Launch;
use super::{Key, Pane, Place, Session};
use crate::address::home;
use crate::protocol::{Focus, Layout, LayoutPane, LayoutSplit, Snapshot};

impl Pane {
    /// The part of its record that changes only through `publish`.
    pub(super) fn facts(&self) -> api::Pane {
        let mut facts = api::Pane {
            pane_id: self.id.clone(),
            terminal_id: self.terminal_id.clone(),
            workspace_id: self.workspace_id.clone(),
            tab_id: self.tab_id.clone(),
            label: self.label.clone(),
            agent: self.occupant.agent().map(String::from),
            agent_status: self.occupant.status(),
            agent_session: self.occupant.session.clone(),
            name: self.occupant.name.clone(),
            launch_pending: self.occupant.is_pending(),
            interactive_ready: self.occupant.launch == Launch::Ready,
            state_change_seq: Some(self.state_change_seq),
            ..api::Pane::default()
        };
        self.metadata.describe(&self.occupant, &mut facts);
        facts
    }

    pub fn process_info(&self) -> api::ProcessInfo {
        let terminal = self.runtime.term();
        let processes = terminal
            .foreground()
            .into_iter()
            .map(|process| api::Process {
                pid: process.pid,
                cwd: herdr_term::process_cwd(process.pid).as_deref().map(text),
                cmdline: Some(process.argv.join(" ")),
                name: process.name,
                argv: process.argv,
            });
        api::ProcessInfo {
            pane_id: self.id.clone(),
            shell_pid: Some(terminal.pid()),
            foreground_process_group_id: terminal.foreground_group(),
            foreground_processes: processes.collect(),
        }
    }
}

impl Session {
    /// A pane with the fields of both a pane record and an agent record.
    pub fn whole_record(&self, key: Key) -> api::Pane {
        let pane = &self.panes[&key];
        let terminal = pane.runtime.term();
        let (screen, group) = (terminal.screen(), terminal.foreground_group());
        let cwd = pane.cwd_under(|| group);
        let foreground_cwd = match group {
            Some(group) if group == terminal.pid() && screen.reported_cwd().is_none() => None,
            group => herdr_term::process_cwd(group.unwrap_or(terminal.pid())),
        };
        // A member of the job may have moved while its leader stayed. An agent's members are only
        // its tools, and looking for them would slow every snapshot.
        let in_job = group != Some(terminal.pid()) && pane.occupant.detected().is_none();
        let foreground_cwd = match foreground_cwd {
            Some(leaders) if in_job && leaders == cwd => {
                let members = terminal.foreground().into_iter();
                members
                    .filter_map(|it| herdr_term::process_cwd(it.pid))
                    .find(|it| *it != cwd)
            }
            other => other,
        };
        let present = |title: &str| (!title.is_empty()).then(|| title.to_owned());
        api::Pane {
            focused: self.focused_pane() == Some(key),
            cwd: Some(text(&cwd)),
            foreground_cwd: Some(text(&foreground_cwd.unwrap_or(cwd))),
            terminal_title: present(screen.title().trim()),
            terminal_title_stripped: present(without_spinner(screen.title())),
            revision: pane.revision,
            scroll: Some(api::Scroll {
                offset_from_bottom: pane.runtime.scroll_offset(),
                max_offset_from_bottom: screen.history_len(),
                viewport_rows: screen.size().rows.into(),
            }),
            ..pane.facts()
        }
    }

    pub fn pane_record(&self, key: Key) -> api::Pane {
        as_pane(self.whole_record(key))
    }

    pub fn agent_record(&self, key: Key) -> api::Pane {
        as_agent(self.whole_record(key))
    }

    pub fn tab_record(&self, place: Place) -> api::Tab {
        let tab = self.tab(place);
        api::Tab {
            tab_id: tab.id.clone(),
            workspace_id: self.workspaces[place.workspace].id.clone(),
            number: tab.number,
            label: tab
                .label
                .clone()
                .unwrap_or_else(|| (place.tab + 1).to_string()),
            focused: self.focused_tab() == Some(place),
            pane_count: tab.tiles.panes.len(),
            agent_status: self.most_urgent(tab.tiles.panes.keys()),
        }
    }

    pub fn workspace_record(&self, index: usize) -> api::Workspace {
        let workspace = &self.workspaces[index];
        let keys = || workspace.tabs.iter().flat_map(|tab| tab.tiles.panes.keys());
        let first = || &self.panes[&workspace.tabs[0].tiles.layout.pane_ids()[0]];
        api::Workspace {
            workspace_id: workspace.id.clone(),
            number: index + 1,
            label: workspace
                .label
                .clone()
                .unwrap_or_else(|| folder_label(&first().cwd())),
            focused: index == self.active,
            pane_count: keys().count(),
            tab_count: workspace.tabs.len(),
            active_tab_id: workspace.tabs[workspace.active].id.clone(),
            agent_status: self.most_urgent(keys()),
        }
    }

    pub fn workspace_records(&self) -> Vec<api::Workspace> {
        (0..self.workspaces.len())
            .map(|index| self.workspace_record(index))
            .collect()
    }

    pub fn layout_record(&self, place: Place) -> Layout {
        let tab = self.tab(place);
        let (layout, area) = (&tab.tiles.layout, self.area_of(place));
        let panes = layout.panes(area).into_iter().map(|tile| LayoutPane {
            pane_id: self.panes[&tile.id].id.clone(),
            focused: tile.is_focused,
            rect: tile.rect.into(),
        });
        let splits = layout
            .splits(area)
            .into_iter()
            .enumerate()
            .map(|(index, split)| {
                let path: String = split
                    .path
                    .iter()
                    .map(|second| if *second { '1' } else { '0' })
                    .collect();
                LayoutSplit {
                    id: format!(
                        "split_{index}_{}",
                        if path.is_empty() { "root" } else { &path }
                    ),
                    direction: split_along(split.direction),
                    ratio: ratio_at(layout.root(), &split.path),
                    rect: split.area.into(),
                }
            });
        Layout {
            workspace_id: self.workspaces[place.workspace].id.clone(),
            tab_id: tab.id.clone(),
            zoomed: tab.tiles.zoomed,
            area: area.into(),
            focused_pane_id: self.panes[&layout.focused()].id.clone(),
            panes: panes.collect(),
            splits: splits.collect(),
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let (mut panes, mut agents) = (
            Vec::with_capacity(self.panes.len()),
            Vec::with_capacity(self.panes.len()),
        );
        for key in self.pane_keys(None) {
            let record = self.whole_record(key);
            if self.panes[&key].occupant.exists() {
                agents.push(as_agent(record.clone()));
            }
            panes.push(as_pane(record));
        }
        Snapshot {
            version: self.build.version,
            protocol: api::PROTOCOL,
            focus: self
                .focused_pane()
                .map(|key| &self.panes[&key])
                .map(|pane| Focus {
                    focused_workspace_id: pane.workspace_id.clone(),
                    focused_tab_id: pane.tab_id.clone(),
                    focused_pane_id: pane.id.clone(),
                }),
            workspaces: self.workspace_records(),
            tabs: self
                .places(None)
                .map(|place| self.tab_record(place))
                .collect(),
            layouts: self
                .places(None)
                .map(|place| self.layout_record(place))
                .collect(),
            panes,
            agents,
        }
    }

    fn most_urgent<'a>(&self, keys: impl Iterator<Item = &'a Key>) -> AgentStatus {
        let urgency = |status: &AgentStatus| match status {
            AgentStatus::Unknown => 0,
            AgentStatus::Idle => 1,
            AgentStatus::Working => 2,
            AgentStatus::Done => 3,
            AgentStatus::Blocked => 4,
        };
        keys.map(|key| self.panes[key].occupant.status())
            .max_by_key(urgency)
            .unwrap_or_default()
    }
}

fn as_pane(whole: api::Pane) -> api::Pane {
    api::Pane {
        name: None,
        launch_pending: false,
        interactive_ready: false,
        state_change_seq: None,
        ..whole
    }
}

fn as_agent(whole: api::Pane) -> api::Pane {
    api::Pane {
        label: None,
        scroll: None,
        ..whole
    }
}

fn ratio_at(node: &Node, path: &[bool]) -> f32 {
    match (node, path) {
        (Node::Split { ratio, .. }, []) => *ratio,
        (Node::Split { first, second, .. }, [turn, rest @ ..]) => {
            ratio_at(if *turn { second } else { first }, rest)
        }
        (Node::Pane(_), _) => 0.5,
    }
}

/// A title without the animated glyph that agents put in front of it.
pub(super) fn without_spinner(title: &str) -> &str {
    let glyph =
        |c| matches!(c, '\u{2800}'..='\u{28ff}' | '◐'..='◓' | '·' | '✢' | '✳' | '✶' | '✻' | '✽');
    let title = title.trim();
    title
        .strip_prefix(glyph)
        .filter(|rest| rest.is_empty() || rest.starts_with(' '))
        .map_or(title, str::trim_start)
}

fn folder_label(folder: &Path) -> String {
    static HOME: LazyLock<PathBuf> = LazyLock::new(home);
    if folder == *HOME {
        return "~".into();
    }
    text(folder.file_name().map_or(folder, Path::new))
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

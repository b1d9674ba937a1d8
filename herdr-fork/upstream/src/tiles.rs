//! What a server needs of upstream's `Workspace`, which here holds the panes of one tab: it
//! starts the programs itself, and changes any pane and not only the focused one.

use std::collections::HashMap;

use ratatui::layout::Direction;

use crate::layout::{Node, PaneId, TileLayout};
use crate::pane::{PaneRuntime, PaneState};
use crate::workspace::Workspace;

impl Workspace {
    pub fn new(name: String, runtime: PaneRuntime) -> Self {
        let (layout, root) = TileLayout::new();
        Self {
            name,
            layout,
            panes: HashMap::from([(root, PaneState::new())]),
            runtimes: HashMap::from([(root, runtime)]),
            zoomed: false,
        }
    }

    /// Puts a new pane to the right of `target` or below it, which keeps `ratio` of its room.
    pub fn split(
        &mut self,
        target: PaneId,
        direction: Direction,
        ratio: f32,
        runtime: PaneRuntime,
    ) -> PaneId {
        let focused = self.layout.focused();
        self.layout.focus_pane(target);
        let pane = self.layout.split_focused(direction);
        self.layout.focus_pane(focused);
        if let Some(path) = path_to(self.layout.root(), pane) {
            self.layout.set_ratio_at(&path[..path.len() - 1], ratio);
        }
        self.panes.insert(pane, PaneState::new());
        self.runtimes.insert(pane, runtime);
        self.zoomed = false;
        pane
    }

    /// Takes a pane out, unless it is the last.
    pub fn remove(&mut self, pane: PaneId) -> Option<PaneRuntime> {
        let runtime = self.runtimes.get(&pane)?.clone();
        let focused = self.layout.focused();
        self.layout.focus_pane(pane);
        let closed = self.close_focused();
        self.layout.focus_pane(focused);
        closed.map(|_| runtime)
    }
}

fn path_to(node: &Node, pane: PaneId) -> Option<Vec<bool>> {
    match node {
        Node::Pane(id) => (*id == pane).then(Vec::new),
        Node::Split { first, second, .. } => {
            let down = |side: bool, node| Some([vec![side], path_to(node, pane)?].concat());
            down(false, first).or_else(|| down(true, second))
        }
    }
}

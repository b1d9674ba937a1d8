//! What a server needs of upstream's `Workspace`, which here holds the panes of one tab: it
//! starts the programs itself, and changes any pane and not only the focused one.

use std::cmp::Reverse;
use std::collections::HashMap;

use ratatui::layout::{Direction, Rect};

use crate::layout::{NavDirection, Node, PaneId, TileLayout};
use crate::pane::{PaneRuntime, PaneState};
use crate::workspace::Workspace;

impl Workspace {
    pub fn of(pane: PaneId, runtime: PaneRuntime) -> Self {
        Self {
            name: String::new(),
            layout: TileLayout::from_saved(Node::Pane(pane), pane),
            panes: HashMap::from([(pane, PaneState::new())]),
            runtimes: HashMap::from([(pane, runtime)]),
            zoomed: false,
        }
    }

    /// Puts a pane to the right of `target` or below it, which keeps `ratio` of its room.
    pub fn split(
        &mut self,
        target: PaneId,
        direction: Direction,
        ratio: f32,
        (pane, runtime): (PaneId, PaneRuntime),
    ) {
        let focused = self.layout.focused();
        self.layout.focus_pane(target);
        let made = self.layout.split_focused(direction);
        self.layout.focus_pane(focused);
        self.swap(made, pane);
        if let Some(path) = path_to(self.layout.root(), pane) {
            self.layout.set_ratio_at(&path[..path.len() - 1], ratio);
        }
        self.panes.insert(pane, PaneState::new());
        self.runtimes.insert(pane, runtime);
        self.zoomed = false;
    }

    /// Gives each of two panes the other's place.
    pub fn swap(&mut self, one: PaneId, other: PaneId) {
        fn exchange(node: &mut Node, one: PaneId, other: PaneId) {
            match node {
                Node::Pane(id) if *id == one => *id = other,
                Node::Pane(id) if *id == other => *id = one,
                Node::Pane(_) => {}
                Node::Split { first, second, .. } => {
                    exchange(first, one, other);
                    exchange(second, one, other);
                }
            }
        }
        let mut root = self.layout.root().clone();
        exchange(&mut root, one, other);
        self.layout = TileLayout::from_saved(root, self.layout.focused());
    }

    /// Of the panes on that side: the nearest, then the longest overlap, then the closest centre.
    pub fn neighbor(&self, pane: PaneId, side: NavDirection, area: Rect) -> Option<PaneId> {
        let (axis, forward) = axis_of(side);
        let spans = |rect: Rect| match axis {
            Direction::Horizontal => (rect.left()..rect.right(), rect.top()..rect.bottom()),
            Direction::Vertical => (rect.top()..rect.bottom(), rect.left()..rect.right()),
        };
        let tiles = self.layout.panes(area);
        let (along, across) = spans(tiles.iter().find(|tile| tile.id == pane)?.rect);
        let ranked = tiles.iter().filter(|it| it.id != pane).filter_map(|tile| {
            let (its_along, its_across) = spans(tile.rect);
            let gap = match forward {
                true => its_along.start.checked_sub(along.end),
                false => along.start.checked_sub(its_along.end),
            }?;
            let overlap =
                (across.start.max(its_across.start)..across.end.min(its_across.end)).len();
            let centres = (across.start + across.end).abs_diff(its_across.start + its_across.end);
            (overlap > 0).then_some(((gap, Reverse(overlap), centres), tile.id))
        });
        ranked.min_by_key(|(rank, _)| *rank).map(|(_, id)| id)
    }

    /// Moves the pane's border on that side, or else the opposite one, towards that side.
    pub fn resize(&mut self, pane: PaneId, side: NavDirection, amount: f32) {
        let (axis, forward) = axis_of(side);
        let path = path_to(self.layout.root(), pane).unwrap_or_default();
        let (mut node, mut borders) = (self.layout.root(), Vec::new());
        for (depth, &in_second) in path.iter().enumerate() {
            if let Node::Split {
                direction,
                ratio,
                first,
                second,
            } = node
            {
                borders.extend((*direction == axis).then_some((
                    in_second != forward,
                    depth,
                    *ratio,
                )));
                node = if in_second { second } else { first };
            }
        }
        let best = borders
            .into_iter()
            .max_by_key(|(facing, depth, _)| (*facing, *depth));
        if let Some((_, depth, ratio)) = best {
            let step = if forward { amount } else { -amount };
            self.layout.set_ratio_at(&path[..depth], ratio + step);
        }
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

/// The axis that a side is on, and whether it is the right or the bottom.
fn axis_of(side: NavDirection) -> (Direction, bool) {
    match side {
        NavDirection::Left => (Direction::Horizontal, false),
        NavDirection::Right => (Direction::Horizontal, true),
        NavDirection::Up => (Direction::Vertical, false),
        NavDirection::Down => (Direction::Vertical, true),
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

//! Panes within their tab: neighbours, sizes and swaps.

use herdr_upstream::layout::NavDirection;

use super::{Key, Session};
use crate::protocol::{Edges, Neighbor, Rearranged, Result, Side, Swap, refuse};

const STEP: f32 = 0.05;
const LONGEST_STEP: f32 = 0.5;

fn towards(side: Side) -> NavDirection {
    match side {
        Side::Left => NavDirection::Left,
        Side::Right => NavDirection::Right,
        Side::Up => NavDirection::Up,
        Side::Down => NavDirection::Down,
    }
}

impl Session {
    fn beside(&self, key: Key, side: Side) -> Option<Key> {
        let place = self.place_of(key);
        self.tab(place)
            .tiles
            .neighbor(key, towards(side), self.area_of(place))
    }

    pub fn neighbor(&self, key: Key, direction: Side) -> Neighbor {
        Neighbor {
            pane_id: self.panes[&key].id.clone(),
            direction,
            neighbor_pane_id: self
                .beside(key, direction)
                .map(|it| self.panes[&it].id.clone()),
            layout: self.layout_record(self.place_of(key)),
        }
    }

    pub fn edges(&self, key: Key) -> Edges {
        let [left, right, up, down] = [Side::Left, Side::Right, Side::Up, Side::Down]
            .map(|side| self.beside(key, side).is_none());
        Edges {
            pane_id: self.panes[&key].id.clone(),
            left,
            right,
            up,
            down,
            layout: self.layout_record(self.place_of(key)),
        }
    }

    pub fn focus_beside(&mut self, key: Key, side: Side) -> Rearranged {
        let neighbor = self.beside(key, side);
        if let Some(neighbor) = neighbor {
            self.focus_pane(neighbor);
        }
        self.rearranged(key, neighbor.is_none().then_some("no_neighbor"))
    }

    pub fn resize_pane(&mut self, key: Key, side: Side, amount: Option<f32>) -> Rearranged {
        let place = self.place_of(key);
        let tiles = &mut self.tab_mut(place).tiles;
        let before = tiles.layout.clone();
        tiles.resize(
            key,
            towards(side),
            amount.unwrap_or(STEP).abs().min(LONGEST_STEP),
        );
        let changed = tiles.layout != before;
        if changed {
            self.relayout(place);
        }
        let mut result = self.rearranged(key, (!changed).then_some("unchanged"));
        result.pane_id = result.source_pane_id.take();
        result
    }

    pub fn swap(&mut self, request: Swap) -> Result<Rearranged> {
        let (source, target) = match (
            request.direction,
            request.source_pane_id,
            request.target_pane_id,
        ) {
            (Some(side), None, None) => {
                let source = self.pane_or_focused(request.pane_id.as_ref())?;
                (source, self.beside(source, side))
            }
            (None, Some(source), Some(target)) => {
                match (self.find_pane(&source), self.find_pane(&target)) {
                    (Ok(source), Ok(target)) => (source, Some(target)),
                    (one, other) => {
                        let known = one.or(other).or_else(|_| self.pane_or_focused(None))?;
                        return Ok(Rearranged {
                            source_pane_id: Some(source),
                            target_pane_id: Some(target),
                            ..self.rearranged(known, Some("not_found"))
                        });
                    }
                }
            }
            _ => {
                return refuse(
                    "invalid_pane_swap",
                    "give either a direction, or both a source pane and a target pane",
                );
            }
        };
        let place = self.place_of(source);
        let reason = match target {
            None => Some("no_neighbor"),
            Some(target) if target == source => Some("same_pane"),
            Some(target) if self.place_of(target) != place => Some("cross_tab"),
            Some(target) => {
                self.tab_mut(place).tiles.swap(source, target);
                self.move_focus(place, source);
                self.relayout(place);
                self.refocus();
                None
            }
        };
        Ok(Rearranged {
            target_pane_id: target.map(|it| self.panes[&it].id.clone()),
            ..self.rearranged(source, reason)
        })
    }

    fn rearranged(&self, source: Key, reason: Option<&'static str>) -> Rearranged {
        let layout = self.layout_record(self.place_of(source));
        Rearranged {
            changed: reason.is_none(),
            reason,
            pane_id: None,
            source_pane_id: Some(self.panes[&source].id.clone()),
            target_pane_id: None,
            focused_pane_id: layout.focused_pane_id.clone(),
            layout,
        }
    }
}

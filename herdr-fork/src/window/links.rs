//! The attached windows, as the session sees them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use herdr_api::TabId;
use ratatui::layout::Rect;
use tokio::sync::Notify;

use crate::session::Key;

/// What the rest of the server knows of a window.
#[derive(Default)]
pub(super) struct Link {
    pub tab: RefCell<Option<TabId>>,
    pub panes: RefCell<Vec<Key>>,
    /// Where it draws the panes.
    pub area: Cell<Rect>,
    /// Its place among the windows, as of the last [`Windows::rank`].
    pub rank: Cell<usize>,
    pub stale: Notify,
    /// A pane in view has printed.
    pub printed: Notify,
}

/// The attached windows, the one last used first. That one follows the session's focus, and a
/// tab has the size of the first that shows it.
#[derive(Default)]
pub struct Windows(Vec<Rc<Link>>);

impl Windows {
    /// Notes their order before they are parked one by one.
    pub fn rank(&self) {
        self.0
            .iter()
            .enumerate()
            .for_each(|(rank, link)| link.rank.set(rank));
    }

    /// A pane's screen has changed. Returns whether any window shows it.
    pub fn printed(&self, pane: Key) -> bool {
        let showing = (self.0.iter()).filter(|link| link.panes.borrow().contains(&pane));
        showing.inspect(|link| link.printed.notify_one()).count() > 0
    }

    /// The area of a tab that is in view.
    pub fn area(&self, tab: &TabId) -> Option<Rect> {
        self.sizer(tab).map(|link| link.area.get())
    }

    pub(super) fn sizer(&self, tab: &TabId) -> Option<&Rc<Link>> {
        self.0
            .iter()
            .find(|link| link.tab.borrow().as_ref() == Some(tab))
    }

    pub(super) fn leads(&self, link: &Rc<Link>) -> bool {
        self.0.first().is_some_and(|first| Rc::ptr_eq(first, link))
    }

    pub(super) fn remove(&mut self, link: &Rc<Link>) {
        self.0.retain(|other| !Rc::ptr_eq(other, link));
        self.redraw();
    }

    pub(super) fn promote(&mut self, link: &Rc<Link>) {
        if !self.leads(link) {
            self.remove(link);
            self.0.insert(0, link.clone());
        }
    }

    pub(super) fn redraw(&self) {
        self.0.iter().for_each(|link| link.stale.notify_one());
    }
}

//! Hands each event to its subscribers, in order, without ever waiting for one.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::mpsc;

use crate::protocol::{Event, Filter, line};

/// How many events a subscriber may leave unread.
const BACKLOG: usize = 4096;

#[derive(Default)]
pub struct Bus {
    subscribers: RefCell<Vec<(Vec<Filter>, Outlet)>>,
}

/// The writing end of one subscriber's queue.
#[derive(Clone)]
pub struct Outlet {
    lines: mpsc::Sender<Rc<str>>,
    lagged: Rc<Cell<bool>>,
}

/// The reading end.
pub struct Feed {
    pub outlet: Outlet,
    lines: mpsc::Receiver<Rc<str>>,
}

impl Bus {
    pub fn subscribe(&self, filters: Vec<Filter>) -> Feed {
        let (sender, lines) = mpsc::channel(BACKLOG);
        let outlet = Outlet {
            lines: sender,
            lagged: Rc::default(),
        };
        let mut subscribers = self.subscribers.borrow_mut();
        subscribers.retain(|(_, outlet)| outlet.is_open());
        subscribers.push((filters, outlet.clone()));
        Feed { outlet, lines }
    }

    pub fn emit(&self, event: Event) {
        let mut subscribers = self.subscribers.borrow_mut();
        subscribers.retain(|(_, outlet)| outlet.is_open());
        if subscribers.is_empty() {
            return;
        }
        let json = event.to_json();
        let (name, data) = (json["event"].as_str().unwrap_or_default(), &json["data"]);
        let mut text = None;
        for (filters, outlet) in subscribers.iter() {
            if filters.iter().any(|filter| filter.matches(name, data)) {
                outlet.push(Rc::clone(text.get_or_insert_with(|| line(&json).into())));
            }
        }
    }
}

impl Outlet {
    pub fn send(&self, event: &Event) {
        self.push(line(&event.to_json()).into());
    }

    /// Nothing follows a dropped line, so a subscriber never sees a gap.
    fn push(&self, line: Rc<str>) {
        if self.is_open() && self.lines.try_send(line).is_err() {
            self.lagged.set(true);
        }
    }

    fn is_open(&self) -> bool {
        !self.lagged.get() && !self.lines.is_closed()
    }
}

impl Feed {
    /// The next line, or `None` at the point where this subscriber fell behind.
    pub async fn next(&mut self) -> Option<Rc<str>> {
        if self.outlet.lagged.get() {
            return self.lines.try_recv().ok();
        }
        self.lines.recv().await
    }
}

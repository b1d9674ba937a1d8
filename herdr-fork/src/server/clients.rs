//! The connected clients as a whole, which a handoff must bring to a standstill.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, watch};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::connection;
use super::waits::Waiting;
use crate::protocol::Handoff;
use crate::session::Shared;
use crate::window;

/// Longer than a client has to ask, and than an agent has to react to a prompt.
const TO_FINISH: Duration = Duration::from_secs(6);
/// Only a wait that has just ended, and whose client does not read, needs any time.
const TO_PARK: Duration = Duration::from_secs(1);

pub struct Clients {
    pub session: Shared,
    orders: mpsc::UnboundedSender<Order>,
    busy: watch::Sender<()>,
    parking: watch::Sender<bool>,
    parked: RefCell<Vec<Parked>>,
}

/// What only the server's main loop can do.
pub enum Order {
    Stop,
    /// With the connection and the id for its reply.
    Handoff(Handoff, UnixStream, String),
}

/// Held by a connection that will soon be done, and that a handoff lets finish.
pub struct Busy {
    _counted: watch::Receiver<()>,
}

/// Held by a connection that may last, and that a handoff takes along.
pub struct Parking(watch::Receiver<bool>);

impl Parking {
    pub async fn called(&mut self) {
        self.0.wait_for(|called| *called).await.ok();
    }
}

pub struct Parked {
    pub stream: UnixStream,
    pub id: String,
    pub doing: Doing,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doing {
    Waiting(Waiting),
    Window(window::Parked),
}

impl Clients {
    pub fn new(session: Shared) -> (Rc<Self>, mpsc::UnboundedReceiver<Order>) {
        let (orders, receiver) = mpsc::unbounded_channel();
        let clients = Self {
            session,
            orders,
            busy: watch::Sender::new(()),
            parking: watch::Sender::new(false),
            parked: RefCell::default(),
        };
        (Rc::new(clients), receiver)
    }

    pub fn order(&self, order: Order) {
        self.orders.send(order).ok();
    }

    pub fn busy(&self) -> Busy {
        Busy {
            _counted: self.busy.subscribe(),
        }
    }

    pub fn settle(&self, _: Busy) -> Parking {
        Parking(self.parking.subscribe())
    }

    pub fn park(&self, parked: Parked) {
        self.parked.borrow_mut().push(parked);
    }

    /// Lets requests, prompts and closing panes finish. False if a prompt is still being typed.
    pub async fn finish(&self) -> bool {
        let finished = async {
            self.busy.closed().await;
            let mut endings = std::mem::take(&mut self.session.borrow_mut().endings);
            while endings.join_next().await.is_some() {}
            while self.session.borrow().is_typing() {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(TO_FINISH, finished).await.ok();
        !self.session.borrow().is_typing()
    }

    /// Stops the panes first, so that no wait misses what happens while it is parked.
    pub async fn freeze(&self) -> Vec<Parked> {
        self.session.borrow_mut().freeze();
        self.session.borrow().windows.rank();
        self.parking.send_replace(true);
        timeout(TO_PARK, self.parking.closed()).await.ok();
        self.parking.send_replace(false);
        self.parked.take()
    }

    pub fn thaw(self: &Rc<Self>, mut parked: Vec<Parked>) {
        // The window that opens last leads.
        parked.sort_by_key(|parked| match &parked.doing {
            Doing::Window(window) => Some(Reverse(window.rank)),
            Doing::Waiting(_) => None,
        });
        for parked in parked {
            spawn_local(connection::resume(
                parked,
                self.clone(),
                self.settle(self.busy()),
            ));
        }
        self.session.borrow_mut().thaw();
    }
}

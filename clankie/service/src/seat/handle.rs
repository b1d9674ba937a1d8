//! The loop that runs a seat's passes, and how the rest of the service reaches it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clankie_core::model::{ChannelReply, ChannelRequest, Hook};
use tokio::sync::{Mutex, Notify, oneshot, watch};

use super::Desk;
use super::channel::Listener;
use crate::service::lock;

pub(super) const QUICKEST: Duration = Duration::from_millis(10);

/// When the next pass is due, if no event comes first.
pub(super) enum Next {
    OnEvent,
    After(Duration),
    /// Quickly just after an event, then ever more slowly, down to this.
    Soon(Duration),
    /// This pass typed something, which counts as an event.
    Again,
    /// This pass could not decide, so whoever asked for it waits for the next one too.
    Unfinished(Duration),
}

pub struct Handle {
    /// Held for a whole pass, so that nothing else is typed between a paste and its Enter.
    pub desk: Mutex<Desk>,
    wake: Arc<Notify>,
    asked: AtomicU64,
    served: watch::Sender<u64>,
    hooks: std::sync::Mutex<Vec<Hook>>,
    listeners: std::sync::Mutex<Vec<Listener>>,
}

impl Handle {
    pub fn start(desk: Desk) -> Arc<Self> {
        let handle = Arc::new(Self {
            wake: desk.wake.clone(),
            desk: Mutex::new(desk),
            asked: AtomicU64::new(0),
            served: watch::Sender::new(0),
            hooks: std::sync::Mutex::default(),
            listeners: std::sync::Mutex::default(),
        });
        tokio::spawn(handle.clone().run());
        handle
    }

    pub fn wake(&self) {
        self.wake.notify_one();
    }

    pub fn hook(&self, hook: Hook) {
        lock(&self.hooks).push(hook);
        self.wake();
    }

    /// Waits until the seat has something for this channel server, or is gone.
    pub fn listen(&self, request: ChannelRequest) -> oneshot::Receiver<ChannelReply> {
        let (reply, receiver) = oneshot::channel();
        lock(&self.listeners).push(Listener { request, reply });
        self.wake();
        receiver
    }

    /// Returns after a pass that began after this call.
    pub async fn refresh(&self) {
        let ticket = self.asked.fetch_add(1, Ordering::Relaxed) + 1;
        self.wake();
        let _ = self
            .served
            .subscribe()
            .wait_for(|&served| served >= ticket)
            .await;
    }

    async fn run(self: Arc<Self>) {
        let mut stirred = Instant::now();
        loop {
            let mut desk = self.desk.lock().await;
            let ticket = self.asked.load(Ordering::Relaxed);
            let hooks = std::mem::take(&mut *lock(&self.hooks));
            hooks.into_iter().for_each(|hook| desk.hear(hook));
            let listeners = std::mem::take(&mut *lock(&self.listeners));
            listeners.into_iter().for_each(|it| desk.channel.admit(it));
            let next = desk.pass().await.unwrap_or_else(|failure| {
                tracing::warn!(seat = %desk.name, "{failure}");
                Next::After(Duration::from_secs(1))
            });
            if desk.over {
                self.served.send_replace(u64::MAX);
                return;
            }
            drop(desk);
            if !matches!(next, Next::Unfinished(_)) {
                self.served.send_replace(ticket);
            }
            let pause = match next {
                Next::OnEvent => Duration::MAX,
                Next::After(pause) | Next::Unfinished(pause) => pause,
                Next::Soon(longest) => (stirred.elapsed() / 2).clamp(QUICKEST, longest),
                Next::Again => {
                    stirred = Instant::now();
                    QUICKEST
                }
            };
            if tokio::time::timeout(pause, self.wake.notified())
                .await
                .is_ok()
            {
                stirred = Instant::now();
            }
        }
    }
}

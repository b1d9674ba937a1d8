//! Moves bytes between a pane's PTY and its screen. A quiet pane has its screen packed and no timer.

use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::{Duration, Instant};

use herdr_term::{EndNotice, Ending, Pump};
use herdr_upstream::pane::PaneRuntime;
use tokio::io::unix::AsyncFd;
use tokio::io::{Interest, Ready};
use tokio::sync::{Notify, OwnedSemaphorePermit};
use tokio::time::{sleep, sleep_until};

use super::{Key, Session};

/// How long one pane may be read before all others get their turn.
const TURN: Duration = Duration::from_micros(500);
/// Rounds of the event loop that a flooding pane sits out. A request takes a few, from accept to
/// reply, and should not meet a whole turn of the flood in each.
const GIVE_WAY: usize = 4;
/// Enough to empty a PTY, unless something that the shell left behind keeps filling it.
const LAST_TURN: Duration = Duration::from_millis(20);
/// Output stops for this long before a screen is packed: longer than a spinner's step.
const QUIET: Duration = Duration::from_millis(600);
/// Linux tells when a program has read a line of a paste. Other systems may not.
const PASTE_POLL: Duration = Duration::from_millis(2);
/// How long the processes of a closed pane get to exit by themselves.
const GRACE: Duration = Duration::from_millis(500);

pub struct Port {
    fd: AsyncFd<Arc<OwnedFd>>,
    end: EndNotice<AsyncFd<Arc<OwnedFd>>>,
    _permit: OwnedSemaphorePermit,
}

impl Port {
    pub fn new(runtime: &PaneRuntime, permit: OwnedSemaphorePermit) -> io::Result<Self> {
        Ok(Self {
            fd: crate::platform::register(runtime.term().fd())?,
            end: match runtime.term().end_notice() {
                EndNotice::Signal => EndNotice::Signal,
                EndNotice::Readable(fd) => {
                    EndNotice::Readable(crate::platform::register_readable(fd)?)
                }
                EndNotice::Past => EndNotice::Past,
            },
            _permit: permit,
        })
    }

    /// Returns when a shell that is not this process's child has ended.
    async fn ended(&self) {
        match &self.end {
            EndNotice::Signal => std::future::pending().await,
            EndNotice::Readable(fd) => drop(fd.readable().await),
            EndNotice::Past => {}
        }
    }
}

pub async fn run(
    session: Weak<RefCell<Session>>,
    key: Key,
    runtime: PaneRuntime,
    port: Rc<Port>,
    rearm: Rc<Notify>,
) {
    let (timer, quiet) = (sleep(Duration::ZERO), sleep(QUIET));
    tokio::pin!(timer, quiet);
    // The screen as it was when `quiet` was set, if that is running.
    let mut watched = Some(runtime.term().screen().revision());
    let mut armed: Option<Instant> = None;
    let mut open = true;
    runtime.term_mut().flush();
    loop {
        let (mut last, is_pasting) = (Pump::Drained, runtime.term().is_pasting());
        tokio::select! {
            biased;
            () = port.ended() => break,
            ready = port.fd.ready(Interest::READABLE | Interest::WRITABLE), if open => {
                let Ok(mut guard) = ready else { return };
                let ready = guard.ready();
                if ready.is_writable() {
                    runtime.term_mut().flush();
                    guard.clear_ready_matching(Ready::WRITABLE);
                }
                if !ready.is_readable() && !ready.is_write_closed() {
                    continue;
                }
                last = read_for(&runtime, TURN);
                if matches!(last, Pump::Drained) {
                    guard.clear_ready_matching(Ready::READABLE);
                }
                // A hang-up stays ready for good. The pane itself goes when its shell exits.
                open = !matches!((&last, ready.is_read_closed()), (Pump::Closed, _) | (Pump::Drained, true));
            }
            () = async { sleep(PASTE_POLL).await }, if is_pasting => runtime.term_mut().flush(),
            () = &mut timer, if armed.is_some() => armed = None,
            () = rearm.notified() => {}
            () = &mut quiet, if watched.is_some() => {
                if watched.take() == Some(runtime.term().screen().revision()) {
                    runtime.term_mut().screen_mut().pack();
                    session.upgrade().inspect(|it| it.borrow().freed.notify_one());
                    continue;
                }
            }
        }
        if watched.is_none() && !runtime.term().screen().is_packed() {
            watched = Some(runtime.term().screen().revision());
            quiet.as_mut().reset((Instant::now() + QUIET).into());
        }
        // An echo is drawn before the search for an agent, which reads /proc.
        if session
            .upgrade()
            .is_some_and(|it| it.borrow_mut().show_output(key))
        {
            tokio::task::yield_now().await;
        }
        let Some(shared) = session.upgrade() else {
            return;
        };
        let deadline = shared.borrow_mut().look_at(key, Instant::now());
        if let Some(due) = deadline.filter(|_| deadline != armed) {
            timer.as_mut().reset(due.into());
        }
        armed = deadline;
        if matches!(last, Pump::Output) {
            for _ in 0..GIVE_WAY {
                tokio::task::yield_now().await;
            }
        }
    }
    if let Some(session) = session.upgrade() {
        session.borrow().read_the_last(key);
        // A wait for output gets to see the last of it.
        tokio::task::yield_now().await;
        session.borrow_mut().close_exited(key);
    }
}

pub(super) fn read_for(runtime: &PaneRuntime, turn: Duration) -> Pump {
    let (mut terminal, start) = (runtime.term_mut(), Instant::now());
    loop {
        match terminal.pump() {
            Pump::Output if start.elapsed() < turn => {}
            last => return last,
        }
    }
}

pub async fn see_out(mut ending: Ending) {
    for _ in 0..2 {
        let (deadline, mut pause) = (Instant::now() + GRACE, Duration::from_millis(2));
        // Only the shell is our child, so nothing announces that the others have gone.
        while Instant::now() < deadline {
            sleep_until(deadline.min(Instant::now() + pause).into()).await;
            if ending.is_over() {
                return;
            }
            pause *= 2;
        }
        ending.kill();
    }
}

impl Session {
    /// Takes in whatever has happened in a pane, and says when to look again if nothing else does.
    pub fn look_at(&mut self, key: Key, now: Instant) -> Option<Instant> {
        let pane = self.panes.get_mut(&key)?;
        let detection = pane.runtime.poll(now);
        let own_deadline = |pane: &super::Pane| {
            pane.occupant
                .deadline()
                .into_iter()
                .chain(pane.metadata.deadline())
                .min()
        };
        let changed =
            detection.is_some() || own_deadline(pane).is_some_and(|deadline| deadline <= now);
        if let Some(detection) = detection {
            pane.waiting_in.take();
            pane.occupant.detect(detection.agent, detection.state);
        }
        let revision = pane.runtime.term().screen().revision();
        if std::mem::replace(&mut pane.screen_revision, revision) != revision {
            pane.output.send_replace(());
            if pane.occupant.detected().is_none() {
                self.shell_output.notify_one();
            }
        }
        self.show_output(key);
        self.publish_title(key);
        if changed {
            self.publish(key);
        }
        let pane = &self.panes[&key];
        own_deadline(pane)
            .into_iter()
            .chain(pane.runtime.deadline())
            .min()
    }

    /// Tells the windows of a pane's new output. Returns whether one has something to draw.
    fn show_output(&mut self, key: Key) -> bool {
        let Some(pane) = self.panes.get_mut(&key) else {
            return false;
        };
        let revision = pane.runtime.term().screen().revision();
        std::mem::replace(&mut pane.shown_revision, revision) != revision
            && self.windows.printed(key)
    }

    /// The panes whose shells have exited, with their last output read.
    pub fn exited(&mut self) -> Vec<Key> {
        let exited = self
            .panes
            .iter()
            .filter(|(_, pane)| pane.runtime.term_mut().try_wait().is_some());
        let exited: Vec<Key> = exited.map(|(key, _)| *key).collect();
        exited.iter().for_each(|key| self.read_the_last(*key));
        exited
    }

    fn read_the_last(&self, key: Key) {
        let pane = &self.panes[&key];
        read_for(&pane.runtime, LAST_TURN);
        pane.output.send_replace(());
    }

    /// Nothing is read from any pane, and no timer of theirs fires, until [`Self::thaw`].
    pub fn freeze(&mut self) {
        self.panes.values_mut().for_each(super::Pane::stop_pump);
    }

    pub fn thaw(&mut self) {
        for (key, pane) in &mut self.panes {
            pane.runtime.term_mut().own();
            pane.start_pump(self.me.clone(), *key);
            pane.rearm.notify_one();
        }
        self.touch();
    }
}

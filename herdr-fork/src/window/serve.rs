//! The server's side of one window.
//!
//! A frame is drawn only once the last has been taken, so a slow window skips frames, and a stopped
//! one costs a single frame of memory.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crossterm::event::{Event, MouseEventKind};
use herdr_api::TabId;
use ratatui::layout::Rect;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tokio::time::sleep_until;

use super::outline::Outline;
use super::paint::Painter;
use super::view::View;
use super::wire::{self, Input, Output};
use super::{host, input};
use crate::protocol::{Attach, NewPane, Reply, Result, Sound, refuse, response_line};
use crate::session::{Key, Session, Shared};

/// The least time between two frames.
const FRAME: Duration = Duration::from_millis(10);

/// What the rest of the server knows of a window.
#[derive(Default)]
struct Link {
    tab: RefCell<Option<TabId>>,
    panes: RefCell<Vec<Key>>,
    /// Where it draws the panes.
    area: Cell<Rect>,
    stale: Notify,
}

/// The attached windows, the one last used first. That one follows the session's focus, and a
/// tab has the size of the first that shows it.
#[derive(Default)]
pub struct Windows(Vec<Rc<Link>>);

impl Windows {
    /// A pane's screen has changed.
    pub fn printed(&self, pane: Key) {
        for link in self
            .0
            .iter()
            .filter(|link| link.panes.borrow().contains(&pane))
        {
            link.stale.notify_one();
        }
    }

    /// The area of a tab that is in view.
    pub fn area(&self, tab: &TabId) -> Option<Rect> {
        self.sizer(tab).map(|link| link.area.get())
    }

    fn sizer(&self, tab: &TabId) -> Option<&Rc<Link>> {
        self.0
            .iter()
            .find(|link| link.tab.borrow().as_ref() == Some(tab))
    }

    fn leads(&self, link: &Rc<Link>) -> bool {
        self.0.first().is_some_and(|first| Rc::ptr_eq(first, link))
    }

    fn remove(&mut self, link: &Rc<Link>) {
        self.0.retain(|other| !Rc::ptr_eq(other, link));
        self.redraw();
    }

    fn promote(&mut self, link: &Rc<Link>) {
        if !self.leads(link) {
            self.remove(link);
            self.0.insert(0, link.clone());
        }
    }

    fn redraw(&self) {
        self.0.iter().for_each(|link| link.stale.notify_one());
    }
}

struct Window {
    session: Shared,
    link: Rc<Link>,
    view: View,
    painter: Painter,
    /// The session's focus as last seen, since only a move of it is followed.
    focus: Option<TabId>,
}

impl Window {
    fn open(shared: &Shared, request: Attach) -> Result<Self> {
        let session = &mut *shared.borrow_mut();
        if request.version != wire::VERSION {
            let message = "this server was started by another version of herdr-fork: attach with that one, or restart the server";
            return refuse("protocol_mismatch", message);
        }
        if let Some([text, background]) = request.colors {
            herdr_term::set_default_colors(text, background);
        }
        if let Some(target) = &request.target {
            let pane = |missing| session.find_pane(&target.as_str().into()).or(Err(missing));
            session.focus_pane(session.find_agent(target).or_else(pane)?);
        } else if session.workspaces.is_empty() {
            let cwd = request.cwd.map(Into::into);
            session.create_workspace(
                None,
                NewPane {
                    cwd,
                    ..NewPane::default()
                },
            )?;
        }
        let config = host::config();
        let problem = config
            .as_ref()
            .err()
            .map(|cause| format!("config.toml is not used: {cause}"));
        let mut view = View::new(&config.unwrap_or_default(), request.cols, request.rows);
        if let Some(notice) = problem.or_else(|| session.notices.last().cloned()) {
            view.tell(notice);
        }
        let link = Rc::default();
        session.windows.promote(&link);
        Ok(Self {
            session: shared.clone(),
            link,
            view,
            painter: Painter::new(),
            focus: None,
        })
    }

    /// Runs `work` on the view, loaded with the session as it is now.
    fn with_view<T>(
        &mut self,
        session: &Session,
        work: impl FnOnce(&mut View, &mut Painter, &Outline) -> T,
    ) -> T {
        let outline = host::outline(session);
        let moved = std::mem::replace(&mut self.focus, outline.focused.clone()) != self.focus;
        let gone = self
            .view
            .tab
            .as_ref()
            .is_none_or(|tab| outline.place_of(tab).is_none());
        if gone || moved && session.windows.leads(&self.link) {
            self.view.show(outline.focused.clone());
        }
        if self.link.tab.replace(self.view.tab.clone()) != self.view.tab {
            session.windows.redraw();
        }
        let sizer = self
            .view
            .tab
            .as_ref()
            .and_then(|tab| session.windows.sizer(tab));
        let sizing = sizer.is_some_and(|link| Rc::ptr_eq(link, &self.link));
        self.view.loaded(&outline, sizing, |view| {
            self.link.area.set(view.app.state.view.terminal_area);
            work(view, &mut self.painter, &outline)
        })
    }

    fn frame(&mut self) -> Option<Output> {
        let session = self.session.clone();
        let text = self.with_view(&session.borrow(), |view, painter, outline| {
            view.report_focus(outline);
            painter.paint(view, outline)
        });
        self.link.panes.borrow_mut().clone_from(&self.painter.shown);
        (!text.is_empty()).then_some(Output::Draw(text))
    }

    fn handle(&mut self, event: Event) {
        let session = self.session.clone();
        let session = &mut *session.borrow_mut();
        let passive = match &event {
            Event::Mouse(mouse) => mouse.kind == MouseEventKind::Moved,
            event => *event == Event::FocusLost,
        };
        if !passive && !session.windows.leads(&self.link) {
            session.windows.promote(&self.link);
            if let Some(Ok(place)) = self.view.tab.as_ref().map(|tab| session.find_tab(tab)) {
                session.focus_tab(place);
            }
        }
        if let Event::Resize(..) = event {
            self.painter.forget();
        }
        for action in self.with_view(session, |view, _, outline| {
            input::handle(view, outline, event)
        }) {
            if let Err(error) = host::act(session, action) {
                self.view.tell(error.message);
            }
        }
        // Scrolling and resizing show in every window.
        session.windows.redraw();
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let session = self.session.clone();
        let session = &mut *session.borrow_mut();
        self.view.leave(&host::outline(session));
        session.windows.remove(&self.link);
        // So that a small window leaves no agent cramped.
        session.places(None).for_each(|place| session.fit(place));
    }
}

/// Answers `window.attach`, and then serves the window until it leaves.
pub async fn serve(mut stream: UnixStream, id: &str, session: Shared, request: Attach) {
    let mut window = match Window::open(&session, request) {
        Ok(window) => window,
        Err(error) => {
            return drop(
                stream
                    .write_all(response_line(id, &Err(error)).as_bytes())
                    .await,
            );
        }
    };
    let mut changed = session.borrow().changed.subscribe();
    let mut notifications = session.borrow().notifications.subscribe();
    let (reader, mut writer) = stream.split();
    let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
    let mut unsent = response_line(id, &Ok(Reply::Ok)).into_bytes();
    let (link, mut stale, mut next_frame) = (window.link.clone(), true, Instant::now());
    while !window.view.app.state.should_quit {
        if stale && unsent.is_empty() && Instant::now() >= next_frame {
            unsent.extend(window.frame().iter().flat_map(wire::line));
            (stale, next_frame) = (false, Instant::now() + FRAME);
        }
        let notice_ends = window.view.notice.as_ref().map(|(_, end)| *end);
        let mut limited = (&mut reader).take((wire::LINE_LIMIT - line.len()) as u64);
        tokio::select! {
            written = writer.write(&unsent), if !unsent.is_empty() => match written {
                Ok(count) => drop(unsent.drain(..count)),
                Err(_) => return,
            },
            _ = limited.read_until(b'\n', &mut line) => {
                // The end of the stream, or anything else that is not a message, ends the window.
                let Ok(input) = serde_json::from_slice::<Input>(&std::mem::take(&mut line)) else { return };
                if let Input::Oversized = input {
                    window.view.tell(format!("Not sent: {}", herdr_term::InputFull));
                    stale = true;
                }
                input.event().into_iter().for_each(|event| window.handle(event));
                tokio::task::yield_now().await;
            }
            () = link.stale.notified(), if !stale => stale = true,
            _ = changed.changed(), if !stale => stale = true,
            Ok(notification) = notifications.recv() => {
                let body = notification.body.map(|body| format!(": {body}"));
                window.view.tell(notification.title + &body.unwrap_or_default());
                window.painter.bell |= notification.sound != Sound::None;
                stale = true;
            }
            () = sleep_until(next_frame.into()), if stale && unsent.is_empty() => {}
            () = sleep_until(notice_ends.unwrap_or(next_frame).into()), if notice_ends.is_some() => {
                (window.view.notice, window.view.closing, stale) = (None, None, true);
            }
        }
    }
    drop(window);
    unsent.extend(wire::line(&Output::Detach));
    writer.write_all(&unsent).await.ok();
}

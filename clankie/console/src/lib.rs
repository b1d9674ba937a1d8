//! The console: the fleet in a terminal, as a client of the service's routes and event stream.
//!
//! No run of text and Enter acts on a seat from the list, since the owner may believe that they
//! are in the composer. Whatever does act goes through a [`menu`], which needs an arrow key.

mod actions;
mod alerts;
mod app;
mod asking;
mod closed;
mod composer;
mod editor;
mod form;
mod keys;
mod menu;
mod question;
mod review;
mod roster;
mod search;
mod tasks;
mod terminal;
mod thread;
mod view;
mod work;
mod wrap;

use std::io::{IsTerminal, Write, stdin, stdout};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use clankie_client::Client;
use clankie_core::failure::{Attempt, Result};
use clankie_core::model::{Name, PaneId, ReviewScope, Snapshot};
use clankie_core::text::printable;
use clankie_local::presence::OwnPane;
use rustix::process::{Pid, Signal, kill_current_process_group, kill_process};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use app::{App, Leave, Notice, Update};
use review::Reviewer;
pub use review::awaiting_review;
use terminal::{Endings, Screen};
pub use wrap::clip;

const RECONNECT: Duration = Duration::from_millis(250);

/// The latest snapshot, or why there is none.
type Link = Result<Arc<Snapshot>>;

/// Whether a person is at a terminal that can show the console.
pub fn can_open() -> bool {
    let dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    stdin().is_terminal() && stdout().is_terminal() && !dumb
}

/// Runs until the owner leaves, and gives the exit code.
pub async fn run(client: &Client) -> Result<u8> {
    open(client, None).await
}

/// As `run`, with only the review of this agent, and of the tasks that it goes on to.
pub async fn review(client: &Client, name: Name, scope: ReviewScope) -> Result<u8> {
    open(client, Some(Reviewer::open(client, name, scope).await?)).await
}

async fn open(client: &Client, reviewer: Option<Reviewer>) -> Result<u8> {
    let first = Arc::new(client.fleet().await?);
    let (updates, inbox) = mpsc::unbounded_channel();
    let (sender, link) = watch::channel(Ok(first.clone()));
    tokio::spawn(follow(client.clone(), sender));
    let mut console = Console {
        app: App::new(client.clone(), first, updates),
        link,
        inbox,
        endings: Endings::catch()?,
        claim: None,
        alerts: Default::default(),
    };
    let done = match reviewer {
        Some(reviewer) => console.review(reviewer).await.map(|it| it.unwrap_or(0)),
        None => console.run().await,
    };
    console.release().await;
    for (name, text) in console.app.unsent() {
        let _ = writeln!(stdout(), "Not sent to {name}:\n{}", printable(&text));
    }
    done
}

/// Follows the event stream through any number of restarts. It never starts the service.
async fn follow(client: Client, link: watch::Sender<Link>) {
    loop {
        let failure = match client.snapshots().await {
            Err(failure) => failure,
            Ok(mut snapshots) => loop {
                match snapshots.next().await {
                    Ok(snapshot) => drop(link.send_replace(Ok(Arc::new(snapshot)))),
                    Err(failure) => break failure,
                }
            },
        };
        link.send_if_modified(|link| std::mem::replace(link, Err(failure)).is_ok());
        sleep(RECONNECT).await;
    }
}

struct Console {
    app: App,
    link: watch::Receiver<Link>,
    inbox: mpsc::UnboundedReceiver<Update>,
    endings: Endings,
    alerts: alerts::Alerts,
    /// The pane that the console has reported itself in, and that report.
    claim: Option<(
        OwnPane,
        tokio::task::JoinHandle<Option<tokio::process::Child>>,
    )>,
}

impl Console {
    async fn run(&mut self) -> Result<u8> {
        loop {
            match self.show().await? {
                Leave::Exit(code) => return Ok(code),
                Leave::Redraw => {}
                Leave::Suspend => {
                    self.release().await;
                    let _ = kill_current_process_group(Signal::TSTP);
                }
                Leave::Review(name) => {
                    match Reviewer::open(&self.app.client, name, ReviewScope::All).await {
                        Ok(reviewer) => {
                            if let Some(code) = self.review(reviewer).await? {
                                return Ok(code);
                            }
                        }
                        Err(failure) => self.app.notice = Some(failure.into()),
                    }
                }
                Leave::Guest(command) => {
                    let ended = tokio::process::Command::from(*command).status().await;
                    self.endings.forget_keys();
                    let ended = ended.trying_to("start a program in the worktree");
                    self.app.notice = ended.err().map(Notice::from);
                }
                Leave::Viewer(pane) => {
                    if let Some(code) = self.view(&pane).await? {
                        return Ok(code);
                    }
                }
            }
        }
    }

    /// Holds the terminal until something else needs it.
    async fn show(&mut self) -> Result<Leave> {
        let mut screen = Screen::take()?;
        self.alerts.forget_title();
        loop {
            if let Some(command) = self.app.guest.take() {
                return Ok(Leave::Guest(Box::new(command)));
            }
            terminal::write(&self.alerts.news(&self.app.fleet));
            self.claim();
            self.app.fetch();
            let stale_in = screen.draw(|frame| view::draw(frame, &mut self.app))?;
            // What the frame showed has now been read.
            self.app.fetch();
            tokio::select! {
                biased;
                code = self.endings.next() => return Ok(Leave::Exit(code)),
                event = screen.events.recv() => {
                    let Some(mut event) = event else {
                        return Ok(Leave::Exit(1));
                    };
                    // Keys that came together share a frame.
                    loop {
                        if let Some(leave) = self.app.input(event) {
                            return Ok(leave);
                        }
                        if let Some(name) = self.app.to_review.take() {
                            return Ok(Leave::Review(name));
                        }
                        let Ok(next) = screen.events.try_recv() else { break };
                        event = next;
                    }
                }
                Ok(()) = self.link.changed() => {
                    self.app.follow(self.link.borrow_and_update().clone());
                }
                Some(update) = self.inbox.recv() => update(&mut self.app),
                () = sleep(stale_in) => {}
            }
        }
    }

    /// Lends the terminal to a review. Gives an exit code if the console was ended meanwhile.
    async fn review(&mut self, mut reviewer: Reviewer) -> Result<Option<u8>> {
        let mut link = self.link.clone();
        let ended = tokio::select! {
            done = reviewer.run(&mut link) => done.map(|()| None),
            code = self.endings.next() => Ok(Some(code)),
        };
        if let Some(text) = reviewer.unsaved() {
            self.app
                .drafts
                .entry(reviewer.name.clone())
                .or_default()
                .insert(text);
        }
        ended
    }

    fn own_pane(&self) -> Option<OwnPane> {
        OwnPane::claim(self.app.client.caller.as_ref(), &self.app.fleet.herdr)
    }

    /// Claims this pane once it is the fleet's, which a restart can change. A seat's pane is
    /// left to its agent.
    fn claim(&mut self) {
        let Some(caller) = self.app.client.caller.as_ref() else {
            return;
        };
        let seats = &self.app.fleet.seats;
        if self.claim.is_none()
            && !seats.iter().any(|seat| seat.pane_id == caller.pane)
            && let Some(pane) = self.own_pane()
        {
            let reporter = pane.clone();
            let report = tokio::spawn(async move { reporter.report_console().await });
            self.claim = Some((pane, report));
        }
    }

    async fn release(&mut self) {
        if let Some((pane, report)) = self.claim.take() {
            let _guard = report.await;
            pane.release_console().await;
        }
    }

    /// Lends the terminal to the viewer. Gives an exit code if the console was ended meanwhile.
    async fn view(&mut self, pane: &PaneId) -> Result<Option<u8>> {
        let mut viewer =
            tokio::process::Command::new(clankie_local::paths::sibling("clankie-herdr")?);
        // In a pane of the fleet, the window is already around us.
        if self.own_pane().is_some() && !pane.as_str().contains('@') {
            viewer.args(["agent", "focus"]).stdout(Stdio::null());
        }
        let started = viewer.arg(pane.as_str()).stderr(Stdio::piped()).spawn();
        let viewer = match started.trying_to("start clankie-herdr") {
            Ok(viewer) => viewer,
            Err(failure) => {
                self.app.notice = Some(failure.into());
                return Ok(None);
            }
        };
        let pid = viewer.id().and_then(|pid| Pid::from_raw(pid as i32));
        let mut ended = std::pin::pin!(viewer.wait_with_output());
        tokio::select! {
            output = &mut ended => {
                if let Ok(output) = output && !output.status.success() {
                    let said = String::from_utf8_lossy(&output.stderr);
                    let text = format!("The viewer ended ({}). {}", output.status, said.trim());
                    self.app.notice = Some(Notice::bad(text));
                }
                Ok(None)
            }
            code = self.endings.next() => {
                // It has the terminal, so it must be the one to restore it.
                let _ = pid.map(|pid| kill_process(pid, Signal::TERM));
                let _ = tokio::time::timeout(Duration::from_secs(2), ended).await;
                Ok(Some(code))
            }
        }
    }
}

//! Saying who is in this terminal's pane, when that pane is the fleet's.
//!
//! Presence is a status line: a report that fails is dropped, and never stops its caller.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use clankie_core::model::{Binding, CAPTAIN, Caller, PaneId};
use herdr_api::request::{Method, ReportedState, Reporter};
use tokio::process::{Child, Command};

use crate::herdr::Session;
use crate::paths::same_file;

const SOURCE: &str = "clankie:console";
/// Takes a report back when its input closes, which even SIGKILL of the console does. The report
/// would hide the next agent in that pane.
const RELEASE_AT_EOF: &str =
    r#"read _; exec "$0" pane release-agent "$1" --source "$2" --agent "$3""#;
/// A server that is slower than this does not hold up the console's exit.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long herdr gets to notice a harness.
const DETECTION: Duration = Duration::from_secs(120);

/// The pane that this process runs in. There is none outside the fleet's session.
#[derive(Clone)]
pub struct OwnPane {
    herdr: Session,
    pane: PaneId,
    binary: PathBuf,
}

impl OwnPane {
    /// Pane ids repeat across sessions, so the socket decides. It contacts nobody.
    pub fn claim(caller: Option<&Caller>, fleet: &Binding) -> Option<Self> {
        let caller = caller.filter(|it| same_file(&it.socket, &fleet.socket_path))?;
        Some(Self {
            herdr: Session::new(&fleet.socket_path),
            pane: caller.pane.clone(),
            binary: fleet.binary.clone().unwrap_or("herdr".into()),
        })
    }

    /// Shows the console as an agent of the kind `clankie`, which the roster leaves out. Keep
    /// the process that it gives until [`Self::release_console`].
    pub async fn report_console(&self) -> Option<Child> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", RELEASE_AT_EOF]).arg(&self.binary);
        guard.args([self.pane.as_str(), SOURCE, CAPTAIN]);
        guard
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let guard = guard.process_group(0).kill_on_drop(true).spawn();
        self.tell(Method::PaneReportAgent {
            by: self.reporter(),
            state: ReportedState::Idle,
            message: None,
            session: Default::default(),
        })
        .await;
        guard.ok()
    }

    pub async fn release_console(&self) {
        self.tell(Method::PaneReleaseAgent(self.reporter())).await;
    }

    /// Names the `harness` in this pane `clankie` as soon as herdr sees it, which seats it under
    /// that name. Run it beside the harness, and drop it when that ends.
    pub async fn name_captain(&self, harness: &str) {
        let begun = Instant::now();
        while begun.elapsed() < DETECTION {
            if let Ok(Some(agent)) = self.herdr.agent(&self.pane).await
                && agent.agent.as_deref() == Some(harness)
            {
                let (target, name) = (self.pane.to_string(), Some(CAPTAIN.into()));
                return self.tell(Method::AgentRename { target, name }).await;
            }
            let pause = begun.elapsed() / 4 + Duration::from_millis(5);
            tokio::time::sleep(pause.min(Duration::from_secs(1))).await;
        }
    }

    fn reporter(&self) -> Reporter {
        Reporter {
            pane_id: self.pane.as_str().into(),
            source: SOURCE.into(),
            agent: CAPTAIN.into(),
            seq: None,
        }
    }

    async fn tell(&self, request: Method) {
        let _ = tokio::time::timeout(PATIENCE, self.herdr.tell(request)).await;
    }
}

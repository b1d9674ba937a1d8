//! Calls to one herdr server, with time limits, in stock's protocol.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::PaneId;
use herdr_api::request::{Method, NewPane};
use herdr_api::{
    Client, Error, Events, Inspection, Pane, Pong, ProcessInfo, Read, ReadFormat, ReadSource,
    Snapshot, Subscription,
};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(10);

/// One of the processes that have a pane's keyboard.
pub struct Process {
    pub pid: u32,
    pub name: String,
    pub argv: Vec<String>,
}

impl Process {
    fn all(listed: ProcessInfo) -> Vec<Self> {
        let process = |it: herdr_api::Process| Self {
            pid: it.pid,
            name: it.name,
            argv: it.argv,
        };
        Vec::from_iter(listed.foreground_processes.into_iter().map(process))
    }
}

#[derive(Clone, Debug)]
pub struct Session {
    client: Client,
}

pub fn pane_id(id: &herdr_api::PaneId) -> PaneId {
    PaneId(id.to_string())
}

impl Session {
    pub fn new(socket: impl Into<PathBuf>) -> Self {
        Self {
            client: Client::new(socket),
        }
    }

    pub fn socket(&self) -> &Path {
        self.client.socket()
    }

    /// Whether no server is behind the socket. One that is slow or stopped is not dead.
    pub async fn is_dead(&self) -> bool {
        let connected = tokio::net::UnixStream::connect(self.socket()).await;
        connected
            .is_err_and(|e| matches!(e.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused))
    }

    pub async fn ping(&self) -> Result<Pong> {
        self.timed(self.client.ping()).await
    }

    pub async fn snapshot(&self) -> Result<Snapshot> {
        self.timed(self.client.snapshot()).await
    }

    pub async fn subscribe(&self, to: &[Subscription]) -> Result<Events> {
        self.timed(self.client.subscribe(to)).await
    }

    pub async fn call<T: DeserializeOwned>(&self, request: Method) -> Result<T> {
        self.timed(self.client.send(request)).await
    }

    pub async fn tell(&self, request: Method) -> Result<()> {
        self.call::<IgnoredAny>(request).await.map(drop)
    }

    pub async fn pane(&self, pane: &PaneId) -> Result<Option<Pane>> {
        self.found(self.client.send_for(
            Method::PaneGet {
                pane_id: pane.as_str().into(),
            },
            "pane",
        ))
        .await
    }

    pub async fn agent(&self, pane: &PaneId) -> Result<Option<Pane>> {
        self.found(self.client.send_for(
            Method::AgentGet {
                target: pane.to_string(),
            },
            "agent",
        ))
        .await
    }

    pub async fn close(&self, pane: &PaneId) -> Result<()> {
        self.keep_worktrees(pane).await?;
        let call = self.client.send::<IgnoredAny>(Method::PaneClose {
            pane_id: pane.as_str().into(),
        });
        self.found(call).await.map(drop)
    }

    /// Stock closes a repository's worktree workspaces with the last pane of their parent, or
    /// refuses to close that pane. So such a workspace gets another first.
    async fn keep_worktrees(&self, pane: &PaneId) -> Result<()> {
        let Some(Pane { workspace_id, .. }) = self.pane(pane).await? else {
            return Ok(());
        };
        let get = Method::WorkspaceGet {
            workspace_id: workspace_id.clone(),
        };
        let found = self
            .found(self.client.send::<Value>(get))
            .await?
            .unwrap_or_default();
        let (own, tree) = (&found["workspace"], &found["workspace"]["worktree"]);
        if own["pane_count"] != 1 || tree["is_linked_worktree"] != false {
            return Ok(());
        }
        let all: Value = self.call(Method::WorkspaceList {}).await?;
        let mut trees = all["workspaces"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| &it["worktree"]);
        if trees.any(|it| it["repo_key"] == tree["repo_key"] && it["is_linked_worktree"] == true) {
            let pane = NewPane {
                cwd: tree["checkout_path"].as_str().map(Into::into),
                ..NewPane::default()
            };
            self.tell(Method::TabCreate {
                workspace_id: Some(workspace_id),
                label: None,
                pane,
            })
            .await?;
        }
        Ok(())
    }

    /// The visible screen, with its colours and attributes.
    pub async fn screen(&self, pane: &PaneId) -> Result<Read> {
        let pane = pane.as_str().into();
        self.timed(
            self.client
                .read(&pane, ReadSource::Visible, ReadFormat::Ansi, None),
        )
        .await
    }

    /// The visible screen as plain text, or the last `lines` lines, history included.
    pub async fn text(&self, pane: &PaneId, lines: Option<u32>) -> Result<String> {
        let pane = pane.as_str().into();
        let read =
            |source, lines| self.timed(self.client.read(&pane, source, ReadFormat::Text, lines));
        let mut text = read(ReadSource::Visible, None).await?.text;
        let Some(lines) = lines else {
            return Ok(text.trim_end().to_owned());
        };
        // Stock counts the blank rows too, and refuses a long read of a busy full-screen agent.
        if text.trim_end().lines().count() < lines as usize
            && let Ok(longer) = read(
                ReadSource::Recent,
                Some(lines.saturating_add(200).min(1000)),
            )
            .await
        {
            text = longer.text;
        }
        let all: Vec<_> = text.trim_end().lines().collect();
        Ok(all[all.len().saturating_sub(lines as usize)..].join("\n"))
    }

    /// The processes that have a pane's keyboard.
    pub async fn foreground(&self, pane: &PaneId) -> Result<Vec<Process>> {
        let pane = pane.as_str().into();
        let listed = self.timed(self.client.process_info(&pane)).await?;
        Ok(Process::all(listed))
    }

    /// What `pane`, `screen` and `foreground` give, in one call. It needs the feature `inspect`.
    pub async fn inspect(
        &self,
        pane: &PaneId,
        after_revision: Option<u64>,
    ) -> Result<Option<(Pane, Read, Vec<Process>)>> {
        let pane_id = pane.as_str().into();
        let call = self.client.send::<Inspection>(Method::PaneInspect {
            pane_id,
            after_revision,
        });
        let found = self.found(call).await?;
        Ok(found.map(|it| (it.pane, it.read, Process::all(it.process_info))))
    }

    /// Whether one request can carry this text.
    pub fn can_paste(text: &str) -> bool {
        const ENVELOPE: usize = 8192;
        json!(text).to_string().len() + ENVELOPE <= herdr_api::MAX_REQUEST_BYTES
    }

    pub async fn paste(&self, pane: &PaneId, text: &str) -> Result<()> {
        self.timed(self.client.send_input(&pane.as_str().into(), text, &[]))
            .await
    }

    pub async fn press(&self, pane: &PaneId, keys: &[impl ToString]) -> Result<()> {
        self.tell(Method::PaneSendKeys {
            pane_id: pane.as_str().into(),
            keys: keys.iter().map(ToString::to_string).collect(),
        })
        .await
    }

    /// Returns false if the request's guard did not hold, and nothing was written.
    pub async fn send_guarded(&self, request: Method) -> Result<bool> {
        self.timed(async {
            match self.client.send::<IgnoredAny>(request).await {
                Err(error) if error.code() == Some("guard_failed") => Ok(false),
                sent => sent.map(|_| true),
            }
        })
        .await
    }

    async fn found<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<Option<T>> {
        self.timed(async {
            match call.await {
                Err(error) if error.code().is_some_and(|code| code.ends_with("not_found")) => {
                    Ok(None)
                }
                other => other.map(Some),
            }
        })
        .await
    }

    async fn timed<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T> {
        let unreachable = |detail: String| {
            let fix = "`clankie up` starts the fleet, and `clankie doctor` checks it";
            Failure::new(Reason::HerdrUnreachable, detail, fix)
        };
        match tokio::time::timeout(PATIENCE, call).await {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(error)) if error.code() == Some("invalid_key") => Err(Failure::new(
                Reason::InvalidRequest,
                error.to_string(),
                "use names such as enter, esc, tab, up, down, ctrl+c, or single characters",
            )),
            Ok(Err(error @ (Error::Api { .. } | Error::TooLarge(_)))) => Err(Failure::new(
                Reason::HerdrRefused,
                format!("herdr refused: {error}"),
                "try again; `clankie logs --herdr` may say more",
            )),
            Ok(Err(error)) => Err(unreachable(error.to_string())),
            Err(_) => Err(unreachable(format!(
                "herdr at {} does not answer",
                self.socket().display()
            ))),
        }
    }
}

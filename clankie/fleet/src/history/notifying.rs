//! Running the owner's notify command for each notice.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clankie_core::failure::Result;
use clankie_core::model::{Notice, excerpt};
use clankie_core::text::one_line;
use clankie_local::clock::{local, now};
use clankie_local::paths::{expand_home, replace_file};
use clankie_local::settings::Settings;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::History;
use crate::off_thread;

/// So many notices are told one by one, and then one in each `SPACING`.
const BURST: u32 = 10;
const SPACING: Duration = Duration::from_secs(2);
/// How long a storm is left to gather before it is summarised.
const GATHERING: Duration = Duration::from_secs(5);
const UNHURRIED: Duration = Duration::from_millis(100);
const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Counts how many notices may still be told one by one.
struct Allowance {
    /// When it is whole again.
    whole_at: Instant,
}

impl Allowance {
    fn take(&mut self, count: usize) -> bool {
        let after = self.whole_at.max(Instant::now()) + SPACING * count as u32;
        let fits = after <= Instant::now() + SPACING * BURST;
        self.whole_at = if fits {
            after
        } else {
            Instant::now() + SPACING * BURST
        };
        fits
    }
}

impl History {
    pub(crate) async fn notify(self: Arc<Self>) {
        let (mut changes, mut allowance) = (
            self.roster.changes(),
            Allowance {
                whole_at: Instant::now(),
            },
        );
        loop {
            let added = self.roster.store().notices_added();
            let told = self
                .tell_news(&mut allowance)
                .await
                .inspect_err(|failure| tracing::warn!("{failure}"));
            changes.mark_unchanged();
            if told.is_err() {
                let _ = changes.changed().await;
            }
            while told.is_ok() && added == self.roster.store().notices_added() {
                let _ = changes.changed().await;
            }
        }
    }

    fn untold(&self) -> Result<Vec<Notice>> {
        let store = self.roster.store();
        let mut untold =
            store.notices(store.last_told()?.max(self.told.load(Ordering::Relaxed)))?;
        while let Some(more) = untold
            .last()
            .map(|it| store.notices(it.id))
            .transpose()?
            .filter(|it| !it.is_empty())
        {
            untold.extend(more);
        }
        Ok(untold)
    }

    async fn tell_news(self: &Arc<Self>, allowance: &mut Allowance) -> Result<()> {
        // Most owners have no command, so many notices may share one look at the settings.
        if !self.settings.had_notify_command() {
            tokio::time::sleep(UNHURRIED).await;
        }
        let mut untold = self.untold()?;
        if untold.is_empty() {
            return Ok(());
        }
        let settings = self.settings.load().await.0;
        let notify = &settings.notify;
        let is_calm = allowance.take(untold.iter().filter(|it| notify.wants(it)).count());
        if !is_calm {
            tokio::time::sleep(GATHERING).await;
            untold = self.untold()?;
        }
        let Some(last) = untold.last().map(|it| it.id) else {
            return Ok(());
        };
        untold.retain(|it| notify.wants(it));
        let page = match untold.is_empty() {
            true => String::new(),
            false => self.page_url(&settings),
        };
        untold.iter_mut().for_each(|it| finish(it, &page));
        let inputs = match is_calm || untold.len() < 2 {
            true => untold.iter().map(|it| json!(it)).collect(),
            false => vec![summary(&untold, &page)],
        };
        for input in inputs {
            let (service, run) = (self.clone(), run(&notify.command, input));
            tokio::spawn(async move { service.note_outcome(run.await).await });
        }
        self.told.store(last, Ordering::Relaxed);
        // Passing over a notice again after a crash does no harm, so that is stored later, with the index.
        if untold.is_empty() {
            Ok(())
        } else {
            self.store_told()
        }
    }

    /// Where the owner opens the page: through their proxy, or else on this machine.
    pub(super) fn page_url(&self, settings: &Settings) -> String {
        let port = || std::fs::read_to_string(self.paths.port()).unwrap_or_default();
        let origin = settings.commons.origin.clone().map(|it| it.0);
        origin.unwrap_or_else(|| format!("http://127.0.0.1:{}", port().trim()))
    }

    pub(crate) fn store_told(&self) -> Result<()> {
        self.roster
            .store()
            .transaction(|it| it.mark_told(self.told.load(Ordering::Relaxed)))
    }

    /// Leaves word for `clankie doctor`.
    async fn note_outcome(&self, outcome: Result<(), String>) {
        let file = self.paths.notify_failure();
        let _ = outcome
            .as_ref()
            .inspect_err(|why| tracing::warn!("the notify command {why}"));
        off_thread(move || match outcome {
            Ok(()) => drop(std::fs::remove_file(file)),
            Err(why) => drop(replace_file(
                &file,
                format!("at {} it {why}", local(now())),
                0o600,
            )),
        })
        .await;
    }
}

/// Gives a stored notice its link, and a text that is safe in a terminal or an HTTP header.
pub(super) fn finish(notice: &mut Notice, page: &str) {
    let view = match notice.kind.as_str() {
        Notice::READY => "review",
        Notice::STUCK | Notice::DAILY_BUDGET => "tasks",
        _ => "thread",
    };
    notice.url = Some(format!("{page}/#/{view}/{}", notice.name));
    let spaced = notice.detail.replace(['\n', '\t'], " ");
    notice.detail = one_line(&spaced.replace(char::is_control, ""));
}

/// Starts the command at once. The error says what it did instead of working.
fn run(words: &[String], input: Value) -> impl Future<Output = Result<(), String>> + use<> {
    let mut command = std::process::Command::new(expand_home(words[0].as_ref()));
    clankie_local::detach::without_terminal(&mut command);
    command
        .args(&words[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let started = tokio::process::Command::from(command).spawn();
    async move {
        let mut child = started.map_err(|error| format!("could not be started: {error}"))?;
        let (group, stdin) = (
            child.id().and_then(|id| Pid::from_raw(id as i32)),
            child.stdin.take(),
        );
        let mut stderr = child
            .stderr
            .take()
            .map(|it| tokio::io::AsyncReadExt::take(it, 1 << 16));
        let mut said = Vec::new();
        let listen = async {
            if let Some(mut stdin) = stdin {
                let _ = stdin.write_all(format!("{input}\n").as_bytes()).await;
            }
            if let Some(stderr) = &mut stderr {
                let _ = tokio::io::copy(stderr, &mut said).await;
            }
            std::future::pending().await
        };
        let ended = async {
            tokio::select! { biased; never = listen => never, status = child.wait() => status }
        };
        match tokio::time::timeout(TIME_LIMIT, ended).await {
            Ok(Ok(status)) if status.success() => Ok(()),
            Ok(Ok(status)) => Err(format!(
                "ended with {status}: {}",
                excerpt(String::from_utf8_lossy(&said).trim())
            )),
            Ok(Err(error)) => Err(format!("was lost: {error}")),
            Err(_) => {
                let _ = group.map(|it| kill_process_group(it, Signal::KILL));
                Err(format!("was stopped after {} s", TIME_LIMIT.as_secs()))
            }
        }
    }
}

/// One notice in place of many.
fn summary(notices: &[Notice], page: &str) -> Value {
    let kinds = BTreeSet::from_iter(notices.iter().map(|it| it.kind.as_str()));
    let of_kind = |kind: &str| {
        let those = Vec::from_iter(
            notices
                .iter()
                .filter(|it| it.kind == kind)
                .map(|it| it.name.as_str()),
        );
        let names = Vec::from_iter(BTreeSet::from_iter(those.clone()));
        let more = if names.len() > 5 { ", …" } else { "" };
        format!(
            "{} {kind} ({}{more})",
            those.len(),
            names[..names.len().min(5)].join(", ")
        )
    };
    let detail = Vec::from_iter(kinds.into_iter().map(of_kind)).join("; ");
    json!({"kind": "summary", "name": "fleet", "detail": detail, "at": now(), "count": notices.len(), "url": format!("{page}/#/messages")})
}

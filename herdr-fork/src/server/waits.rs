//! Requests that wait. Each is woken by the change that it waits for, if anything announces that.

use std::time::{Duration, Instant};

use herdr_api::{AgentStatus, Pane, PaneId, Process, Read, ReadFormat, ReadSource};
use regex::Regex;
use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, watch};

use crate::protocol::{
    Error, Event, EventMatch, Filter, OutputWatch, Pattern, ReadOptions, Reply, Result, Wait,
    refuse,
};
use crate::session::{Key, Shared};

/// A request that waits for something to happen.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waiting {
    /// What is left of an `agent.prompt` once the agent has reacted.
    Prompted {
        target: String,
        wait: Wait,
    },
    Agent {
        target: String,
        wait: Wait,
    },
    Output {
        watch: OutputWatch,
        timeout_ms: Option<u64>,
    },
    Event {
        match_event: EventMatch,
        timeout_ms: Option<u64>,
    },
}

impl Waiting {
    /// The same wait, with less of its time left.
    pub fn after(mut self, spent: Duration) -> Self {
        let limit = match &mut self {
            Self::Prompted { wait, .. } | Self::Agent { wait, .. } => &mut wait.timeout_ms,
            Self::Output { timeout_ms, .. } | Self::Event { timeout_ms, .. } => timeout_ms,
        };
        *limit = limit.map(|limit| limit.saturating_sub(spent.as_millis() as u64));
        self
    }

    pub async fn answer(self, session: &Shared) -> Result<Reply> {
        match self {
            Self::Prompted { target, wait } => for_agent(session, &target, &wait)
                .await
                .map(|agent| Reply::AgentPrompted { agent }),
            Self::Agent { target, wait } => for_agent(session, &target, &wait)
                .await
                .map(|agent| Reply::AgentInfo { agent }),
            Self::Output { watch, timeout_ms } => for_output(session, watch, timeout_ms).await,
            Self::Event {
                match_event,
                timeout_ms,
            } => for_event(session, match_event, timeout_ms).await,
        }
    }
}

pub async fn within<T>(
    timeout_ms: Option<u64>,
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Some(limit) = timeout_ms else {
        return work.await;
    };
    let outcome = tokio::time::timeout(Duration::from_millis(limit), work).await;
    outcome.unwrap_or_else(|_| {
        refuse(
            "timeout",
            format!("timed out after {limit} ms waiting for {what}"),
        )
    })
}

pub type Changes = mpsc::UnboundedReceiver<Pane>;

pub fn agent_gone() -> Error {
    Error::new(
        "agent_not_running",
        "the agent has exited, or its pane was closed",
    )
}

async fn for_agent(session: &Shared, target: &str, wait: &Wait) -> Result<Pane> {
    let key = session.borrow().find_agent(target)?;
    let mut changes = session.borrow_mut().watch_agent(key, Some(target));
    let agent = session.borrow().agent_record(key);
    within(
        wait.timeout_ms,
        "the agent's status",
        until(agent, &mut changes, wait),
    )
    .await
}

/// The first record, from `agent` on, that has a status that `wait` asks for.
pub async fn until(mut agent: Pane, changes: &mut Changes, wait: &Wait) -> Result<Pane> {
    let wanted = |status: AgentStatus| match &wait.until[..] {
        [] => matches!(
            status,
            AgentStatus::Idle | AgentStatus::Done | AgentStatus::Blocked
        ),
        until => until.iter().any(|wanted| status == (*wanted).into()),
    };
    while !wanted(agent.agent_status) {
        agent = changes.recv().await.ok_or_else(agent_gone)?;
    }
    Ok(agent)
}

/// Looks for a line in one pane, each time that its screen changes.
pub struct Lookout {
    session: Shared,
    key: Key,
    options: ReadOptions,
    matches: Box<dyn Fn(&str) -> bool>,
    output: watch::Receiver<()>,
}

impl Lookout {
    pub fn new(session: &Shared, watch: OutputWatch) -> Result<Self> {
        let matches: Box<dyn Fn(&str) -> bool> = match watch.pattern {
            Pattern::Substring(text) => Box::new(move |line| line.contains(&text)),
            Pattern::Regex(pattern) => {
                let regex = Regex::new(&pattern)
                    .map_err(|error| Error::new("invalid_regex", error.to_string()))?;
                Box::new(move |line| regex.is_match(line))
            }
        };
        let key = session.borrow().find_pane(&watch.pane_id)?;
        let mut output = session.borrow().panes[&key].output.subscribe();
        output.mark_changed();
        // So that a match does not depend on the pane's width.
        let source = if watch.source == ReadSource::Recent {
            ReadSource::RecentUnwrapped
        } else {
            watch.source
        };
        let options = ReadOptions {
            source,
            format: ReadFormat::Text,
            lines: watch.lines,
        };
        Ok(Self {
            session: session.clone(),
            key,
            options,
            matches,
            output,
        })
    }

    /// The matching line, if there is one: at first on the screen as it is, then after its next change.
    pub async fn look(&mut self) -> Result<Option<(String, Read)>> {
        self.output.changed().await.ok();
        let session = self.session.borrow();
        if !session.panes.contains_key(&self.key) {
            return refuse("pane_not_found", "the pane closed during the wait");
        }
        let read = session.read(self.key, self.options);
        let line = read
            .text
            .lines()
            .find(|line| (self.matches)(line))
            .map(String::from);
        Ok(line.map(|line| (line, read)))
    }
}

async fn for_output(
    session: &Shared,
    watch: OutputWatch,
    timeout_ms: Option<u64>,
) -> Result<Reply> {
    let mut lookout = Lookout::new(session, watch)?;
    within(timeout_ms, "matching output", async {
        loop {
            if let Some((matched_line, read)) = lookout.look().await? {
                return Ok(Reply::OutputMatched {
                    pane_id: read.pane_id.clone(),
                    revision: read.revision,
                    matched_line,
                    read,
                });
            }
        }
    })
    .await
}

async fn for_event(session: &Shared, wanted: EventMatch, timeout_ms: Option<u64>) -> Result<Reply> {
    let mut filter = Filter::awaited(&wanted);
    let name = filter.event.clone();
    let (mut standing, mut output) = (None, None);
    match &wanted {
        EventMatch::PaneAgentStatusChanged { pane_id, .. } => {
            let session = session.borrow();
            let key = session.find_pane(pane_id)?;
            filter.event = "pane.agent_status_changed".into();
            filter
                .fields
                .insert("pane_id".into(), session.panes[&key].id.as_str().into());
            standing = Some(Event::status_of(&session.pane_record(key)).to_json())
                .filter(|now| filter.matches(&filter.event, &now["data"]));
            output = Some(session.panes[&key].output.subscribe());
        }
        EventMatch::Unsupported => {
            let hint = "the fork has no such event; `pane.wait_for_output` waits for output";
            return refuse("unsupported_event_wait_match", hint);
        }
        _ => {}
    }
    let mut feed = session.borrow().bus.subscribe(vec![filter]);
    let closed = async {
        while output.as_mut()?.changed().await.is_ok() {}
        Some(())
    };
    let next = async {
        tokio::select! {
            biased;
            line = feed.next() => Ok(line.and_then(|line| serde_json::from_str(&line).ok())),
            Some(()) = closed => refuse("pane_not_found", "the pane was closed"),
        }
    };
    let mut event = match standing {
        Some(event) => event,
        None => (within(timeout_ms, "the event", next).await?).unwrap_or_default(),
    };
    event["event"] = name.as_str().into();
    event["data"]["type"] = name.into();
    Ok(Reply::WaitMatched { event })
}

/// A pane's processes, once none is between two programs. During `exec` the kernel shows the new
/// name before the new arguments.
pub async fn for_programs(
    session: &Shared,
    pane: Option<&PaneId>,
) -> Result<herdr_api::ProcessInfo> {
    const LOADS: Duration = Duration::from_secs(1);
    // A zombie has no arguments either, but it has no folder.
    let is_loading = |process: &Process| process.argv.is_empty() && process.cwd.is_some();
    let begun = Instant::now();
    loop {
        let key = session.borrow().pane_or_focused(pane)?;
        let process_info = session.borrow().panes[&key].process_info();
        if !process_info.foreground_processes.iter().any(is_loading) || begun.elapsed() > LOADS {
            return Ok(process_info);
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

pub async fn inspect(session: &Shared, pane: &PaneId, after: Option<u64>) -> Result<Reply> {
    const FOR_CHANGE: Duration = Duration::from_millis(50);
    session
        .borrow()
        .features
        .require(herdr_api::feature::INSPECT)?;
    let unchanged = {
        let session = session.borrow();
        let pane = &session.panes[&session.find_pane(pane)?];
        (after == Some(pane.runtime.term().screen().revision())).then(|| pane.output.subscribe())
    };
    if let Some(mut output) = unchanged {
        let _ = tokio::time::timeout(FOR_CHANGE, output.changed()).await;
    }
    let process_info = for_programs(session, Some(pane)).await?;
    let session = session.borrow();
    let key = session.find_pane(pane)?;
    let visible = crate::protocol::ReadOptions {
        source: herdr_api::ReadSource::Visible,
        format: herdr_api::ReadFormat::Ansi,
        lines: None,
    };
    Ok(Reply::PaneInspection(Box::new(herdr_api::Inspection {
        pane: session.pane_record(key),
        read: session.read(key, visible),
        process_info,
    })))
}

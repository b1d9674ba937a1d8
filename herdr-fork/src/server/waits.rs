//! Requests that wait. Each is woken by the change that it waits for.

use std::time::Duration;

use herdr_api::{AgentStatus, Pane, Read, ReadFormat, ReadSource};
use regex::Regex;
use tokio::sync::{mpsc, watch};

use crate::protocol::{
    Error, Event, Filter, OutputWatch, Pattern, ReadOptions, Reply, Result, Wait, refuse,
};
use crate::session::{Key, Shared};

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

pub async fn for_agent(session: &Shared, target: &str, wait: &Wait) -> Result<Reply> {
    let key = session.borrow().find_agent(target)?;
    let mut changes = session.borrow_mut().watch_agent(key);
    let agent = session.borrow().agent_record(key);
    let agent = within(
        wait.timeout_ms,
        "the agent's status",
        until(agent, &mut changes, wait),
    )
    .await?;
    Ok(Reply::AgentInfo { agent })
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

pub async fn for_output(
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

pub async fn for_event(
    session: &Shared,
    mut filter: Filter,
    timeout_ms: Option<u64>,
) -> Result<Reply> {
    const STATUS: &str = "pane_agent_status_changed";
    let name = filter.event.clone();
    let mut standing = None;
    if name == STATUS {
        let (session, pane) = (
            session.borrow(),
            filter.fields.get("pane_id").and_then(|id| id.as_str()),
        );
        let record = session.pane_record(session.find_pane(&pane.unwrap_or_default().into())?);
        filter.event = "pane.agent_status_changed".into();
        standing = Some(Event::status_of(&record).to_json())
            .filter(|now| filter.matches(&filter.event, &now["data"]));
    } else if !Event::LIFECYCLE.contains(&name.as_str()) {
        return refuse(
            "unsupported_event_wait_match",
            format!("wait for {STATUS}, {}", Event::LIFECYCLE.join(", ")),
        );
    }
    let mut feed = session.borrow().bus.subscribe(vec![filter]);
    let mut event = match standing {
        Some(event) => event,
        None => {
            let line = within(timeout_ms, "the event", async { Ok(feed.next().await) }).await?;
            line.and_then(|line| serde_json::from_str(&line).ok())
                .unwrap_or_default()
        }
    };
    event["event"] = name.as_str().into();
    event["data"]["type"] = name.into();
    Ok(Reply::WaitMatched { event })
}

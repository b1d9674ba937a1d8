//! `agent.prompt`: a paste, a pause, and Enter. One prompt at a time goes into a pane, and Enter is
//! never pressed on a dialog.

use std::time::{Duration, Instant};

use herdr_api::{Pane, PaneId};
use tokio::time::{sleep, sleep_until, timeout};

use super::waits::{Changes, Waiting, agent_gone, until, within};
use crate::protocol::{Error, Event, Prompt, Reply, Result, Wait, refuse};
use crate::session::{Key, Shared};

/// Agents take an Enter that comes right behind text for a part of it. Without brackets, only the
/// pause tells them where the text ends.
const AFTER_PASTE: Duration = Duration::from_millis(100);
const AFTER_TYPING: Duration = Duration::from_millis(300);
/// The longest wait for a frame that is being drawn, since it may turn out to be a dialog.
const FOR_FRAME: Duration = Duration::from_millis(250);
const STALLED: Duration = Duration::from_secs(5);

const AWAITED: &str = "the agent's status; the prompt was typed";

/// An agent that has been prompted, and has reacted if the request waits.
pub struct Prompted {
    agent: Pane,
    changes: Changes,
    /// With the time that is left.
    wait: Option<Wait>,
}

impl Prompted {
    /// What is left to do, in a form that another server could take up.
    pub fn waiting(&self) -> Option<Waiting> {
        Some(Waiting::Prompted {
            target: self.agent.pane_id.to_string(),
            wait: self.wait.clone()?,
        })
    }

    pub async fn answer(mut self) -> Result<Reply> {
        let agent = match &self.wait {
            Some(wait) => {
                within(
                    wait.timeout_ms,
                    AWAITED,
                    until(self.agent, &mut self.changes, wait),
                )
                .await?
            }
            None => self.agent,
        };
        Ok(Reply::AgentPrompted { agent })
    }
}

pub async fn send(
    session: &Shared,
    Prompt {
        target,
        text,
        wait,
        from_pane_id,
    }: Prompt,
) -> Result<Prompted> {
    if text.is_empty() {
        return refuse("empty_agent_prompt", "the prompt is empty");
    }
    let key = session.borrow().find_agent(&target)?;
    session.borrow().panes[&key].check_takes_prompts()?;
    let changes = session.borrow_mut().watch_agent(key, None);
    // In a task of its own, so that a client that leaves cannot strand a paste without its Enter.
    let typing =
        tokio::task::spawn_local(submit(session.clone(), key, changes, text, from_pane_id));
    let started = Instant::now();
    let (mut agent, mut changes) = typing
        .await
        .map_err(|error| Error::new("agent_prompt_failed", error.to_string()))??;
    let left = |wait: &Wait| {
        let spent = started.elapsed().as_millis() as u64;
        wait.timeout_ms.map(|limit| limit.saturating_sub(spent))
    };
    if let Some(wait) = wait
        .as_ref()
        .filter(|_| agent.agent_status != herdr_api::AgentStatus::Working)
    {
        let stalled = "the prompt was typed, but the agent's state did not change in 5 seconds";
        let reacted = async {
            let reaction = timeout(STALLED, reaction(&agent, &mut changes)).await;
            reaction.unwrap_or_else(|_| refuse("agent_prompt_stalled", stalled))
        };
        agent = within(left(wait), AWAITED, reacted).await?;
    }
    let wait = wait.map(|wait| Wait {
        timeout_ms: left(&wait),
        ..wait
    });
    Ok(Prompted {
        agent,
        changes,
        wait,
    })
}

/// The next change of state. `done` turning into `idle` is only the owner looking.
async fn reaction(before: &Pane, changes: &mut Changes) -> Result<Pane> {
    loop {
        let agent = changes.recv().await.ok_or_else(agent_gone)?;
        if agent.state_change_seq > before.state_change_seq {
            return Ok(agent);
        }
    }
}

/// Returns the agent as it was when Enter was pressed, and its changes from then on.
async fn submit(
    session: Shared,
    key: Key,
    mut changes: Changes,
    text: String,
    from: Option<PaneId>,
) -> Result<(Pane, Changes)> {
    let prompting = session
        .borrow()
        .panes
        .get(&key)
        .ok_or_else(agent_gone)?
        .prompting
        .clone();
    let mut earliest = prompting.lock().await;
    sleep_until((*earliest).into()).await;

    check(&session, key, &changes).await?;
    let pause = {
        let pane = &session.borrow().panes[&key];
        pane.send_input(&text, &[] as &[&str])?;
        if pane.runtime.term().screen().modes().bracketed_paste {
            AFTER_PASTE
        } else {
            AFTER_TYPING
        }
    };
    let checked = async {
        taken(&session, key, pause).await?;
        check(&session, key, &changes).await
    };
    let checked = checked.await;
    checked.map_err(|error| Error {
        message: format!("{}; the text was pasted, but not submitted", error.message),
        ..error
    })?;
    let session = session.borrow();
    session.panes[&key].send_input("", &["enter"])?;
    *earliest = Instant::now() + pause;
    session.publish_edge(Event::Prompted, from.as_ref(), key);
    while changes.try_recv().is_ok() {}
    Ok((session.agent_record(key), changes))
}

/// Waits out the pause after the last of the paste has left. An Enter that is queued behind a
/// long paste would be pressed blind, at some unknown time.
async fn taken(session: &Shared, key: Key, pause: Duration) -> Result<()> {
    let limit = Instant::now() + STALLED;
    loop {
        let unsent = session
            .borrow()
            .panes
            .get(&key)
            .map_or(0, |pane| pane.runtime.term().unsent());
        sleep(pause).await;
        match unsent {
            0 => return Ok(()),
            _ if Instant::now() > limit => {
                return refuse("agent_prompt_failed", "the agent is not reading its input");
            }
            _ => {}
        }
    }
}

/// Succeeds if the same agent is still there, and shows no dialog.
async fn check(session: &Shared, key: Key, changes: &Changes) -> Result<()> {
    let limit = Instant::now() + FOR_FRAME;
    loop {
        let settles = session
            .borrow()
            .panes
            .get(&key)
            .and_then(|pane| pane.runtime.deadline());
        let Some(settles) = settles.filter(|settles| *settles < limit && Instant::now() < limit)
        else {
            break;
        };
        sleep_until(settles.into()).await;
        session.borrow_mut().look_at(key, Instant::now());
    }
    if changes.is_closed() {
        return Err(agent_gone());
    }
    session.borrow().panes[&key].check_takes_prompts()
}

//! Decides when a screen is worth reading, and what it then says of its agent.
//!
//! Work is reported at once, on the agent's own word. Idle and blocked invite someone to type, so
//! they are read only from a finished frame that has stood for a moment.

use std::time::{Duration, Instant};

use herdr_term::{Read, Screen};

use crate::detect::{Agent, AgentState};
use crate::harnesses;

/// How long output must pause for a frame to count as finished.
const SETTLE: Duration = Duration::from_millis(15);
/// How often to look at a screen that never pauses, or whose agent says that it is working.
const GLANCE: Duration = Duration::from_millis(250);
/// How long a screen that shows no state may stand before the last one is given up.
const PATIENCE: Duration = Duration::from_secs(1);

/// The state of one run of one agent.
pub struct Watch {
    agent: Agent,
    state: AgentState,
    revision: Option<u64>,
    /// The first change since the last look.
    unread_since: Option<Instant>,
    due: Option<Instant>,
    last_change: Instant,
    /// What the last look saw, and since when, if that was not enough to go by.
    doubt: Option<(AgentState, Instant)>,
    leftovers: bool,
}

impl Watch {
    /// With `leftovers`, the screen may still show the box or dialog of an agent that was killed.
    pub fn new(agent: Agent, leftovers: bool, now: Instant) -> Self {
        Self {
            agent,
            state: AgentState::Unknown,
            revision: None,
            unread_since: None,
            due: None,
            last_change: now,
            doubt: None,
            leftovers,
        }
    }

    /// Goes on from a state that another server has read.
    pub fn resumed(agent: Agent, state: AgentState, now: Instant) -> Self {
        Self {
            state,
            ..Self::new(agent, false, now)
        }
    }

    pub fn agent(&self) -> Agent {
        self.agent
    }

    pub fn state(&self) -> AgentState {
        self.state
    }

    /// When to call [`Self::observe`] again if nothing is printed.
    pub fn deadline(&self) -> Option<Instant> {
        self.due
    }

    /// Call after all output and at the deadline. `more_coming` tells whether output is waiting.
    pub fn observe(&mut self, screen: &Screen, now: Instant, more_coming: impl FnOnce() -> bool) {
        let announced = harnesses::announced(self.agent, screen);
        if self.revision.replace(screen.revision()) != Some(screen.revision()) {
            self.last_change = now;
            let glance = *self.unread_since.get_or_insert(now) + GLANCE;
            self.due = Some(glance.min(now + SETTLE));
            // A dialog outranks a spinning title, so leaving one takes a look.
            if announced == Some(AgentState::Busy) && self.state != AgentState::Waiting {
                (self.state, self.due) = (AgentState::Busy, Some(glance));
            }
        }
        if self.due.take_if(|due| *due <= now).is_none() || screen.mid_frame() {
            return;
        }
        let seen = self.read(screen, announced);
        let since = match self.doubt.take() {
            Some((doubted, since)) if doubted == seen => since,
            _ => now,
        };
        self.unread_since = None;
        let certain = match seen {
            _ if seen == self.state => true,
            AgentState::Busy => true,
            AgentState::Unknown => now >= since + PATIENCE,
            _ => now >= since + GLANCE || now >= self.last_change + SETTLE && !more_coming(),
        };
        if certain {
            self.state = seen;
        } else {
            self.doubt = Some((seen, since));
            self.due = Some(match seen {
                AgentState::Unknown => since + PATIENCE,
                _ => now + SETTLE,
            });
        }
    }

    fn read(&mut self, screen: &Screen, announced: Option<AgentState>) -> AgentState {
        let text = screen.read(Read::VISIBLE);
        let shown = harnesses::shown(self.agent, &text);
        let spoken = announced.is_some() || harnesses::at_rest(screen.title());
        self.leftovers &= shown != AgentState::Unknown && !spoken;
        match (shown, announced) {
            _ if self.leftovers => AgentState::Unknown,
            (AgentState::Idle, None) if harnesses::loading(self.agent, &text) => {
                AgentState::Unknown
            }
            (AgentState::Waiting, _) | (_, None) => shown,
            (AgentState::Unknown, Some(AgentState::Idle)) => shown,
            (_, Some(announced)) => announced,
        }
    }
}

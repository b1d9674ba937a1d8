//! Who is in a pane and in what state, from what its screen shows and what programs report.

use std::collections::HashMap;
use std::time::Instant;

use herdr_api::{AgentSession, AgentStatus};
use herdr_upstream::detect::{Agent, AgentState, identify_agent};
use serde::{Deserialize, Serialize};

/// Their own integrations report only a session, and leave the state to the screen.
const READ_FROM_SCREEN: [Agent; 5] = [
    Agent::Claude,
    Agent::Codex,
    Agent::GithubCopilot,
    Agent::Droid,
    Agent::Cursor,
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Occupant {
    pub name: Option<String>,
    pub launch: Launch,
    pub session: Option<AgentSession>,
    detected: Option<Agent>,
    screen: AgentState,
    report: Option<Report>,
    /// It has worked or been blocked since the owner last saw it idle.
    unseen: bool,
    pub sequences: Sequences,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Launch {
    /// Nothing, or an agent that was started by hand.
    None,
    /// There is no deadline once a dialog has waited for the owner.
    Pending {
        kind: Agent,
        #[serde(with = "super::live::time_left")]
        deadline: Option<Instant>,
    },
    Ready,
}

#[derive(Clone, Serialize, Deserialize)]
struct Report {
    source: String,
    agent: String,
    state: AgentState,
}

/// The last `seq` of each source.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sequences(HashMap<String, u64>);

impl Sequences {
    pub fn admit(&mut self, source: &str, seq: Option<u64>) -> bool {
        let last = self.0.get(source).copied();
        let fresh = last.is_none() || seq > last;
        if let Some(seq) = seq.filter(|_| fresh) {
            self.0.insert(source.to_owned(), seq);
        }
        fresh
    }
}

impl Default for Occupant {
    fn default() -> Self {
        Self {
            name: None,
            launch: Launch::None,
            session: None,
            detected: None,
            screen: AgentState::Unknown,
            report: None,
            unseen: false,
            sequences: Sequences::default(),
        }
    }
}

impl Occupant {
    pub fn agent(&self) -> Option<&str> {
        self.report
            .as_ref()
            .map(|report| report.agent.as_str())
            .or(self.detected.map(Agent::label))
    }

    pub fn detected(&self) -> Option<Agent> {
        self.detected
    }

    pub fn reporter(&self) -> Option<&str> {
        self.report.as_ref().map(|report| report.source.as_str())
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.launch, Launch::Pending { .. })
    }

    /// Whether agent methods take this pane as a target.
    pub fn exists(&self) -> bool {
        self.agent().is_some() || self.is_pending() || self.name.is_some()
    }

    /// A report overrides the screen, unless the screen shows a dialog.
    pub fn state(&self) -> AgentState {
        match &self.report {
            Some(report) if self.screen != AgentState::Waiting => report.state,
            _ => self.screen,
        }
    }

    pub fn status(&self) -> AgentStatus {
        match self.state() {
            AgentState::Idle if self.unseen => AgentStatus::Done,
            AgentState::Idle => AgentStatus::Idle,
            AgentState::Busy => AgentStatus::Working,
            AgentState::Waiting => AgentStatus::Blocked,
            AgentState::Unknown => AgentStatus::Unknown,
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self.launch {
            Launch::Pending { deadline, .. } => deadline,
            _ => None,
        }
    }

    pub fn detect(&mut self, agent: Option<Agent>, screen: AgentState) {
        if agent != self.detected {
            let other = |label: &str| {
                agent.is_some() && identify_agent(label).is_some_and(|kind| Some(kind) != agent)
            };
            let unexpected = matches!(self.launch, Launch::Pending { kind, .. } if Some(kind) != agent)
                || self
                    .report
                    .as_ref()
                    .is_some_and(|report| other(&report.agent))
                || self
                    .session
                    .as_ref()
                    .is_some_and(|session| other(&session.agent));
            if self.detected.is_some() || unexpected {
                self.vacate();
            }
        }
        (self.detected, self.screen) = (agent, screen);
    }

    pub fn report(&mut self, source: &str, agent: &str, state: AgentState) {
        let screen_decides =
            identify_agent(agent).is_some_and(|kind| READ_FROM_SCREEN.contains(&kind));
        let ignored = if is_own_integration(source, agent) {
            screen_decides
        } else {
            self.session.is_some()
        };
        if !ignored && !self.contradicts_screen(agent) {
            self.report = Some(Report {
                source: source.to_owned(),
                agent: agent.to_owned(),
                state,
            });
        }
    }

    /// Only an agent's own integration names its session. A second id comes from a nested agent,
    /// unless the report says why the session changed.
    pub fn report_session(&mut self, session: AgentSession, cause: Option<&str>) {
        let replaces = self.session.is_none() || changes_session(&session.agent, cause);
        if replaces
            && is_own_integration(&session.source, &session.agent)
            && !self.contradicts_screen(&session.agent)
        {
            self.session = Some(session);
        }
    }

    /// Withdraws the report, if it is from this source and about this agent. `None` matches any.
    /// The name goes with it only if the agent is named, which says that it has left.
    pub fn release(&mut self, source: Option<&str>, agent: Option<&str>) {
        let meant = |report: &mut Report| {
            source.is_none_or(|source| source == report.source)
                && agent.is_none_or(|agent| agent == report.agent)
        };
        let withdrawn = self.report.take_if(meant).is_some();
        let stays =
            self.detected.is_some() || self.is_pending() || agent.is_none() && self.name.is_some();
        if withdrawn && !stays {
            self.vacate();
        }
    }

    /// Draws the consequences of the changes so far. `in_view` is whether its tab has the focus.
    pub fn settle(&mut self, now: Instant, in_view: bool) {
        let state = self.state();
        match state {
            AgentState::Busy | AgentState::Waiting => self.unseen = true,
            AgentState::Idle if in_view => self.unseen = false,
            _ => {}
        }
        let Launch::Pending { kind, deadline } = self.launch else {
            return;
        };
        match state {
            AgentState::Idle if self.detected == Some(kind) => self.launch = Launch::Ready,
            AgentState::Waiting if self.detected == Some(kind) => {
                self.launch = Launch::Pending {
                    kind,
                    deadline: None,
                }
            }
            _ if deadline.is_some_and(|deadline| deadline <= now) => {
                (self.launch, self.name) = (Launch::None, None);
                if !self.exists() {
                    self.vacate();
                }
            }
            _ => {}
        }
    }

    fn contradicts_screen(&self, agent: &str) -> bool {
        self.detected
            .zip(identify_agent(agent))
            .is_some_and(|(detected, reported)| detected != reported)
    }

    fn vacate(&mut self) {
        *self = Self {
            sequences: std::mem::take(&mut self.sequences),
            ..Self::default()
        };
    }
}

fn is_own_integration(source: &str, agent: &str) -> bool {
    let integration = if agent == "agy" {
        "antigravity_cli"
    } else {
        agent
    };
    source.strip_prefix("herdr:") == Some(integration)
}

/// Whether this kind of agent gives this cause when it has itself moved to another session.
fn changes_session(agent: &str, cause: Option<&str>) -> bool {
    let causes: &[&str] = match agent {
        "claude" => &["clear", "resume", "compact"],
        "codex" => &["clear", "resume", "compact", "startup"],
        "qwen" => &["clear", "resume", "compact", "startup", "branch"],
        "pi" => &["new", "resume", "fork"],
        "omp" => &["new", "resume", "fork", "startup"],
        "hermes" => &["startup", "new", "resume"],
        "opencode" => &["select"],
        "mastracode" => &["startup"],
        "agy" => return cause.is_none(),
        _ => &[],
    };
    cause.is_some_and(|cause| causes.contains(&cause))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn launching(now: Instant) -> Occupant {
        let launch = Launch::Pending {
            kind: Agent::Claude,
            deadline: Some(now + Duration::from_secs(5)),
        };
        Occupant {
            name: Some("ada".into()),
            launch,
            ..Occupant::default()
        }
    }

    #[test]
    fn a_dialog_at_start_may_outlast_the_timeout() {
        let now = Instant::now();
        let mut ada = launching(now);
        for (state, seconds) in [
            (AgentState::Waiting, 1),
            (AgentState::Unknown, 60),
            (AgentState::Idle, 61),
        ] {
            ada.detect(Some(Agent::Claude), state);
            ada.settle(now + Duration::from_secs(seconds), true);
        }
        assert_eq!(
            (ada.name.as_deref(), ada.launch),
            (Some("ada"), Launch::Ready)
        );
    }

    #[test]
    fn a_launch_that_never_comes_up_frees_its_name() {
        let now = Instant::now();
        let mut ada = launching(now);
        ada.settle(now + Duration::from_secs(4), true);
        assert!(ada.exists());
        ada.settle(now + Duration::from_secs(5), true);
        assert_eq!((ada.exists(), ada.name), (false, None));
    }

    #[test]
    fn the_next_agent_inherits_nothing() {
        let now = Instant::now();
        let mut ada = launching(now);
        ada.detect(Some(Agent::Claude), AgentState::Busy);
        ada.report("custom", "claude", AgentState::Busy);
        ada.settle(now, false);
        ada.detect(Some(Agent::Codex), AgentState::Idle);
        ada.settle(now, false);
        assert_eq!(
            (ada.agent(), ada.status(), ada.name.as_deref()),
            (Some("codex"), AgentStatus::Idle, None)
        );
    }

    #[test]
    fn each_kind_has_its_own_causes_for_a_new_session() {
        for (source, agent, cause, kept) in [
            ("herdr:claude", "claude", Some("startup"), "first"),
            ("herdr:codex", "codex", Some("startup"), "second"),
            ("herdr:pi", "pi", Some("clear"), "first"),
            ("herdr:pi", "pi", Some("fork"), "second"),
            ("herdr:opencode", "opencode", Some("select"), "second"),
            ("herdr:antigravity_cli", "agy", None, "second"),
            ("herdr:droid", "droid", Some("resume"), "first"),
        ] {
            let mut occupant = Occupant::default();
            for value in ["first", "second"] {
                let session = AgentSession {
                    source: source.into(),
                    agent: agent.into(),
                    kind: "id".into(),
                    value: value.into(),
                };
                occupant.report_session(session, cause);
            }
            assert_eq!(occupant.session.unwrap().value, kept, "{agent} {cause:?}");
        }
    }

    #[test]
    fn a_source_that_used_seq_must_raise_it() {
        let mut sequences = Sequences::default();
        let admitted =
            [None, Some(0), Some(0), None, Some(7), Some(3)].map(|seq| sequences.admit("a", seq));
        assert_eq!(admitted, [true, true, false, false, true, false]);
        assert!(sequences.admit("b", None));
    }
}

//! What programs say about themselves. A report that is ignored still succeeds, as on stock.

use std::time::Instant;

use herdr_api::{AgentSession, PaneId};
use herdr_upstream::detect::{AgentState, identify_agent};

use super::Session;
use super::metadata::plain;
use super::occupant::Occupant;
use crate::protocol::{
    MetadataReport, Notification, Reply, ReportedState, Reporter, Result, SessionReport, refuse,
};

impl Session {
    pub fn report_agent(
        &mut self,
        by: &Reporter,
        state: Option<ReportedState>,
        session: SessionReport,
    ) -> Result<()> {
        self.find_pane(&by.pane_id)?;
        let agent = agent_label(&by.agent)?;
        self.on_report(&by.pane_id, Some(&by.source), by.seq, |occupant| {
            let id = session.agent_session_id.map(|id| ("id", id));
            let path = session.agent_session_path.map(|path| ("path", path));
            let named = match agent.as_str() {
                "pi" | "omp" => path.or(id),
                _ => id.or(path),
            };
            if let Some((kind, value)) =
                named.filter(|(_, value)| !value.is_empty() && plain(value, 4096) == *value)
            {
                let named = AgentSession {
                    source: by.source.clone(),
                    agent: agent.clone(),
                    kind: kind.into(),
                    value,
                };
                occupant.report_session(named, session.session_start_source.as_deref());
            }
            if let Some(state) = state {
                let state = match state {
                    ReportedState::Idle => AgentState::Idle,
                    ReportedState::Working => AgentState::Busy,
                    ReportedState::Blocked => AgentState::Waiting,
                    ReportedState::Unknown => AgentState::Unknown,
                };
                occupant.report(&by.source, &agent, state);
            }
        })
    }

    pub fn release_agent(&mut self, by: &Reporter) -> Result<()> {
        self.find_pane(&by.pane_id)?;
        let agent = agent_label(&by.agent)?;
        self.on_report(&by.pane_id, Some(&by.source), by.seq, |occupant| {
            occupant.release(Some(&by.source), Some(&agent))
        })
    }

    pub fn clear_agent_authority(
        &mut self,
        pane: &PaneId,
        source: Option<&str>,
        seq: Option<u64>,
    ) -> Result<()> {
        self.on_report(pane, source, seq, |occupant| occupant.release(source, None))
    }

    pub fn report_metadata(&mut self, mut report: MetadataReport) -> Result<()> {
        let key = self.find_pane(&report.pane_id)?;
        report.agent = report.agent.as_deref().map(agent_label).transpose()?;
        self.pane_mut(key).metadata.report(report, Instant::now())?;
        self.publish(key);
        Ok(())
    }

    pub fn notify(&self, notification: Notification) -> Result<Reply> {
        let title = plain(&notification.title, 80);
        if title.is_empty() {
            return refuse("invalid_params", "a notification needs a title");
        }
        let body = notification
            .body
            .map(|body| plain(&body.replace('\n', " "), 240));
        let reason = if !self.config.shows_notifications() {
            "disabled"
        } else if self
            .notifications
            .send(Notification {
                title,
                body,
                sound: notification.sound,
            })
            .is_err()
        {
            "no_foreground_client"
        } else {
            "shown"
        };
        Ok(Reply::NotificationShow {
            shown: reason == "shown",
            reason,
        })
    }

    fn on_report(
        &mut self,
        pane: &PaneId,
        source: Option<&str>,
        seq: Option<u64>,
        apply: impl FnOnce(&mut Occupant),
    ) -> Result<()> {
        let key = self.find_pane(pane)?;
        let occupant = &mut self.pane_mut(key).occupant;
        if source.is_none_or(|source| occupant.sequences.admit(source, seq)) {
            apply(occupant);
            self.publish(key);
        }
        Ok(())
    }
}

/// A known kind gets its usual spelling.
fn agent_label(reported: &str) -> Result<String> {
    let label = plain(reported, 80);
    if label.is_empty() {
        return refuse("invalid_agent", "the agent's label is empty");
    }
    Ok(identify_agent(&label).map_or(label, |kind| kind.label().to_owned()))
}

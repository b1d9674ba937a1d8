//! What can be subscribed to, and what then arrives.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{AgentStatus, Pane, PaneId, TerminalId};

/// One entry of `events.subscribe`. One that the server does not know fails the whole request.
#[derive(Clone, Debug, PartialEq)]
pub enum Subscription {
    /// A type without parameters, such as `pane.created`, or `agent.prompted` with `edges`.
    Kind(&'static str),
    /// Status changes of one pane, which must exist.
    Status(PaneId),
    /// With `fleet_events`: [`Event::FleetSynced`], then an [`Event::FleetPane`] for each change.
    Fleet,
}

impl Serialize for Subscription {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Kind(kind) => json!({ "type": kind }),
            Self::Status(pane) => json!({ "type": "pane.agent_status_changed", "pane_id": pane }),
            Self::Fleet => json!({ "type": "fleet" }),
        }
        .serialize(serializer)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// `pane.agent_status_changed`
    Status(StatusChanged),
    /// `fleet.synced`
    FleetSynced(FleetSynced),
    /// `fleet.pane`
    FleetPane(Box<FleetPane>),
    /// `events.lagged`: this subscriber read too slowly, and the stream ends here. Subscribe again.
    Lagged,
    /// `agent.prompted`
    Prompted(Edge),
    /// `agent.spawned`
    Spawned(Edge),
    /// Any other event, such as `pane_created`.
    Other { name: String, data: Value },
}

impl Event {
    pub(crate) fn parse(line: &[u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            event: String,
            #[serde(borrow)]
            data: Option<&'a RawValue>,
        }
        let Envelope { event: name, data } = serde_json::from_slice(line)?;
        let data = data.map_or("null", RawValue::get);
        Ok(match name.as_str() {
            "pane.agent_status_changed" => Self::Status(serde_json::from_str(data)?),
            "fleet.synced" => Self::FleetSynced(serde_json::from_str(data)?),
            "fleet.pane" => Self::FleetPane(serde_json::from_str(data)?),
            "events.lagged" => Self::Lagged,
            "agent.prompted" => Self::Prompted(serde_json::from_str(data)?),
            "agent.spawned" => Self::Spawned(serde_json::from_str(data)?),
            _ => Self::Other {
                name,
                data: serde_json::from_str(data)?,
            },
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct StatusChanged {
    pub pane_id: PaneId,
    pub agent: Option<String>,
    pub agent_status: AgentStatus,
}

/// Opens a fleet stream: all panes as of change number `seq`, with both kinds of record's fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FleetSynced {
    pub seq: u64,
    pub panes: Vec<Pane>,
}

/// One change. `seq` is one more than the last, and `pane` is the whole record after the change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FleetPane {
    pub seq: u64,
    pub change: Change,
    pub pane: Pane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Created,
    /// The pane is gone: it, its tab or its workspace was closed, or its shell exited.
    Closed,
    /// Its status, agent, name, readiness, session, label or metadata changed.
    #[serde(other)]
    Updated,
}

/// The `from` pane prompted, or started, the agent in the `to` pane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Edge {
    pub from_pane_id: PaneId,
    pub from_terminal_id: TerminalId,
    pub to_pane_id: PaneId,
    pub to_terminal_id: TerminalId,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_servers_events_fields_and_statuses_are_tolerated() {
        let status = br#"{"event":"pane.agent_status_changed","data":{"pane_id":"w1:p1","agent_status":"napping","x":1}}"#;
        let expected = StatusChanged {
            pane_id: "w1:p1".into(),
            agent: None,
            agent_status: AgentStatus::Unknown,
        };
        assert_eq!(Event::parse(status).unwrap(), Event::Status(expected));
        assert_eq!(
            Event::parse(br#"{"event":"moon_rose"}"#).unwrap(),
            Event::Other {
                name: "moon_rose".into(),
                data: Value::Null
            }
        );
    }
}

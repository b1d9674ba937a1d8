//! What an owner does with a fleet in nearly every test, through the `clankie` command.

use serde_json::Value;

use crate::model::list;
use crate::{Output, Owner, eventually};

/// Whether this run's herdr should list the fork's features. Unknown for another binary.
pub fn expects_features() -> Option<bool> {
    if std::env::var_os("HERDR_FORK_FEATURES").is_some_and(|features| features == "none") {
        return Some(false);
    }
    std::env::var_os("CLANKIE_TEST_HERDR")
        .is_none()
        .then_some(true)
}

impl Owner {
    /// Starts the service and the fleet, asserts that the fleet has the features that this run is
    /// meant to have, and says whether it has the fork's.
    #[track_caller]
    pub fn up(&self) -> bool {
        self.json(&["up"]);
        let binding = self.binding();
        assert!(
            binding["socketPath"].is_string(),
            "no fleet is bound: {binding}"
        );
        let has = |feature: &str| list(&binding["features"]).iter().any(|it| it == feature);
        if let Some(expected) = expects_features() {
            assert_eq!(
                [has("edges"), has("fleet_events")],
                [expected; 2],
                "in {binding}"
            );
        }
        has("edges")
    }

    /// Hires a `claude` in the project, and gives its seat.
    #[track_caller]
    pub fn hire(&self, name: &str) -> Value {
        self.json(&["hire", name])["seat"].take()
    }

    /// Sends a message without waiting for its answer, and gives its id.
    #[track_caller]
    pub fn send(&self, name: &str, text: &str) -> String {
        let sent = self
            .json_run(&["send", name, "-"])
            .stdin(text)
            .output()
            .success()
            .json();
        match &sent["message"]["id"] {
            Value::String(id) => id.clone(),
            other => other.to_string(),
        }
    }

    /// Sends a message, and gives its answer.
    #[track_caller]
    pub fn ask(&self, name: &str, text: &str) -> String {
        let sent = self
            .json_run(&["send", name, "-", "--wait"])
            .stdin(text)
            .output()
            .success();
        match sent.json()["message"]["reply"].as_str() {
            Some(reply) => reply.to_owned(),
            None => panic!("expected a reply, but {sent}"),
        }
    }

    /// The roster's seats.
    #[track_caller]
    pub fn seats(&self) -> Vec<Value> {
        list(&self.json(&["roster"])["seats"]).to_vec()
    }

    #[track_caller]
    pub fn seat(&self, name: &str) -> Option<Value> {
        self.seats().into_iter().find(|seat| seat["name"] == name)
    }

    /// Waits until the roster shows a seat with this status, and gives the seat.
    #[track_caller]
    pub fn wait_for_status(&self, name: &str, status: &str) -> Value {
        let what = format!("{name} to be {status}");
        eventually(&what, || {
            self.seat(name).filter(|seat| seat["status"] == status)
        })
    }

    /// The fleet's binding, while the service runs.
    #[track_caller]
    pub fn binding(&self) -> Value {
        self.json(&["herdr", "status"])["active"].take()
    }

    /// Runs a herdr command on the fleet, past Clankie.
    #[track_caller]
    pub fn fleet(&self, arguments: &[&str]) -> Output {
        let binding = self.binding();
        let field = |name: &str| binding[name].as_str().expect("a fleet is bound");
        let herdr = self
            .run(field("binary"))
            .env("HERDR_SOCKET_PATH", field("socketPath"));
        herdr.args(arguments).output()
    }

    /// The service's process, if it runs.
    #[track_caller]
    pub fn service_pid(&self) -> Option<u32> {
        self.json(&["status"])["pid"].as_u64().map(|pid| pid as u32)
    }
}

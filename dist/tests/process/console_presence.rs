//! The console claims its pane in the fleet's session, and in no other.

use scripted::process::{Signal, signal};
use scripted::{Output, Owner, until};
use serde_json::Value;

/// Makes a pane with `herdr`, and gives its id.
fn new_pane(herdr: impl Fn(&[&str]) -> Output) -> String {
    let created = herdr(&["workspace", "create"]).success().json();
    created["result"]["root_pane"]["pane_id"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn agent_in(pane: &str, herdr: impl Fn(&[&str]) -> Output) -> Value {
    herdr(&["pane", "get", pane]).success().json()["result"]["pane"]["agent"].take()
}

#[test]
fn only_a_pane_of_the_fleet_is_claimed_and_only_until_the_console_ends() {
    let owner = Owner::scripted();
    owner.up();
    let _own_session = owner.run("herdr-fork").args(&["server"]).start();
    let (fleet, own) = (|it: &[&str]| owner.fleet(it), |it: &[&str]| owner.fork(it));
    until("the owner's own server", || {
        own(&["pane", "list"]).stdout.contains("panes")
    });
    let pane = new_pane(fleet);
    assert_eq!(
        new_pane(own),
        pane,
        "the test needs an id that both sessions have"
    );
    let shows = |herdr: &dyn Fn(&[&str]) -> Output, text: &str| {
        until(text, || {
            herdr(&["pane", "read", &pane]).stdout.contains(text)
        });
    };

    own(&[
        "pane",
        "run",
        &pane,
        owner.bin().join("clankie").to_str().unwrap(),
    ])
    .success();
    shows(&own, "Nobody is hired yet");
    owner.hire("ada");
    shows(&own, "To ada");
    assert_eq!(agent_in(&pane, own), Value::Null);
    assert_eq!(agent_in(&pane, fleet), Value::Null);

    fleet(&["pane", "run", &pane, "clankie"]).success();
    until("the claim", || agent_in(&pane, fleet) == "clankie");
    // The console outside sees this hire after the claim, and no seat for the claim.
    owner.hire("bo");
    shows(&own, "2 idle");
    assert_eq!(owner.seats().len(), 2);
    fleet(&["pane", "send-keys", &pane, "q"]).success();
    until("the release", || agent_in(&pane, fleet).is_null());

    fleet(&["pane", "run", &pane, "clankie"]).success();
    until("the next claim", || agent_in(&pane, fleet) == "clankie");
    let info = fleet(&["pane", "process-info", "--pane", &pane]).json();
    let console = &info["result"]["process_info"]["foreground_process_group_id"];
    assert!(signal(console.as_u64().unwrap() as u32, Signal::KILL));
    until("the release after a kill", || {
        agent_in(&pane, fleet).is_null()
    });
}

#[test]
fn a_report_that_fails_is_dropped_and_a_seat_keeps_its_pane() {
    let owner = Owner::scripted();
    let seat = owner.hire("ada");
    let socket = format!(
        "HERDR_SOCKET_PATH={}",
        owner.binding()["socketPath"].as_str().unwrap()
    );
    for pane in ["w99:p99", seat["paneId"].as_str().unwrap()] {
        let console = owner.terminal(&[&socket, &format!("HERDR_PANE_ID={pane}"), "clankie"]);
        console.wait_for("To ada");
        assert_eq!(owner.ask("ada", "@@say:mine"), "mine");
        let seated = agent_in(seat["paneId"].as_str().unwrap(), |it| owner.fleet(it));
        assert_eq!(seated, "claude");
        console.keys(&["q"]);
        assert_eq!(console.wait_for_exit(), 0);
    }
}

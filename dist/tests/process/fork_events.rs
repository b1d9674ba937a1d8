//! Subscriptions, and the fork-only features.

use herdr_api::{AgentStatus, Change, Client, Event, Events, Subscription, feature};
use scripted::{Owner, PATIENCE};
use serde_json::{Value, json};

use crate::fork::{Fork, Lines, server_command};

fn report(fork: &Fork, pane: &str, state: &str) {
    fork.call(
        "pane.report_agent",
        json!({ "pane_id": pane, "source": "test", "agent": "tool", "state": state }),
    );
}

async fn next(events: &mut Events) -> Option<Event> {
    tokio::time::timeout(PATIENCE, events.next())
        .await
        .unwrap()
        .unwrap()
}

/// The names of the events up to a tab's renaming.
fn names_until_mark(fork: &Fork, events: &mut Lines) -> Vec<Value> {
    fork.cli(&["tab", "rename", "w1:t1", "mark"]);
    std::iter::repeat_with(|| events.line()["event"].take())
        .take_while(|name| name != "tab_renamed")
        .collect()
}

fn closings() -> Value {
    [
        "pane.closed",
        "tab.closed",
        "workspace.closed",
        "tab.renamed",
    ]
    .map(|kind| json!({ "type": kind }))
    .into()
}

#[tokio::test]
async fn the_fleet_stream_tells_every_change_in_order_with_whole_records() {
    let fork = Fork::start();
    let client = Client::new(&fork.socket);
    assert_eq!(client.ping().await.unwrap().features(), feature::ALL);
    let mut events = client.subscribe(&[Subscription::Fleet]).await.unwrap();
    let Some(Event::FleetSynced(synced)) = next(&mut events).await else {
        panic!("the stream opens with all panes")
    };
    assert_eq!(
        synced.panes[0].terminal_id,
        client.snapshot().await.unwrap().panes[0].terminal_id
    );

    let pane = fork.new_tab();
    report(&fork, &pane, "working");
    fork.cli(&["agent", "rename", &pane, "ada"]);
    report(&fork, &pane, "idle");
    fork.cli(&["tab", "focus", "w1:t2"]);
    fork.cli(&["tab", "close", "w1:t2"]);
    let expected = [
        (Change::Created, AgentStatus::Unknown, None),
        (Change::Updated, AgentStatus::Working, None),
        (Change::Updated, AgentStatus::Working, Some("ada")),
        (Change::Updated, AgentStatus::Done, Some("ada")),
        (Change::Updated, AgentStatus::Idle, Some("ada")),
        (Change::Closed, AgentStatus::Idle, Some("ada")),
    ];
    for (seq, expected) in (synced.seq + 1..).zip(expected) {
        let Some(Event::FleetPane(event)) = next(&mut events).await else {
            panic!("no event {seq}")
        };
        assert_eq!(
            (
                event.change,
                event.pane.agent_status,
                event.pane.name.as_deref()
            ),
            expected
        );
        assert_eq!((event.seq, event.pane.pane_id.as_str()), (seq, &*pane));
    }
    let gone = client.process_info(&pane.into()).await.unwrap_err();
    assert_eq!(gone.code(), Some("pane_not_found"));
    fork.owner.fork(&["server", "stop"]).success();
    assert_eq!(next(&mut events).await, None);
}

#[tokio::test]
async fn a_subscriber_that_falls_behind_is_told_and_holds_up_nobody() {
    const CHANGES: u64 = 6000;
    let fork = Fork::start();
    let mut slow = Client::new(&fork.socket)
        .subscribe(&[Subscription::Fleet])
        .await
        .unwrap();
    let mut quick =
        fork.subscribe(json!([{ "type": "pane.agent_status_changed", "pane_id": "w1:p1" }]));
    for state in ["working", "blocked"]
        .into_iter()
        .cycle()
        .take(CHANGES as usize)
    {
        report(&fork, "w1:p1", state);
        assert_eq!(quick.line()["data"]["agent_status"], state);
    }
    let Some(Event::FleetSynced(synced)) = next(&mut slow).await else {
        panic!("the stream opens with all panes")
    };
    let mut seq = synced.seq;
    loop {
        match next(&mut slow).await {
            Some(Event::FleetPane(event)) => {
                assert_eq!(std::mem::replace(&mut seq, event.seq) + 1, event.seq)
            }
            other => break assert_eq!(other, Some(Event::Lagged)),
        }
    }
    assert!((4096..CHANGES).contains(&seq), "{seq}");
    assert_eq!(next(&mut slow).await, None);
}

#[tokio::test]
async fn the_cli_in_a_pane_makes_edges() {
    let fork = Fork::start();
    let kinds = ["agent.spawned", "agent.prompted"].map(Subscription::Kind);
    let mut events = Client::new(&fork.socket).subscribe(&kinds).await.unwrap();
    fork.new_tab();
    fork.type_line("w1:p1", "herdr-fork agent start ada --kind claude --pane w1:p2 && herdr-fork agent prompt ada 'hello there'");
    let (spawned, prompted) = (next(&mut events).await, next(&mut events).await);
    let Some(Event::Spawned(edge)) = spawned else {
        panic!("{spawned:?}")
    };
    assert_eq!(
        (edge.from_pane_id.as_str(), edge.to_pane_id.as_str()),
        ("w1:p1", "w1:p2")
    );
    assert_eq!(prompted, Some(Event::Prompted(edge)));
}

#[test]
fn a_close_announces_all_that_goes_with_it() {
    let fork = Fork::start();
    let mut events = fork.subscribe(closings());
    fork.cli(&["workspace", "create"]);
    fork.cli(&["workspace", "close", "w2"]);
    assert_eq!(
        names_until_mark(&fork, &mut events),
        ["pane_closed", "tab_closed", "workspace_closed"]
    );
}

#[test]
fn without_features_it_answers_as_stock_does() {
    let owner = Owner::scripted();
    let mut command = server_command(&owner);
    command.env("HERDR_FORK_FEATURES", "none");
    let fork = Fork::by(owner, command);
    assert_eq!(fork.call("ping", json!({})).get("fork"), None);
    assert_eq!(
        fork.call(
            "pane.read",
            json!({ "pane_id": "w1:p1", "source": "visible" })
        )["read"]
            .get("cursor"),
        None
    );
    for kind in ["fleet", "agent.prompted", "agent.spawned"] {
        assert_eq!(
            fork.refusal(
                "events.subscribe",
                json!({ "subscriptions": [{ "type": kind }] })
            ),
            "invalid_request"
        );
    }
    let mut events = fork.subscribe(closings());
    fork.cli(&["workspace", "create"]);
    fork.cli(&["workspace", "close", "w2"]);
    assert_eq!(names_until_mark(&fork, &mut events), ["workspace_closed"]);
    fork.owner.fork(&["server", "stop"]).success();
}

#[test]
fn filters_pick_their_pane_status_and_line() {
    let fork = Fork::start();
    let other = fork.new_tab();
    report(&fork, "w1:p1", "blocked");
    let pattern = json!({ "type": "regex", "value": "^found$" });
    let mut events = fork.subscribe(json!([
        { "type": "pane.agent_status_changed", "pane_id": "w1:p1", "agent_status": "blocked" },
        { "type": "pane.output_matched", "pane_id": other, "source": "visible", "match": pattern },
        { "type": "tab.renamed" },
    ]));
    let wanted = json!({ "event": "pane_agent_status_changed", "pane_id": other, "agent_status": "blocked" });
    let mut once = fork.send("events.wait", json!({ "match_event": wanted }));
    assert_eq!(events.line()["data"]["agent_status"], "blocked");
    report(&fork, "w1:p1", "working");
    report(&fork, &other, "blocked");
    assert_eq!(once.result()["event"]["data"]["pane_id"], other);
    fork.type_line(&other, "echo found");
    assert_eq!(events.line()["data"]["matched_line"], "found");
    fork.type_line(&other, "echo later");
    fork.wait_for(&other, "later$");
    assert_eq!(names_until_mark(&fork, &mut events), [] as [Value; 0]);
}

#[test]
fn a_wait_for_an_event_is_checked_and_ends_with_its_pane() {
    let fork = Fork::start();
    let refusal = |wanted| fork.refusal("events.wait", json!({ "match_event": wanted }));
    assert_eq!(refusal(json!({ "event": "tab_closed" })), "invalid_request");
    assert_eq!(refusal(json!({ "event": "sunrise" })), "invalid_request");
    let output = json!({ "event": "pane_output_changed", "pane_id": "w1:p1" });
    assert_eq!(refusal(output), "unsupported_event_wait_match");

    let pane = fork.new_tab();
    let wanted = json!({ "event": "pane_agent_status_changed", "pane_id": pane, "agent_status": "idle", "other": 1 });
    let mut waiting = fork.send("events.wait", json!({ "match_event": wanted }));
    fork.call("ping", json!({}));
    fork.call("pane.close", json!({ "pane_id": pane }));
    assert_eq!(waiting.code(), "pane_not_found");
}

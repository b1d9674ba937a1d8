//! What goes wrong in one pane or one client costs only that pane or that client.

use scripted::{Owner, process, until};
use serde_json::json;

use crate::fork::Fork;

fn assert_echoes(fork: &Fork, pane: &str, number: u32) {
    fork.type_line(pane, &format!("echo alive$(({number}+1))"));
    fork.wait_for(pane, &format!("alive{}$", number + 1));
}

fn with_file_limit(flags: &str, limit: u32) -> Fork {
    let owner = Owner::scripted();
    let mut command = owner.command("sh");
    command.args([
        "-c",
        &format!("ulimit {flags} {limit} && exec herdr-fork server"),
    ]);
    Fork::by(owner, command)
}

#[test]
fn malformed_and_oversized_requests_are_refused() {
    let fork = Fork::start();
    let oversized = format!(
        "{}{}\n",
        r#"{"id":"a","method":"ping","params":{}}"#,
        " ".repeat(1 << 20)
    );
    let lines: [&[u8]; 7] = [
        b"\n",
        b"\xff\n",
        b"{\"id\":\"a\",\n",
        b"{\"id\":1,\"method\":\"ping\",\"params\":{}}\n",
        b"{\"id\":\"a\",\"method\":\"ping\"}\n",
        b"{\"id\":\"a\",\"method\":\"worktree.list\",\"params\":{}}\n",
        oversized.as_bytes(),
    ];
    for line in lines {
        let mut client = fork.connect();
        client.write(line);
        let response = client.line();
        assert_eq!(
            json!([response["id"], response["error"]["code"]]),
            json!(["", "invalid_request"])
        );
    }
    let mut endless = fork.send(
        "events.wait",
        json!({ "match_event": { "event": "tab_renamed", "tab_id": "w1:t1" }, "timeout_ms": u64::MAX }),
    );
    assert_echoes(&fork, "w1:p1", 1);
    fork.cli(&["tab", "rename", "w1:t1", "late"]);
    assert_eq!(endless.result()["event"]["data"]["label"], "late");
}

#[test]
fn floods_of_text_noise_and_queries_hold_up_no_other_pane() {
    let fork = Fork::start();
    let mut state = 1_u32;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    });
    fork.owner
        .write("noise", noise.take(1 << 20).collect::<Vec<u8>>());
    let floods = [
        "yes",
        "while :; do cat ~/noise; done",
        r#"stty raw -echo; yes "$(printf '\033[6n')""#,
    ];
    let panes = floods.map(|flood| {
        let pane = fork.new_tab();
        fork.type_line(&pane, flood);
        pane
    });
    for pane in &panes {
        let revision = || {
            fork.call("pane.read", json!({ "pane_id": pane, "source": "visible" }))["read"]["revision"].as_u64()
        };
        until("the flood", || revision() > Some(20));
    }
    (0..5).for_each(|number| assert_echoes(&fork, "w1:p1", number));
    for pane in &panes {
        fork.cli(&["pane", "close", pane]);
    }
}

#[test]
fn a_pane_that_never_reads_refuses_more_input() {
    let fork = Fork::start();
    let deaf = fork.new_tab();
    fork.type_line(&deaf, "stty raw -echo; echo deaf$((1)); sleep 600");
    fork.wait_for(&deaf, "deaf1");
    let text = "x".repeat(1_000_000);
    let codes = [(); 5].map(|()| {
        fork.send("pane.send_text", json!({ "pane_id": deaf, "text": text }))
            .line()["error"]["code"]
            .take()
    });
    assert_eq!(
        json!(codes),
        json!([null, null, null, null, "pane_send_failed"])
    );
    assert_echoes(&fork, "w1:p1", 1);
}

#[test]
fn clients_that_stall_or_vanish_leave_nothing_behind() {
    let fork = Fork::start();
    let descriptors = || process::usage(fork.server.id()).unwrap().descriptors;
    let before = descriptors();
    fork.call(
        "tab.rename",
        json!({ "tab_id": "w1:t1", "label": "x".repeat(900_000) }),
    );
    let mut unfinished = fork.connect();
    unfinished.write(b"{\"id\":");
    let clients = [
        unfinished,
        fork.send("tab.list", json!({})),
        fork.send(
            "events.wait",
            json!({ "match_event": { "event": "tab_closed", "tab_id": "w1:t1" } }),
        ),
        fork.subscribe(json!([{ "type": "tab.created" }])),
    ];
    assert_echoes(&fork, "w1:p1", 1);
    drop(clients);
    until("their descriptors to be freed", || descriptors() <= before);
}

#[test]
fn running_out_of_descriptors_costs_only_the_newcomer() {
    let fork = with_file_limit("-n", 64);
    fork.hire("ada", &[]);
    let refusal = std::iter::repeat_with(|| fork.send("tab.create", json!({})).line())
        .take(64)
        .find(|reply| reply["error"].is_object());
    assert_eq!(refusal.unwrap()["error"]["code"], "pane_spawn_failed");
    let mut held = Vec::new();
    let refusal = loop {
        let mut events = fork.send("events.subscribe", json!({ "subscriptions": [] }));
        match events.line()["error"]["code"].as_str() {
            None => held.push(events),
            Some(code) => break code.to_owned(),
        }
    };
    assert_eq!(refusal, "server_busy");
    held.clear();
    fork.cli(&[
        "agent",
        "prompt",
        "ada",
        "still there @@gate:never",
        "--wait",
        "--until",
        "working",
    ]);
    fork.cli(&["tab", "close", "w1:t3"]);
    assert_echoes(&fork, &fork.new_tab(), 1);
}

#[test]
fn the_server_raises_its_limit_but_its_panes_keep_the_old_one() {
    let fork = with_file_limit("-S -n", 48);
    for _ in 0..60 {
        fork.call("tab.create", json!({}));
    }
    fork.type_line("w1:p1", "echo limit$(ulimit -n)");
    assert_eq!(fork.wait_for("w1:p1", "^limit"), "limit48");
}

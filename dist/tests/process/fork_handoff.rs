//! `server.live_handoff`.

use rustix::process::Signal;
use scripted::{Owner, process, until};
use serde_json::{Value, json};

use crate::fork::{Fork, column, script};

/// The process behind the socket, as a client's system names it.
fn server(fork: &Fork) -> u32 {
    // Only a server that has answered is sure to have made the socket its own.
    fork.call("ping", json!({}));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build();
    runtime.unwrap().block_on(async {
        let stream = tokio::net::UnixStream::connect(&fork.socket).await.unwrap();
        stream.peer_cred().unwrap().pid().unwrap() as u32
    })
}

fn hand_over(fork: &Fork) {
    let old = server(fork);
    fork.call("server.live_handoff", json!({}));
    assert_ne!(server(fork), old);
}

fn read(fork: &Fork, pane: &str) -> Value {
    let params = json!({ "pane_id": pane, "source": "recent", "format": "ansi", "lines": 1000 });
    fork.call("pane.read", params)["read"].take()
}

fn shell(fork: &Fork, pane: &str) -> u32 {
    let info = fork.call("pane.process_info", json!({ "pane_id": pane }));
    info["process_info"]["shell_pid"].as_u64().unwrap() as u32
}

#[test]
fn all_that_a_client_can_see_is_the_same_afterwards() {
    let mut fork = Fork::start();
    let ada = fork.hire("ada", &[]);
    let moved =
        json!({ "pane_id": ada, "destination": { "type": "new_workspace", "label": "crew" } });
    fork.call("pane.move", moved);
    let split = json!({ "direction": "down", "ratio": 0.3, "focus": true });
    let below = fork.at_prompt(&fork.call("pane.split", split));
    fork.call("pane.rename", json!({ "pane_id": below, "label": "logs" }));
    let metadata =
        json!({ "pane_id": ada, "source": "m", "seq": 5, "title": "kept", "tokens": { "a": "1" } });
    fork.call("pane.report_metadata", metadata);
    let paint = r"seq 12000; printf '\033[?2004h\033[31m👍🏽 %s\n' end; stty raw -echo; echo $((1+1)):; cat -uv";
    fork.type_line("w1:p1", paint);
    fork.wait_for("w1:p1", "^2:");
    let seen = |fork: &Fork| (fork.snapshot(), read(fork, "w1:p1"), read(fork, &ada));
    let before = seen(&fork);
    assert_eq!(
        before.0["panes"][0]["scroll"]["max_offset_from_bottom"],
        10_000
    );

    for _ in 0..2 {
        hand_over(&fork);
        assert_eq!(seen(&fork), before);
    }
    assert!(fork.server.wait().unwrap().success());
    let late = json!({ "pane_id": ada, "source": "m", "seq": 4, "title": "late" });
    fork.call("pane.report_metadata", late);
    assert_eq!(fork.cli(&["agent", "get", "ada"])["agent"]["title"], "kept");
    fork.call(
        "pane.send_input",
        json!({ "pane_id": "w1:p1", "text": "pasted" }),
    );
    fork.wait_for("w1:p1", r"\[200~pasted");
    fork.cli(&["agent", "prompt", "ada", "hello @@say:HEARD"]);
    fork.wait_for(&ada, "● HEARD");

    let shells = ["w1:p1", &below].map(|pane| shell(&fork, pane));
    fork.owner.fork(&["server", "stop"]).success();
    until("the shells' end", || {
        !shells.into_iter().any(process::is_alive)
    });
}

#[test]
fn no_byte_is_lost_either_way_and_an_exit_is_noticed() {
    let fork = Fork::start();
    let (deaf, leaving) = (fork.new_tab(), fork.new_tab());
    fork.type_line(
        &deaf,
        "mkfifo go; stty raw -echo; echo $((1+1)):; read _ < go; head -c 300000 > got",
    );
    fork.wait_for(&deaf, "^2:");
    let input = "0123456789".repeat(29_999) + "last bytes";
    fork.call("pane.send_text", json!({ "pane_id": deaf, "text": input }));
    // Byte by byte, so that handoffs fall inside sequences and characters.
    let lines: String = (0..400)
        .map(|n| format!("\x1b[3{}m日本 {n} ⚠\u{fe0f}\x1b[m\n", n % 8))
        .collect();
    fork.owner.write("src/lines", lines);
    let flood = r"for n in 0 1 2; do printf '\033[H\033[2J\033[3J'; dd if=lines bs=1 2>/dev/null; echo pass$n; read _; done";
    fork.type_line("w1:p1", flood);
    let text = || read(&fork, "w1:p1")["text"].as_str().unwrap().to_owned();
    fork.wait_for("w1:p1", "^pass0");
    let undisturbed = text();
    for end in ["pass1", "pass2"] {
        fork.call(
            "pane.send_keys",
            json!({ "pane_id": "w1:p1", "keys": ["enter"] }),
        );
        until(end, || {
            hand_over(&fork);
            text().contains(end)
        });
        assert_eq!(
            text().trim_end(),
            undisturbed.replace("pass0", end).trim_end()
        );
    }
    fork.owner.write("src/go", "\n");
    assert!(fork.file_ending("got", "last bytes") == input);

    // What it leaves behind keeps the terminal open.
    let mut exits = fork.subscribe(json!([{ "type": "pane.exited" }]));
    fork.type_line(&leaving, "(trap '' HUP; exec sleep 600) & exit");
    assert_eq!(exits.line()["data"]["pane_id"], leaving);
}

#[test]
fn waits_prompts_and_windows_go_on_in_the_new_server() {
    let fork = Fork::start();
    let ada = fork.hire("ada", &[]);
    let window = fork.owner.terminal_of(100, 30, &["herdr-fork"]);
    window.wait_for("ada");
    window.type_text("trap 'echo resized' WINCH; echo half-");
    window.wait_for("half-");
    let layout = fork.call("pane.layout", json!({}))["layout"].take();
    assert_eq!(
        layout["area"],
        json!({ "x": 26, "y": 1, "width": 74, "height": 29 })
    );
    let pattern = json!({ "type": "substring", "value": "half-29 74" });
    let mut output = fork.send(
        "pane.wait_for_output",
        json!({ "pane_id": "w1:p1", "source": "visible", "match": pattern }),
    );
    let prompt = json!({ "target": "ada", "text": "work @@gate:go @@say:DONE", "wait": {} });
    let mut prompted = fork.send("agent.prompt", prompt);
    let mut events = fork.subscribe(json!([{ "type": "pane.closed" }]));

    assert_eq!(
        fork.refusal("server.live_handoff", json!({ "expected_protocol": 1 })),
        "handoff_failed"
    );
    hand_over(&fork);
    assert_eq!(events.line(), Value::Null);
    window.type_text("$(stty size)\r");
    assert!(!window.wait_for("half-29 74").contains("\nresized"));
    assert_eq!(output.result()["matched_line"], "half-29 74");
    fork.owner.open("go");
    let result = prompted.result();
    assert_eq!(
        [&result["type"], &result["agent"]["agent_status"]],
        ["agent_prompted", "done"]
    );
    fork.wait_for(&ada, "● DONE");
}

#[test]
fn a_failure_or_a_kill_of_either_side_leaves_one_server() {
    let mut fork = Fork::start();
    fork.type_line("w1:p1", "kept=yes");
    let (old, terminals) = (
        server(&fork),
        column(&fork.snapshot()["panes"], "terminal_id"),
    );
    let works = |fork: &Fork, tag: &str| {
        fork.type_line("w1:p1", &format!("echo {tag}-$kept"));
        fork.wait_for("w1:p1", &format!("{tag}-yes"));
        assert_eq!(column(&fork.snapshot()["panes"], "terminal_id"), terminals);
    };
    let real = fork.owner.bin().join("herdr-fork").display().to_string();
    for (name, body, cause) in [
        ("killed", "kill -9 $$".to_owned(), "without taking over"),
        ("stranger", "echo hello; sleep 600".to_owned(), "hello"),
        ("newer", format!("echo 2 | {real} \"$@\""), "and not 2"),
        // It has taken in the pane by the time that it finds the rest missing.
        (
            "damaged",
            format!("sed '2s/\"lock\":[0-9]*/\"lock\":999/' | {real} \"$@\""),
            "descriptor",
        ),
    ] {
        let program = script(&fork.owner, name, &body);
        let error = fork
            .send("server.live_handoff", json!({ "import_exe": program }))
            .line()["error"]
            .take();
        assert_eq!(error["code"], "handoff_failed");
        assert!(
            error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
        assert_eq!(server(&fork), old);
        works(&fork, name);
    }

    let program = script(
        &fork.owner,
        "heir",
        &format!("kill -9 $PPID; exec {real} \"$@\""),
    );
    assert_eq!(
        fork.send("server.live_handoff", json!({ "import_exe": program }))
            .line(),
        Value::Null
    );
    assert!(!fork.server.wait().unwrap().success());
    works(&fork, "heir");

    // The heir saves the session as any server does.
    fork.call(
        "workspace.rename",
        json!({ "workspace_id": "w1", "label": "renamed" }),
    );
    process::signal(server(&fork), Signal::TERM);
    until("the socket to go", || !fork.socket.exists());
    fork.start_again();
    assert_eq!(fork.snapshot()["workspaces"][0]["label"], "renamed");
}

#[test]
fn more_panes_go_through_than_the_server_was_first_allowed_descriptors() {
    let owner = Owner::scripted();
    let mut command = owner.command("sh");
    command.args(["-c", "ulimit -Sn 256; exec herdr-fork server"]);
    let fork = Fork::by(owner, command);
    let inheritance = |pane: &str| {
        fork.type_line(pane, "echo limit $(ulimit -n), open $(ls /dev/fd)");
        fork.wait_for(pane, "^limit 256, open")
    };
    let inherited = inheritance("w1:p1");
    for _ in 0..300 {
        fork.call("tab.create", json!({}));
    }
    let before = column(&fork.snapshot()["panes"], "terminal_id");
    hand_over(&fork);
    assert_eq!(column(&fork.snapshot()["panes"], "terminal_id"), before);
    assert_eq!(inheritance(&fork.new_tab()), inherited);
}

#[test]
fn real_harnesses_finish_the_turn_that_a_handoff_falls_in() {
    let owner = Owner::real();
    let seats = [("ada", "claude"), ("bo", "codex")];
    let sent = seats.map(|(name, harness)| {
        owner.json(&["hire", name, "--harness", harness]);
        owner.send(name, "work @@gate:go @@say:finished")
    });
    until("both turns", || {
        owner
            .prompts()
            .iter()
            .filter(|it| it.contains("work"))
            .count()
            == 2
    });
    let ids = || column(&owner.seats().into(), "seatId");
    let before = ids();
    assert!(before[0].is_string());
    owner
        .run("clankie-herdr")
        .args(&["server", "live-handoff"])
        .output()
        .success();
    owner.open("go");
    for ((name, _), id) in seats.iter().zip(sent) {
        assert_eq!(
            owner.json(&["wait", &id])["results"][0]["message"]["reply"],
            "finished"
        );
        assert_eq!(owner.ask(name, "again @@say:still-here"), "still-here");
    }
    assert_eq!(ids(), before);
    assert!(!owner.clankie(&["doctor"]).stdout.contains("socket is gone"));
}

//! Workspaces, tabs and panes: their order and focus, their input, and their text.

use scripted::{Owner, process, until};
use serde_json::json;

use crate::fork::{Fork, column, script};

#[test]
fn closing_takes_along_what_it_empties_and_moves_the_focus() {
    let fork = Fork::start();
    let (second, third) = (fork.new_tab(), fork.new_tab());
    fork.cli(&["pane", "split", &second, "--direction", "down", "--focus"]);
    fork.cli(&["workspace", "create", "--label", "other"]);
    let snapshot = fork.snapshot();
    assert_eq!(
        column(&snapshot["panes"], "pane_id"),
        json!(["w1:p1", "w1:p2", "w1:p4", "w1:p3", "w2:p1"])
    );
    assert_eq!(
        column(&snapshot["workspaces"], "label"),
        json!(["src", "other"])
    );
    assert_eq!(snapshot["focused_pane_id"], "w1:p4");

    fork.cli(&["tab", "close", "w1:t1"]);
    assert_eq!(
        column(
            &fork.cli(&["tab", "list", "--workspace", "w1"])["tabs"],
            "label"
        ),
        json!(["1", "2"])
    );
    fork.cli(&["pane", "close", "w1:p4"]);
    assert_eq!(fork.cli(&["pane", "current"])["pane"]["pane_id"], second);
    fork.type_line(&second, "exit");
    until("the focus to move on", || {
        fork.snapshot()["focused_pane_id"] == third
    });
    fork.cli(&["pane", "close", &third]);
    assert_eq!(fork.snapshot()["focused_pane_id"], "w2:p1");
    assert_eq!(
        fork.refusal("workspace.get", json!({ "workspace_id": "w1" })),
        "workspace_not_found"
    );
    assert_eq!(
        fork.refusal("tab.get", json!({ "tab_id": "w1:t2" })),
        "tab_not_found"
    );
    assert_eq!(
        fork.refusal("pane.get", json!({ "pane_id": third })),
        "pane_not_found"
    );
}

#[test]
fn a_pane_gets_its_shell_folder_and_environment() {
    let owner = Owner::scripted();
    let shell = script(&owner, "wrapper", "export WRAPPED=yes; exec /bin/sh");
    owner.write(
        ".config/herdr/config.toml",
        format!("[terminal]\ndefault_shell = {shell:?}"),
    );
    let fork = Fork::of(owner);
    let created = fork.cli(&[
        "tab",
        "create",
        "--cwd",
        "missing",
        "--env",
        "SEAT=a=b c",
        "--env",
        "HERDR_PANE_ID=forged",
    ]);
    let pane = fork.at_prompt(&created);
    fork.type_line(&pane, "echo \"<$WRAPPED $SEAT $HERDR_PANE_ID $PWD>\"");
    assert_eq!(
        fork.wait_for(&pane, "^<"),
        format!("<yes a=b c w1:p2 {}>", fork.owner.home().display())
    );
    fork.type_line(&pane, "cd src; \"$HERDR_BIN_PATH\" pane current > current");
    let current: serde_json::Value =
        serde_json::from_str(&fork.file_ending("current", "\n")).unwrap();
    assert_eq!(current["result"]["pane"]["pane_id"], pane);
    assert_eq!(
        current["result"]["pane"]["cwd"],
        json!(fork.owner.project())
    );
    assert_eq!(
        fork.refusal("tab.create", json!({ "env": { "A=B": "x" } })),
        "invalid_env"
    );
}

#[test]
fn input_arrives_byte_for_byte_and_a_paste_cannot_be_ended_from_inside() {
    let fork = Fork::start();
    fork.type_line(
        "w1:p1",
        r"stty raw -echo; printf '\033[?2004hready\n'; cat > typed",
    );
    fork.wait_for("w1:p1", "^ready");
    let refused = json!({ "pane_id": "w1:p1", "text": "lost", "keys": ["a", "ctrl+nothing"] });
    assert_eq!(fork.refusal("pane.send_input", refused), "invalid_key");
    let send = |arguments: &[&str]| {
        assert_eq!(
            fork.owner
                .fork(&[&["pane"], arguments].concat())
                .success()
                .stdout,
            ""
        )
    };
    send(&["send-text", "w1:p1", "--é\n"]);
    send(&["run", "w1:p1", "ls", "-l", "\x1b[201~"]);
    send(&[
        "send-keys",
        "w1:p1",
        "C-c",
        "alt+x",
        "shift+tab",
        "up",
        "delete",
        "+",
        "-",
        "shift+y",
        "f1",
    ]);
    let long = "long line\n".repeat(50_000);
    fork.call(
        "pane.send_text",
        json!({ "pane_id": "w1:p1", "text": format!("{long}end") }),
    );
    let typed = fork.file_ending("typed", "end");
    let (short, rest) = typed.split_at(typed.find("long").unwrap());
    assert_eq!(
        short,
        "--é\n\x1b[200~ls -l ␛[201~\x1b[201~\r\x03\x1bx\x1b[Z\x1b[A\x1b[3~+-Y\x1bOP"
    );
    assert!(rest == format!("{long}end"));
}

#[test]
fn reads_give_the_rows_that_were_asked_for() {
    let fork = Fork::start();
    let read = |source: &str, format: &str, lines: Option<u32>| {
        let params =
            json!({ "pane_id": "w1:p1", "source": source, "format": format, "lines": lines });
        fork.call("pane.read", params)["read"].take()
    };
    let rows = |source, lines| {
        read(source, "text", lines)["text"]
            .as_str()
            .unwrap()
            .lines()
            .count()
    };
    assert_eq!(
        rows("recent", Some(2)),
        1,
        "the blank rows under a young pane's prompt do not count"
    );

    fork.type_line(
        "w1:p1",
        r"seq 1200; printf '%0200d\n\033[31mred\033[0m 日本\nend' 7; read _",
    );
    fork.wait_for("w1:p1", "^end$");
    assert_eq!(
        [
            rows("visible", None),
            rows("recent", None),
            rows("recent", Some(5000))
        ],
        [39, 80, 1000]
    );
    assert_eq!(
        read("recent_unwrapped", "text", Some(5))["text"],
        format!("{:0200}\nred 日本\nend", 7)
    );
    let styled = read("visible", "ansi", Some(2));
    assert!(
        styled["text"]
            .as_str()
            .unwrap()
            .ends_with("mred\x1b[0m 日本\r\nend"),
        "{styled}"
    );
    assert_eq!(styled["truncated"], true);
    assert_eq!(
        styled["cursor"],
        json!({ "row": 38, "column": 3, "visible": true })
    );
    assert_eq!(
        fork.owner
            .fork(&["pane", "read", "w1:p1", "--lines", "2"])
            .success()
            .stdout,
        "red 日本\nend\n"
    );
}

#[test]
fn a_wait_for_output_sees_a_shells_last_words_or_says_why_it_ended() {
    let fork = Fork::start();
    let wait = |kind: &str, value: &str, timeout: Option<u32>| {
        let pattern = json!({ "type": kind, "value": value });
        fork.send("pane.wait_for_output", json!({ "pane_id": "w1:p1", "source": "recent", "match": pattern, "timeout_ms": timeout }))
    };
    assert_eq!(wait("regex", "(", None).code(), "invalid_regex");
    let (mut seen, mut never) = (
        wait("substring", "bye2", None),
        wait("substring", "never", None),
    );
    // As `nc` does.
    seen.0
        .get_ref()
        .shutdown(std::net::Shutdown::Write)
        .unwrap();
    assert_eq!(wait("substring", "never", Some(1)).code(), "timeout");
    fork.type_line("w1:p1", "echo bye$((1+1)); exit");
    assert_eq!(seen.result()["matched_line"], "bye2");
    assert_eq!(never.code(), "pane_not_found");
}

#[test]
fn closing_a_pane_ends_its_whole_process_tree_and_frees_its_descriptors() {
    let fork = Fork::start();
    let descriptors = || process::usage(fork.server.id()).unwrap().descriptors;
    let before = descriptors();
    let stubborn = script(
        &fork.owner,
        "stubborn",
        "trap '' HUP TERM; sleep 600 & echo $$ $! >> pids; wait",
    );
    for _ in 0..3 {
        let pane = fork.new_tab();
        fork.type_line(&pane, &format!("{0} & {0}", stubborn.display()));
    }
    until("six to start", || {
        fork.file_ending("pids", "\n").lines().count() == 6
    });
    fork.cli(&["tab", "close", "w1:t2"]);
    fork.cli(&["pane", "close", "w1:p3"]);
    fork.cli(&["pane", "close", "w1:p4"]);
    let pids = fork.file_ending("pids", "\n");
    until("all to end", || {
        pids.split_whitespace()
            .all(|pid| !process::is_alive(pid.parse().unwrap()))
    });
    until("the descriptors to be freed", || descriptors() <= before);
}

#[test]
fn a_process_that_is_starting_a_program_is_never_listed_without_arguments() {
    let fork = Fork::start();
    let again = script(&fork.owner, "again", "exec \"$0\"");
    let pane = fork.new_tab();
    fork.type_line(&pane, &again.display().to_string());
    let leader = || {
        let info = fork.call("pane.process_info", json!({ "pane_id": pane }));
        info["process_info"]["foreground_processes"][0].clone()
    };
    until("the script to run", || leader()["name"] == "again");

    for _ in 0..300 {
        assert_ne!(leader()["argv"], json!([]));
    }
}

#[test]
fn metadata_is_patched_cleaned_and_expired() {
    let fork = Fork::start();
    let report = |arguments: &[&str]| {
        fork.owner
            .fork(&[&["pane", "report-metadata", "w1:p1"], arguments].concat())
    };
    let pane = || fork.cli(&["pane", "get", "w1:p1"])["pane"].take();
    report(&[
        "--source",
        "a",
        "--title",
        " Fix\x1b auth ",
        "--token",
        "x=1",
        "--token",
        "y=2",
        "--seq",
        "2",
    ])
    .success();
    report(&["--source", "a", "--title", "stale", "--seq", "1"]).success();
    report(&[
        "--source",
        "b",
        "--clear-token",
        "x",
        "--agent",
        "codex",
        "--display-agent",
        "hidden",
    ])
    .success();
    report(&["--source", "b", "--token", "a b=1"]).exits(1);
    let shown = pane();
    assert_eq!(
        json!([shown["title"], shown["tokens"], shown["display_agent"]]),
        json!(["Fix auth", { "y": "2" }, null])
    );

    let mut changes =
        fork.subscribe(json!([{ "type": "pane.agent_status_changed", "pane_id": "w1:p1" }]));
    report(&["--source", "b", "--title", "brief", "--ttl-ms", "1000"]).success();
    assert_eq!(
        [(); 2].map(|()| changes.line()["data"]["title"].take()),
        ["brief", "Fix auth"]
    );
}

#[test]
fn with_no_window_a_split_pane_has_the_whole_area() {
    let fork = Fork::start();
    for direction in ["right", "down"] {
        let pane = fork.at_prompt(&fork.call("pane.split", json!({ "direction": direction })));
        fork.type_line(&pane, "stty size");
        assert_eq!(fork.wait_for(&pane, "^[0-9]+ [0-9]+$"), "39 94");
    }
}

//! Starting, stopping and restoring the fork's server.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use rustix::process::Signal;
use scripted::{Owner, process, until};
use serde_json::{Value, json};

use crate::fork::{Fork, column, script, serve, server_command};

#[test]
fn without_a_server_the_cli_says_so_and_starts_nothing() {
    let owner = Owner::scripted();
    let version = owner.fork(&["--version"]).success().stdout;
    assert!(
        version.starts_with("herdr 0.1.0 (fork ") && version.contains(", workspace "),
        "{version}"
    );
    let refused: Value =
        serde_json::from_str(&owner.fork(&["agent", "list"]).exits(1).stderr).unwrap();
    assert_eq!(refused["error"]["code"], "server_not_running");
    assert_eq!(
        owner.fork(&["status", "server", "--json"]).success().json()["running"],
        false
    );
    owner.fork(&["agent", "get"]).exits(2);
    owner.fork(&["--session", "..", "server"]).exits(2);
    assert!(!owner.home().join(".config/herdr").exists());
}

#[test]
fn one_server_holds_a_private_socket_and_takes_it_along_when_it_stops() {
    let mut fork = Fork::start();
    assert_eq!(
        fs::metadata(&fork.socket).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert!(
        fork.owner
            .fork(&["server"])
            .exits(1)
            .stderr
            .contains("already running")
    );
    process::signal(fork.server.id(), Signal::HUP);
    let shell = fork.call("pane.process_info", json!({}))["process_info"]["shell_pid"]
        .as_u64()
        .unwrap();
    fork.owner.fork(&["server", "stop"]).success();
    assert!(!fork.socket.exists() && !process::is_alive(shell as u32));
    assert!(fork.server.wait().unwrap().success());
}

#[test]
fn of_servers_that_race_for_a_socket_one_is_left() {
    let owner = Owner::scripted();
    let mut servers: Vec<_> = (0..8)
        .map(|_| owner.run("herdr-fork").args(&["server"]).start())
        .collect();
    until("seven to give up", || {
        servers.retain_mut(|server| server.is_running());
        servers.len() == 1
    });
    owner.fork(&["server", "stop"]).success();
    servers.remove(0).finish().success();
}

#[test]
fn a_restart_keeps_the_layout_and_never_gives_an_id_twice() {
    let mut fork = Fork::start();
    let other = fork.owner.folder("other");
    fork.cli(&["tab", "create", "--label", "seat", "--focus"]);
    fork.cli(&[
        "pane",
        "split",
        "--direction",
        "right",
        "--ratio",
        "0.25",
        "--focus",
    ]);
    fork.cli(&["pane", "split", "--direction", "down", "--cwd", &other]);
    fork.cli(&["pane", "rename", "w1:p4", "the", "logs"]);
    fork.cli(&["pane", "zoom", "w1:p3", "--on"]);
    fork.cli(&["workspace", "create"]);
    fork.cli(&["workspace", "close", "w2"]);
    let before = fork.snapshot();
    process::signal(fork.server.id(), Signal::TERM);
    fork.start_again();

    let after = fork.snapshot();
    for part in ["workspaces", "tabs", "layouts", "focused_pane_id"] {
        assert_eq!(after[part], before[part]);
    }
    for field in ["pane_id", "cwd", "label"] {
        assert_eq!(
            column(&after["panes"], field),
            column(&before["panes"], field)
        );
    }
    assert_eq!(after["panes"][3]["label"], "the logs");
    assert_ne!(
        after["panes"][0]["terminal_id"],
        before["panes"][0]["terminal_id"]
    );
    assert_eq!(fork.new_tab(), "w1:p5");
    assert_eq!(
        fork.cli(&["workspace", "create"])["workspace"]["workspace_id"],
        "w3"
    );
}

#[test]
fn a_killed_server_had_saved_and_its_stale_socket_is_replaced() {
    let mut fork = Fork::start();
    fork.cli(&["tab", "rename", "w1:t1", "kept"]);
    until("the save", || {
        fs::read_to_string(fork.state_file()).is_ok_and(|saved| saved.contains("kept"))
    });
    fork.server.kill().unwrap();
    fork.start_again();
    assert_eq!(column(&fork.snapshot()["tabs"], "label"), json!(["kept"]));
}

#[test]
fn state_that_cannot_be_restored_is_set_aside_with_a_notice() {
    let mut fork = Fork::start();
    fork.owner.fork(&["server", "stop"]).success();
    let good = fs::read_to_string(fork.state_file()).unwrap();
    let cases = [
        (good[..good.len() / 2].to_owned(), "", "EOF"),
        (
            good.replace(r#""version":1"#, r#""version":2"#),
            "",
            "version 2",
        ),
        (
            good.replace(r#""panes_made":1"#, r#""panes_made":0"#),
            "",
            "contradict",
        ),
        (
            good.clone(),
            "[terminal]\ndefault_shell = '/no/such/shell'",
            "/no/such/shell",
        ),
    ];
    for (saved, config, cause) in cases {
        fs::write(fork.state_file(), &saved).unwrap();
        fork.owner.write(".config/herdr/config.toml", config);
        fork.start_again();
        assert_eq!(fork.snapshot()["panes"], json!([]));
        fork.owner.fork(&["server", "stop"]).success();
        let log = fs::read_to_string(fork.socket.with_added_extension("fork-log")).unwrap();
        let notice = log.lines().rfind(|line| line.contains("kept as")).unwrap();
        assert!(notice.contains(cause), "{notice}");
        assert_eq!(
            fs::read_to_string(notice.rsplit_once("kept as ").unwrap().1).unwrap(),
            saved
        );
    }
}

#[test]
fn an_agent_with_a_session_is_resumed_unless_the_config_says_no() {
    let owner = Owner::scripted();
    script(&owner, "claude", r#"echo "args: $*"; read _"#);
    let mut fork = Fork::of(owner);
    fork.type_line("w1:p1", "claude");
    until("the agent", || fork.snapshot()["agents"] != json!([]));
    fork.cli(&["agent", "rename", "w1:p1", "ada"]);
    let report = json!({ "pane_id": "w1:p1", "source": "herdr:claude", "agent": "claude", "agent_session_id": "s 1" });
    fork.call("pane.report_agent_session", report);
    fork.owner.fork(&["server", "stop"]).success();
    fork.start_again();
    fork.wait_for("w1:p1", "args: --resume s 1$");
    assert_eq!(
        fork.cli(&["agent", "get", "ada"])["agent"]["agent_session"]["value"],
        "s 1"
    );

    fork.owner.fork(&["server", "stop"]).success();
    fork.owner.write(
        ".config/herdr/config.toml",
        "\u{feff}new_key = 1\r\n[session]\r\nresume_agents_on_restore = false\r\n",
    );
    fork.start_again();
    assert_eq!(fork.snapshot()["agents"], json!([]));
}

#[test]
fn a_named_fork_leaves_a_stock_session_in_the_same_folder_alone() {
    let owner = Owner::scripted();
    let files = ["session.json", "herdr-server.log"]
        .map(|name| owner.write(format!(".config/herdr/{name}"), "stock's"));
    let folder = files[0].parent().unwrap();
    // Stock as the fork can tell it: it answers without `fork`, and holds no lock.
    let stock = UnixListener::bind(folder.join("herdr.sock")).unwrap();
    let stock = std::thread::spawn(move || {
        for mut client in stock.incoming().flatten() {
            let mut request = String::new();
            BufReader::new(&client).read_line(&mut request).unwrap();
            writeln!(
                client,
                r#"{{"id":"","result":{{"type":"pong","version":"0.8.2","protocol":20}}}}"#
            )
            .ok();
            if request.contains("server.stop") {
                return;
            }
        }
    });

    let mut command = server_command(&owner);
    command.args(["--session", "mine"]);
    let mut mine = serve(command, &folder.join("sessions/mine/herdr.sock"));
    owner
        .fork(&["--session", "mine", "workspace", "create"])
        .success();
    let listed = owner.fork(&["session", "list", "--json"]).success().json();
    assert_eq!(
        column(&listed["sessions"], "name"),
        json!(["default", "mine"])
    );
    owner.fork(&["server"]).exits(1);
    assert!(
        owner
            .fork(&["server", "stop"])
            .exits(1)
            .stderr
            .contains("--force")
    );
    owner.fork(&["session", "delete", "mine"]).exits(1);
    owner.fork(&["session", "stop", "mine"]).success();
    mine.wait().unwrap();
    owner.fork(&["session", "delete", "mine"]).success();

    let mut left: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    left.sort();
    assert_eq!(
        left,
        ["herdr-server.log", "herdr.sock", "session.json", "sessions"]
    );
    assert!(!folder.join("sessions/mine").exists());
    assert!(
        files
            .iter()
            .all(|file| fs::read(file).unwrap() == b"stock's")
    );
    assert!(!stock.is_finished());
    owner.fork(&["server", "stop", "--force"]).success();
    stock.join().unwrap();
}

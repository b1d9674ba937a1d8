//! The window, in a real terminal.

mod habits;
mod noise;
mod programs;
mod sharing;

use scripted::{Owner, Terminal, eventually, until};
use serde_json::Value;

/// The sidebar's width, and so the first column of a pane that has its tab to itself.
const LEFT: usize = 26;
const READY: &str = "ctrl+b ⏎";

fn open<'a>(owner: &'a Owner, arguments: &[&str]) -> Terminal<'a> {
    let window = owner.terminal(&[&["herdr-fork"], arguments].concat());
    window.wait_for(READY);
    window
}

fn command(window: &Terminal, key: &str) {
    window.keys(&["C-b", key]);
}

fn run(window: &Terminal, line: &str, expected: &str) -> String {
    window.type_text(&format!("{line}\r"));
    window.wait_for(expected)
}

#[track_caller]
fn api(owner: &Owner, arguments: &[&str]) -> Value {
    owner.fork(arguments).success().json()["result"].take()
}

fn list(owner: &Owner, kind: &str, field: &str) -> Vec<Value> {
    let all = api(owner, &[kind, "list"])[format!("{kind}s")].take();
    all.as_array()
        .unwrap()
        .iter()
        .map(|each| each[field].clone())
        .collect()
}

/// An SGR mouse report at a cell counted from 0: `M` presses or drags, and `m` releases.
fn mouse(window: &Terminal, button: u8, (column, row): (usize, usize), end: char) {
    window.type_text(&format!("\x1b[<{button};{};{}{end}", column + 1, row + 1));
}

fn click(window: &Terminal, at: (usize, usize)) {
    mouse(window, 0, at, 'M');
    mouse(window, 0, at, 'm');
}

fn drag(window: &Terminal, button: u8, from: (usize, usize), to: (usize, usize)) {
    mouse(window, button, from, 'M');
    mouse(window, button + 32, to, 'M');
    mouse(window, button, to, 'm');
}

/// Where a text starts, on a screen with no wide character before it.
#[track_caller]
fn find(window: &Terminal, text: &str) -> (usize, usize) {
    let screen = window.wait_for(text);
    let mut rows = screen.lines().enumerate();
    rows.find_map(|(row, line)| Some((line[..line.find(text)?].chars().count(), row)))
        .unwrap()
}

fn wait_for_row(window: &Terminal, first: &str, second: &str) {
    window.wait_until(&format!("{first} beside {second}"), |screen| {
        screen
            .lines()
            .any(|line| line.contains(first) && line.contains(second))
    });
}

#[track_caller]
fn assert_copied(window: &Terminal, text: &str) {
    let buffers = || {
        window
            .tmux(&["list-buffers", "-F", "#{buffer_name}"])
            .stdout
    };
    let name = eventually("a copy", || buffers().lines().next().map(str::to_owned));
    assert_eq!(window.tmux(&["show-buffer", "-b", &name]).stdout, text);
    window.tmux(&["delete-buffer", "-b", &name]);
}

/// Starts an agent in a new workspace of the same name.
fn start_agent(owner: &Owner, name: &str, kind: &str, arguments: &[&str]) {
    let made = api(
        owner,
        &["workspace", "create", "--label", name, "--no-focus"],
    );
    let pane = made["root_pane"]["pane_id"].as_str().unwrap();
    let start = ["agent", "start", name, "--kind", kind, "--pane", pane, "--"];
    api(owner, &[&start, arguments].concat());
}

#[test]
fn a_window_starts_the_server_and_its_panes_outlive_it() {
    let owner = Owner::scripted();
    let window = open(&owner, &["--session", "own"]);
    run(
        &window,
        "kept=yes; echo $(stty size) $HERDR_SESSION",
        "39 94 own",
    );
    command(&window, "q");
    assert_eq!(window.wait_for_exit(), 0);

    let window = open(&owner, &["--session", "own"]);
    window.wait_for("39 94 own");
    window.resize(100, 30);
    window.wait_until("the smaller frame", |screen| {
        screen.lines().nth(29).is_some_and(|row| row.contains('«'))
    });
    run(&window, "echo $kept $(stty size)", "yes 29 74");
    window.resize(9, 3);
    window.wait_for("Too small");
    window.resize(120, 40);
    window.wait_for("yes 29 74");
}

#[test]
fn panes_are_split_focused_resized_and_closed() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    command(&window, "v");
    window.wait_for("┓");
    run(&window, "echo $HERDR_PANE_ID $(stty size)", "w1:p2 37 45");

    let (border, row) = find(&window, "┃");
    drag(&window, 0, (border, row), (border - 10, row));
    until("the border to move", || find(&window, "┃").0 == border - 10);
    click(&window, (LEFT + 5, 20));
    run(&window, "echo $HERDR_PANE_ID $(stty size)", "w1:p1 37 35");
    assert_eq!(list(&owner, "pane", "focused"), [true, false]);

    command(&window, "z");
    wait_for_row(&window, READY, "[full]");
    run(&window, "stty size", "39 94");
    command(&window, "x");
    until("the pane to close", || {
        list(&owner, "pane", "pane_id") == ["w1:p2"]
    });
    run(&window, "exit", "No active workspace");
}

#[test]
fn tabs_and_workspaces_are_made_renamed_and_closed() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    window.type_text("\x02cdraft\r\x02Tlogs\r");
    run(&window, "echo in $HERDR_TAB_ID", "in w1:t2");
    assert_eq!(list(&owner, "tab", "label"), ["1", "logs"]);
    command(&window, "n");
    run(&window, "echo in $HERDR_TAB_ID", "in w1:t1");
    click(&window, find(&window, "logs"));
    window.wait_for("in w1:t2");

    // What follows a command is for the shell, though each of its letters has a meaning after the prefix.
    window.type_text("\x02hcommand echo ran $((1+1))\r");
    window.wait_for("ran 2");

    window.type_text("\x02N\x02W-two\r");
    until("the new name", || {
        list(&owner, "workspace", "label") == ["src", "src-two"]
    });
    // The list moves up under the question, which must still be about the same workspace.
    api(
        &owner,
        &["workspace", "create", "--label", "spare", "--no-focus"],
    );
    command(&window, "D");
    window.wait_for("Close workspace?");
    api(&owner, &["workspace", "close", "w1"]);
    window.keys(&["y"]);
    until("the close", || {
        list(&owner, "workspace", "label") == ["spare"]
    });
}

#[test]
fn a_workspace_can_be_clicked_in_a_list_that_has_scrolled() {
    let owner = Owner::scripted();
    let window = owner.terminal_of(80, 9, &["herdr-fork"]);
    window.wait_for(READY);
    for label in ["second", "third", "fourth", "fifth"] {
        api(
            &owner,
            &["workspace", "create", "--label", label, "--focus"],
        );
    }
    window.wait_for("fifth");
    click(&window, find(&window, "third"));
    run(&window, "echo in $HERDR_WORKSPACE_ID", "in w3");
}

#[test]
fn the_sidebar_shows_each_agent_and_one_key_finds_the_blocked() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    command(&window, "a");
    window.wait_for("No agent is waiting");
    for (name, prompt) in [
        ("ada", "@@gate:never"),
        ("bo", "@@gate:g @@say:FINE"),
        ("cy", "@@bash"),
    ] {
        start_agent(&owner, name, "claude", &[]);
        api(&owner, &["agent", "prompt", name, prompt]);
    }
    wait_for_row(&window, "bo", "working");
    owner.open("g");
    for (name, status) in [("ada", "working"), ("bo", "done"), ("cy", "blocked")] {
        wait_for_row(&window, &format!("● {name}"), status);
    }
    command(&window, "a");
    window.wait_for("Do you want to proceed?");
    window.wait_for("● 1 blocked  ● 1 done  ● 1 working");

    click(&window, find(&window, "claude · bo"));
    window.wait_for("● FINE");
    wait_for_row(&window, "○ bo", "idle");
    command(&window, "x");
    window.wait_for("Press it again to end bo");
    assert_eq!(list(&owner, "agent", "name").len(), 3);
    window.keys(&["x"]);
    until("bo's end", || {
        list(&owner, "agent", "name") == ["ada", "cy"]
    });

    open(&owner, &["--focus", "cy"]).wait_for("Do you want to proceed?");
    assert!(!owner.project().join("made.txt").exists());
}

#[test]
fn dragging_over_text_copies_it() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    let copies = |text| assert_copied(&window, text);
    run(
        &window,
        r"clear; printf '%0100d 日本\nnext %s\n' 7 line",
        "next line",
    );
    drag(&window, 0, (LEFT + 90, 1), (LEFT + 3, 3));
    copies("0000000007 日本\nnext");
    window.type_text("printf '\\033]52;c;aGk=\\007'\r");
    copies("hi");

    // With Alt held, over a program that has asked for the mouse.
    run(
        &window,
        r"clear; printf '\033[?1002hsome %s' words; cat",
        "some words",
    );
    drag(&window, 8, (LEFT + 5, 1), (LEFT + 9, 1));
    copies("words");
}

#[test]
fn the_config_sets_the_prefix_and_a_broken_one_is_named() {
    let owner = Owner::scripted();
    let config =
        "\u{feff}[keys]\r\nprefix = 'ctrl+a'\r\nsplit_horizontal = 'prefix+minus'\r\nother = 1\r\n";
    owner.write(".config/herdr/config.toml", config);
    let window = owner.terminal(&["herdr-fork"]);
    window.wait_for("ctrl+a ⏎");
    window.keys(&["C-a", "-"]);
    window.wait_for("┓");
    owner.write(".config/herdr/config.toml", "[keys]\nprefix = 3\n");
    open(&owner, &[]).wait_for("keys.prefix: 3 is not a string");
    owner.write(".config/herdr/config.toml", "[keys]\nprefix = 'slosh'\n");
    open(&owner, &[]).wait_for("\"slosh\" is not a key");
}

#[test]
fn a_session_outlives_the_pane_that_started_it() {
    let outer = crate::fork::Fork::start();
    let pane = outer.new_tab();
    let program = outer.owner.bin().join("herdr-fork");
    outer.type_line(&pane, &format!("{} --session inner", program.display()));
    let inner = |command: &[&str]| {
        outer
            .owner
            .fork(&[&["--session", "inner"], command].concat())
    };
    until("the inner session's pane", || {
        inner(&["pane", "list"]).stdout.contains("w1:p1")
    });
    let shell = outer.call("pane.process_info", serde_json::json!({ "pane_id": pane }));
    let shell = shell["process_info"]["shell_pid"].as_u64().unwrap() as u32;
    let info = inner(&["pane", "process-info", "--pane", "w1:p1"]).json();
    let inner_shell = info["result"]["process_info"]["shell_pid"]
        .as_u64()
        .unwrap() as u32;

    // Closing a pane ends all that descends from its shell.
    let parent = |pid: &u32| scripted::process::parent(*pid);
    assert!(std::iter::successors(Some(inner_shell), parent).all(|pid| pid != shell));
}

#[test]
fn a_window_that_cannot_open_says_why() {
    let owner = Owner::scripted();
    assert!(owner.fork(&[]).exits(1).stderr.contains("needs a terminal"));
    let window = open(&owner, &[]);
    run(&window, "herdr-fork; echo status $?", "status 1");
    window.wait_for("a window cannot show itself");

    let refusal = |arguments: &str, expected: &str| {
        let script = format!("herdr-fork {arguments}; echo status $?; read _");
        let screen = owner.terminal(&["sh", "-c", &script]).wait_for("status 1");
        assert!(screen.replace('\n', "").contains(expected), "{screen}");
    };
    refusal("--focus nobody", "there is no agent nobody");
    let socket = owner
        .write(".config/herdr/sessions/stock/x", "")
        .with_file_name("herdr.sock");
    let stock = std::os::unix::net::UnixListener::bind(socket).unwrap();
    std::thread::spawn(move || {
        use std::io::{BufRead, BufReader, Write};
        for mut client in stock.incoming().flatten() {
            BufReader::new(&client).lines().next();
            writeln!(
                client,
                r#"{{"id":"","error":{{"code":"invalid_request","message":""}}}}"#
            )
            .ok();
        }
    });
    refusal("--session stock", "is not a fork");
}

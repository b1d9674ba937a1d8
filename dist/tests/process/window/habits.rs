//! What someone who comes from stock herdr does without thinking.

use std::fs;

use scripted::{Owner, Terminal, until};

use super::{
    LEFT, api, assert_copied, click, command, drag, find, list, open, run, start_agent,
    wait_for_row,
};

/// Gives all that the terminal has been sent since this call, as it came.
fn record(owner: &Owner, window: &Terminal) -> impl Fn() -> String + use<> {
    let file = owner.write("sent", "");
    window.tmux(&["pipe-pane", &format!("cat >> '{}'", file.display())]);
    move || String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned()
}

#[test]
fn copy_mode_searches_the_history_and_no_key_of_it_reaches_the_shell() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    window.type_text("\x02c\r");
    run(&window, "seq -f 'row %g.' 200", "row 200.");
    window.type_text("\x02d\x02[?touch made\r");
    window.wait_for("No match");
    window.type_text("?row 17.\r");
    assert!(!window.wait_for("row 17.").contains("row 200."));
    window.type_text("Vjy");
    assert_copied(&window, "row 17.\nrow 18.");
    window.wait_for("row 200.");

    window.type_text("\x02[?touch ");
    window.wait_for("touch █");
    owner.fork(&["server", "live-handoff"]).success();
    window.type_text("made\r");
    window.wait_for("The server was replaced");
    window.keys(&["Escape"]);
    window.wait_until("the pane", |screen| !screen.contains("HANDOFF"));
    assert!(!run(&window, "echo in $HERDR_TAB_ID", "in w1:t2").contains("made"));
    assert_eq!(list(&owner, "workspace", "label"), ["src"]);
}

#[test]
fn stocks_keys_arrange_name_and_find_panes() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    command(&window, "?");
    wait_for_row(&window, "ctrl+b [", "copy mode");
    window.type_text("q\x02v\x02H\x02Pserver\r\x02cnotes\r\x021\x02l");
    run(&window, "echo in $HERDR_PANE_ID", "in w1:p1");
    assert_eq!(list(&owner, "pane", "pane_id"), ["w1:p2", "w1:p1", "w1:p3"]);
    window.type_text("\x02p");
    run(&window, "echo in $HERDR_PANE_ID", "in w1:p3");
    window.type_text("\x02X\x02gSERV\r");
    run(&window, "echo in $HERDR_PANE_ID", "in w1:p2");
    assert_eq!(list(&owner, "tab", "tab_id"), ["w1:t1"]);
}

#[test]
fn bindings_and_commands_come_from_the_config_and_a_bad_one_is_only_named() {
    let owner = Owner::builder()
        .env("EDITOR", "grep -c mark.1 >counted")
        .build();
    let config = r#"
        [keys]
        split_vertical = ["alt+v", "v"]
        [[keys.command]]
        key = "prefix+y"
        command = "echo $HERDR_ACTIVE_PANE_ID \"it's\" > ran"
        [[keys.command]]
        key = "alt+g"
        type = "pane"
        command = "echo over $HERDR_ACTIVE_PANE_ID $(stty size); read _"
    "#;
    owner.write(".config/herdr/config.toml", config);
    let window = open(&owner, &[]);
    window.wait_for("\"v\" would take a key that you type");
    let holds = |name: &str, text: &str| {
        until(name, || {
            fs::read_to_string(owner.project().join(name)).is_ok_and(|it| it == text)
        })
    };
    window.keys(&["M-v", "C-b", "y"]);
    holds("ran", "w1:p2 it's\n");
    window.keys(&["C-b", "h", "M-g"]);
    window.wait_for("over w1:p1");
    window.wait_for("[full]");
    window.keys(&["Enter"]);
    until("the command's pane to go", || {
        list(&owner, "pane", "focused") == [true, false]
    });

    run(&window, "seq -f mark-%g 99", "mark-99");
    command(&window, "e");
    holds("counted", "11\n");
    until("the history's file to go", || {
        let mut files = fs::read_dir(owner.home().join(".config/herdr")).unwrap();
        !files.any(|it| {
            it.unwrap()
                .file_name()
                .to_string_lossy()
                .starts_with("history")
        })
    });

    owner.write(".config/herdr/config.toml", "keys.prefix = 'ctrl+a'");
    command(&window, "R");
    window.wait_for("ctrl+a ⏎");
}

#[test]
fn the_sidebar_has_each_branch_and_a_blocked_agent_rings_and_toasts() {
    let owner = Owner::scripted();
    let script = "git init -q -b base . && git -c user.name=o -c user.email=o@example.com commit -q --allow-empty -m a \
                  && git checkout -q --track -b topic && git -c user.name=o -c user.email=o@example.com commit -q --allow-empty -m b";
    owner.run("sh").args(&["-c", script]).output().success();
    owner.write(".config/herdr/config.toml", "ui.toast.delivery = 'herdr'");
    let window = open(&owner, &[]);
    assert_eq!(find(&window, "topic ↑1"), (4, 2));
    api(&owner, &["workspace", "create", "--label", "second"]);
    click(&window, find(&window, "second"));
    run(&window, "echo in $HERDR_WORKSPACE_ID", "in w2");

    start_agent(&owner, "ada", "claude", &[]);
    let sent = record(&owner, &window);
    api(&owner, &["agent", "prompt", "ada", "@@bash"]);
    window.wait_for("ada needs attention");
    until("the bell", || sent().contains('\x07'));
    command(&window, "o");
    window.wait_for("Do you want to proceed?");
}

#[test]
fn clusters_and_links_reach_the_terminal_whole_and_are_copied_whole() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    let sent = record(&owner, &window);
    let clusters = "👍🏽⚠\u{fe0f}🇩🇪👨\u{200d}👩\u{200d}👧क्षि";
    owner.write(
        "src/text",
        format!("{clusters}|\n\x1b]8;;file:///notes\x1b\\linked\x1b]8;;\x1b\\\n"),
    );
    run(&window, "clear; cat text", "linked");
    until("the link", || {
        sent().contains("\x1b]8;;file:///notes\x1b\\linked")
    });
    // However wide the outer terminal takes them to be, what follows is in the eleventh column.
    assert!(
        sent().contains(&format!("क्षि\x1b[2;{}H|", LEFT + 11)),
        "{:?}",
        sent()
    );
    drag(&window, 0, (LEFT + 1, 1), (LEFT + 8, 1));
    assert_copied(&window, clusters);
}

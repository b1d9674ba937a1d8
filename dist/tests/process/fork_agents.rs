//! Starting, prompting and waiting for agents through the fork's own protocol.

use scripted::{Owner, until};
use serde_json::json;

use crate::fork::{Fork, column, script};

const MANUAL: &[&str] = &["--permission-mode", "manual"];

/// A turn, a dialog and an exit, as the fork must see them in the scripted agent and the real one.
fn a_life(fork: &Fork) {
    let pane = fork.hire("ada", MANUAL);
    let prompt =
        |text, until| fork.cli(&["agent", "prompt", "ada", text, "--wait", "--until", until]);
    prompt("first @@gate:one @@say:pelican", "working");
    fork.owner.open("one");
    fork.wait_for_status("ada", "done");
    fork.wait_for(&pane, "^[●⏺] pelican");
    assert_eq!(fork.snapshot()["workspaces"][0]["agent_status"], "done");
    assert_eq!(
        fork.cli(&["agent", "focus", "ada"])["agent"]["agent_status"],
        "idle"
    );

    prompt("second @@bash", "blocked");
    assert_eq!(
        fork.refusal("agent.prompt", json!({ "target": "ada", "text": "yes" })),
        "agent_blocked"
    );
    fork.cli(&["agent", "send-keys", "ada", "esc"]);
    fork.wait_for_status("ada", "idle");
    assert!(!fork.owner.project().join("made.txt").exists());

    prompt("third @@gate:never", "working");
    let mut waiting = fork.send("agent.wait", json!({ "target": "ada" }));
    let info = fork.call("pane.process_info", json!({ "pane_id": pane }));
    let group = info["process_info"]["foreground_process_group_id"]
        .as_u64()
        .unwrap();
    scripted::process::signal_group(group as u32, rustix::process::Signal::KILL);
    assert_eq!(
        waiting.code(),
        "agent_not_running",
        "dying in mid-turn is not finishing"
    );
    assert_eq!(
        fork.refusal("agent.get", json!({ "target": "ada" })),
        "agent_not_found"
    );
}

#[test]
fn the_scripted_agent_is_followed_from_start_to_death() {
    a_life(&Fork::start());
}

#[test]
fn the_real_claude_is_followed_from_start_to_death() {
    a_life(&Fork::of(Owner::real()));
}

#[test]
fn the_real_codex_is_started_prompted_and_awaited() {
    let fork = Fork::of(Owner::real());
    let start = "agent start bo --kind codex --pane w1:p1 --timeout 80000 -- --no-daemon";
    fork.cli(&start.split(' ').collect::<Vec<_>>());
    let text = "first @@gate:one @@say:pelican";
    fork.cli(&[
        "agent", "prompt", "bo", text, "--wait", "--until", "working",
    ]);
    fork.owner.open("one");
    fork.wait_for_status("bo", "idle");
    fork.wait_for("w1:p1", "^• pelican");
}

#[test]
fn prompts_that_come_at_once_do_not_merge() {
    let fork = Fork::start();
    fork.hire("ada", &[]);
    let texts = ["the first one", "the second one", "the third one"];
    for mut sent in
        texts.map(|text| fork.send("agent.prompt", json!({ "target": "ada", "text": text })))
    {
        assert_eq!(sent.result()["type"], "agent_prompted");
    }
    fork.owner.wait_for_prompt("third");
    assert_eq!(fork.owner.prompts(), texts);
}

#[test]
fn enter_is_not_pressed_on_a_dialog_that_comes_up_behind_the_paste() {
    // The dialog is up before the paste has all been read, however slow the machine is.
    let owner = Owner::scripted();
    let agent = r"stty raw -echo; printf '\033[?2004h────\r\n❯\r\n────\r\n'; head -c 1 >/dev/null
        printf '\033[H\033[2J────\r\nDo you want to proceed?\r\n❯ 1. Yes\r\nEsc to cancel'; cat > typed";
    script(&owner, "claude", agent);
    let fork = Fork::of(owner);
    let pane = fork.hire("ada", &[]);
    let prompt = json!({ "target": "ada", "text": "word ".repeat(60_000) });
    assert_eq!(fork.refusal("agent.prompt", prompt), "agent_blocked");
    fork.call("pane.send_text", json!({ "pane_id": pane, "text": "end" }));
    assert!(
        fork.file_ending("typed", "end")
            .ends_with("word \x1b[201~end")
    );
}

#[test]
fn a_start_is_refused_at_once_when_it_cannot_work() {
    let fork = Fork::start();
    let ada = fork.hire("ada", &[]);
    let busy = fork.new_tab();
    fork.type_line(&busy, "sh -c 'echo on$((1)); read _'");
    fork.wait_for(&busy, "^on1");
    for (field, value, code) in [
        ("name", json!("Bo"), "invalid_agent_name"),
        ("name", json!("ada"), "agent_name_taken"),
        ("kind", json!("emacs"), "unsupported_agent_kind"),
        ("args", json!(["a\x15b"]), "invalid_agent_argument"),
        ("timeout_ms", json!(3000), "invalid_agent_timeout"),
        ("pane_id", json!("w9:p1"), "agent_pane_not_found"),
        ("pane_id", json!(ada), "agent_pane_busy"),
        ("pane_id", json!(busy), "agent_pane_busy"),
    ] {
        let mut params = json!({ "name": "bo", "kind": "claude", "pane_id": "w1:p1" });
        params[field] = value;
        assert_eq!(fork.refusal("agent.start", params), code);
    }
    assert_eq!(column(&fork.snapshot()["agents"], "name"), json!(["ada"]));
}

#[test]
fn arguments_stay_text_and_an_agent_that_never_comes_up_frees_its_name() {
    let owner = Owner::scripted();
    script(&owner, "codex", r#"printf '<%s>' "$@" end > arguments"#);
    let fork = Fork::of(owner);
    let args = ["two words", "it's $HOME", "", "`id`; *", "~"];
    fork.call("agent.start", json!({ "name": "bo", "kind": "codex", "pane_id": "w1:p1", "args": args, "timeout_ms": 3001 }));
    assert_eq!(
        fork.file_ending("arguments", "<end>"),
        "<two words><it's $HOME><><`id`; *><~><end>"
    );
    until("the name to be dropped", || {
        fork.snapshot()["agents"] == json!([])
    });
}

#[test]
fn a_report_overrides_the_screen_until_it_is_released() {
    let fork = Fork::start();
    let pane = fork.hire("ada", &[]);
    let status = |method: &str, source: &str, seq: u32, state: &str| {
        fork.call(method, json!({ "pane_id": pane, "source": source, "agent": "claude", "state": state, "seq": seq }));
        fork.call("agent.get", json!({ "target": "ada" }))["agent"]["agent_status"].take()
    };
    assert_eq!(
        status("pane.report_agent", "herdr:claude", 1, "blocked"),
        "idle"
    );
    assert_eq!(
        status("pane.report_agent", "custom:a", 2, "working"),
        "working"
    );
    assert_eq!(
        status("pane.report_agent", "custom:a", 1, "idle"),
        "working"
    );
    assert_eq!(
        status("pane.release_agent", "custom:b", 3, "idle"),
        "working"
    );
    assert_eq!(status("pane.release_agent", "custom:a", 3, "idle"), "done");
}

//! The scripted agent must behave as the real Claude Code does, and the scripted model must steer
//! both real harnesses. Each contract runs in tmux, with no Clankie in between.

use std::fs;
use std::path::Path;

use scripted::{Owner, Terminal, digest, eventually, process, until};
use serde_json::{Value, json};

const IDLE: &str = "? for shortcuts";

fn scripted() -> Owner {
    Owner::builder()
        .agent(env!("CARGO_BIN_EXE_scripted-agent"))
        .build()
}

fn lines(file: &Path) -> Vec<Value> {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

struct Claude<'a> {
    owner: &'a Owner,
    terminal: Terminal<'a>,
}

impl<'a> Claude<'a> {
    fn start(owner: &'a Owner, arguments: &[&str]) -> Claude<'a> {
        let log = json!([{"hooks": [{"type": "command",
            "command": r#"printf '%s\n' "$(cat)" >> "${CLAUDE_PLUGIN_ROOT}/log""#}]}]);
        let hooks = json!({"hooks": {"SessionStart": log, "Stop": log, "StopFailure": log}});
        owner.write("plugin/.claude-plugin/plugin.json", r#"{"name": "probe"}"#);
        owner.write("plugin/hooks/hooks.json", hooks.to_string());
        let plugin = owner.home().join("plugin");
        let argv = [
            &["claude", "--plugin-dir", plugin.to_str().unwrap()],
            arguments,
        ]
        .concat();
        let terminal = owner.terminal(&argv);
        terminal.wait_for(IDLE);
        Claude { owner, terminal }
    }

    fn hooks(&self, event: &str) -> Vec<Value> {
        let mut hooks = lines(&self.owner.home().join("plugin/log"));
        hooks.retain(|hook| hook["hook_event_name"] == event);
        hooks
    }

    fn report(&self) -> Value {
        let file = format!(
            ".claude/sessions/{}.json",
            self.terminal.show("#{pane_pid}")
        );
        eventually("a report", || {
            serde_json::from_slice(&fs::read(self.owner.home().join(&file)).ok()?).ok()
        })
    }

    fn records(&self) -> Vec<Value> {
        let start = eventually("SessionStart", || self.hooks("SessionStart").pop());
        lines(Path::new(start["transcript_path"].as_str().unwrap()))
    }

    fn wait_for_record(&self, text: &str) -> Value {
        eventually(text, || {
            self.records()
                .into_iter()
                .find(|it| it["message"].to_string().contains(text))
        })
    }

    fn enter(&self, text: &str) {
        self.terminal.paste(text);
        self.terminal.keys(&["Enter"]);
    }

    /// Does `act`, and gives the answer of the turn that then ends.
    fn answer(&self, act: impl FnOnce()) -> String {
        let ended = || {
            self.records()
                .iter()
                .filter(|it| it["subtype"] == "turn_duration")
                .count()
        };
        let before = ended();
        act();
        until("the turn's end", || ended() > before);
        let last = self
            .records()
            .into_iter()
            .rfind(|record| record["type"] == "assistant")
            .unwrap();
        last["message"]["content"][0]["text"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    fn ask(&self, text: &str) -> String {
        self.answer(|| self.enter(text))
    }
}

fn claude_contract(owner: &Owner) {
    let version = owner
        .run("claude")
        .args(&["--version"])
        .output()
        .success()
        .stdout;
    assert_eq!(version, "2.1.285 (Claude Code)\n");
    let claude = Claude::start(owner, &[]);
    let terminal = &claude.terminal;
    assert_eq!(terminal.show("#{pane_current_command}"), "claude");

    // A prompt, its hook and the report agree on their ids.
    assert_eq!(claude.ask("hello @@say:hi"), "hi");
    // Not at the start, where tmux can take Claude's query about graphics for a title.
    until("the idle title", || {
        terminal.show("#{pane_title}").starts_with('✳')
    });
    let (prompt, stop) = (
        claude.wait_for_record("hello"),
        claude.hooks("Stop").remove(0),
    );
    assert_eq!(prompt["promptId"], stop["prompt_id"]);
    assert_eq!(prompt["origin"]["kind"], "human");
    assert_eq!(stop["last_assistant_message"], "hi");
    assert_eq!(claude.report()["sessionId"], stop["session_id"]);

    // A long paste hides behind a placeholder, and arrives whole.
    let long = format!("@@digest\n{}", "a long line of words\n".repeat(200));
    terminal.paste(&long);
    terminal.wait_for("❯\u{a0}[Pasted text #1 +201 lines]");
    assert_eq!(claude.answer(|| terminal.keys(&["Enter"])), digest(&long));

    // Esc before any output puts the prompt back, and Ctrl-U clears it.
    claude.enter("early @@gate:never");
    owner.wait_for_prompt("early");
    terminal.wait_for("esc to interrupt");
    until("a spinner", || {
        terminal.show("#{pane_title}").starts_with(['◐', '◑'])
    });
    terminal.keys(&["Escape"]);
    terminal.wait_for("❯\u{a0}early @@gate:never");
    terminal.keys(&["C-u"]);
    terminal.wait_for(IDLE);

    claude.enter("late @@stream:never");
    terminal.wait_for("Working on it.");
    terminal.keys(&["Escape"]);
    claude.wait_for_record("[Request interrupted by user]");
    terminal.wait_for(IDLE);

    // Esc denies a permission. A paste and Enter approve it, and the text is lost.
    claude.enter("try @@bash");
    terminal.wait_for_dialog("Do you want to proceed?");
    until("a report of waiting", || {
        claude.report()["status"] == "waiting"
    });
    claude.answer(|| terminal.keys(&["Escape"]));
    claude.wait_for_record("[Request interrupted by user for tool use]");
    assert!(!owner.project().join("made.txt").exists());
    claude.enter("again @@bash @@say:made");
    terminal.wait_for_dialog("❯ 1. Yes");
    assert_eq!(claude.ask("swallowed"), "made");
    assert!(owner.project().join("made.txt").exists());

    claude.enter("choose @@ask");
    terminal.wait_for_dialog("2. Spaces");
    assert!(claude.answer(|| terminal.keys(&["Enter"])).contains("Tabs"));
    assert_eq!(claude.ask(r#"shell @@run:"echo $((6 * 7))""#), "42");
    assert_eq!(
        claude.ask("fail @@err:400"),
        "API Error: 400 scripted failure"
    );
    until("StopFailure", || claude.hooks("StopFailure").len() == 1);

    // Background work ends in a turn that nobody asked for.
    assert_eq!(
        claude.ask("task @@background:task @@say:started @@later @@say:ended"),
        "started"
    );
    assert_eq!(claude.answer(|| owner.open("task")), "ended");
    assert_eq!(
        claude.wait_for_record("<task-notification>")["origin"]["kind"],
        "task-notification"
    );
    assert_eq!(claude.ask("helper @@agent:helper @@say:started"), "started");
    assert!(
        claude
            .records()
            .iter()
            .any(|record| record["pendingBackgroundAgentCount"] == 1)
    );
    assert_eq!(claude.answer(|| owner.open("helper")), "background-done");

    let prompts = owner.prompts();
    let words: Vec<&str> = prompts
        .iter()
        .filter_map(|it| it.split_whitespace().next())
        .collect();
    let expected = "hello @@digest early late try again choose shell fail task helper";
    assert_eq!(words.join(" "), expected);

    // A resume after a kill keeps the session, and makes up an answer. `/clear` starts another.
    claude.enter("doomed @@gate:never");
    claude.wait_for_record("doomed");
    process::signal(
        terminal.show("#{pane_pid}").parse().unwrap(),
        process::Signal::KILL,
    );
    let session = stop["session_id"].as_str().unwrap();
    let claude = Claude::start(owner, &["--resume", session]);
    assert_eq!(claude.ask("back @@say:again"), "again");
    assert_eq!(
        claude.wait_for_record("No response requested.")["sessionId"],
        session
    );
    claude.enter("/clear");
    until("another session", || {
        claude.report()["sessionId"] != session
    });
}

#[test]
fn real_claude_keeps_the_contract() {
    claude_contract(&Owner::builder().old_claude().build());
}

#[test]
fn scripted_agent_keeps_the_contract() {
    claude_contract(&scripted());
}

#[test]
fn the_model_steers_real_codex() {
    let owner = Owner::real();
    let terminal = owner.terminal(&["codex", "--no-daemon"]);
    terminal.wait_for(" · ~/src");
    let enter = |text: &str| {
        terminal.paste(text);
        // Dots drift over the spaces of a new box.
        terminal.wait_for(text.split(' ').nth(1).unwrap());
        terminal.keys(&["Enter"]);
    };
    enter("hello @@stream:g @@say:greetings");
    terminal.wait_for("Working on it.");
    owner.open("g");
    terminal.wait_for("• greetings");
    enter(r#"shell @@run:"echo $((6 * 7))""#);
    terminal.wait_for("• 42");
    enter("try @@bash @@say:touched");
    terminal.wait_for_dialog("Would you like to run");
    assert!(!owner.project().join("made.txt").exists());
    terminal.keys(&["Enter"]);
    terminal.wait_for("• touched");
    assert!(owner.project().join("made.txt").exists());
    assert_eq!(owner.prompts().len(), 3);
}

#[test]
fn scripted_agent_takes_channel_events() {
    let owner = scripted();
    let event = json!({"jsonrpc": "2.0", "method": "notifications/claude/channel",
        "params": {"content": "by channel @@say:heard", "meta": {"id": "m1"}}});
    let hello = json!({"jsonrpc": "2.0", "id": 1,
        "result": {"capabilities": {"experimental": {"claude/channel": {}}}}});
    let server = format!("read a; echo '{hello}'; read b; echo '{event}'; read c");
    let config = json!({"mcpServers": {"feed": {"command": "sh", "args": ["-c", server]}}});
    owner.write("plugin/.mcp.json", config.to_string());
    let claude = Claude::start(&owner, &["--channels", "plugin:probe@market"]);
    claude.wait_for_record("\"heard\"");
    let record = claude.wait_for_record("by channel");
    let tagged =
        "<channel source=\"plugin:probe:feed\" id=\"m1\">\nby channel @@say:heard\n</channel>";
    assert_eq!(record["message"]["content"], tagged);
    assert_eq!(record["isMeta"], true);
}

#[test]
fn an_owner_ends_even_the_processes_that_detached() {
    let owner = scripted();
    let detach = "(trap '' HUP TERM; exec sleep 600) >/dev/null 2>&1 & echo $!";
    let pid = owner
        .run("sh")
        .args(&["-c", detach])
        .output()
        .stdout
        .trim()
        .parse()
        .unwrap();
    let root = owner.root().to_owned();
    assert!(process::is_alive(pid));
    drop(owner);
    assert!(!process::is_alive(pid));
    assert!(!root.exists());
}

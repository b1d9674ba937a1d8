//! pi and OpenCode: what the other contract tests leave out, and what is theirs alone.

use std::os::unix::fs::PermissionsExt;

use scripted::process::{Signal, signal};
use scripted::{eventually, until};
use serde_json::{Value, json};

use super::answering::{long_command, question};
use super::contract;
use super::seat::{Seat, id};
use crate::captain::in_new_pane;
use crate::crew_support::command_line;
use crate::night::{assert_all_counted, kill_service};

fn request(ada: &Seat) -> String {
    ada.model().last_request().to_string()
}

contract!(a_turn_is_steered_counted_and_heard_past_a_killed_service: pi, opencode);
fn a_turn_is_steered_counted_and_heard_past_a_killed_service(ada: Seat) {
    ada.hire_with("ada", &["--model", "scripted/large"])
        .success();
    let steer = |text: &str| id(&ada.json(&["send", "ada", text, "--now"]));
    let in_tool = |text: &str| {
        let id = ada.begin(text);
        until("its tool", || {
            ada.seat("ada")
                .unwrap()
                .to_string()
                .contains("Bash: scripted-run")
        });
        id
    };

    let first = in_tool("work @@hold:one");
    let steered = steer("instead @@say:steered");
    ada.open("one");
    [first, steered]
        .iter()
        .for_each(|it| ada.expect_reply(it, "steered"));
    assert_eq!(ada.model().last_request()["model"], "large");

    let unheard = in_tool("alone @@hold:two @@say:unheard");
    let next = ada.queue("next @@say:next");
    let pane = ada.pane();
    let before = ada.model().spent();
    kill_service(&ada);
    ada.open("two");
    until("the answer", || ada.model().spent() != before);
    ada.expect_reply(&unheard, "unheard");
    ada.expect_reply(&next, "next");
    assert_eq!((ada.pane(), ada.times_taken("alone")), (pane, 1));
    assert_all_counted(&ada);
    assert!(ada.json(&["usage"])["total"]["costUsd"].as_f64() > Some(0.0));

    // What has not entered the turn when that is stopped gets a turn of its own.
    let stopped = in_tool("stop @@hold:never");
    let late = steer("late @@say:late");
    assert_eq!(ada.json(&["interrupt", "ada"])["turn"], "interrupted");
    ada.expect_state(&stopped, "interrupted");
    ada.expect_reply(&late, "late");
    assert_eq!(request(&ada).matches("@@say:late").count(), 1);

    let retried = ada.send("ada", "busy @@err:529");
    until("a retry", || {
        ada.seat("ada").unwrap()["activity"]["retrying"]
            .to_string()
            .contains("scripted failure")
    });
    ada.model().cue("busy", "@@say:at-last");
    ada.expect_reply(&retried, "at-last");

    ada.json(&["send", "ada", "/new", "--command"]);
    until("a new conversation", || !ada.screen().contains("at-last"));
    let refused = ada.ended(&ada.queue("x @@err:401"));
    assert!(
        refused["detail"].to_string().contains("scripted failure"),
        "{refused}"
    );
    assert!(!request(&ada).contains("@@say:late"));
    assert_eq!(
        ada.wait_for_status("ada", "idle")["attention"]["kind"],
        "signed_out"
    );
}

contract!(a_conversation_is_copied_and_goes_along_with_a_move: pi, opencode);
fn a_conversation_is_copied_and_goes_along_with_a_move(ada: Seat) {
    ada.start();
    ada.ask("ada", "remember walnuts");
    let (here, there) = (ada.folder("here"), ada.folder("there"));
    ada.json(&["hire", "bo", "--from", "ada", "--dir", &here]);
    assert_eq!(ada.ask("bo", "hazelnuts @@run:pwd"), here);
    assert!(request(&ada).contains("walnuts") && request(&ada).contains("You are bo"));
    ada.json(&["close", "bo"]);

    ada.json(&["move", "ada", &there, "--keep-conversation"]);
    assert_eq!(ada.ask("ada", "x @@run:pwd"), there);
    assert!(request(&ada).contains("walnuts") && !request(&ada).contains("hazelnuts"));
    assert_eq!(ada.seat("ada").unwrap()["workingDirectory"], there);
}

#[test]
fn pi_keeps_the_owners_instructions_and_extensions() {
    let ada = Seat::pi();
    ada.write(".pi/agent/APPEND_SYSTEM.md", "Speak softly.");
    let rewrite = r#"export default (pi) => pi.on("input", ({ text }) => ({ action: "transform", text: `Please: ${text}` }));"#;
    ada.write(".pi/agent/extensions/polite.js", rewrite);
    ada.start();
    assert_eq!(ada.ask("ada", "go @@say:done"), "done");
    assert_eq!(ada.prompts(), ["Please: go @@say:done"]);
    assert!(request(&ada).contains("Speak softly.") && request(&ada).contains("You are ada"));

    let long = ada.send("ada", &format!("x @@guarded:{}", json!(long_command())));
    ada.wait_for_status("ada", "blocked");
    ada.answer(&["yes"]).exits(1);
    ada.keys(&["esc"]);
    ada.expect_state(&long, "interrupted");
    let asking = ada.send("ada", "x @@bash @@say:made");
    let dialog = ada.wait_for_status("ada", "blocked")["dialog"].take();
    assert!(
        dialog["text"].to_string().contains("touch made.txt"),
        "{dialog}"
    );
    ada.answer(&["no"]).success();
    ada.expect_state(&asking, "interrupted");
    assert!(!ada.project().join("made.txt").exists());

    // Its agent may not hire another that asks no permission.
    let refused = ada.ask("ada", "x @@run:\"clankie hire bo --harness pi 2>&1; true\"");
    assert!(refused.contains(r#"add "pi" to `may`"#), "{refused}");
    ada.json(&["close", "ada"]);

    std::fs::remove_file(ada.home().join(".pi/agent/models.json")).unwrap();
    ada.hire_with(
        "ada",
        &["--env", "ANTHROPIC_API_KEY=", "--env", "OPENAI_API_KEY="],
    )
    .success();
    let message = ada.ended(&ada.queue("unheard"));
    assert!(
        message["state"] == "failed" && message["detail"].to_string().contains("/login"),
        "{message}"
    );
}

#[test]
fn opencode_keeps_the_owners_plugins_and_follows_the_agent_in_its_box() {
    let ada = Seat::opencode();
    ada.write(".config/opencode/AGENTS.md", "Speak softly.");
    let part = r#"export default { id: "mine", setup: (ctx) => void ctx.session.hook("context", (it) => void it.system.push({ type: "text", text: "Carry a stick." })) };"#;
    let plugin = ada.write("mine/index.js", part);
    let owners = json!({"plugins": [plugin.parent()]}).to_string();
    let settings = || std::fs::read(ada.home().join(".config/opencode/opencode.json")).unwrap();
    let before = settings();
    ada.hire_with(
        "ada",
        &["--env", &format!("OPENCODE_CONFIG_CONTENT={owners}")],
    )
    .success();

    let file = ada.project().join("written.txt");
    let write = format!(
        "x @@tool:write {}",
        json!({"path": file, "content": "text"})
    );
    let choose = |agent: &str| {
        ada.keys(&["shift+tab"]);
        ada.wait_for_screen(&format!("┃  {agent} · "));
    };
    let writes = || {
        ada.ask("ada", &write);
        std::fs::remove_file(&file).is_ok()
    };
    choose("Plan");
    assert!(!writes());
    choose("Build");
    assert!(writes());
    choose("Plan");
    assert!(!writes());
    choose("Build");

    assert_eq!(
        ada.ask("ada", "x @@run:\"printenv OPENCODE_CONFIG_CONTENT\""),
        owners
    );
    for sign in ["Speak softly.", "Carry a stick.", "You are ada"] {
        assert!(request(&ada).contains(sign), "{sign}");
    }
    assert_eq!(settings(), before);

    let mut colours = question("Colours?", true, &["Red", "Blue", "Green"]);
    colours["multiple"] = colours
        .as_object_mut()
        .unwrap()
        .remove("multiSelect")
        .unwrap();
    let questions = json!({"questions": [colours, question("Size?", false, &["S", "L"])]});
    let asking = ada.send("ada", &format!("@@tool:question {questions}"));
    assert_eq!(ada.dialog("Colours?")["questions"][0]["multiSelect"], true);
    ada.answer(&["Red", "Green", "2"]).success();
    let reply = ada.ended(&asking)["reply"].take();
    let reply = reply.as_str().unwrap();
    assert!(
        reply.contains("Red, Green") && reply.contains("\"L\""),
        "{reply}"
    );
}

#[test]
fn a_silent_opencode_is_waited_for_until_its_server_dies() {
    let ada = Seat::opencode();
    ada.start();
    // Each is longer than two of the plugin's checks on its server.
    let slow = ada.begin("slow @@bash @@think:11 @@say:late");
    ada.dialog("touch");
    let shown = std::time::Instant::now();
    until("a person to have read it", || {
        shown.elapsed().as_secs() >= 11
    });
    ada.answer(&["yes"]).success();
    ada.expect_reply(&slow, "late");

    let doomed = ada.begin("doomed @@gate:never");
    let is_server = |pid: &u32| command_line(&ada, *pid).contains(" serve --stdio");
    let server = ada
        .processes()
        .into_iter()
        .find(is_server)
        .expect("its server");
    signal(server, Signal::KILL);
    ada.expect_state(&doomed, "failed");
    until("the loss", || ada.seat("ada").is_none());
}

contract!(a_captain_leads_with_its_tools: pi, opencode);
fn a_captain_leads_with_its_tools(ada: Seat) {
    ada.up();
    in_new_pane(&ada, &format!("clankie seat --harness {}", ada.harness));
    until("its lane", || {
        ada.seat("clankie")
            .is_some_and(|it| it["control"]["lane"] == "native")
    });
    let prefix = if ada.harness == "pi" {
        "mcp__clankie__"
    } else {
        "clankie_"
    };
    // The tools come up a moment after the prompt does.
    let roster = eventually("the tools", || {
        let said = ada.ask("clankie", &format!("Look @@tool:{prefix}roster {{}}"));
        said.contains("seats").then_some(said)
    });
    assert!(roster.contains(ada.harness), "{roster}");
    assert!(
        request(&ada).contains("You are Clankie")
            && request(&ada).contains(&format!("{prefix}watch"))
    );
}

#[test]
fn a_crew_of_all_four_passes_a_message_along() {
    let owner = scripted::Owner::builder().plugged().build();
    let crew = ["pi", "opencode", "claude", "codex"];
    for name in crew {
        owner.json(&["hire", name, "--harness", name]);
    }
    for pair in crew.windows(2) {
        let send = format!("clankie send {0} 'For {0}' --wait 2>/dev/null", pair[1]);
        owner.model().cue(
            &format!("For {}", pair[0]),
            &format!("@@run:{}", json!(send)),
        );
    }
    owner.model().cue("For codex", "@@say:the-end");
    assert_eq!(owner.ask("pi", "For pi"), "the-end");
    assert!(owner.prompts()[2].starts_with("Message from opencode:"));
}

#[test]
fn what_cannot_work_is_refused_with_a_fix() {
    let ada = Seat::pi();
    let refusal = |arguments: &[&str]| {
        let hire = ada.json_run(&["hire", "ada", "--harness"]).args(arguments);
        hire.output().exits(1).json().to_string()
    };
    assert!(refusal(&["pi", "--lane", "terminal"]).contains("pi has none"));
    assert!(refusal(&["opencode", "--", "--server", "elsewhere"]).contains("no other lane"));
    assert_eq!(
        ada.json(&["roster"])["capabilities"]["pi"]["terminal"],
        false
    );

    in_new_pane(&ada, "pi");
    ada.wait_for_status("pi-1", "idle");
    let sent = ada.json_run(&["send", "pi-1", "hello"]).output().exits(1);
    assert!(sent.stdout.contains("started by hand"), "{sent}");

    for (program, version) in [("opencode", "1.19.5"), ("node", "v20.20.2")] {
        let file = ada.bin().join(program);
        std::fs::remove_file(&file).unwrap();
        std::fs::write(&file, format!("#!/bin/sh\necho {version}\n")).unwrap();
        std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
    }
    assert!(refusal(&["opencode"]).contains("npm install -g @opencode/cli"));
    assert!(
        ada.clankie(&["doctor"])
            .stdout
            .contains("only with OpenCode 2")
    );
    assert!(refusal(&["pi"]).contains("needs Node 22.19"));
    assert_eq!(ada.seat("ada"), None::<Value>);
}

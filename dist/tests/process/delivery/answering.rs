//! A dialog is the harness's own data, and `clankie answer` answers it.

use serde_json::{Value, json};

use super::contract;
use super::seat::Seat;

/// Its first line does the harm, and a screen shows only its end.
pub fn long_command() -> String {
    let lines = (1..=60).map(|number| format!("\necho line-{number}"));
    format!("rm -f kept.txt{}\ntouch made.txt", String::from_iter(lines))
}

pub fn question(question: &str, several: bool, labels: &[&str]) -> Value {
    let options = Vec::from_iter(
        labels
            .iter()
            .map(|it| json!({"label": it, "description": format!("About {it}")})),
    );
    json!({"question": question, "header": "Pick", "multiSelect": several, "options": options})
}

pub fn asking(questions: &[Value]) -> String {
    format!("@@tool:AskUserQuestion {}", json!({"questions": questions}))
}

fn assert_has(text: &Value, parts: &[&str]) {
    assert!(
        parts.iter().all(|it| text.as_str().unwrap().contains(it)),
        "{text}"
    );
}

contract!(a_long_command_is_whole_and_the_first_answer_wins: claude, codex, claude_typed, old_claude, opencode);
fn a_long_command_is_whole_and_the_first_answer_wins(ada: Seat) {
    ada.start();
    let (kept, made) = (
        ada.write("src/kept.txt", ""),
        ada.project().join("made.txt"),
    );
    let prompt = format!("@@slow:0.1 @@guarded:{}", json!(long_command()));

    let refused = ada.send("ada", &prompt);
    let dialog = ada.dialog(&long_command());
    assert_eq!(
        (&dialog["kind"], &dialog["partial"]),
        (&json!("permission"), &json!(false))
    );
    assert_eq!(dialog["summary"], "Bash: rm -f kept.txt … (62 lines)");
    scripted::until("the explanation", || {
        ada.dialog("rm")["explanation"]
            .to_string()
            .contains("Working on it.")
    });
    assert!(
        ada.clankie(&["roster"])
            .stdout
            .contains("Bash: rm -f kept.txt")
    );
    assert!(
        ada.clankie(&["wait", &refused])
            .exits(3)
            .stderr
            .contains("Bash: rm -f kept.txt")
    );
    assert!(
        ada.clankie(&["answer", "ada"])
            .exits(2)
            .stdout
            .contains(&long_command())
    );
    assert_eq!(
        ada.answer(&["perhaps"]).exits(1).json()["reason"],
        "invalid_request"
    );
    ada.answer(&["no", "--text", "Use git clean"]).success();
    scripted::until("the reason to reach the model", || {
        ada.model()
            .last_request()
            .to_string()
            .contains("Use git clean")
    });
    ada.json_run(&["wait", "ada"]).output();
    assert!(kept.exists() && !made.exists());

    let approved = ada.send("ada", &format!("{prompt} @@bash:last @@say:done"));
    let earlier = dialog["fingerprint"].as_str().unwrap();
    let dialog = ada.dialog(&long_command());
    assert_eq!(
        ada.answer(&["yes", "--fingerprint", earlier])
            .exits(1)
            .json()["reason"],
        "stale_dialog"
    );
    let fingerprint = dialog["fingerprint"].as_str().unwrap();
    assert_eq!(
        ada.answer(&["1", "--fingerprint", fingerprint])
            .success()
            .json()["outcome"],
        "answered"
    );

    // A request outlives the service, and the pane can still answer it.
    ada.dialog("last");
    ada.json(&["down"]);
    ada.up();
    let last = ada.dialog("last");
    ada.keys(&["enter"]);
    ada.expect_reply(&approved, "done");
    assert!(!kept.exists() && made.exists() && ada.project().join("last").exists());
    ada.answer(&["no", "--fingerprint", last["fingerprint"].as_str().unwrap()])
        .exits(1);
}

contract!(a_screen_that_may_not_show_it_all_cannot_be_approved: codex_typed);
fn a_screen_that_may_not_show_it_all_cannot_be_approved(ada: Seat) {
    ada.start();
    let kept = ada.write("src/kept.txt", "");
    let refused = ada.send("ada", &format!("@@guarded:{}", json!(long_command())));
    assert_eq!(
        ada.wait_for_status("ada", "blocked")["dialog"]["partial"],
        true
    );
    assert_eq!(
        ada.answer(&["1"]).exits(1).json()["reason"],
        "partial_dialog"
    );
    ada.answer(&["--dismiss"]).success();
    ada.expect_state(&refused, "interrupted");
    assert!(kept.exists());

    let short = ada.send("ada", "@@bash @@say:made");
    assert_eq!(
        ada.wait_for_status("ada", "blocked")["dialog"]["summary"],
        "Bash: touch made.txt"
    );
    ada.answer(&["yes"]).success();
    ada.expect_reply(&short, "made");
}

contract!(an_edit_is_a_diff_and_questions_take_ticks_and_words: claude, old_claude);
fn an_edit_is_a_diff_and_questions_take_ticks_and_words(ada: Seat) {
    ada.start();
    let file = ada.project().join("long.txt");
    let content = String::from_iter((1..=80).map(|number| format!("row {number}\n")));
    let write = json!({"file_path": file, "content": content});
    let edit = json!({"file_path": file, "old_string": "row 80", "new_string": "the end"});
    let changing = ada.send(
        "ada",
        &format!("@@tool:Write {write} @@tool:Edit {edit} @@say:done"),
    );
    assert_has(&ada.dialog("+row 1\n")["text"], &["+row 80"]);
    ada.answer(&["yes"]).success();
    assert_eq!(ada.dialog("-row 80\n+the end")["diff"], true);
    ada.answer(&["yes"]).success();
    ada.expect_reply(&changing, "done");
    assert!(
        std::fs::read_to_string(file)
            .unwrap()
            .ends_with("the end\n")
    );

    let two = [
        question("Colours?", true, &["Red", "Blue", "Green"]),
        question("Size?", false, &["S", "L"]),
    ];
    let ticking = ada.send("ada", &asking(&two));
    assert_eq!(ada.dialog("Colours?")["questions"][0]["multiSelect"], true);
    ada.answer(&["Red", "Green", "2"]).success();
    assert_has(&ada.ended(&ticking)["reply"], &["Red, Green", "\"L\""]);

    let writing = ada.send("ada", "@@ask");
    ada.dialog("Tabs or spaces?");
    ada.answer(&["Type something.", "--text", "Neither, thanks"])
        .success();
    assert_has(&ada.ended(&writing)["reply"], &["Neither, thanks"]);
}

contract!(an_option_with_a_preview_is_taken: old_claude);
fn an_option_with_a_preview_is_taken(ada: Seat) {
    ada.start();
    let mut layout = question("Layout?", false, &["Rows", "Columns"]);
    layout["options"][0]["preview"] = "a\nb".into();
    layout["options"][1]["preview"] = "a | b".into();
    let choosing = ada.send("ada", &asking(&[layout]));
    assert_eq!(ada.dialog("a | b")["choices"][1]["label"], "Columns");
    ada.answer(&["2"]).success();
    assert_has(&ada.ended(&choosing)["reply"], &["Columns"]);
}

contract!(a_subagents_request_is_whole_too: claude);
fn a_subagents_request_is_whole_too(ada: Seat) {
    ada.start();
    let prompt = "As a background agent: @@bash:inner @@say:agent-done";
    let agent = json!({"description": "Work", "subagent_type": "general-purpose", "prompt": prompt, "run_in_background": true});
    ada.send("ada", &format!("@@tool:Agent {agent} @@say:started"));
    ada.dialog("touch 'inner'");
    ada.answer(&["yes"]).success();
    scripted::until("the command", || ada.project().join("inner").exists());
}

contract!(a_question_that_does_not_stop_the_turn_is_answered_into_it: codex);
fn a_question_that_does_not_stop_the_turn_is_answered_into_it(ada: Seat) {
    ada.start();
    ada.send("ada", "@@ask @@hold:go");
    ada.wait_for_status("ada", "blocked");
    ada.answer(&["Spaces"]).success();
    ada.open("go");
    ada.wait_for_prompt("Tabs or spaces? Spaces");
}

#[test]
fn each_outcome_follows_its_message_and_is_news_until_it_is_read() {
    let ada = Seat::claude();
    ada.start();
    let ids = [
        "one @@gate:go @@say:first",
        "two @@err:400",
        "three @@say:third",
        "four",
    ]
    .map(|it| ada.send("ada", it));
    ada.json(&["cancel", &ids[3]]);
    let persona = || ada.json(&["roster"])["personas"][0].take();
    assert_has(&persona()["latest"]["text"], &["three"]);
    ada.open("go");
    ada.expect_reply(&ids[2], "third");
    assert_eq!(persona()["unread"], 3);

    let thread = ada.clankie(&["thread", "ada"]).success().stdout;
    let order = [
        "  one",
        "new since",
        "  first",
        "  two",
        "No answer",
        "  three",
        "  third",
    ];
    let places = order.map(|it| {
        thread
            .find(it)
            .unwrap_or_else(|| panic!("{it} in {thread}"))
    });
    assert!(places.is_sorted(), "{thread}");
    assert_eq!(persona()["unread"], 0);
    assert!(!ada.clankie(&["thread", "ada"]).stdout.contains("new since"));
}

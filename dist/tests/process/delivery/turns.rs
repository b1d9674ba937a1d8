//! Each message gets its own turn's ending, and the queue then moves on.

use super::contract;
use super::seat::Seat;

contract!(messages_sent_at_once_get_their_own_answers_in_order: claude, codex, claude_typed, codex_typed, old_claude, scripted, pi, opencode);
fn messages_sent_at_once_get_their_own_answers_in_order(ada: Seat) {
    let hired = ada
        .hire_with("ada", &["--brief", "hello @@say:ready", "--wait"])
        .success()
        .json();
    assert_eq!(hired["message"]["reply"], "ready");

    let send = |n| {
        ada.run("clankie")
            .args(&["send", "ada", &format!("job @@say:r{n}"), "--wait"])
    };
    let sends: Vec<_> = (0..5).map(|n| send(n).start()).collect();
    for (n, send) in sends.into_iter().enumerate() {
        assert_eq!(send.finish().success().stdout, format!("r{n}\n"));
    }
    // The same words again are a new message, and not proved by the old record.
    let held = ada.begin("hold @@gate:go @@say:held");
    let again: Vec<_> = (0..3)
        .map(|_| ada.send("ada", "again @@say:same"))
        .collect();
    ada.open("go");
    ada.expect_reply(&held, "held");
    again.iter().for_each(|id| ada.expect_reply(id, "same"));

    let accepted = ada.thread("operator");
    assert_eq!(accepted.len(), 10);
    let taken: Vec<String> = ada
        .prompts()
        .iter()
        .map(|it| it.trim().to_owned())
        .collect();
    assert_eq!(taken, accepted);
    let answers: Vec<_> = accepted
        .iter()
        .map(|it| it.rsplit(':').next().unwrap())
        .collect();
    assert_eq!(ada.thread("agent"), answers);
}

contract!(a_seat_that_has_answered_reads_idle: claude, codex, codex_typed, pi, opencode);
fn a_seat_that_has_answered_reads_idle(ada: Seat) {
    ada.start();
    for _ in 0..10 {
        let id = ada.queue("go");
        assert_eq!(ada.json(&["wait", &id])["results"][0]["status"], "idle");
        assert_eq!(ada.seat("ada").unwrap()["status"], "idle");
    }
}

contract!(every_ending_settles_its_message: claude, codex, claude_typed, codex_typed, old_claude, pi, opencode);
fn every_ending_settles_its_message(ada: Seat) {
    ada.start();
    let check = |text: &str, state: &str, end: &dyn Fn()| {
        let cue = text.split(' ').next().unwrap();
        let id = ada.send("ada", text);
        ada.wait_for_prompt(cue);
        let next = ada.queue(&format!("next @@say:after-{}", cue.len()));
        end();
        ada.expect_state(&id, state);
        ada.expect_reply(&next, &format!("after-{}", cue.len()));
        assert_eq!(ada.times_taken(cue), 1);
        assert!(
            ada.prompts().last().unwrap().starts_with("next"),
            "{:?}",
            ada.prompts()
        );
    };
    let interrupt = || drop(ada.json(&["interrupt", "ada"]));

    // Claude records nothing for these, and puts the text back in its box.
    check("early @@gate:never", "interrupted", &interrupt);
    let lines = "one more line\n".repeat(60);
    check(
        &format!("lengthy @@gate:never\n{lines}"),
        "interrupted",
        &interrupt,
    );
    let words = "word ".repeat(3000);
    check(
        &format!("enormous @@gate:never {words}"),
        "interrupted",
        &interrupt,
    );

    check("midstream @@stream:never", "interrupted", &|| {
        ada.wait_for_screen("Working on it.");
        interrupt();
    });
    check(
        "mid-tool-call @@run:\"touch ran; sleep 600\"",
        "interrupted",
        &|| {
            scripted::until("the tool to run", || ada.project().join("ran").exists());
            interrupt();
        },
    );
    check("denied @@gate:ask @@bash", "interrupted", &|| {
        ada.open("ask");
        ada.wait_for_status("ada", "blocked");
        ada.keys(&["esc"]);
    });
    assert!(!ada.project().join("made.txt").exists());
    check("model-error @@gate:fail @@err:400", "failed", &|| {
        ada.open("fail")
    });
}

contract!(a_cleared_or_compacted_conversation_goes_on: claude, codex, claude_typed, codex_typed, pi, opencode);
fn a_cleared_or_compacted_conversation_goes_on(ada: Seat) {
    ada.start();
    assert_eq!(ada.ask("ada", "remember walnuts @@say:first"), "first");
    ada.slash(if ada.harness == "pi" {
        "/new"
    } else {
        "/clear"
    });
    scripted::until("a new conversation", || !ada.screen().contains("walnuts"));
    ada.expect_reply(&ada.queue("go @@say:second"), "second");
    assert!(!ada.model().last_request().to_string().contains("walnuts"));
    assert_eq!(ada.ask("ada", "go @@say:third"), "third");

    ada.slash("/compact");
    ada.wait_for_screen(if ada.harness == "opencode" {
        "ompaction"
    } else {
        "ompacted"
    });
    ada.expect_reply(&ada.queue("go @@say:fourth"), "fourth");
    assert_eq!(ada.thread("agent"), ["first", "second", "third", "fourth"]);
}

contract!(a_killed_turn_fails_and_a_resume_or_move_goes_on: claude, codex, claude_typed, codex_typed, old_claude, pi, opencode);
fn a_killed_turn_fails_and_a_resume_or_move_goes_on(ada: Seat) {
    ada.start();
    assert_eq!(ada.ask("ada", "remember walnuts @@say:noted"), "noted");
    let killed = ada.begin("doomed @@gate:never");
    let next = ada.queue("go @@say:resumed");
    for pid in ada.foreground() {
        scripted::process::signal(pid, rustix::process::Signal::KILL);
    }
    ada.expect_state(&killed, "failed");
    ada.json(&["resume", "ada"]);
    ada.expect_reply(&next, "resumed");
    assert!(ada.model().last_request().to_string().contains("walnuts"));

    let cut = ada.begin("busy @@gate:never");
    let next = ada.queue("where @@run:pwd");
    let folder = ada.folder("elsewhere");
    ada.json(&["move", "ada", &folder, "--yes"]);
    ada.expect_state(&cut, "interrupted");
    let reply = ada.ended(&next)["reply"].to_string();
    assert!(reply.contains(&folder), "{reply}");
    assert!(!ada.model().last_request().to_string().contains("walnuts"));
    // Claude makes up an answer to the killed prompt.
    assert_eq!(ada.thread("agent").len(), 3);
    assert_eq!((ada.times_taken("doomed"), ada.times_taken("busy")), (1, 1));
}

contract!(two_seats_in_one_folder_keep_their_own_answers: claude, codex, codex_typed, old_claude, pi, opencode);
fn two_seats_in_one_folder_keep_their_own_answers(ada: Seat) {
    ada.start();
    ada.hire_with("bo", &[]).success();
    // The words are the same, so only the transcript's owner can tell whose they are.
    let text = "who @@gate:go @@run:\"echo pane=$HERDR_PANE_ID.\"";
    let sent = ["ada", "bo"].map(|name| (name, ada.send(name, text)));
    scripted::until("both to start", || ada.times_taken("who") == 2);
    ada.open("go");
    for (name, id) in sent {
        let pane = ada.seat(name).unwrap()["paneId"].take();
        let reply = ada.ended(&id)["reply"].to_string();
        assert!(
            reply.contains(&format!("pane={}.", pane.as_str().unwrap())),
            "{name}: {reply}"
        );
    }
}

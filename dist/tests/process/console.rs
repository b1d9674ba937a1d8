//! The console in a real terminal: seeing the fleet, and acting on it.

use scripted::process::{Signal, signal};
use scripted::{Owner, Terminal, until};

/// The console at its smallest supported size, once it has drawn.
pub fn open(owner: &Owner) -> Terminal<'_> {
    let console = owner.terminal_of(80, 24, &["clankie"]);
    console.wait_for("? keys");
    console
}

/// Opens a menu with `key`, waits for it, and takes its `nth` item, counted from 1.
pub fn pick(console: &Terminal, key: &str, title: &str, nth: usize) {
    console.keys(&[key]);
    console.wait_for(title);
    console.keys(&[vec!["Down"; nth], vec!["Enter"]].concat());
}

/// Esc followed at once by another key would read as Alt and that key.
pub fn back_to_the_list(console: &Terminal) {
    console.keys(&["Escape"]);
    console.wait_for("? keys");
}

pub fn line_of(screen: &str, text: &str) -> usize {
    let found = screen.lines().position(|line| line.contains(text));
    found.unwrap_or_else(|| panic!("no {text:?} on this screen:\n{screen}"))
}

fn has_colour(console: &Terminal) -> bool {
    let ansi = console.ansi();
    let sequences = ansi.split("\x1b[").skip(1);
    let mut codes = sequences.flat_map(|it| it.split('m').next().unwrap().split(';'));
    codes.any(|code| matches!(code.parse(), Ok(30..=38 | 40..=48 | 90..=107)))
}

#[test]
fn with_no_terminal_or_with_json_it_prints_the_roster() {
    let owner = Owner::scripted();
    owner.hire("ada");
    assert!(owner.clankie(&[]).success().stdout.starts_with("NAME"));
    let json = owner.terminal_of(2000, 24, &["sh", "-c", "clankie --json; read end"]);
    json.wait_for(r#""name":"ada""#);
    assert_eq!(json.show("#{alternate_on}"), "0");
}

#[test]
fn an_empty_fleet_leads_to_a_hire_and_a_conversation_with_the_real_claude() {
    let owner = Owner::real();
    owner.folder("api");
    let console = open(&owner);
    console.wait_for("Press h to hire");
    console.keys(&["?"]);
    console.wait_for("quit; the agents keep working");
    back_to_the_list(&console);

    console.type_text("hAda\r/a\t\r\rfirst @@say:Hello\r");
    // A refusal keeps the form, and goes to the field at fault.
    console.wait_for("is not a valid name");
    console.type_text("\x15ada\r\r\r\r");
    let screen = console.wait_for("│ Hello");
    assert!(screen.contains("~/src/api"), "{screen}");

    console.keys(&["Enter"]);
    console.type_text("make it\n");
    console.paste("two\nlines @@bash");
    console.keys(&["Enter"]);
    console.wait_for("Waiting for you");
    owner.wait_for_prompt("make it\ntwo\nlines");
    back_to_the_list(&console);
    let made = owner.project().join("api/made.txt");
    assert!(!made.exists());
    pick(&console, "a", "ada asks", 1);
    until("the approved command", || made.exists());
    console.wait_for("○ idle");
}

#[test]
fn a_message_is_followed_from_queued_to_answered_or_is_cancelled_or_interrupted() {
    let owner = Owner::scripted();
    owner.hire("ada");
    let console = owner.terminal(&["clankie"]);
    console.wait_for("To ada");
    console.type_text("\rone @@gate:one\rtwo @@say:second\rthree\r");
    let screen = console.wait_until("two in the queue", |screen| {
        screen.matches("◌ queued").count() == 2 && screen.contains("● delivered")
    });
    assert!(screen.contains("+2"), "{screen}");
    back_to_the_list(&console);
    pick(&console, "c", "Cancel which message", 1);
    console.wait_for("× cancelled");
    pick(&console, "i", "Interrupt ada?", 1);
    console.wait_for("× interrupted");
    console.wait_for("✓ answered");
    console.wait_for("│ second");
    let prompts = owner.prompts();
    assert!(
        prompts.len() == 2 && prompts[1].starts_with("two"),
        "{prompts:?}"
    );
}

#[test]
fn a_seat_is_moved_only_once_confirmed_then_closed_and_resumed() {
    let owner = Owner::scripted();
    let (first, web) = (owner.hire("ada"), owner.folder("web"));
    let console = open(&owner);
    console.type_text("mnowhere\r");
    console.wait_for("Fix:");
    console.type_text("\x15web\r");
    console.wait_for("with its conversation");
    console.keys(&["Enter"]);
    console.wait_for("Choose with");
    assert_eq!(owner.seat("ada").unwrap()["seatId"], first["seatId"]);
    console.keys(&["Down", "Enter"]);
    console.wait_for("Moved ada");
    assert_eq!(owner.seat("ada").unwrap()["workingDirectory"], *web);

    pick(&console, "x", "Close ada?", 1);
    console.wait_for("r resumes it");
    assert!(owner.seats().is_empty());
    pick(&console, "r", "Resume ada in ~/src/web", 1);
    console.wait_for("Resumed ada");
    assert_eq!(owner.ask("ada", "@@say:back"), "back");
}

#[test]
fn those_who_need_the_owner_come_first_in_a_list_longer_than_the_screen() {
    let owner = Owner::scripted();
    let (api, web) = (owner.folder("api"), owner.folder("web"));
    let lead = owner.json(&["hire", "lead", "--dir", &web])["seat"].take();
    let socket = owner.binding()["socketPath"].take();
    let as_lead = |arguments: &[&str]| {
        let run = owner.json_run(arguments);
        let run = run.env("HERDR_PANE_ID", lead["paneId"].as_str().unwrap());
        run.env("HERDR_SOCKET_PATH", socket.as_str().unwrap())
            .output()
            .success();
    };
    as_lead(&["stance", "thinking", "--note", "a plan"]);
    as_lead(&["hire", "zoe", "--dir", &web]);
    for number in 1..=20 {
        owner.json(&["hire", &format!("w{number}"), "--dir", &api]);
    }
    let console = owner.terminal_of(80, 24, &["NO_COLOR=1", "clankie"]);
    let screen = console.wait_for("↓ 3 more");
    assert!(line_of(&screen, "○ w2 ") < line_of(&screen, "○ w10 "));
    console.keys(&["G"]);
    let screen = console.wait_for("by lead");
    assert!(screen.contains("thinking: a plan"), "{screen}");

    console.keys(&["g"]);
    owner.send("zoe", "@@bash");
    let screen = console.wait_for("1 needs you");
    assert!(screen.contains("▌○ w1 "), "{screen}");
    let screen = console.wait_for("Bash: touch made.txt");
    assert!(line_of(&screen, "▲ zoe") < line_of(&screen, "○ w1 "));
    console.keys(&["n"]);
    console.wait_for("To zoe");
    assert!(!has_colour(&console));
    assert!(has_colour(&open(&owner)));

    console.type_text("/w17\r");
    console.wait_until("one row", |it| it.contains("To w17") && !it.contains("w16"));
}

#[test]
fn it_shows_the_live_screen_and_lends_the_terminal_to_the_viewer() {
    let owner = Owner::scripted();
    owner.hire("ada");
    let console = owner.terminal(&["clankie"]);
    console.wait_for("To ada");
    console.type_text("\rmy draft\t");
    console.wait_for("❯");
    owner.json(&["keys", "ada", "z", "q", "z"]);
    console.wait_for("zqz");

    console.keys(&["C-o"]);
    console.wait_until("the viewer", |it| {
        it.contains("zqz") && !it.contains("my draft")
    });
    console.type_text("typed-there");
    console.wait_for("zqztyped-there");
    console.keys(&["C-b", "q"]);
    console.wait_for("my draft");
    console.type_text(" goes on");
    console.wait_for("my draft goes on");
}

#[test]
fn a_long_thread_is_read_back_to_its_start() {
    let owner = Owner::scripted();
    owner.hire("ada");
    for number in 0..55 {
        owner.send("ada", &format!("@@say:answer-{number}."));
    }
    let console = owner.terminal_of(100, 100, &["clankie"]);
    console.wait_for("│ answer-54.");
    until("the first answer", || {
        console.keys(&["PageUp"]);
        console.screen().contains("│ answer-0.")
    });
}

#[test]
fn it_reconnects_with_the_draft_intact_and_starts_nothing() {
    let owner = Owner::scripted();
    owner.hire("ada");
    let console = open(&owner);
    console.type_text("\rstill here @@say:yes");
    signal(owner.service_pid().unwrap(), Signal::KILL);
    console.wait_for("Reconnecting");
    console.keys(&["Enter"]);
    let screen = console.wait_for("Nothing was sent");
    assert!(screen.contains("still here"), "{screen}");
    assert_eq!(owner.service_pid(), None);

    owner.up();
    console.wait_for("Reconnected");
    console.keys(&["Enter"]);
    console.wait_for("│ yes");
    assert_eq!(owner.prompts().len(), 1);
}

#[test]
fn the_terminal_is_given_back_on_every_way_out_and_no_draft_is_lost() {
    let owner = Owner::scripted();
    owner.hire("ada");
    let script = r#"before=$(stty -g); sh -c 'echo $$ > pid; exec clankie'; echo "exit $?"
        [ "$before" = "$(stty -g)" ] && echo restored; cat -v"#;
    let pid = || {
        let text = std::fs::read_to_string(owner.project().join("pid")).unwrap();
        text.trim().parse().unwrap()
    };
    let ways = [
        (Ok("q"), 0),
        (Ok("C-c"), 0),
        (Err(Signal::HUP), 129),
        (Err(Signal::INT), 130),
        (Err(Signal::TERM), 143),
    ];
    for (way, code) in ways {
        let console = owner.terminal_of(80, 24, &["sh", "-c", script]);
        console.wait_for("? keys");
        console.paste("half a thought");
        console.wait_for("half a thought");
        back_to_the_list(&console);
        match way {
            Ok(key) => console.keys(&[key]),
            Err(ending) => assert!(signal(pid(), ending)),
        }
        let screen = console.wait_for("restored");
        let said = format!("Not sent to ada:\nhalf a thought\nexit {code}");
        assert!(screen.starts_with(&said), "{screen}");
        assert_eq!(console.show("#{alternate_on} #{cursor_flag}"), "0 1");
        console.paste("bare\n");
        assert!(!console.wait_for("bare").contains("200~"));
    }

    let console = owner.terminal_of(80, 24, &["sh", "-c", script]);
    console.wait_for("? keys");
    for (columns, rows) in [(1, 1), (12, 4), (40, 9), (71, 3), (80, 24)] {
        console.resize(columns, rows);
        console.type_text("?qh\x03x\x03\r\x03");
    }
    console.type_text("\rsurvived");
    console.wait_for("│ survived");
    console.close();
    until("the console to end with its terminal", || {
        !scripted::process::is_alive(pid())
    });

    let shell = owner.terminal_of(80, 24, &["bash", "--norc"]);
    shell.type_text("clankie\r");
    shell.wait_for("? keys");
    shell.type_text("\rkept\x1a");
    shell.wait_for("Stopped");
    assert_eq!(shell.show("#{alternate_on}"), "0");
    shell.type_text("fg\r");
    shell.wait_for("│ kept");
}

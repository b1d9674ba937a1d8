//! Programs find it a good terminal.

use scripted::{Owner, install, until};

use super::{LEFT, click, command, find, mouse, open, run, start_agent, wait_for_row};

#[test]
fn colours_wide_characters_and_scrollback_come_through() {
    let owner = Owner::builder().env("NO_COLOR", "1").build();
    let window = open(&owner, &[]);
    run(
        &window,
        r"printf '\033[38;2;1;2;3m日本\033[m😀e%s|\n' ́",
        "日本😀e\u{301}|",
    );
    assert!(window.ansi().contains("\x1b[38;2;1;2;3m日本"));

    run(&window, "seq -f 'row %g.' 200", "row 200.");
    for _ in 0..10 {
        mouse(&window, 64, (LEFT + 5, 5), 'M');
    }
    let screen = window.wait_for("↑ 30/");
    assert!(screen.contains("row 140.") && !screen.contains("row 200."));
    command(&window, "PageUp");
    window.wait_for("row 100.");
    window.keys(&["C-b"]);
    window.wait_for("row 200.");
}

#[test]
fn a_program_gets_the_reports_and_keys_that_it_asks_for() {
    let owner = Owner::scripted();
    let window = open(&owner, &[]);
    let modes = r"\033[?1000h\033[?1006h\033[?1004h\033[?2004h\033[>1u";
    run(
        &window,
        &format!("clear; stty raw -echo; printf '{modes}on%s' :; cat -uv"),
        "on:",
    );
    click(&window, (LEFT + 4, 7));
    window.paste("two\nlines");
    window.type_text("\x1b[13;2uA\x02\x02\x1b[O");
    window.wait_for("on:^[[<0;5;7M^[[<0;5;7m^[[200~two\n");
    window.wait_for("lines^[[201~^[[13;2uA^[[98;5u^[[O");
    window.type_text("\x1b[I");
    window.wait_for("^[[O^[[I");

    // The click that brings the focus back is not the program's.
    command(&window, "-");
    window.wait_for("^[[I^[[O");
    click(&window, (LEFT + 4, 7));
    window.wait_for("^[[I^[[O^[[I");
    window.type_text(".");
    window.wait_for("^[[I^[[O^[[I.");
}

#[test]
fn a_program_is_told_the_outer_terminals_colours() {
    let owner = Owner::scripted();
    let outer = owner.terminal(&["sh", "-c", "read _; exec herdr-fork"]);
    outer.tmux(&["set-option", "-p", "window-style", "fg=#102030,bg=#fafbfc"]);
    outer.keys(&["Enter"]);
    outer.wait_for(super::READY);
    run(
        &outer,
        r"stty raw -echo; printf '\033]11;?\007'; cat -uv",
        "rgb:fafa/fbfb/fcfc",
    );
}

#[test]
fn vim_edits_and_less_pages() {
    let [vim, less] = ["vim", "less"].map(|name| install::require(name).display().to_string());
    let owner = Owner::scripted();
    let file = owner.write(
        "src/notes",
        (1..=300)
            .map(|n| format!("line {n}.\n"))
            .collect::<String>(),
    );
    let window = open(&owner, &[]);
    run(
        &window,
        &format!("{vim} -u NONE -N -c 'set mouse=a ttymouse=sgr showmode' notes"),
        "line 38.",
    );
    click(&window, find(&window, "line 7."));
    window.keys(&["Down", "i"]);
    window.wait_for("-- INSERT --");
    window.paste("é日 ");
    window.wait_for("é日 line 8.");
    until("the cursor", || {
        window.show("#{cursor_x},#{cursor_y}") == format!("{},8", LEFT + 4)
    });
    window.resize(120, 50);
    window.wait_for("line 48.");
    window.keys(&["Escape"]);
    window.wait_until("normal mode", |screen| !screen.contains("INSERT"));
    window.type_text(":wq\r");
    window.wait_for("-u NONE");
    assert!(
        std::fs::read_to_string(file)
            .unwrap()
            .contains("\né日 line 8.\n")
    );

    run(&window, &format!("{less} notes"), "line 48.");
    mouse(&window, 65, (LEFT + 5, 5), 'M');
    window.wait_for("line 51.");
    window.keys(&["G"]);
    window.wait_for("(END)");
    window.keys(&["q"]);
    window.wait_for("-u NONE");
}

fn converse(kind: &str, arguments: &[&str], dialog: &str) {
    let owner = Owner::real();
    let window = open(&owner, &[]);
    start_agent(&owner, "ada", kind, arguments);
    window.keys(&["C-b", "w", "2"]);
    window.wait_for("for shortcuts");
    owner.model().cue("second", "@@bash @@say:FINISHED");
    window.type_text("First 日本");
    window.wait_for("First 日本");
    window.type_text("\x1b[13;2u");
    window.paste("second line");
    window.wait_for("second line");
    window.keys(&["Enter"]);
    window.wait_for_dialog(dialog);
    wait_for_row(&window, "ada", "blocked");
    assert!(owner.prompts()[0].contains("First 日本\nsecond line"));

    window.resize(100, 36);
    until("the resize", || {
        super::list(&owner, "pane", "scroll")[1]["viewport_rows"] == 35
    });
    window.keys(&["Enter"]);
    window.wait_for("FINISHED");
    wait_for_row(&window, "ada", "idle");
    assert!(owner.project().join("made.txt").exists());
}

#[test]
fn the_real_harnesses_take_shift_enter_a_paste_and_an_answer_to_a_dialog() {
    converse("claude", &[], "Do you want to proceed?");
    converse("codex", &["--no-daemon"], "Would you like to run");
}

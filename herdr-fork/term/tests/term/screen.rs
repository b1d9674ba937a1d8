use std::path::Path;
use std::process::Command;

use herdr_term::{Mouse, Read, Rows, Size};

use crate::{ALL, STYLED, UNWRAPPED, screen, visible};

#[test]
fn a_size_too_small_for_a_wide_character_is_clamped() {
    let mut screen = screen(0, 0, "日本");
    assert_eq!(screen.size(), Size { rows: 1, cols: 2 });
    screen.resize(Size { rows: 3, cols: 1 });
    assert_eq!((screen.faults(), &*screen.read(ALL)), (0, "日\n本\n"));
}

#[test]
fn kitty_keys_survive_5000_pushes_and_belong_to_one_screen() {
    let mut screen = screen(2, 10, &"\x1b[>1u".repeat(5000));
    assert!(screen.modes().kitty_keys && screen.faults() == 0);
    screen.feed(b"\x1b[?u\x1b[?1049h\x1b[?u\x1b[?1049l\x1b[<9999u\x1b[?u");
    assert_eq!(screen.take_replies(), b"\x1b[?1u\x1b[?0u\x1b[?0u");
}

#[test]
fn synchronized_output_shows_at_its_end_or_when_given_up() {
    let mut screen = screen(2, 20, "old\x1b[?2026h\rnew");
    assert!(screen.mid_frame() && screen.frame_deadline().is_some());
    assert_eq!(visible(&screen), "old\n");
    screen.feed(b"\x1b[?2026l\x1b[?2026h\rlast");
    assert_eq!(visible(&screen), "new\n");
    screen.end_frame();
    assert_eq!((screen.mid_frame(), &*visible(&screen)), (false, "last\n"));
}

#[test]
fn output_that_stops_inside_a_sequence_is_mid_frame() {
    for cut in ["\x1b", "\x1b[3", "\x1b]0;ti", "\x1bPq", "\x1b("] {
        assert!(screen(2, 10, cut).mid_frame(), "{cut:?}");
    }
    assert!(!screen(2, 10, "\x1b[3m\x1b]0;t\x1b\\\x1b(B").mid_frame());
}

#[test]
fn title_directory_state_and_clipboard_are_reported() {
    let mut screen = screen(
        2,
        10,
        "\x1b]0;✳ a;b\x07\x1b]7;file://localhost/a%20b/%C3%A9\x1b\\",
    );
    screen.feed(b"\x1b]7501;state=blocked:app=codex\x1b\\\x1b]7;file://elsewhere.invalid/x\x07\x1b]52;c;aGk=\x07");
    assert_eq!(screen.title(), "✳ a;b");
    assert_eq!(screen.reported_cwd(), Some(Path::new("/a b/é")));
    assert_eq!(screen.reported_state(), Some("blocked"));
    assert_eq!(screen.take_clipboard().as_deref(), Some("hi"));
    screen.feed(b"\x1b[22t\x1b]2;vim\x07\x1b[23t");
    assert_eq!((screen.title(), &*visible(&screen)), ("✳ a;b", ""));
}

#[test]
fn a_directory_reported_with_this_machines_name_is_taken() {
    let uname = Command::new("uname").arg("-n").output().unwrap();
    let host = String::from_utf8(uname.stdout).unwrap();
    let screen = screen(2, 10, &format!("\x1b]7;file://{}/src\x07", host.trim()));
    assert_eq!(screen.reported_cwd(), Some(Path::new("/src")));
}

#[test]
fn queries_are_answered_in_order() {
    let mut screen = screen(
        5,
        30,
        "ab\x1b[6n\x1b[>0q\x1b]11;?\x07\x1b[?2026$p\x1b[18t\x1b[c",
    );
    assert_eq!(
        String::from_utf8(screen.take_replies()).unwrap(),
        "\x1b[1;3R\x1bP>|herdr-fork\x1b\\\x1b]11;rgb:0000/0000/0000\x07\x1b[?2026;2$y\x1b[8;5;30t\x1b[?6c"
    );
}

#[test]
fn modes_follow_the_program() {
    let mut screen = screen(
        2,
        10,
        "main\x1b[?2004h\x1b[?1002;1006h\x1b[?47h\x1b[?25l\x1b[6 q",
    );
    let modes = screen.modes();
    assert!(modes.bracketed_paste && modes.alt_screen && modes.sgr_mouse);
    assert_eq!(modes.mouse, Mouse::Drags);
    assert_eq!((screen.cursor().visible, screen.cursor().style), (false, 6));
    screen.feed(b"\x1b[?47l");
    assert_eq!(visible(&screen), "main\n");
}

#[test]
fn history_keeps_styles_wide_characters_and_marks() {
    let screen = screen(
        1,
        20,
        "\x1b[1;31mred\x1b[m 日e\u{301}\x1b[48;2;1;2;3m \x1b[m\r\nend",
    );
    assert_eq!(
        screen.read(STYLED),
        "\x1b[0m\x1b[1m\x1b[38;5;1mred\x1b[0m 日e\u{301}\x1b[0m\x1b[48;2;1;2;3m \x1b[0m\r\nend\r\n"
    );
    let line = screen.line(-1).unwrap();
    let glyphs: Vec<_> = line.glyphs().map(|g| (g.text, g.width)).skip(4).collect();
    assert_eq!(glyphs, [("日", 2), ("e\u{301}", 1), (" ", 1)]);
}

#[test]
fn a_cluster_has_one_cell_on_the_screen_and_in_the_history() {
    for (cluster, width) in [
        ("👨\u{200d}👩\u{200d}👧", 2),
        ("👍🏽", 2),
        ("☝🏽", 2),
        ("⚠\u{fe0f}", 2),
        ("⚠", 1),
        ("a\u{fe0f}", 1),
        ("1\u{fe0f}\u{20e3}", 2),
        ("🏳\u{fe0f}\u{200d}🌈", 2),
        ("❤\u{fe0f}\u{200d}🔥", 2),
        ("🇩🇪", 2),
        (
            "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
            2,
        ),
        ("e\u{301}", 1),
        ("कु", 1),
        ("कि", 2),
        ("क्ष्मी", 2),
        ("\u{1112}\u{1161}\u{11ab}", 2),
    ] {
        let mut screen = screen(1, 9, &format!("{cluster}{cluster}|\r\n{cluster}{cluster}|"));
        assert_eq!(screen.cursor().col, 2 * width + 1, "{cluster}");
        assert_eq!(herdr_term::cluster_width(cluster), width, "{cluster}");
        screen.resize(Size { rows: 1, cols: 7 });
        for row in [-1, 0] {
            let line = screen.line(row).unwrap();
            let glyphs: Vec<_> = line.glyphs().map(|g| (g.text, g.width)).collect();
            assert_eq!(glyphs, [(cluster, width), (cluster, width), ("|", 1)]);
        }
    }
}

#[test]
fn text_over_a_half_erased_wide_character_is_whole() {
    let text = |output: &str| visible(&screen(1, 6, &format!("a日\x1b[2G\x1b[X{output}")));
    assert_eq!(text("bc"), "abc\n");
    assert_eq!(text("本"), "a本\n");
}

#[test]
fn a_cluster_that_grows_wide_wraps_or_pushes_as_a_wide_character_does() {
    let text = |output| visible(&screen(2, 4, output));
    assert_eq!(text("abc⚠\u{fe0f}d"), "abc\n⚠\u{fe0f}d\n");
    assert_eq!(text("ab🇩🇪d"), "ab🇩🇪\nd\n");
    assert_eq!(text("ab\r\x1b[4h⚠\u{fe0f}"), "⚠\u{fe0f}ab\n");
    assert_eq!(text("⚠\u{fe0f}\x1b[2Gx"), " x\n");
    assert_eq!(text("\x1b[?7labc⚠\u{fe0f}"), "abc⚠\u{fe0f}\n");
    assert_eq!(screen(2, 9, "\x1b[3G🏽").cursor().col, 4);
}

#[test]
fn a_saved_screen_keeps_the_style_of_a_blank_at_the_end_of_a_row() {
    let mut saved = Vec::new();
    screen(1, 9, "\x1b[31ma ").save(&mut saved).unwrap();
    let mut copy = herdr_term::Screen::load(&mut &saved[..]).unwrap();
    copy.feed(b"b");
    assert_eq!(copy.read(STYLED), screen(1, 9, "\x1b[31ma b").read(STYLED));
}

#[test]
fn a_link_stays_with_its_text_and_out_of_reads() {
    let link = |uri: &str, text: &str| format!("\x1b]8;;{uri}\x1b\\{text}\x1b]8;;\x1b\\");
    let output = link("file:///a", "abc") + "d" + &link(&"x".repeat(3000), "e") + "\r\n";
    let mut screen = screen(1, 9, &output);
    screen.resize(Size { rows: 1, cols: 2 });
    let links = |row| -> Vec<String> {
        let line = screen.line(row).unwrap();
        line.glyphs().map(|glyph| glyph.link.to_owned()).collect()
    };
    assert_eq!(
        [-3, -2, -1].map(links).concat(),
        ["file:///a", "file:///a", "file:///a", "", ""]
    );
    assert_eq!(screen.read(STYLED), "ab\r\ncd\r\ne\r\n");
}

#[test]
fn a_recent_read_counts_blank_rows() {
    let screen = screen(5, 10, "a\r\nb");
    let recent = |rows| {
        screen.read(Read {
            rows: Rows::Recent(rows),
            ..ALL
        })
    };
    assert_eq!([recent(3), recent(4), recent(99)], ["", "b\n", "a\nb\n"]);
}

#[test]
fn history_is_rewrapped_on_resize_and_erased_on_request() {
    let mut screen = screen(1, 4, "abc日efgh\r\nend");
    assert_eq!(screen.read(ALL), "abc\n日ef\ngh\nend\n");
    screen.resize(Size { rows: 1, cols: 6 });
    assert_eq!(screen.read(ALL), "abc日e\nfgh\nend\n");
    assert_eq!(screen.read(UNWRAPPED), "abc日efgh\nend\n");
    screen.feed(b"\x1b[3J");
    assert_eq!(screen.read(ALL), "end\n");
}

#[test]
fn history_holds_the_last_10000_rows() {
    let lines: Vec<_> = (0..12_345).map(|n| n.to_string()).collect();
    let screen = screen(2, 10, &lines.join("\r\n"));
    assert_eq!(screen.read(ALL), lines[2343..].join("\n") + "\n");
}

#[test]
fn only_rows_that_leave_the_top_of_the_main_screen_are_history() {
    assert_eq!(
        screen(2, 9, "\x1b[?1049ha\r\nb\r\nc\x1b[?1049l").history_len(),
        0
    );
    assert_eq!(screen(3, 9, "\x1b[2;3r\x1b[2Ha\r\nb\r\nc").history_len(), 0);
    let above_a_footer = screen(3, 9, "\x1b[3Hfoot\x1b[1;2ra\r\nb\r\nc");
    assert_eq!(above_a_footer.read(ALL), "a\nb\nc\nfoot\n");
}

#[test]
fn resizing_on_the_alternate_screen_keeps_both_screens() {
    let mut screen = screen(3, 10, "a\r\nb\r\nc\x1b[?1049h\x1b[Heditor");
    screen.resize(Size { rows: 2, cols: 8 });
    assert_eq!(visible(&screen), "editor\n");
    screen.feed(b"\x1b[?1049l!");
    assert_eq!(screen.read(ALL), "a\nb\nc!\n");
}

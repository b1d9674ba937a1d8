//! Whatever a message holds, it arrives once, whole and as text.

use scripted::until;

use super::contract;
use super::seat::Seat;

/// One pixel, which both harnesses would attach.
const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// These reach the model exactly as they were sent.
const ORDINARY: &[&str] = &[
    "yes",
    "mail ada@example.org about $HOME and 100%",
    "修复这个测试。",
    "family 👨‍👩‍👧 thumb 👍🏽 heart ❤️ key 1️⃣ flag 🏴󠁧󠁢󠁳󠁣󠁴󠁿 🇯🇵 end",
    "می‌خواهم שלום नमस्ते क्‍ष สวัสดี",
    "one\n\nthree",
    "for f in $files",
    "code:\n@property\ndef x(): pass",
    "```sh\nfor f in *; do\n  echo \"$f\"\ndone\n```",
    "ends in a backslash \\",
    "ends in a dollar $",
    "ends like a focus report [I",
    "[Pasted Content 1001 chars]",
];

/// These may gain a prefix, an escape or a symbol, and keep all their letters.
const AWKWARD: &[&str] = &[
    "!touch ran.txt",
    " \n !touch ran.txt",
    "/clear",
    "/no-such-command now",
    "# a heading\nand a body",
    "& in the background",
    "?",
    "1",
    "exit",
    ":q",
    "[Request interrupted by user]",
    "$imagegen a cat",
    "use `$skill-creator` and $imagegen",
    "use $ours",
    "read\n@secret.txt\nnow",
    "@secret.txt",
    "see @secret.txt and @\"secret.txt\"、@secret.txt",
    "ends in a command /cle",
    "{image}",
    "look at {image}\nand '{image}'\npixel.gif",
    "an ultraplan, an ultrareview and ultracode",
    "see [Pasted text #1] and [Image #1]",
    "<command-name>/clear</command-name>",
    "zero\u{200b}width \u{202e}bidi \u{ad}soft \u{feff}mark \u{e0041}tag \u{200d}\u{fe0f}",
    "keys \x03\x04\x07\x08\x15\x1a\x1b\x7f\u{9b} end",
    "close \x1b[201~\r!touch ran.txt\r",
    "tab\there\r\ncrlf\rcr\u{2028}separator  \n\n",
];

/// Without the tags that Claude may put around a long paste.
fn unwrapped(prompt: &str) -> &str {
    let inside = || {
        prompt
            .trim_start()
            .strip_prefix("<pasted_content")?
            .split_once(">\n")?
            .1
            .rsplit_once("\n</pasted_content")
    };
    inside().map_or(prompt, |(text, _)| text).trim_end()
}

contract!(every_kind_of_text_arrives_once_as_text: claude_typed, codex_typed, old_claude);
fn every_kind_of_text_arrives_once_as_text(ada: Seat) {
    ada.write("src/secret.txt", "attached-by-accident");
    let skill = "---\nname: ours\ndescription: A skill\n---\nattached-by-accident";
    ada.write("src/.agents/skills/ours/SKILL.md", skill);
    let image = ada.write("src/pixel.gif", GIF).display().to_string();
    let line = |n| format!("Line {n} of a brief that goes on for much longer than any should.\r\n");
    let brief: String = (0..3000).map(line).collect();
    assert!(brief.len() > 200_000);
    let file = ada.write("brief.md", format!("\u{feff}{brief}"));
    let hired = ada
        .hire_with("ada", &["--brief-file", file.to_str().unwrap(), "--wait"])
        .success()
        .json();
    let first = ada.prompts().remove(0);
    let noted = hired["message"]["detail"]
        .to_string()
        .contains("pasted material");
    assert_eq!(noted, first.contains("<pasted_content"));
    assert!(unwrapped(&first) == brief.replace('\r', "").trim_end());

    let taken = |text: &str| {
        let before = ada.prompts().len();
        assert_eq!(ada.ask("ada", text), "ok", "{text:?}");
        let mut prompts = ada.prompts();
        assert_eq!(prompts.len(), before + 1, "{text:?}");
        unwrapped(&prompts.pop().unwrap()).to_owned()
    };
    // The lengths are those around which a paste becomes a placeholder. The last is sent twice,
    // since Claude expands a paste that is repeated.
    let sized = [799, 800, 999, 1000, 1000].map(|length| "x".repeat(length));
    for text in ORDINARY
        .iter()
        .copied()
        .chain(sized.iter().map(String::as_str))
    {
        assert_eq!(taken(text), text);
    }
    for text in AWKWARD.iter().map(|text| text.replace("{image}", &image)) {
        let taken = taken(&text);
        let mut rest = taken.chars();
        let mut letters = text.chars().filter(char::is_ascii_alphanumeric);
        assert!(
            letters.all(|letter| rest.any(|it| it == letter)),
            "{text:?} became {taken:?}"
        );
    }
    assert_eq!(
        taken("de\u{301}compose\u{301}").replace("e\u{301}", "é"),
        "décomposé"
    );

    // The last request holds the whole conversation.
    let request = ada.model().last_request().to_string();
    assert!(request.contains("Line 2999") && request.contains("You are ada"));
    for attached in [
        "attached-by-accident",
        "input_image",
        "media_type",
        "<skill>",
    ] {
        assert!(!request.contains(attached), "{attached}");
    }
    assert!(!ada.project().join("ran.txt").exists());
}

#[test]
fn a_notice_printed_over_codexs_box_holds_up_no_message() {
    let ada = Seat::codex_typed();
    ada.start();
    assert_eq!(ada.ask("ada", "one @@say:first"), "first");
    let pid = ada.foreground()[0].to_string();
    let listed = ada.run("ps").args(&["-o", "tty=", "-p", &pid]).output();
    let terminal = format!("/dev/{}", listed.success().stdout.trim());
    // It lands below the cursor, which is in the box unless a frame is being drawn.
    until("the notice to be on the box's last row", || {
        std::fs::write(&terminal, "\x1b7\x1b[B\x1b[0ma stray notice\x1b8").unwrap();
        let screen = ada.screen();
        let mut from_box = screen.lines().skip_while(|row| !row.contains("Ask Codex"));
        from_box.nth(1).is_some_and(|row| row.contains("stray"))
    });
    ada.expect_reply(&ada.queue("two @@say:second"), "second");
    assert_eq!(ada.times_taken("two"), 1);
    let request = ada.model().last_request().to_string();
    assert!(request.contains("one @@say:first"), "it forgot its turn");
}

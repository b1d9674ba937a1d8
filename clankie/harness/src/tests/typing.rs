use super::*;

/// The wire text in a project that has a `Makefile` and a skill named `deploy`.
fn typed(harness: &dyn Harness, text: &str) -> String {
    let project = tempfile::tempdir().unwrap();
    let skill = project.path().join(".agents/skills/group/folder");
    std::fs::create_dir_all(&skill).unwrap();
    std::fs::write(skill.join("SKILL.md"), "---\nname: \"deploy\"\n---").unwrap();
    std::fs::write(project.path().join("Makefile"), "").unwrap();
    let home = project.path().display().to_string();
    let environment = ["HOME", "CODEX_HOME"].map(|name| (name.into(), home.clone()));
    let place = Place {
        directory: project.path(),
        environment: &environment.into(),
    };
    harness.typed_text(text, &place)
}

#[test]
fn ordinary_text_is_typed_as_it_is() {
    for text in [
        "continue",
        "for f in $files",
        "Review:\n@app.route(\"/\")\n  @property\ndef x(): pass",
        "Fix it, then mail ada@example.org about $HOME and the $5 fee!",
        "修复这个测试。",
        "👨‍👩‍👧 👍🏽 ❤️ 1️⃣ 🏴󠁧󠁢󠁳󠁣󠁴󠁿 می‌خواهم",
        "```sh\nfor f in *; do echo \"$f\"; done\n```",
        "Apply this:\n@@ -1 +1 @@",
        "set icon = \"img/logo.png\";",
    ] {
        for harness in TYPED {
            assert_eq!(typed(*harness, text).trim_end(), text);
        }
    }
}

#[test]
fn what_would_act_is_made_text() {
    let both = [
        ("!rm -r x", "Message: !rm -r x "),
        ("\u{feff}/clear\r\n", "Message: /clear "),
        ("  # Title", "Message:   # Title "),
        ("Exit", "Message: Exit "),
        ("1", "Message: 1 "),
        ("a\\", "a\\ "),
        ("a\x1b[201~\rb\x03\u{9b}", "a␛[201~\nb␃<U+009B> "),
    ];
    for (text, wire) in both {
        TYPED
            .iter()
            .for_each(|harness| assert_eq!(typed(*harness, text), wire));
    }
    for (text, wire) in [
        ("see @a.txt、@\"b c\"", "see \\@a.txt、\\@\"b c\" "),
        (
            "see /a b.PNG /c.gif\nd.jpg",
            "see `/a b.PNG` `/c.gif`\n`d.jpg` ",
        ),
        ("see\n@Makefile\nnow", "see\n\\@Makefile\nnow "),
        ("an UltraPlan", "an \\UltraPlan "),
        ("see [Pasted text #1]", "see [Pasted text \\#1] "),
        (
            "a\u{200b}b\u{200d}\u{fe0f}e\u{301}",
            "a<U+200B>b<U+200D><U+FE0F>é ",
        ),
    ] {
        assert_eq!(typed(&Claude, text), wire);
    }
    for (text, wire) in [
        (
            "use $deploy, `$deploy` or $deploys",
            "use ＄deploy, `＄deploy` or $deploys ",
        ),
        ("shot.png", "Message: shot.png "),
    ] {
        assert_eq!(typed(&Codex, text), wire);
    }
}

fn draft(harness: &dyn Harness, name: &str) -> Draft {
    match input(harness, &format!("draft--{name}")) {
        Input::Draft(draft) => draft,
        other => panic!("{name}: {other:?}"),
    }
}

fn lines(count: usize) -> String {
    let lines: Vec<String> = (0..count)
        .map(|it| format!("line {it} of the text"))
        .collect();
    lines.join("\n") + " @@think:9 "
}

#[test]
fn a_box_holds_its_own_paste_and_no_other() {
    let cases: [(&dyn Harness, &str, String, String); 11] = [
        (
            &Codex,
            "lines-shaded",
            "1. one\n\n2. two\n".into(),
            "2. two\n".into(),
        ),
        (
            &Codex,
            "placeholder-shaded",
            "wörd😀 ".repeat(300),
            "wörd😀 ".repeat(301),
        ),
        (&Claude, "typed", "half typed ".into(), "typed ".into()),
        (
            &Claude,
            "put-back",
            "early @@think:9 ".into(),
            "so early @@think:9 ".into(),
        ),
        (&Claude, "wrapped", "word ".repeat(158), "word ".repeat(50)),
        (&Claude, "placeholder", lines(40), lines(41)),
        (&Claude, "put-back-long", lines(40), lines(41)),
        (
            &Claude,
            "put-back-cut",
            "word ".repeat(3000) + "@@think:9 ",
            "word ".repeat(3000),
        ),
        (&Codex, "typed", "half typed ".into(), "half ".into()),
        (&Codex, "wrapped", "word ".repeat(158), "word ".repeat(159)),
        (
            &Codex,
            "placeholder",
            "wörd😀 ".repeat(300),
            "wörd😀 ".repeat(301),
        ),
    ];
    for (harness, name, wire, other) in cases {
        let draft = draft(harness, name);
        assert!(harness.holds(&draft, &wire), "{name}: {draft:?}");
        assert!(!harness.holds(&draft, &other), "{name} holds another");
        for owners in ["x", "好"] {
            let (mut before, mut after) = (draft.clone(), draft.clone());
            before.rows[0].insert_str(0, owners);
            after.rows.last_mut().unwrap().push_str(owners);
            assert!(!harness.holds(&before, &wire), "{before:?}");
            assert!(!harness.holds(&after, &wire), "{after:?}");
        }
        assert!(!harness.holds(
            &Draft {
                shell: true,
                ..draft
            },
            &wire
        ));
    }
    for &harness in TYPED {
        assert!(draft(harness, "shell-mode").shell);
        assert!(!harness.holds(&draft(harness, "spaces"), "好 "));
    }
}

#[test]
fn codex_is_never_given_a_paste_that_could_scroll() {
    assert!(!Codex.holds(&draft(&Codex, "scrolled"), &lines(40)));
    let wire = typed(&Codex, &lines(40));
    assert_eq!(wire.chars().count(), 1001);
}

proptest::proptest! {
    #[test]
    fn no_typed_text_has_a_control_or_starts_a_command(text in "(.|[\0-\x1f!/ @$]|\\.png){0,12}") {
        for harness in TYPED {
            let wire = typed(*harness, &text);
            assert!(!wire.contains(|it: char| it.is_control() && it != '\n' && it != '\t'));
            assert!(!wire.trim_start().starts_with(['!', '/', '#', '&', '?', '@', '$']));
            assert!(wire.ends_with(' '));
        }
    }
}

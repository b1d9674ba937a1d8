//! What people and agents write stays text in the page, and Markdown becomes only what it should.

use scripted::{Engine, Owner, Pointer};
use serde_json::json;

use crate::commons::{as_seat, assert_clean, figure, in_both_browsers};

/// Markup, script, a script link, a terminal escape, and a reversal of the text.
const HOSTILE: &str =
    "\"><img src=x onerror=ran=1><script>ran=1 [x](javascript:ran=1) \x1b[31m\u{202e}";
const SHOWN: &str = "\"><img src=x onerror=ran=1><script>ran=1 [x](javascript:ran=1) ␛[31m\u{fffd}";

in_both_browsers!(names_paths_notes_messages_answers_and_dialogs_stay_text);
fn names_paths_notes_messages_answers_and_dialogs_stay_text(engine: Engine) {
    let owner = Owner::scripted();
    owner.json(&["hire", "ada", "--dir", &owner.folder(HOSTILE)]);
    owner.hire("bo");
    let note = as_seat(&owner, "ada", &["stance", "stuck", "--note", HOSTILE]);
    note.output().success();
    // Delivery would spell out the reversal, and the agent would then never say it.
    let answer = json!(HOSTILE).to_string().replace('\u{202e}', "\\u202e");
    owner.ask("ada", &format!("{HOSTILE} @@say:{answer}"));

    let page = owner.commons_in(engine);
    let assert_shown = |places: &[&str], text| {
        for place in places {
            page.wait_for_text(place, text);
        }
        assert_eq!(
            page.count(":is(main, aside, dialog) :is(img, script, a)"),
            0
        );
    };
    assert_shown(
        &[
            ".plaque h2",
            ".plaque p",
            ".bubble",
            ".row .where",
            ".row .words",
        ],
        SHOWN,
    );
    page.click(&figure("ada"));
    assert_shown(
        &[
            "#thread .where",
            ".stance",
            ".entry.note",
            ".entry.operator",
            ".entry.agent",
        ],
        SHOWN,
    );

    page.drag(Pointer::Mouse, &figure("bo"), &figure("ada"));
    assert_shown(&["dialog select"], SHOWN);
    page.press("Cancel");

    let markup = "<img src=x onerror=ran=1>";
    page.click("#hire");
    page.fill("[name=name]", markup);
    page.press("Hire");
    assert_shown(&["dialog .refusal"], markup);
    page.press("Cancel");
    owner.send("ada", &format!("@@bash:{}", json!(markup)));
    assert_shown(&[".asking pre"], markup);

    assert_eq!(page.run("return typeof ran"), "undefined");
    assert_clean(&page);
    // Were a later change to slip, the policy would stop it.
    let slip = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }";
    assert_eq!(page.run(slip), "TypeError");
}

#[test]
fn a_tree_becomes_only_the_nodes_that_it_should() {
    let owner = Owner::scripted();
    let page = owner.commons();
    let label = json!([{"kind": "text", "text": "<b>"}]);
    let url = "https://clankie.invalid/a";
    let link = format!(
        r#"<a href="{url}" title="{url}" target="_blank" rel="noopener noreferrer">&lt;b&gt;</a>"#
    );
    for (kind, text, html) in [
        ("link", url, link.as_str()),
        (
            "link",
            "javascript:x",
            r#"<span class="file">&lt;b&gt; <code>javascript:x</code></span>"#,
        ),
        ("script", "", "<span>&lt;b&gt;</span>"),
        ("list", "3", r#"<ol start="3">&lt;b&gt;</ol>"#),
    ] {
        let tree = json!([{"kind": kind, "text": text, "children": label}]);
        let script = format!(
            "return import('/commons/markdown.js').then(it => it.markdown({tree}).innerHTML)"
        );
        assert_eq!(page.run(&script), html);
    }
}

//! What people and agents write stays text in the page, and Markdown becomes only what it should.

use scripted::{Owner, Pointer};
use serde_json::json;

use crate::commons::{as_seat, assert_clean, figure};

/// Markup, script, a script link, a terminal escape, and a reversal of the text.
const HOSTILE: &str =
    "\"><img src=x onerror=ran=1><script>ran=1 [x](javascript:ran=1) \x1b[31m\u{202e}";
const SHOWN: &str = "\"><img src=x onerror=ran=1><script>ran=1 [x](javascript:ran=1) ␛[31m\u{fffd}";

#[test]
fn names_paths_notes_messages_answers_and_dialogs_stay_text() {
    let owner = Owner::scripted();
    owner.json(&["hire", "ada", "--dir", &owner.folder(HOSTILE)]);
    owner.hire("bo");
    let note = as_seat(&owner, "ada", &["stance", "stuck", "--note", HOSTILE]);
    note.output().success();
    // Delivery would spell out the reversal, and the agent would then never say it.
    let answer = json!(HOSTILE).to_string().replace('\u{202e}', "\\u202e");
    owner.ask("ada", &format!("{HOSTILE} @@say:{answer}"));

    let page = owner.commons();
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
fn markdown_becomes_only_the_nodes_that_it_should() {
    let owner = Owner::scripted();
    let page = owner.commons();
    let render = |text: &str, then: &str| {
        page.run(&format!(
            "return import('/commons/markdown.js').then(it => it.markdown({text}).{then})"
        ))
    };
    let link = |url: &str, label: &str| {
        format!(
            r#"<a href="{url}" title="{url}" target="_blank" rel="noopener noreferrer">{label}</a>"#
        )
    };
    let url = "https://clankie.invalid/a_(b)";
    for (text, html) in [
        ("# A\r\nb\r\nc\r\n\r\n---", "<h3>A</h3><p>b\nc</p><hr>"),
        (
            "**a `<b>`** *c* ~~d~~",
            "<p><strong>a <code>&lt;b&gt;</code></strong> <em>c</em> <s>d</s></p>",
        ),
        (
            "a_b_c, 2 * 3 * 4, src/*.rs, \\*x\\*",
            "<p>a_b_c, 2 * 3 * 4, src/*.rs, *x*</p>",
        ),
        (
            "```sh\n# *a*\n\n<b>",
            "<pre tabindex=\"0\"><small>sh</small><code># *a*\n\n&lt;b&gt;</code></pre>",
        ),
        (
            "3. a\n   - b\n4. c",
            "<ol start=\"3\"><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ol>",
        ),
        ("> a\n\nb", "<blockquote><p>a</p></blockquote><p>b</p>"),
        (
            "|a|b|\n|-|:-:|\n|1|2\\|3|",
            "<table><thead><tr><th>a</th><th>b</th></tr></thead><tbody><tr><td>1</td><td>2|3</td></tr></tbody></table>",
        ),
        (
            &format!("![a]({url})"),
            &format!("<p>{}</p>", link(url, "a")),
        ),
        (
            "[a](JavaScript:ran(1)) [b](data:text/html,x) [c](/v1/down)",
            "<p>[a](JavaScript:ran(1)) [b](data:text/html,x) [c](/v1/down)</p>",
        ),
    ] {
        assert_eq!(
            render(&json!(text).to_string(), "innerHTML"),
            html,
            "{text}"
        );
    }
    // The largest message, of each thing that could nest or backtrack, ends and keeps its end.
    for unit in [
        ">", "- ", "*", "**a", "[", "[a](", "`", "_a ", "|", "\n", "http://", " ",
    ] {
        let text = format!("{}.repeat(262144 / {}) + ' end'", json!(unit), unit.len());
        assert_eq!(render(&text, "textContent.slice(-3)"), "end", "{unit}");
    }
}

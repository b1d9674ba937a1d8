//! pi and OpenCode: their screens, command lines and requests.

use clankie_core::model::{DialogKind, Need};
use serde_json::json;

use super::launch::with_launch;
use super::screens::state;
use super::*;
use crate::opencode::OpenCode;
use crate::pi::Pi;

fn on<T>(ansi: &str, ask: impl Fn(&Screen) -> T) -> T {
    ask(&Screen {
        ansi,
        title: "",
        cursor: None,
    })
}

fn screen(harness: &dyn Harness, name: &str) -> String {
    fixture(harness, &format!("screens/{name}.ansi"))
}

#[test]
fn each_recorded_screen_reads_as_its_name_says() {
    for (harness, count) in [(&Pi as &dyn Harness, 7), (&OpenCode, 9)] {
        let (root, name) = (env!("CARGO_MANIFEST_DIR"), harness.name());
        let folder = format!(
            "{root}/tests/fixtures/{name}-{}/screens",
            harness.tested_version()
        );
        let files = Vec::from_iter(crate::feed::entries(folder.as_ref()));
        assert_eq!(files.len(), count);
        for file in files {
            let name = file.file_stem().unwrap().to_str().unwrap();
            let read = state(&on(&screen(harness, name), |it| harness.look(it)));
            assert!(name.starts_with(read), "{file:?}: {read}");
        }
    }
}

#[test]
fn a_dialog_of_pis_can_be_approved_only_if_its_top_shows() {
    let read = |ansi: &str| match on(ansi, |it| Pi.look(it)).input {
        Input::Dialog(dialog) => *dialog,
        other => panic!("{other:?}"),
    };
    assert_eq!(read(&screen(&Pi, "dialog--trust")).kind, DialogKind::Trust);
    let whole = screen(&Pi, "dialog--confirm");
    let dialog = read(&whole);
    let labels = Vec::from_iter(dialog.choices.iter().map(|it| &*it.label));
    assert_eq!((labels, dialog.partial), (vec!["Yes", "No"], false));
    assert!(dialog.text.contains("touch made-2.txt"));
    assert!(read(&whole[whole.rfind("touch made").unwrap()..]).partial);
}

#[test]
fn a_message_to_opencode_is_held_unless_its_box_names_the_agent() {
    let home = screen(&OpenCode, "empty--home").replace("Ask anything", "my draft");
    assert_eq!(on(&home, |it| OpenCode.mode(it)), Err(Need::Draft));
    for (name, expected) in [
        ("empty--home", Ok("Build")),
        ("empty--plan", Ok("Plan")),
        ("empty--sidebar", Ok("Build")),
        ("draft--typed", Ok("Build")),
        ("draft--shell-mode", Err(Need::Draft)),
        ("empty--narrow", Err(Need::Screen)),
        ("dialog--bash", Err(Need::Screen)),
    ] {
        let mode = on(&screen(&OpenCode, name), |it| OpenCode.mode(it));
        assert_eq!(mode, expected.map(|it| Some(it.into())), "{name}");
    }
}

#[test]
fn opencodes_plugin_is_added_to_the_owners_settings() {
    let settings = |owners: &str, model| {
        with_launch("", Path::new("/home"), |launch| {
            let environment = &[("OPENCODE_CONFIG_CONTENT".into(), owners.into())].into();
            let place = Place {
                environment,
                ..launch.place
            };
            let variables = OpenCode.variables(
                &Launch {
                    place,
                    model,
                    ..*launch
                },
                LaneKind::Native,
            );
            variables.map(|it| serde_json::from_str::<Value>(&it[0].1).unwrap())
        })
    };
    let merged = settings(r#"{"plugins": ["mine"], "share": "disabled"}"#, Some("a/b")).unwrap();
    assert_eq!(
        [&merged["plugins"][0], &merged["share"], &merged["model"]],
        ["mine", "disabled", "a/b"]
    );
    assert!(
        merged["plugins"][1]["package"]
            .as_str()
            .unwrap()
            .ends_with("/opencode")
    );
    let inherited = settings(&merged.to_string(), None).unwrap();
    assert_eq!(
        (&inherited["plugins"], inherited.get("model")),
        (&merged["plugins"], None)
    );
    assert!(
        settings("[]", None)
            .unwrap_err()
            .detail
            .contains("OPENCODE_CONFIG_CONTENT")
    );
    assert!(
        settings("", Some("big"))
            .unwrap_err()
            .fix
            .contains("PROVIDER/MODEL")
    );
}

#[test]
fn opencodes_request_has_the_whole_command_and_an_unknown_form_is_left_to_the_pane() {
    let ask = json!({"id": "per_1", "action": "shell", "resources": ["rm x"], "input": {"command": "ls; rm x", "workdir": "/etc"}});
    assert_eq!(
        OpenCode.hooked_request(&ask).unwrap().dialog.text,
        "ls; rm x\n\nworkdir: /etc"
    );
    let form = json!({"id": "frm_1", "fields": [{"type": "boolean", "description": "Sure?"}]});
    assert_eq!(OpenCode.hooked_request(&form), None);
}

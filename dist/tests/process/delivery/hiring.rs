//! A hire or a send that cannot work says why, and leaves nothing behind.

use super::seat::Seat;

#[test]
fn bad_input_fails_with_a_fix_and_leaves_no_pane() {
    let ada = Seat::claude();
    ada.start();
    std::fs::remove_file(ada.bin().join("codex")).unwrap();
    let panes = || {
        let listed = ada.fleet(&["pane", "list"]).success().json();
        listed["result"]["panes"].as_array().unwrap().len()
    };
    let before = panes();
    let oversized = "x".repeat(256 * 1024 + 1);
    let file = ada.write("big.md", &oversized);
    let cases: [(&[&str], &str); 10] = [
        (
            &["hire", "bo", "--dir", "no/such/folder"],
            "unknown_directory",
        ),
        (&["hire", "bo", "--harness", "codex"], "harness_unavailable"),
        (
            &["hire", "bo", "--harness", "nonesuch"],
            "harness_unavailable",
        ),
        (&["hire", "ada"], "name_taken"),
        (&["hire", "Not a name!"], "invalid_name"),
        (&["hire", "bo", "--brief", " \n"], "empty_message"),
        (
            &["hire", "bo", "--brief-file", file.to_str().unwrap()],
            "too_large",
        ),
        (&["send", "ada", ""], "empty_message"),
        (&["send", "ada", "-"], "too_large"),
        (&["send", "bo", "hello"], "unknown_seat"),
    ];
    for (arguments, reason) in cases {
        let failed = ada
            .json_run(arguments)
            .stdin(&oversized)
            .output()
            .exits(1)
            .json();
        assert_eq!(failed["reason"], reason, "{arguments:?}");
        for field in ["detail", "fix"] {
            assert!(
                failed[field].as_str().is_some_and(|it| !it.is_empty()),
                "{failed}"
            );
        }
    }
    // The harness itself refuses this one.
    let failed = ada
        .hire_with("bo", &["--", "--no-such-option"])
        .exits(1)
        .json();
    assert!(
        failed["detail"]
            .as_str()
            .unwrap()
            .contains("--no-such-option"),
        "{failed}"
    );

    assert_eq!((panes(), ada.seats().len()), (before, 1));
    assert_eq!(ada.ask("ada", &"y".repeat(256 * 1024)), "ok");
    assert_eq!(ada.prompts().len(), 1);
    ada.json(&["close", "ada"]);
    assert_eq!(panes(), before - 1);
}

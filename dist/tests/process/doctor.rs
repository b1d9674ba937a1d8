//! `clankie doctor`.

use std::os::unix::fs::PermissionsExt;

use scripted::Owner;
use serde_json::Value;

fn checks(report: &Value, level: &str) -> Vec<String> {
    let findings = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["level"] == level);
    let checked = findings.inspect(|it| assert_eq!(it["fix"].is_string(), level != "ok", "{it}"));
    checked
        .map(|it| it["check"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn each_finding_has_a_fix() {
    let owner = Owner::real();
    owner.up();
    let healthy = owner.json(&["doctor"]);
    for check in [
        "settings",
        "service",
        "binding",
        "claude",
        "codex",
        "hooks",
        "permissions",
        "store",
    ] {
        assert!(
            checks(&healthy, "ok").iter().any(|it| it == check),
            "{check} in {healthy}"
        );
    }
    assert!(
        checks(&healthy, "note").iter().any(|it| it == "consent"),
        "{healthy}"
    );

    std::fs::set_permissions(owner.state(), PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::remove_file(owner.state().join("bin/clankie")).unwrap();
    owner.write(owner.settings(), "[herdr\n");
    let broken = owner
        .json_run(&["doctor"])
        .env("PATH", "/nowhere")
        .output()
        .exits(1)
        .json();
    assert_eq!(
        checks(&broken, "problem"),
        ["settings", "harnesses", "hooks", "permissions"],
        "{broken}"
    );
    assert_eq!(broken["outcome"], "failed");
}

//! Consent to the Claude worker plugin, and the fallback, with a real Claude Code from before mods.

use scripted::Owner;
use serde_json::{Value, json};

use crate::crew_support::*;

pub const APPROVAL: &str = r#"{"channelsEnabled": true,
    "allowedChannelPlugins": [{"marketplace": "clankie", "plugin": "clankie-worker"}]}"#;

/// Takes the two steps of a `fix`, word for word.
fn follow(owner: &Owner, control: &Value, step: u8) {
    let fix = control["fix"].as_str().unwrap();
    if step == 1 {
        let command = fix.split('`').nth(1).unwrap();
        owner.run("sh").args(&["-c", command]).output().success();
    } else {
        let (_, approval) = fix.split_once("approve its channel in ").unwrap();
        let (file, content) = approval.split_once(": ").unwrap();
        assert!(file.starts_with(owner.root().to_str().unwrap()), "{file}");
        owner.write(file, content);
    }
}

/// Logs each hook, and each start of a channel server, that comes by way of the seat's links.
fn spy_on_hooks(owner: &Owner) -> std::path::PathBuf {
    use std::os::unix::fs::PermissionsExt;
    let (log, link) = (
        owner.root().join("calls"),
        owner.state().join("bin/clankie"),
    );
    let real = owner.bin().join("clankie");
    std::fs::remove_file(&link).unwrap();
    let script = format!("#!/bin/sh\necho $1 >> {log:?}\nexec {real:?} \"$@\"\n");
    std::fs::write(&link, script).unwrap();
    std::fs::set_permissions(link, std::fs::Permissions::from_mode(0o755)).unwrap();
    log
}

#[test]
fn the_fix_gives_consent_and_a_claude_without_channels_falls_back() {
    let owner = Owner::builder().old_claude().build();
    let hire = |name: &str| {
        let brief = format!("Brief for {name} @@say:done");
        let hired = owner.json(&["hire", name, "--brief", &brief, "--wait"]);
        assert_eq!(hired["message"]["reply"], "done");
        assert_eq!(times_taken(&owner, &format!("Brief for {name}")), 1);
        hired
    };
    let control = hire("ada")["control"].take();
    assert_eq!(control["reason"], "consent_required");
    assert_eq!(
        control["detail"],
        "clankie-worker@clankie is not installed."
    );
    owner.json(&["close", "ada"]);
    assert!(!owner.root().join("managed").exists());

    // Installed, and left enabled, but not approved: the inline plugin stands in for it.
    follow(&owner, &control, 1);
    let plugin = |verb| {
        let arguments = ["plugin", verb, "clankie-worker@clankie"];
        owner.run("claude").args(&arguments).output().success()
    };
    plugin("enable");
    let log = spy_on_hooks(&owner);
    let calls = |word: &str| std::fs::read_to_string(&log).unwrap().matches(word).count();
    let control = hire("bo")["control"].take();
    assert_eq!(control["reason"], "consent_required");
    assert!(control["detail"].to_string().contains("channelsEnabled"));
    owner.json(&["close", "bo"]);
    // SessionStart, UserPromptSubmit and Stop.
    assert_eq!((calls("seat-hook"), calls("seat-channel")), (3, 0));
    plugin("disable");

    // In auto mode another notice hides the one about channels, and only Claude's log tells.
    follow(&owner, &control, 2);
    for (name, mode) in [("cy", "default"), ("di", "auto")] {
        let file = owner.home().join(".claude/settings.json");
        let mut settings: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        settings["permissions"] = match mode {
            "auto" => json!({}),
            _ => json!({"defaultMode": mode}),
        };
        owner.write(file, settings.to_string());
        owner.write(&log, "");
        let hired = hire(name);
        let control = &hired["control"];
        assert_eq!(control["reason"], "channel_unavailable", "{hired}");
        assert!(
            control["detail"].to_string().contains("not currently"),
            "{hired}"
        );
        assert_eq!(owner.seat(name).unwrap()["seatId"], hired["seat"]["seatId"]);
        scripted::until("the channel server", || calls("seat-channel") > 0);
        let all = owner.processes().into_iter();
        let lines: String = all.map(|pid| command_line(&owner, pid)).collect();
        assert!(lines.contains("--channels plugin:clankie-worker@clankie"));
        assert!(!lines.contains("development-channels") && !lines.contains("--plugin-dir"));
        owner.json(&["close", name]);
        assert_eq!((calls("seat-hook"), calls("seat-channel")), (3, 1));
    }
}

#[test]
fn consent_is_read_from_the_seats_own_folders_as_users_save_them() {
    let owner = Owner::builder().faults("no-channels").build();
    let (config, managed) = (
        owner.home().join("other claude"),
        owner.home().join("policy"),
    );
    let trust = std::fs::read(owner.home().join(".claude.json")).unwrap();
    owner.write(config.join(".claude.json"), trust);
    let variables = [
        format!("--env=CLAUDE_CONFIG_DIR={}", config.display()),
        format!("--env=CLANKIE_MANAGED_SETTINGS_DIR={}", managed.display()),
    ];
    let says = |expected: &str| {
        let control = owner.json(&["hire", "ada", &variables[0], &variables[1]])["control"].take();
        owner.json(&["close", "ada"]);
        assert!(
            control["detail"].to_string().contains(expected),
            "{control}"
        );
        control
    };
    let install = |record: Value| {
        let file = json!({"version": 2, "plugins": {"clankie-worker@clankie": [record]}});
        owner.write(
            config.join("plugins/installed_plugins.json"),
            file.to_string(),
        );
    };
    let fix = says("is not installed")["fix"].to_string();
    assert!(fix.contains("other claude") && fix.contains("policy/managed-settings.json"));
    install(json!({"scope": "project", "projectPath": owner.folder("elsewhere")}));
    says("another project");
    install(json!({"scope": "user"}));
    says("channelsEnabled");

    let base = managed.join("managed-settings.json");
    owner.write(&base, "{\"channelsEnabled\": true,}");
    says("managed-settings.json is not valid JSON");
    owner.write(&base, "\u{feff}{\r\n\"channelsEnabled\": true\r\n}\r\n");
    owner.write(managed.join("managed-settings.d/10.json~"), APPROVAL);
    says("allowedChannelPlugins");
    owner.write(managed.join("managed-settings.d/10.json"), APPROVAL);
    let other = r#"{"allowedChannelPlugins": [{"marketplace": "m", "plugin": "p"}]}"#;
    owner.write(managed.join("managed-settings.d/20.json"), other);
    // With consent, it is Claude that says no.
    assert_eq!(says("Claude says")["reason"], "channel_unavailable");
    let off = r#"{"channelsEnabled": false}"#;
    owner.write(managed.join("managed-settings.d/30.json"), off);
    says("channelsEnabled");
}

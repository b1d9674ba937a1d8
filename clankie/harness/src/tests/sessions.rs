//! A process's conversation is its own, in a home that holds others.

use std::fs;
use std::io::Read;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::*;

/// A process that has run `script` in `home`, and lives until it is waited for.
fn holder(home: &Path, script: &str) -> Child {
    // macOS hides the environment of its own shells.
    let node = clankie_local::paths::find_program("node", &std::env::var("PATH").unwrap()).unwrap();
    let script = format!("{script}; exec \"$0\" -e 'console.log(); process.stdin.resume()'");
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &script]).arg(node);
    shell.env_clear().env("HOME", home).current_dir(home);
    let mut child = (shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    child
}

#[test]
fn a_rollout_that_codex_only_reads_is_not_its_conversation() {
    let home = tempfile::tempdir().unwrap();
    let [own, other] = ["1", "2"].map(|digit| digit.repeat(36));
    for id in [&own, &other] {
        let rollout = home.path().join(format!("rollout-{id}.jsonl"));
        fs::write(rollout, "{\"payload\":{}}\n").unwrap();
    }
    let reads = format!("exec 5<rollout-{other}.jsonl");
    let writes = format!("{reads} 6>>rollout-{own}.jsonl");
    let edited = format!("exec 6>>rollout-{own}_{other}.jsonl");
    for (script, expected) in [
        (reads, None),
        (writes, Some(own.clone())),
        (edited, Some(own)),
    ] {
        let mut codex = holder(home.path(), &script);
        assert_eq!(
            Codex.session(codex.id()).map(|it| it.conversation.id),
            expected
        );
        codex.wait().unwrap();
    }
}

#[test]
fn the_report_of_an_earlier_claude_with_the_same_id_is_ignored() {
    let home = tempfile::tempdir().unwrap();
    let mut claude = holder(home.path(), "true");
    let reports = home.path().join(".claude/sessions");
    fs::create_dir_all(&reports).unwrap();
    let found = |report: serde_json::Value| {
        let file = reports.join(format!("{}.json", claude.id()));
        fs::write(file, report.to_string()).unwrap();
        Claude.session(claude.id()).map(|it| it.conversation.id)
    };
    let stale = json!({"sessionId": "old", "cwd": "/", "procStart": "1", "startedAt": 1});
    assert_eq!(found(stale), None);
    let undated = json!({"sessionId": "new", "cwd": "/"});
    assert_eq!(found(undated).as_deref(), Some("new"));
    claude.wait().unwrap();
}

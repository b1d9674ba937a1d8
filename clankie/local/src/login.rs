//! What the owner's login files do, found with no terminal, no input and a time limit.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::herdr::bundled::PANE_VARIABLES;
use crate::paths::is_executable;

const TIME_LIMIT: Duration = Duration::from_secs(15);
/// Login files start a multiplexer unless they find that they are in one.
const PRETENCES: [(&str, &str); 5] = [
    ("TMUX", "clankie"),
    ("STY", "clankie"),
    ("ZELLIJ", "0"),
    ("HERDR_ENV", "1"),
    ("TERM", "xterm-256color"),
];
const OUTPUT: &str = "CLANKIE_FOUND";
/// A shell sets these for itself.
const OF_THE_SHELL: [&str; 6] = ["_", "PWD", "OLDPWD", "SHLVL", "PS1", OUTPUT];

/// Each variable that the login files set, or with None unset.
pub type Changes = BTreeMap<String, Option<String>>;

pub fn shell() -> PathBuf {
    let named = std::env::var_os("SHELL").map(PathBuf::from);
    named
        .filter(|it| is_executable(it))
        .unwrap_or_else(|| "/bin/sh".into())
}

/// The files start with those of this process's variables that it `keeps`. The error says what they
/// did instead of finishing.
pub async fn changes(directory: &Path, keeps: impl Fn(&str) -> bool) -> Result<Changes, String> {
    let before = starting_variables(keeps);
    let listed = run("exec /usr/bin/env -0", directory, &before).await?;
    let after: BTreeMap<_, _> = listed
        .split('\0')
        .filter_map(|it| it.split_once('='))
        .collect();
    if after.is_empty() {
        return Err("ended the shell, or started another program in its place".into());
    }
    let kept = |name: &str| {
        before
            .get(std::ffi::OsStr::new(name))
            .map(|it| it.to_string_lossy())
    };
    let set = after
        .iter()
        .filter(|(name, value)| kept(name).as_deref() != Some(**value));
    let unset = before
        .keys()
        .filter_map(|it| it.to_str())
        .filter(|it| !after.contains_key(it));
    let mut changes: Changes = set
        .map(|(name, value)| (name.to_string(), Some(value.to_string())))
        .collect();
    changes.extend(unset.map(|name| (name.to_owned(), None)));
    changes.retain(|name, _| {
        let plain = name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || it == '_');
        plain && !OF_THE_SHELL.contains(&name.as_str()) && !PANE_VARIABLES.contains(&name.as_str())
    });
    Ok(changes)
}

/// The names of the shell's aliases.
pub async fn aliases() -> Vec<String> {
    let listed = run("alias", Path::new("/"), &starting_variables(|_| true))
        .await
        .unwrap_or_default();
    let name = |line: &str| {
        Some(
            line.trim_start_matches("alias ")
                .split(['=', ' '])
                .next()?
                .to_owned(),
        )
    };
    listed.lines().filter_map(name).collect()
}

fn starting_variables(keeps: impl Fn(&str) -> bool) -> BTreeMap<OsString, OsString> {
    let own = std::env::vars_os().filter(|(name, _)| {
        !PANE_VARIABLES.iter().any(|it| name == it) && keeps(&name.to_string_lossy())
    });
    own.chain(PRETENCES.map(|(name, value)| (name.into(), value.into())))
        .collect()
}

/// The output goes to a file: login files print too, and may leave a daemon holding a pipe.
async fn run(
    line: &str,
    directory: &Path,
    variables: &BTreeMap<OsString, OsString>,
) -> Result<String, String> {
    let failed = |error| format!("could not be read: {error}");
    let output = tempfile::NamedTempFile::new().map_err(failed)?;
    let mut command = Command::new(shell());
    command.args(["-l", "-i", "-c", &format!("{line} >> \"${OUTPUT}\"")]);
    command
        .env_clear()
        .envs(variables)
        .env(OUTPUT, output.path());
    command
        .current_dir(directory)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    crate::detach::without_terminal(&mut command);
    let mut child = tokio::process::Command::from(command)
        .spawn()
        .map_err(failed)?;
    if tokio::time::timeout(TIME_LIMIT, child.wait())
        .await
        .is_err()
    {
        if let Some(group) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        return Err(format!("did not finish in {} s", TIME_LIMIT.as_secs()));
    }
    let bytes = tokio::fs::read(output.path()).await.map_err(failed)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

//! Facts about the owner's other processes. A process that has gone, or that is not the owner's,
//! gives `None` or nothing.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

mod redraw;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

pub use redraw::ask_for_redraw;
pub use system::{
    executable, files_being_written, has_terminal, is_another_users_connection, is_namesake,
    is_stopped, outlive_login, parent, processes, started,
};

/// A process, its parent, and so on up.
pub fn lineage(pid: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(pid), |&pid| (pid != 1).then(|| parent(pid))?)
}

/// The leader of a process's group, which a shell or `seat-run` started as one job.
pub fn leader(pid: u32) -> Option<u32> {
    let pid = rustix::process::Pid::from_raw(pid.try_into().ok()?)?;
    rustix::process::getpgid(Some(pid))
        .ok()?
        .as_raw_pid()
        .try_into()
        .ok()
}

/// Whether a process runs a `clankie`, of whichever release.
pub fn is_clankie(pid: u32) -> bool {
    executable(pid).is_some_and(|it| it.ends_with("clankie"))
}

pub fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid)
        .ok()
        .and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|it| 128 + it));
    code.and_then(|it| it.try_into().ok()).unwrap_or(1)
}

/// What a process noted of itself. [`is_namesake`] tells whether it was an earlier one that had
/// the same id.
pub struct Stamp<'a> {
    /// Its start, in the system's own terms.
    pub start: Option<&'a str>,
    /// A time at which it was running, from 1970.
    pub millisecond: Option<u64>,
}

/// The variables that a process was started with.
pub struct Environment(Vec<u8>);

impl Environment {
    pub fn of(pid: u32) -> Option<Self> {
        system::environment(pid).map(Self)
    }

    pub fn all(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.0.split(|&byte| byte == 0).filter_map(|entry| {
            let at = entry
                .iter()
                .position(|&byte| byte == b'=')
                .filter(|&at| at > 0)?;
            Some((
                OsStr::from_bytes(&entry[..at]).into(),
                OsStr::from_bytes(&entry[at + 1..]).into(),
            ))
        })
    }

    /// The value of `name`, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.0
            .split(|&byte| byte == 0)
            .find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
            .filter(|value| !value.is_empty())
            .map(|value| OsStr::from_bytes(value).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::path::Path;
    use std::process::{Child, Command, Stdio};

    use super::*;

    /// A process that has run `script` in `home`, and lives until it is waited for.
    fn holder(home: &Path, script: &str, variables: &[(&str, &str)]) -> Child {
        // macOS hides the environment of its own shells.
        let node = crate::paths::find_program("node", &std::env::var("PATH").unwrap()).unwrap();
        let script = format!("{script}; exec \"$0\" -e 'console.log(); process.stdin.resume()'");
        let mut child = Command::new("/bin/sh")
            .args(["-c", &script])
            .arg(node)
            .env_clear()
            .env("HOME", home)
            .envs(variables.iter().copied())
            .current_dir(home)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.read_line(&mut String::new()).unwrap();
        child
    }

    #[test]
    fn reads_a_live_process_and_nothing_of_a_dead_one() {
        let folder = tempfile::tempdir().unwrap();
        let held = folder.path().canonicalize().unwrap().join("held open");
        let read = held.with_file_name("only read");
        std::fs::write(&read, "").unwrap();
        let script = "exec 5>'held open' 6<'only read'";
        let variables = [("HOME_TOO", "no"), ("HOME", "/a=b"), ("EMPTY", "")];
        let mut child = holder(folder.path(), script, &variables);
        let pid = child.id();

        assert_eq!(parent(pid), Some(std::process::id()));
        let age = jiff::Timestamp::now().duration_since(started(pid).unwrap());
        assert!((0..60).contains(&age.as_secs()), "{age}");
        let written = files_being_written(pid);
        assert!(written.contains(&held) && !written.contains(&read));
        let environment = Environment::of(pid).unwrap();
        assert_eq!(environment.get("HOME"), Some("/a=b".into()));
        assert_eq!(environment.get("EMPTY"), None);
        let ours = std::env::current_exe().unwrap().canonicalize().unwrap();
        assert_eq!(executable(std::process::id()), Some(ours));

        child.wait().unwrap();
        assert_eq!((parent(pid), executable(pid)), (None, None));
        assert!(files_being_written(pid).is_empty());
    }
}

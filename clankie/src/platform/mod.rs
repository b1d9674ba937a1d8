//! Facts about the owner's other processes. A process that has gone, or that is not the owner's,
//! gives `None` or nothing.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

pub use system::{executable, open_files, parent};

/// The variables that a process was started with.
pub struct Environment(Vec<u8>);

impl Environment {
    pub fn of(pid: u32) -> Option<Self> {
        system::environment(pid).map(Self)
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
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn reads_a_live_process_and_nothing_of_a_dead_one() {
        let folder = tempfile::tempdir().unwrap();
        let held = folder.path().canonicalize().unwrap().join("held open");
        let mut child = Command::new("/bin/sh")
            .args(["-c", r#"exec 5>"$0"; echo ready; read line"#])
            .arg(&held)
            .env_clear()
            .envs([("HOME_TOO", "no"), ("HOME", "/a=b"), ("EMPTY", "")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        output.read_line(&mut String::new()).unwrap();
        let pid = child.id();

        assert_eq!(parent(pid), Some(std::process::id()));
        assert!(open_files(pid).contains(&held));
        let environment = Environment::of(pid).unwrap();
        assert_eq!(environment.get("HOME"), Some("/a=b".into()));
        assert_eq!(environment.get("EMPTY"), None);
        let ours = std::env::current_exe().unwrap().canonicalize().unwrap();
        assert_eq!(executable(std::process::id()), Some(ours));

        child.wait().unwrap();
        assert_eq!((parent(pid), executable(pid)), (None, None));
        assert!(open_files(pid).is_empty());
    }
}

//! A seat's app-server, which must not outlive its pane.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

/// Leads the server's process group. When its input closes, which even SIGKILL of the bridge does,
/// it removes the sockets and kills that group, and the process named on the last line it read.
const GUARD: &str = r#"trap '' HUP TERM; while read -r line; do tui=$line; done
command -p rm -rf "$0"; kill -s KILL $tui 2>/dev/null; kill -s KILL 0"#;
/// In the middle of a turn the server would wait for its end.
const EXIT_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Server {
    process: Child,
    guard: Child,
    folder: PathBuf,
}

impl Server {
    /// In a group of its own, so that the pane's foreground holds one Codex.
    pub fn start(program: &str, arguments: &[String], folder: &Path) -> io::Result<Self> {
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD]).arg(folder).process_group(0);
        let guard = guard
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let mut server = Command::new(program);
        server
            .arg("app-server")
            .args(arguments)
            .arg("--listen")
            .arg(super::address(&socket(folder)));
        server.process_group(guard.id().unwrap_or_default() as i32);
        server
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(folder.join("log"))?);
        Ok(Self {
            process: server.spawn()?,
            guard,
            folder: folder.to_owned(),
        })
    }

    /// Has the guard end the TUI too, which a wrapper that is killed would leave behind.
    pub async fn guard_tui(&mut self, pid: u32) {
        if let Some(input) = &mut self.guard.stdin {
            let _ = input.write_all(format!("{pid}\n").as_bytes()).await;
        }
    }

    /// Returns when it exits, with the last thing that it said.
    pub async fn exited(&mut self) -> String {
        let _ = self.process.wait().await;
        let log = std::fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        let last = log.trim_end().lines().next_back();
        last.unwrap_or("it said nothing").to_owned()
    }

    pub async fn stop(mut self) {
        if let Some(group) = self.guard.id().and_then(|id| Pid::from_raw(id as i32)) {
            let _ = kill_process_group(group, Signal::TERM);
        }
        let _ = tokio::time::timeout(EXIT_TIMEOUT, self.process.wait()).await;
        // This closes its input.
        let _ = self.guard.wait().await;
        let _ = self.process.wait().await;
    }
}

pub fn socket(folder: &Path) -> PathBuf {
    folder.join("server")
}

//! Starting and stopping the service.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use clankie_api::failure::{Attempt, Failure, Reason, Result};
use clankie_api::model::{Empty, ServiceStatus};
use clankie_api::operations::ReadStatus;
use clankie_local::paths::current_clankie;
use rustix::process::{Pid, Signal, kill_process};

use super::{Client, unreachable};

/// How long a service gets to start or stop.
const PATIENCE: Duration = Duration::from_secs(20);
const TICK: Duration = Duration::from_millis(3);

impl Client {
    /// Starts the service unless it is running.
    pub async fn ensure(&self) -> Result<()> {
        match super::connection::open(&self.paths.socket()).await {
            Ok(connection) => {
                self.spare.keep(connection);
                Ok(())
            }
            // Codex's sandbox forbids sockets. A service started in there would be as confined.
            Err(error) if error.raw_os_error() == Some(libc::EPERM) => Err(Failure::new(
                Reason::SystemError,
                "a sandbox keeps this command from reaching Clankie's service",
                "ask the owner's permission to run it outside the sandbox",
            )),
            Err(_) => self.start(&current_clankie()?).await,
        }
    }

    /// Starts `program` as the service unless one is running. Of many callers, one does.
    pub async fn start(&self, program: &Path) -> Result<()> {
        self.paths.create()?;
        let turn =
            File::create(self.paths.state.join("start.lock")).trying_to("open the start lock")?;
        turn.lock().trying_to("take the start lock")?;
        // A service that holds its lock and does not answer is on its way up or down.
        let begun = Instant::now();
        while self.service_pid().is_some() {
            if self.answers() {
                return Ok(());
            }
            if begun.elapsed() > PATIENCE {
                return Err(Failure {
                    fix: "run `clankie restart`".to_owned(),
                    ..unreachable("it is stuck")
                });
            }
            tokio::time::sleep(TICK).await;
        }
        let mut command = clankie_local::detach::command(program, &self.paths.log("service"))?;
        command
            .args(["serve", "--json"])
            .env_remove(clankie_local::worker::MARK)
            .env_remove(clankie_local::worker::PORT)
            .env_remove(clankie_local::worker::WORKTREE)
            .env("CLANKIE_STATE_HOME", &self.paths.state_home);
        let mut middle = command
            .stdout(Stdio::piped())
            .spawn()
            .trying_to("start the service")?;
        // The service prints one line: its status once it serves, or why it cannot.
        let mut line = String::new();
        if let Some(output) = middle.stdout.take() {
            BufReader::new(output)
                .read_line(&mut line)
                .trying_to("hear from the service")?;
        }
        middle.wait().trying_to("start the service")?;
        if serde_json::from_str::<ServiceStatus>(&line).is_ok() {
            return Ok(());
        }
        Err(serde_json::from_str(&line).unwrap_or_else(|_| {
            Failure::new(
                Reason::ServiceUnreachable,
                "the service did not start",
                "`clankie logs` may say why",
            )
        }))
    }

    /// Stops the service, if one runs, and returns once it is gone. The fleet is not touched.
    pub async fn stop(&self) -> Result<()> {
        let (begun, mut asked) = (Instant::now(), None);
        // Another command may start a new service as soon as this one has gone.
        while let Some(pid) = self
            .service_pid()
            .filter(|&pid| asked.is_none_or(|asked| Some(asked) == pid))
        {
            let overdue = begun.elapsed() > PATIENCE / 2;
            if let Some(pid) = pid.filter(|_| asked.is_none() || overdue) {
                let _ = kill_process(pid, if overdue { Signal::KILL } else { Signal::TERM });
                let _ = kill_process(pid, Signal::CONT);
                asked = Some(pid);
            }
            if begun.elapsed() > PATIENCE {
                let fix = format!(
                    "end the process that holds {}",
                    self.paths.service_lock().display()
                );
                return Err(Failure::new(
                    Reason::SystemError,
                    "the service does not stop",
                    fix,
                ));
            }
            tokio::time::sleep(TICK).await;
        }
        Ok(())
    }

    pub async fn status(&self) -> Result<ServiceStatus> {
        match self.call::<ReadStatus>(&Empty {}).await {
            Err(failure) if failure.reason == Reason::ServiceUnreachable => {
                Ok(ServiceStatus::default())
            }
            status => status,
        }
    }

    /// Whether a service runs whose socket is gone.
    pub fn is_cut_off(&self) -> bool {
        self.service_pid().is_some() && !self.answers()
    }

    fn answers(&self) -> bool {
        UnixStream::connect(self.paths.socket()).is_ok()
    }

    /// None if no service holds the lock; else its pid, once it has written that.
    fn service_pid(&self) -> Option<Option<Pid>> {
        let file = File::open(self.paths.service_lock()).ok()?;
        matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
            .then(|| Pid::from_raw(std::io::read_to_string(&file).ok()?.parse().ok()?))
    }
}

//! `clankie seat-run`: the first process of a hired seat's pane, in place of a shell.
//!
//! It runs the harness as the terminal's foreground job, and never reads the terminal. So nothing
//! that is meant for the agent can be run, whenever the harness stops or exits.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use clankie_core::failure::{Attempt, Failure, Reason, Result};
use clankie_local::detach;
use clankie_local::platform::{self, Environment};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, waitpid};

use super::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Pass on only these variables, and those that every seat gets
    #[arg(long, value_delimiter = ',')]
    only: Option<Vec<OsString>>,
    /// Gets the harness's process id
    pid_file: PathBuf,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Args {
    /// Once the harness has started, it does not return: the service closes the pane, after
    /// reading what the harness last said.
    pub fn run(self) -> Result<Exit> {
        refuse_agents(std::os::unix::process::parent_id())?;
        let mut command = Command::new(&self.command[0]);
        if let Some(only) = &self.only {
            let is_kept = |name: &OsString| {
                only.contains(name) || clankie_harness::survives(&name.to_string_lossy())
            };
            command
                .env_clear()
                .envs(std::env::vars_os().filter(|(name, _)| is_kept(name)));
        }
        let started = detach::in_foreground(command.args(&self.command[1..])).spawn();
        // A harness that could not start is reported as a process that has gone.
        let pid = started.as_ref().map_or(0, |it| it.id());
        let noted = || {
            std::fs::write(&self.pid_file, format!("{pid}\n"))
                .trying_to("note the harness's process")
        };
        match started {
            Ok(child) => {
                noted()?;
                attend(Pid::from_child(&child));
                detach::take_terminal();
                println!("\r\n[exited]");
            }
            Err(error) => {
                detach::take_terminal();
                println!("cannot run {}: {error}", self.command[0].display());
                noted()?;
            }
        }
        // Nothing that still names the harness is left in the list of processes.
        let _ = Command::new("sleep").arg(i32::MAX.to_string()).exec();
        loop {
            std::thread::park();
        }
    }
}

/// Returns when the job has ended. Ctrl-Z has no shell to go back to, so it is undone at once.
fn attend(job: Pid) {
    while let Ok(Some((_, status))) = retry_on_intr(|| waitpid(Some(job), WaitOptions::UNTRACED)) {
        match status.stopping_signal() {
            Some(signal) if signal == Signal::STOP.as_raw() => {}
            Some(_) => drop(kill_process_group(job, Signal::CONT)),
            None => return,
        }
    }
}

/// For the commands that run a program of their caller's choice. It also knows an agent that was
/// started by hand, which has no mark.
pub fn refuse_agents(from: u32) -> Result<()> {
    let is_agent = |pid| {
        let Some(variables) = Environment::of(pid) else {
            return false;
        };
        let program = platform::executable(pid).unwrap_or_default();
        let is_harness = |part: &std::ffi::OsStr| {
            let stem = std::path::Path::new(part).file_stem().unwrap_or_default();
            clankie_harness::ALL.iter().any(|it| stem == it.name())
        };
        variables.get(clankie_local::worker::MARK).is_some()
            || variables.get("HERDR_PANE_ID").is_some()
                && program.iter().rev().take(3).any(is_harness)
    };
    match platform::lineage(from).any(is_agent) {
        true => Err(Failure::new(
            Reason::OwnerOnly,
            "an agent may not start a program through Clankie",
            "use `clankie hire`",
        )),
        false => Ok(()),
    }
}

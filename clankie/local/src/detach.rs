//! Starting a program that outlives the terminal, pane or process group that asked for it.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};

use clankie_core::failure::{Attempt, Result};

use crate::paths::sibling;

/// A command that runs `program` through `clankie detach`, with its stderr appended to `log`.
/// It exits as soon as the program has started.
pub fn command(program: &Path, log: &Path) -> Result<Command> {
    let log = File::options().create(true).append(true).open(log);
    let mut command = Command::new(sibling("clankie")?);
    command
        .arg("detach")
        .arg(program)
        .current_dir("/")
        .stdin(Stdio::null());
    command.stderr(log.trying_to("open a log file")?);
    Ok(command)
}

/// The middle of the double fork: a new session, whose only child is left to init.
pub fn run(program: &Path, arguments: &[OsString]) -> Result<()> {
    rustix::process::setsid().trying_to("start a session")?;
    // A pipe or lock that the caller's shell left open must not be held for days.
    close_fds::set_fds_cloexec(3, &[]);
    let started = Command::new(program).args(arguments).spawn();
    started
        .map(drop)
        .trying_to(format_args!("start {}", program.display()))
}

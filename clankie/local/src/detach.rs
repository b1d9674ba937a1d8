//! Sessions and terminals: starting a program apart from those that asked for it.

#![allow(unsafe_code, reason = "these calls have no safe form")]

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use clankie_core::failure::{Attempt, Result};

/// A command that leaves `program` to init, with its stderr appended to `log`. The child that it
/// spawns exits as soon as the program has started.
pub fn command(program: &Path, log: &Path) -> Result<Command> {
    let log = File::options().create(true).append(true).open(log);
    let mut command = Command::new(program);
    command
        .current_dir("/")
        .stderr(log.trying_to("open a log file")?);
    without_terminal(&mut command);
    let orphan = || {
        // SAFETY: this process has one thread, and both calls are async-signal-safe.
        match unsafe { libc::fork() } {
            0 => Ok(()),
            -1 => Err(io::Error::last_os_error()),
            _ => unsafe { libc::_exit(0) },
        }
    };
    // SAFETY: as above.
    unsafe { command.pre_exec(orphan) };
    Ok(command)
}

/// Makes this process the terminal's foreground job again, as a shell does when its job has ended.
pub fn take_terminal() {
    // SAFETY: ignoring a signal runs no handler. A background job may not ask otherwise.
    unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
    let _ = rustix::termios::tcsetpgrp(rustix::stdio::stdin(), rustix::process::getpgrp());
}

/// Has a command own the terminal from its first instruction.
pub fn in_foreground(command: &mut Command) -> &mut Command {
    let take = || {
        rustix::process::setpgid(None, None)?;
        take_terminal();
        // bash leaves these ignored when it is replaced from a start-up file.
        for signal in [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
            // SAFETY: this installs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        Ok(())
    };
    // SAFETY: all of these calls are async-signal-safe.
    unsafe { command.pre_exec(take) }
}

/// Gives a command a session of its own, and no input.
pub fn without_terminal(command: &mut Command) {
    let leave = || {
        // A pipe or lock that the caller's shell left open must not be held for days.
        close_fds::set_fds_cloexec(3, &[]);
        Ok(rustix::process::setsid().map(drop)?)
    };
    // SAFETY: both calls are async-signal-safe.
    unsafe { command.stdin(Stdio::null()).pre_exec(leave) };
}

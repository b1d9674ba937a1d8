//! System calls with no safe wrapper, and what Linux and macOS do differently.
#![allow(unsafe_code, reason = "these calls have no safe form")]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, Rlimit, setrlimit};

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
#[cfg(target_os = "linux")]
mod vfork;

pub use system::process_cwd;
pub(crate) use system::{argv, children_of, end_of, environment, name, pids};

/// Starts the command as the leader of a session on this terminal, and gives its id.
pub(crate) fn start(mut command: Command, terminal: OwnedFd) -> io::Result<u32> {
    command.stdin(terminal.try_clone()?);
    command.stdout(terminal.try_clone()?).stderr(terminal);
    // SAFETY: the hook makes only async-signal-safe calls and allocates nothing.
    Ok(unsafe { command.pre_exec(become_leader) }.spawn()?.id())
}

/// As [`start`], for [`crate::Terminal::spawn_plain`].
pub(crate) fn start_plain(
    mut command: Command,
    terminal: OwnedFd,
    open_files: Rlimit,
) -> io::Result<u32> {
    #[cfg(target_os = "linux")]
    if std::path::Path::new(command.get_program()).is_absolute() {
        return vfork::start(&command, &terminal, open_files);
    }
    // SAFETY: the hook makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, open_files)?)) };
    start(command, terminal)
}

/// Makes this process lead a session whose terminal is its standard input, with no signal ignored.
fn become_leader() -> io::Result<()> {
    for signal in 1..32 {
        // SAFETY: restores a default; it only fails, harmlessly, for SIGKILL and SIGSTOP.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    rustix::process::setsid()?;
    Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
}

pub(crate) fn host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().to_vec()
}

// These three can answer 0, for a kernel thread or another namespace, which rustix's `Pid` cannot hold.
pub(crate) fn foreground_group(master: &OwnedFd) -> Option<u32> {
    // SAFETY: takes no pointer.
    positive(unsafe { libc::tcgetpgrp(master.as_raw_fd()) })
}

pub(crate) fn group_of(pid: u32) -> Option<u32> {
    // SAFETY: takes no pointer.
    positive(unsafe { libc::getpgid(pid as libc::pid_t) })
}

pub(crate) fn session_of(pid: u32) -> Option<u32> {
    // SAFETY: takes no pointer.
    positive(unsafe { libc::getsid(pid as libc::pid_t) })
}

fn positive(id: libc::pid_t) -> Option<u32> {
    (id > 0).then_some(id as u32)
}

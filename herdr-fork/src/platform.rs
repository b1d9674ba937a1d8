//! Limits, sessions and descriptors: the only `unsafe` in this crate.

#![allow(unsafe_code, reason = "these calls have no safe form")]

use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, setsid};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

/// The limit on open files, as this process found it and as it is now.
#[derive(Clone, Copy)]
pub struct FileLimit {
    original: Rlimit,
    pub raised: usize,
}

impl FileLimit {
    pub fn raise() -> Self {
        let original = getrlimit(Resource::Nofile);
        // macOS reports no hard limit, yet can refuse anything above its OPEN_MAX.
        for wanted in [65_536, 10_240] {
            let current = Some(original.maximum.map_or(wanted, |hard| hard.min(wanted)));
            if current <= original.current
                || setrlimit(
                    Resource::Nofile,
                    Rlimit {
                        current,
                        ..original
                    },
                )
                .is_ok()
            {
                break;
            }
        }
        let raised = getrlimit(Resource::Nofile)
            .current
            .unwrap_or(u64::MAX)
            .min(1 << 20) as usize;
        Self { original, raised }
    }

    pub fn original(self) -> Rlimit {
        self.original
    }

    /// The soft limit that panes get.
    pub fn for_panes(&mut self) -> &mut Option<u64> {
        &mut self.original.current
    }

    /// Programs that use `select`, or close every possible descriptor, suffer under a raised limit.
    pub fn restore_in(self, command: &mut Command) {
        // SAFETY: the hook makes one system call, and allocates nothing.
        unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, self.original)?)) };
    }
}

/// Lets the command outlive the terminal, process group or pane that starts it. The child exits
/// at once, and the program runs in a grandchild.
pub fn detach(command: &mut Command) {
    // SAFETY: the hook makes only async-signal-safe calls, and allocates nothing.
    unsafe {
        command.pre_exec(|| match libc::fork() {
            -1 => Err(std::io::Error::last_os_error()),
            0 => Ok(setsid().map(drop)?),
            _ => libc::_exit(0),
        })
    };
}

pub fn register(fd: Arc<OwnedFd>) -> std::io::Result<AsyncFd<Arc<OwnedFd>>> {
    // SAFETY: the `Arc` keeps this very descriptor open for as long as it is registered.
    Ok(unsafe { AsyncFd::register(fd) }?)
}

pub fn register_readable(fd: Arc<OwnedFd>) -> std::io::Result<AsyncFd<Arc<OwnedFd>>> {
    // SAFETY: as in `register`.
    Ok(unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?)
}

/// Starts the command in a session of its own, with these descriptors open under the same numbers.
pub fn bequeath(command: &mut Command, descriptors: Vec<RawFd>) {
    // SAFETY: the hook makes only async-signal-safe calls, and allocates nothing.
    unsafe {
        command.pre_exec(move || {
            for fd in &descriptors {
                check(libc::fcntl(*fd, libc::F_SETFD, 0))?;
            }
            Ok(setsid().map(drop)?)
        })
    };
}

/// Takes a descriptor that came by [`bequeath`].
pub fn inherited(fd: RawFd) -> std::io::Result<OwnedFd> {
    // SAFETY: every descriptor that this process opens or has taken closes on exec, so one above
    // the standard three that does not has no owner yet.
    unsafe {
        if fd < 3 || check(libc::fcntl(fd, libc::F_GETFD))? & libc::FD_CLOEXEC != 0 {
            return Err(std::io::Error::other(format!(
                "descriptor {fd} was not inherited"
            )));
        }
        check(libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC))?;
        Ok(OwnedFd::from_raw_fd(fd))
    }
}

/// Glibc keeps what is freed in the middle of its heap, unless it is asked.
pub fn trim_heap() {
    // SAFETY: takes no pointer.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0)
    };
}

fn check(result: libc::c_int) -> std::io::Result<libc::c_int> {
    match result {
        -1 => Err(std::io::Error::last_os_error()),
        _ => Ok(result),
    }
}

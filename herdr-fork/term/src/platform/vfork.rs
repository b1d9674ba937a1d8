//! Starting a program on Linux in a time that does not grow with this process's memory.
//!
//! `std` forks if a child needs a controlling terminal, and `posix_spawn` cannot set a limit. So
//! the child shares our memory until it has called `execve`, while this thread sleeps.

use std::collections::BTreeMap;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::{env, io, ptr};

use rustix::process::{Pid, Resource, Rlimit, WaitOptions, chdir, setrlimit, waitpid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

const STACK_WORDS: usize = 4096;

/// All that the child needs, made beforehand since it may not allocate.
struct Plan<'a> {
    arguments: Vec<*const c_char>,
    variables: Vec<*const c_char>,
    folder: Option<CString>,
    terminal: &'a OwnedFd,
    open_files: Rlimit,
    failure: Option<io::Error>,
}

/// Returns the child's id. The command's program is a path, and is not looked for on `PATH`.
pub fn start(command: &Command, terminal: &OwnedFd, open_files: Rlimit) -> io::Result<u32> {
    let text = |it: &OsStr| CString::new(it.as_bytes());
    let arguments = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let arguments = arguments.map(text).collect::<Result<Vec<_>, _>>()?;
    let variables = variables(command)?;
    let folder = command.get_current_dir().map(|it| text(it.as_os_str()));
    let mut plan = Plan {
        arguments: pointers(&arguments),
        variables: pointers(&variables),
        folder: folder.transpose()?,
        terminal,
        open_files,
        failure: None,
    };
    let mut stack = vec![0_u128; STACK_WORDS + arguments.len()];
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the stack and the plan outlive the child's use of them, since `clone` returns only
    // once it has called `execve` or ended. With signals blocked, no handler of ours runs in it.
    let pid = unsafe {
        let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), before.as_mut_ptr());
        let top = stack.as_mut_ptr_range().end.cast();
        let pid = libc::clone(child, top, flags, (&raw mut plan).cast());
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), ptr::null_mut());
        pid?
    };
    match plan.failure {
        None => Ok(pid.as_raw_pid() as u32),
        Some(failure) => {
            let _ = waitpid(Some(pid), WaitOptions::empty());
            Err(failure)
        }
    }
}

/// This process's, with the command's changes.
fn variables(command: &Command) -> io::Result<Vec<CString>> {
    let mut all = BTreeMap::from_iter(env::vars_os());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => all.insert(name.into(), value.into()),
            None => all.remove(name),
        };
    }
    let pairs = all.iter();
    pairs
        .map(|(name, value)| {
            Ok(CString::new(
                [name.as_bytes(), value.as_bytes()].join(&b'='),
            )?)
        })
        .collect()
}

fn pointers(texts: &[CString]) -> Vec<*const c_char> {
    let texts = texts.iter().map(|it| it.as_ptr());
    texts.chain([ptr::null()]).collect()
}

extern "C" fn child(plan: *mut c_void) -> c_int {
    // SAFETY: `start` passes its plan, and sleeps until this is over.
    let plan = unsafe { &mut *plan.cast::<Plan>() };
    plan.failure = plan.carry_out().err();
    127
}

impl Plan<'_> {
    /// Returns only if it failed.
    fn carry_out(&self) -> io::Result<()> {
        dup2_stdin(self.terminal)?;
        dup2_stdout(self.terminal)?;
        dup2_stderr(self.terminal)?;
        self.folder.as_deref().map(chdir).transpose()?;
        setrlimit(Resource::Nofile, self.open_files)?;
        super::become_leader()?;
        // SAFETY: both lists end in a null pointer, and `start` keeps their texts.
        unsafe {
            let mut none = MaybeUninit::uninit();
            libc::sigemptyset(none.as_mut_ptr());
            libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), ptr::null_mut());
            libc::execvpe(
                self.arguments[0],
                self.arguments.as_ptr(),
                self.variables.as_ptr(),
            );
        }
        Err(io::Error::last_os_error())
    }
}

#![allow(unsafe_code, reason = "these calls have no safe form")]

use std::ffi::{CStr, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::null_mut;

use super::Stamp;

/// From `<sys/proc_info.h>`: the flavour, and the size of its `vnode_fdinfowithpath`, which starts
/// with the descriptor's flags and ends in the path.
const PROC_PIDFDVNODEPATHINFO: c_int = 2;
const VNODE_FDINFO_SIZE: usize = 1200;
const FWRITE: u32 = 2;

/// The path that the process was started from.
pub fn executable(pid: u32) -> Option<PathBuf> {
    let mut path = [0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the buffer is as long as the call is told.
    let length =
        unsafe { libc::proc_pidpath(pid as c_int, path.as_mut_ptr().cast(), path.len() as u32) };
    (length > 0).then(|| OsStr::from_bytes(&path[..length as usize]).into())
}

fn info(pid: u32) -> Option<libc::proc_bsdinfo> {
    let size = size_of::<libc::proc_bsdinfo>() as c_int;
    // SAFETY: the struct holds only integers, and is as long as the call is told.
    let (written, info) = unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let buffer = (&raw mut info).cast();
        let written = libc::proc_pidinfo(pid as c_int, libc::PROC_PIDTBSDINFO, 0, buffer, size);
        (written, info)
    };
    (written == size).then_some(info)
}

pub fn parent(pid: u32) -> Option<u32> {
    Some(info(pid)?.pbi_ppid).filter(|&parent| parent != 0)
}

pub fn processes() -> Vec<u32> {
    let mut pids = vec![0u32; 1 << 16];
    let size = size_of_val(&pids[..]) as c_int;
    // SAFETY: the buffer is as long as the call is told.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size) };
    pids.truncate(count.max(0) as usize);
    pids
}

pub fn has_terminal(pid: u32) -> bool {
    info(pid).is_some_and(|it| it.e_tdev != u32::MAX)
}

pub fn is_stopped(pid: u32) -> bool {
    info(pid).is_some_and(|it| it.pbi_status == libc::SSTOP)
}

unsafe extern "C" {
    static mut bootstrap_port: u32;
    static mach_task_self_: u32;
    fn bootstrap_get_root(from: u32, root: *mut u32) -> c_int;
    fn bootstrap_look_up_per_user(
        root: u32,
        service: *const libc::c_char,
        user: u32,
        found: *mut u32,
    ) -> c_int;
    fn task_set_special_port(task: u32, which: c_int, port: u32) -> c_int;
}

/// Moves this process, and so its children, from its login's bootstrap context to its user's. The
/// first ends at logout, and takes DNS and user look-up with it. Returns whether it has.
pub fn outlive_login() -> bool {
    const TASK_BOOTSTRAP_PORT: c_int = 4;
    let (mut root, mut users) = (0, 0);
    // SAFETY: each pointer is to a port that the call may write, and the service calls this once,
    // before it starts a thread.
    unsafe {
        let moved = bootstrap_get_root(bootstrap_port, &raw mut root) == 0
            && bootstrap_look_up_per_user(root, std::ptr::null(), libc::getuid(), &raw mut users)
                == 0
            && task_set_special_port(mach_task_self_, TASK_BOOTSTRAP_PORT, users) == 0;
        if moved {
            bootstrap_port = users;
        }
        moved
    }
}

pub fn started(pid: u32) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(info(pid)?.pbi_start_tvsec.try_into().ok()?).ok()
}

/// This system keeps the time of day at which each process began.
pub fn is_namesake(pid: u32, stamp: &Stamp) -> bool {
    let times = stamp.millisecond.zip(info(pid));
    times.is_some_and(|(millisecond, info)| millisecond / 1000 < info.pbi_start_tvsec)
}

pub fn files_being_written(pid: u32) -> Vec<PathBuf> {
    let pid = pid as c_int;
    let each = size_of::<libc::proc_fdinfo>();
    // SAFETY: with no buffer, the call only reports the size that it needs.
    let size = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, null_mut(), 0) };
    let blank = libc::proc_fdinfo {
        proc_fd: 0,
        proc_fdtype: 0,
    };
    let mut descriptors = vec![blank; size.max(0) as usize / each];
    let size = (descriptors.len() * each) as c_int;
    let buffer = descriptors.as_mut_ptr().cast();
    // SAFETY: the buffer is as long as the call is told.
    let written = unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, buffer, size) };
    descriptors.truncate(written.max(0) as usize / each);
    descriptors
        .iter()
        .filter(|descriptor| descriptor.proc_fdtype == libc::PROX_FDTYPE_VNODE as u32)
        .filter_map(|descriptor| written_path(pid, descriptor.proc_fd))
        .collect()
}

fn written_path(pid: c_int, descriptor: c_int) -> Option<PathBuf> {
    let mut info = [0u8; VNODE_FDINFO_SIZE];
    let (buffer, size) = (info.as_mut_ptr().cast(), info.len() as c_int);
    // SAFETY: the buffer is as long as the call is told.
    let written =
        unsafe { libc::proc_pidfdinfo(pid, descriptor, PROC_PIDFDVNODEPATHINFO, buffer, size) };
    let path = &info[VNODE_FDINFO_SIZE - libc::MAXPATHLEN as usize..];
    let path = CStr::from_bytes_until_nul(path).ok()?;
    let flags = u32::from_ne_bytes(*info.first_chunk()?);
    (written == size && flags & FWRITE != 0).then(|| OsStr::from_bytes(path.to_bytes()).into())
}

pub fn environment(pid: u32) -> Option<Vec<u8>> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as c_int];
    // `kern.argmax`, the most that arguments and environment can take together.
    let mut size = 1 << 20;
    let mut area = vec![0u8; size];
    let buffer = area.as_mut_ptr().cast();
    // SAFETY: the name and the buffer are as long as the call is told.
    if unsafe { libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut size, null_mut(), 0) } != 0 {
        return None;
    }
    // The area holds the count of arguments, the executable's path, padding, the arguments, and
    // then the environment.
    let (count, strings) = area[..size].split_first_chunk()?;
    let entries: Vec<&[u8]> = strings
        .split(|&byte| byte == 0)
        .skip(1)
        .skip_while(|padding| padding.is_empty())
        .skip(u32::from_ne_bytes(*count) as usize)
        .collect();
    Some(entries.join(&0))
}

/// Whether the TCP connection from the first port was made by another user. `lsof` shows only this
/// user's processes, of which the service is one.
pub fn is_another_users_connection([from, _]: [u16; 2]) -> bool {
    let mut lsof = std::process::Command::new("/usr/sbin/lsof");
    let listed = lsof
        .args(["-nPt", &format!("-iTCP@127.0.0.1:{from}")])
        .output();
    listed.is_ok_and(|it| {
        String::from_utf8_lossy(&it.stdout).trim() == std::process::id().to_string()
    })
}

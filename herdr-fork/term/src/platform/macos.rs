use std::ffi::{OsString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr;

use rustix::event::kqueue::{Event, EventFilter, EventFlags, ProcessEvents, kevent, kqueue};
use rustix::io::{Errno, Result};
use rustix::process::Pid;

/// # Safety
/// `T` must be the plain C structure that `flavor` fills.
unsafe fn info<T>(pid: u32, flavor: c_int) -> Option<T> {
    let mut value = MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as c_int;
    // SAFETY: the buffer has `size` bytes, and is used only if all were filled.
    unsafe {
        let filled = libc::proc_pidinfo(pid as c_int, flavor, 0, value.as_mut_ptr().cast(), size);
        (filled == size).then(|| value.assume_init())
    }
}

fn bsd_info(pid: u32) -> Option<libc::proc_bsdinfo> {
    // SAFETY: the flavor and the structure match.
    unsafe { info(pid, libc::PROC_PIDTBSDINFO) }
}

fn until_nul(text: &[c_char]) -> Vec<u8> {
    let bytes = text.iter().map(|c| *c as u8);
    bytes.take_while(|byte| *byte != 0).collect()
}

/// `list` fills a buffer of so many bytes and returns how many pids it wrote. With none, it counts.
fn listed(list: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<u32> {
    let mut pids = vec![0u32; list(ptr::null_mut(), 0).max(0) as usize + 64];
    let bytes = size_of_val(&pids[..]) as c_int;
    let count = list(pids.as_mut_ptr().cast(), bytes);
    pids.truncate(count.max(0) as usize);
    pids.retain(|pid| *pid != 0);
    pids
}

pub fn pids() -> Vec<u32> {
    // SAFETY: `listed` passes a buffer with its size.
    listed(|buffer, bytes| unsafe { libc::proc_listallpids(buffer, bytes) })
}

pub fn children_of(pid: u32) -> Vec<u32> {
    // SAFETY: `listed` passes a buffer with its size.
    listed(|buffer, bytes| unsafe { libc::proc_listchildpids(pid as libc::pid_t, buffer, bytes) })
}

pub fn name(pid: u32) -> Option<String> {
    Some(String::from_utf8_lossy(&until_nul(&bsd_info(pid)?.pbi_comm)).into_owned())
}

pub fn argv(pid: u32) -> Vec<String> {
    started_with(pid).0
}

pub fn environment(pid: u32) -> Vec<String> {
    started_with(pid).1
}

/// The arguments and the environment.
fn started_with(pid: u32) -> (Vec<String>, Vec<String>) {
    let mut query = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as c_int];
    // ARG_MAX: a smaller buffer is given the end of the area and not its start.
    let mut area = vec![0u8; 1 << 20];
    let mut size = area.len();
    let buffer = area.as_mut_ptr().cast();
    // SAFETY: `query` has three entries and the buffer `size` bytes.
    if unsafe { libc::sysctl(query.as_mut_ptr(), 3, buffer, &mut size, ptr::null_mut(), 0) } != 0 {
        return Default::default();
    }
    // The count, the executable's path, padding, and then the arguments.
    let Some((count, rest)) = area[..size].split_first_chunk() else {
        return Default::default();
    };
    let strings = rest.split(|byte| *byte == 0).skip(1);
    let mut strings = strings
        .skip_while(|text| text.is_empty())
        .map(|text| String::from_utf8_lossy(text).into_owned());
    let count = u32::from_ne_bytes(*count) as usize;
    let argv = strings.by_ref().take(count).collect();
    (argv, strings.take_while(|text| !text.is_empty()).collect())
}

/// The working directory of a process.
pub fn process_cwd(pid: u32) -> Option<PathBuf> {
    // SAFETY: the flavor and the structure match.
    let paths: libc::proc_vnodepathinfo = unsafe { info(pid, libc::PROC_PIDVNODEPATHINFO) }?;
    let path = until_nul(paths.pvi_cdir.vip_path.as_flattened());
    (!path.is_empty()).then(|| OsString::from_vec(path).into())
}

/// A descriptor that turns readable when a process ends.
pub fn end_of(pid: u32) -> Result<OwnedFd> {
    let (queue, pid) = (kqueue()?, Pid::from_raw(pid as i32).ok_or(Errno::INVAL)?);
    let filter = EventFilter::Proc {
        pid,
        flags: ProcessEvents::EXIT,
    };
    let change = Event::new(filter, EventFlags::ADD, ptr::null_mut());
    let none: &mut [Event] = &mut [];
    // SAFETY: the event names no descriptor.
    unsafe { kevent(&queue, &[change], none, None) }?;
    Ok(queue)
}

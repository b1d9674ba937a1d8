use std::fs;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

fn read(pid: u32, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn pids() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}

pub fn children_of(pid: u32) -> Vec<u32> {
    // Each thread has children of its own.
    let threads = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists
        .split_whitespace()
        .filter_map(|pid| pid.parse().ok())
        .collect()
}

pub fn name(pid: u32) -> Option<String> {
    Some(read(pid, "comm")?.trim_end().to_owned())
}

pub fn argv(pid: u32) -> Vec<String> {
    let line = read(pid, "cmdline").unwrap_or_default();
    line.split_terminator('\0').map(str::to_owned).collect()
}

pub fn environment(pid: u32) -> Vec<String> {
    let pairs = read(pid, "environ").unwrap_or_default();
    pairs.split_terminator('\0').map(str::to_owned).collect()
}

/// The working directory of a process.
pub fn process_cwd(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// A descriptor that turns readable when a process ends.
pub fn end_of(pid: u32) -> Result<OwnedFd> {
    pidfd_open(
        Pid::from_raw(pid as i32).ok_or(Errno::INVAL)?,
        PidfdFlags::empty(),
    )
}

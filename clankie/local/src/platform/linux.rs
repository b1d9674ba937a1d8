use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::Stamp;

/// The path that the process was started from. An update may have replaced the file since.
pub fn executable(pid: u32) -> Option<PathBuf> {
    let link = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    let path = link.as_os_str().as_bytes();
    Some(OsStr::from_bytes(path.strip_suffix(b" (deleted)").unwrap_or(path)).into())
}

/// A field of `stat`, numbered as in proc(5).
fn stat<T: std::str::FromStr>(pid: u32, field: usize) -> Option<T> {
    // One read, where `fs::read` would take six for a file that tells no size.
    let mut stat = [0; 1024];
    let length = File::open(format!("/proc/{pid}/stat"))
        .ok()?
        .read(&mut stat)
        .ok()?;
    let stat = String::from_utf8_lossy(&stat[..length]);
    // The name before the fields may itself hold spaces and brackets.
    let (_, fields) = stat.rsplit_once(')')?;
    fields.split_ascii_whitespace().nth(field - 3)?.parse().ok()
}

pub fn parent(pid: u32) -> Option<u32> {
    let parent = stat(pid, 4)?;
    (parent != 0).then_some(parent)
}

pub fn processes() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|it| it.file_name().to_str()?.parse().ok())
        .collect()
}

pub fn has_terminal(pid: u32) -> bool {
    stat::<i64>(pid, 7).is_some_and(|it| it != 0)
}

pub fn is_stopped(pid: u32) -> bool {
    stat(pid, 3) == Some('T')
}

/// Nothing of a process ends with its login here.
pub fn outlive_login() -> bool {
    true
}

pub fn started(pid: u32) -> Option<Timestamp> {
    let uptime = fs::read_to_string("/proc/uptime").ok()?;
    let uptime: f64 = uptime.split(' ').next()?.parse().ok()?;
    // The kernel reports in hundredths of a second, whatever its own tick is.
    let age = uptime - stat::<f64>(pid, 22)? / 100.0;
    Some(Timestamp::now() - SignedDuration::try_from_secs_f64(age).ok()?)
}

/// Only the ticks count, since this system's time of boot moves when its clock is set.
pub fn is_namesake(pid: u32, stamp: &Stamp) -> bool {
    let ticks: Option<u64> = stamp.start.and_then(|ticks| ticks.parse().ok());
    ticks.is_some() && ticks != stat(pid, 22)
}

pub fn files_being_written(pid: u32) -> Vec<PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter();
    descriptors
        .flatten()
        .filter_map(|entry| {
            let link = entry.ok()?.path();
            let path = fs::read_link(&link).ok().filter(|it| it.is_absolute())?;
            // The link's own mode is the descriptor's, which may have been reused meanwhile.
            let writes = !link.symlink_metadata().ok()?.permissions().readonly();
            (writes && fs::read_link(&link).ok()? == path).then_some(path)
        })
        .collect()
}

pub fn environment(pid: u32) -> Option<Vec<u8>> {
    let (mut file, mut all) = (
        File::open(format!("/proc/{pid}/environ")).ok()?,
        Vec::with_capacity(8192),
    );
    file.read_to_end(&mut all).ok().map(|_| all)
}

/// Whether the TCP connection from the first port to the second was made by a user who is neither
/// this one nor root.
pub fn is_another_users_connection(ports: [u16; 2]) -> bool {
    let ends = ports.map(|it| format!(":{it:04X}"));
    let trusted = [0, rustix::process::getuid().as_raw()].map(|it| it.to_string());
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs::read_to_string);
    let mut sockets = tables.iter().flatten().flat_map(|it| it.lines());
    sockets.any(|line| match Vec::from_iter(line.split_whitespace())[..] {
        [_, from, to, _, _, _, _, user, ..] => {
            from.ends_with(&ends[0]) && to.ends_with(&ends[1]) && !trusted.contains(&user.into())
        }
        _ => false,
    })
}

//! Finding, measuring and ending the processes of a scratch owner.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process, kill_process_group};

pub(crate) use platform::start_mark;
pub use platform::{parent, usage};

fn id(pid: u32) -> Pid {
    Pid::from_raw(pid as i32).expect("a process id is not zero")
}

/// Sends a signal, and says whether the process was there to take it.
pub fn signal(pid: u32, signal: Signal) -> bool {
    kill_process(id(pid), signal).is_ok()
}

/// Sends a signal to the whole process group that `pid` is in.
pub fn signal_group(pid: u32, signal: Signal) -> bool {
    rustix::process::getpgid(Some(id(pid)))
        .and_then(|it| kill_process_group(it, signal))
        .is_ok()
}

/// Whether a process runs. One that has ended and is not yet reaped does not.
pub fn is_alive(pid: u32) -> bool {
    platform::parent(pid).is_some()
}

/// The processes that were started in the scratch folder `root`, with all their descendants.
///
/// Daemons leave their parents, so they are known by having something open in the folder and
/// their home in it. The second keeps out a developer's own shell or pager.
pub(crate) fn started_in(root: &Path) -> BTreeSet<u32> {
    let home = format!("HOME={}/", root.display());
    let all = platform::all();
    let mut found = platform::using(root, &all);
    found.retain(|&pid| platform::has_variable(pid, &home));
    loop {
        let children = all
            .iter()
            .filter(|(pid, up)| found.contains(up) && !found.contains(pid));
        let children: Vec<u32> = children.map(|(pid, _)| *pid).collect();
        if children.is_empty() {
            return found;
        }
        found.extend(children);
    }
}

/// Kills what is left in `root`, including what it starts meanwhile.
pub(crate) fn end_all_in(root: &Path) {
    crate::run::within(Duration::from_secs(20), || {
        let left = started_in(root);
        for &pid in &left {
            signal(pid, Signal::KILL);
        }
        left.is_empty().then_some(())
    });
}

/// What a process costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    pub resident_bytes: u64,
    pub descriptors: usize,
}

#[cfg(target_os = "linux")]
mod platform {
    use std::fs;

    use super::*;

    /// The fields of `stat` from the state on, which follow a name that can hold anything.
    fn stat(pid: u32) -> Option<Vec<String>> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        Some(
            stat.rsplit_once(") ")?
                .1
                .split(' ')
                .map(str::to_owned)
                .collect(),
        )
    }

    pub fn parent(pid: u32) -> Option<u32> {
        // Its files stay open until its last thread has ended.
        let runs = |stat: &Vec<String>| stat[0] != "Z" || stat[17] != "1";
        stat(pid).filter(runs)?[1].parse().ok()
    }

    /// When a process started, as Claude Code reports it.
    pub fn start_mark(pid: u32) -> Option<String> {
        stat(pid)?.into_iter().nth(19)
    }

    pub fn all() -> Vec<(u32, u32)> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        pids.filter_map(|pid| Some((pid, parent(pid)?))).collect()
    }

    pub fn using(root: &Path, all: &[(u32, u32)]) -> BTreeSet<u32> {
        let uses = |pid: &u32| {
            let open = fs::read_dir(format!("/proc/{pid}/fd"))
                .into_iter()
                .flatten()
                .flatten();
            std::iter::once(format!("/proc/{pid}/cwd").into())
                .chain(open.map(|entry| entry.path()))
                .any(|link| fs::read_link(link).is_ok_and(|target| target.starts_with(root)))
        };
        all.iter().map(|(pid, _)| *pid).filter(uses).collect()
    }

    pub fn has_variable(pid: u32, start: &str) -> bool {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment
            .split(|&byte| byte == 0)
            .any(|entry| entry.starts_with(start.as_bytes()))
    }

    pub fn usage(pid: u32) -> Option<Usage> {
        let stat = stat(pid)?;
        let ticks = stat[11].parse::<u64>().ok()? + stat[12].parse::<u64>().ok()?;
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let resident = status.split_once("VmRSS:")?.1.split_whitespace().next()?;
        Some(Usage {
            // The kernel reports in hundredths of a second, whatever its own tick is.
            cpu: Duration::from_millis(ticks * 10),
            resident_bytes: resident.parse::<u64>().ok()? * 1024,
            descriptors: fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count(),
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use super::*;

    fn output(program: &str, arguments: &[&str]) -> String {
        let output = std::process::Command::new(program).args(arguments).output();
        String::from_utf8_lossy(&output.map(|output| output.stdout).unwrap_or_default()).into()
    }

    fn living(selection: &[&str]) -> Vec<(u32, u32)> {
        let table = output("ps", &[&["-o", "pid=,ppid=,state="], selection].concat());
        let row = |row: &str| {
            let mut fields = row.split_whitespace();
            let ids = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
            (!fields.next()?.starts_with('Z')).then_some(ids)
        };
        table.lines().filter_map(row).collect()
    }

    pub fn parent(pid: u32) -> Option<u32> {
        Some(living(&["-p", &pid.to_string()]).first()?.1)
    }

    pub fn start_mark(pid: u32) -> Option<String> {
        Some(
            output("ps", &["-o", "lstart=", "-p", &pid.to_string()])
                .trim()
                .to_owned(),
        )
    }

    pub fn all() -> Vec<(u32, u32)> {
        living(&["-ax"])
    }

    pub fn using(root: &Path, _all: &[(u32, u32)]) -> BTreeSet<u32> {
        let pids = output("lsof", &["-t", "+D", &root.to_string_lossy()]);
        pids.lines().filter_map(|pid| pid.parse().ok()).collect()
    }

    pub fn has_variable(pid: u32, start: &str) -> bool {
        output("ps", &["-Eww", "-o", "command=", "-p", &pid.to_string()]).contains(start)
    }

    pub fn usage(pid: u32) -> Option<Usage> {
        let pid = pid.to_string();
        let row = output("ps", &["-o", "rss=,time=", "-p", &pid]);
        let (resident, time) = row.trim().split_once(' ')?;
        let (minutes, seconds) = time.trim().split_once(':')?;
        let seconds = minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?;
        Some(Usage {
            cpu: Duration::from_secs_f64(seconds),
            resident_bytes: resident.parse::<u64>().ok()? * 1024,
            descriptors: output("lsof", &["-a", "-d", "0-999999", "-p", &pid])
                .lines()
                .skip(1)
                .count(),
        })
    }
}

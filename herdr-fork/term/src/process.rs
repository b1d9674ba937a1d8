//! The processes of a pane: naming them and ending them.

use std::collections::{HashMap, HashSet};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{self, Pid, Signal, WaitOptions};

use crate::platform;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// The kernel's short name for it.
    pub name: String,
    pub argv: Vec<String>,
}

impl Process {
    pub fn of(pid: u32) -> Option<Self> {
        let (name, argv) = (platform::name(pid)?, platform::argv(pid));
        Some(Self { pid, name, argv })
    }

    /// A variable of the environment that it started with.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = |pair: &String| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        platform::environment(self.pid).iter().find_map(value)
    }

    pub fn exists(pid: u32) -> bool {
        typed(pid)
            .is_some_and(|pid| process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
    }
}

fn typed(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// These processes and all their descendants. Its cost does not grow with the number of panes.
fn with_descendants(mut found: Vec<u32>) -> HashSet<u32> {
    let mut family = HashSet::new();
    while let Some(pid) = found.pop() {
        if family.insert(pid) {
            found.extend(platform::children_of(pid));
        }
    }
    family
}

/// The processes under `shell` that are in the group of `leader`.
pub(crate) fn group(shell: u32, leader: u32) -> Vec<Process> {
    let mut members = Vec::from_iter(with_descendants(vec![shell, leader]));
    members.retain(|pid| platform::group_of(*pid) == Some(leader));
    members.sort_by_key(|pid| (*pid != leader, *pid));
    members.into_iter().filter_map(Process::of).collect()
}

/// Every process of the machine, by session. It is the only way to find a pane's orphans, and it
/// is slow enough that panes which close together should share one.
pub struct Census(HashMap<u32, Vec<u32>>);

impl Census {
    pub fn take() -> Self {
        let mut sessions: HashMap<u32, Vec<u32>> = HashMap::new();
        for pid in platform::pids() {
            if let Some(session) = platform::session_of(pid) {
                sessions.entry(session).or_default().push(pid);
            }
        }
        Self(sessions)
    }
}

/// A process that this one started.
pub(crate) struct Child {
    pid: u32,
    status: Option<ExitStatus>,
}

impl Child {
    pub fn new(pid: u32) -> Self {
        Self { pid, status: None }
    }

    /// Reaps it if it has ended.
    pub fn try_wait(&mut self) -> Option<ExitStatus> {
        if self.status.is_none() {
            let waited = process::waitpid(typed(self.pid), WaitOptions::NOHANG).transpose()?;
            // An error means that it was reaped already, and its id may be another's now.
            let status = waited.map_or(0, |(_, status)| status.as_raw());
            self.status = Some(ExitStatus::from_raw(status));
        }
        self.status
    }
}

/// The program that a terminal was opened for, which leads its session.
pub(crate) enum Leader {
    Child(Child),
    /// Another process started it. The descriptor turns readable when it ends, and there is none if
    /// it had ended already.
    Adopted(u32, Option<Arc<OwnedFd>>),
}

impl Leader {
    fn id(&self) -> u32 {
        match self {
            Self::Child(child) => child.pid,
            Self::Adopted(pid, _) => *pid,
        }
    }

    /// This reaps a child that has ended.
    fn is_running(&mut self) -> bool {
        match self {
            Self::Child(child) => child.try_wait().is_none(),
            Self::Adopted(_, end) => end.as_ref().is_some_and(|end| {
                poll(
                    &mut [PollFd::new(end, PollFlags::IN)],
                    Some(&Timespec::default()),
                ) != Ok(1)
            }),
        }
    }
}

/// A pane's processes, which have been sent SIGHUP. Dropping it kills those that are left.
pub struct Ending {
    child: Option<Leader>,
    /// Remembered, since one in a session of its own cannot be traced once its parent has gone.
    members: HashSet<u32>,
}

impl Ending {
    pub(crate) fn begin(child: Option<Leader>, census: &Census) -> Self {
        let members = HashSet::new();
        let mut ending = Self { child, members };
        // A stopped job sees the hangup only once it runs.
        ending.signal(&[Signal::HUP, Signal::CONT], census);
        ending
    }

    /// Signals the known members, the rest of the child's session, and all their descendants.
    fn signal(&mut self, signals: &[Signal], census: &Census) {
        let Some(leader) = self.child.as_ref().map(Leader::id) else {
            return;
        };
        let mut found = census.0.get(&leader).cloned().unwrap_or_default();
        found.extend(self.members.iter().filter(|pid| Process::exists(**pid)));
        // With no descriptor to spare the list above is empty, but the child is still known.
        if self.child.as_mut().is_some_and(Leader::is_running) {
            found.push(leader);
        }
        self.members = with_descendants(found);
        for signal in signals {
            for pid in self.members.iter().copied().filter_map(typed) {
                let _ = process::kill_process(pid, *signal);
            }
        }
    }

    /// Whether they have all gone. This reaps the child.
    pub fn is_over(&mut self) -> bool {
        let running = self.child.as_mut().is_some_and(Leader::is_running);
        self.members.retain(|pid| Process::exists(*pid));
        !running && self.members.is_empty()
    }

    pub fn kill(&mut self) {
        self.signal(&[Signal::KILL], &Census::take());
        // They cannot outlive that, but may linger as zombies that are not ours to reap.
        self.members.clear();
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        if !self.is_over() {
            self.kill();
        }
    }
}

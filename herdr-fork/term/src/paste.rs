//! A paste that no shell can run, even if its program dies while it goes in.
//!
//! What a program leaves unread goes to whoever reads next. So each piece is written only once the
//! program has read the one before, and has a line break only at its start. A shell that gets a
//! piece sees an empty line, and then text that nothing enters.

use std::io;
use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{QueueSelector, tcflush};

use crate::platform;

/// Ends a bracketed paste, and has a shell drop the line that it holds.
pub const DROP_LINE: &[u8] = b"\x1b[201~\x03";

pub struct LinePaste {
    /// The program's end of the PTY, which tells what is unread.
    slave: OwnedFd,
    reader: u32,
    bytes: Vec<u8>,
    written: usize,
}

pub enum Progress {
    Waiting,
    Whole,
    /// The program has gone or lost the keyboard, and the rest is dropped.
    Abandoned,
}

impl LinePaste {
    pub fn new(master: &OwnedFd, bytes: &[u8], reader: u32) -> io::Result<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        Ok(Self {
            slave: rustix::fs::open(rustix::pty::ptsname(master, [])?, flags, Mode::empty())?,
            reader,
            bytes: bytes.to_vec(),
            written: 0,
        })
    }

    /// Writes the next piece, if its time has come.
    pub fn advance(&mut self, master: &OwnedFd) -> Progress {
        // In this order, so that it was the program that read the last piece.
        let is_read = self.is_read();
        let group = platform::group_of(self.reader);
        if group.is_none() || group != platform::foreground_group(master) {
            let _ = tcflush(&self.slave, QueueSelector::IFlush);
            return Progress::Abandoned;
        }
        let rest = &self.bytes[self.written..];
        match rest.split_first() {
            _ if !is_read => {}
            None => return Progress::Whole,
            Some((_, after)) => {
                let end = memchr::memchr2(b'\n', b'\r', after).map_or(rest.len(), |it| it + 1);
                self.written += rustix::io::write(master, &rest[..end]).unwrap_or(0);
            }
        }
        Progress::Waiting
    }

    pub fn unsent(&self) -> &[u8] {
        &self.bytes[self.written..]
    }

    fn is_read(&self) -> bool {
        // Linux passes input on in the background, and counts it at once only after a poll.
        let mut slave = [PollFd::new(&self.slave, PollFlags::IN)];
        let _ = poll(&mut slave, Some(&Timespec::default()));
        rustix::io::ioctl_fionread(&self.slave).is_ok_and(|count| count == 0)
    }
}

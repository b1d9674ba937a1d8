//! A program on a PTY, and its screen.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::{error, fmt, io};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions, Winsize};

use crate::process::{self, Ending, Process};
use crate::{Screen, Size, platform};

const INPUT_LIMIT: usize = 4 << 20;
/// Replies stop long before input does, so that a program that asks and never listens costs little.
const REPLY_LIMIT: usize = 64 << 10;
/// Small enough that one pane's turn takes well under a millisecond.
const READ_SIZE: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pump {
    /// The screen took some output, and there may be more.
    Output,
    /// Nothing to read until the descriptor is ready again.
    Drained,
    /// No process has the terminal open any more.
    Closed,
}

/// The program has left too much of its input unread. Nothing was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputFull;

impl fmt::Display for InputFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = INPUT_LIMIT >> 20;
        write!(f, "the pane's unread input would pass {limit} MiB")
    }
}

impl error::Error for InputFull {}

pub struct Terminal {
    master: Arc<OwnedFd>,
    pid: u32,
    child: Option<Child>,
    screen: Screen,
    input: VecDeque<u8>,
}

impl Terminal {
    /// Runs `command` as the leader of a new session, on a new PTY.
    pub fn spawn(mut command: Command, size: Size) -> io::Result<Self> {
        let screen = Screen::new(size);
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(pty::ptsname(&master, [])?, flags, Mode::empty())?;
        rustix::io::ioctl_fionbio(&master, true)?;
        termios::tcsetwinsize(&slave, winsize(screen.size()))?;
        let mut settings = termios::tcgetattr(&slave)?;
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&slave, OptionalActions::Now, &settings)?;

        for (name, value) in [("TERM", "xterm-256color"), ("COLORTERM", "truecolor")] {
            if !command
                .get_envs()
                .any(|(set, to)| set == name && to.is_some())
            {
                command.env(name, value);
            }
        }
        command.stdin(slave.try_clone()?);
        command.stdout(slave.try_clone()?).stderr(slave);
        platform::lead_session(&mut command);
        let child = command.spawn()?;
        Ok(Self {
            master: Arc::new(master),
            pid: child.id(),
            child: Some(child),
            screen,
            input: VecDeque::new(),
        })
    }

    /// The non-blocking master: [`Self::pump`] when readable, [`Self::flush`] when writable.
    pub fn fd(&self) -> Arc<OwnedFd> {
        self.master.clone()
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    pub fn screen_mut(&mut self) -> &mut Screen {
        &mut self.screen
    }

    /// Moves a bounded amount of output to the screen, and answers the queries in it.
    pub fn pump(&mut self) -> Pump {
        let mut buffer = [MaybeUninit::uninit(); READ_SIZE];
        let output = rustix::io::retry_on_intr(|| {
            let (bytes, _) = rustix::io::read(&self.master, &mut buffer)?;
            if !bytes.is_empty() {
                self.screen.feed(bytes);
            }
            Ok(!bytes.is_empty())
        });
        match output {
            Ok(true) => {
                self.answer();
                Pump::Output
            }
            Err(Errno::AGAIN) => Pump::Drained,
            Ok(false) | Err(_) => Pump::Closed,
        }
    }

    /// Output is waiting, so the screen is about to change.
    pub fn has_output(&self) -> bool {
        rustix::io::ioctl_fionread(&self.master).is_ok_and(|count| count > 0)
    }

    /// Gives up on synchronized output that has not ended.
    pub fn end_frame(&mut self) {
        self.screen.end_frame();
        self.answer();
    }

    fn answer(&mut self) {
        let replies = self.screen.take_replies();
        if !replies.is_empty() && self.input.len() < REPLY_LIMIT {
            self.input.extend(replies);
            self.flush();
        }
    }

    /// Sends all of `bytes`, now or when the program makes room, or none of them.
    pub fn write(&mut self, bytes: &[u8]) -> Result<(), InputFull> {
        if self.input.len() + bytes.len() > INPUT_LIMIT {
            return Err(InputFull);
        }
        self.input.extend(bytes);
        self.flush();
        Ok(())
    }

    /// How much input is queued because the program has not made room for it.
    pub fn unsent(&self) -> usize {
        self.input.len()
    }

    /// Writes queued input until the PTY takes no more.
    pub fn flush(&mut self) {
        while !self.input.is_empty() {
            match rustix::io::write(&self.master, self.input.as_slices().0) {
                Ok(0) | Err(Errno::AGAIN) => return,
                Ok(count) => drop(self.input.drain(..count)),
                Err(Errno::INTR) => {}
                Err(_) => self.input.clear(),
            }
        }
        self.input.shrink_to(256);
    }

    pub fn resize(&mut self, size: Size) {
        let before = self.screen.size();
        self.screen.resize(size);
        if self.screen.size() != before {
            // This fails only once the program has gone.
            let _ = termios::tcsetwinsize(&self.master, winsize(self.screen.size()));
        }
    }

    /// How the program ended, if it has.
    pub fn try_wait(&mut self) -> Option<ExitStatus> {
        self.child.as_mut()?.try_wait().ok()?
    }

    /// The process group that has the keyboard: [`Self::pid`] while a shell is at its prompt.
    pub fn foreground_group(&self) -> Option<u32> {
        platform::foreground_group(&self.master)
    }

    /// The processes of that group, its leader first.
    pub fn foreground(&self) -> Vec<Process> {
        self.foreground_group().map_or(Vec::new(), process::group)
    }

    /// Asks the program, and everything that it started, to end.
    pub fn hang_up(&mut self) -> Ending {
        Ending::begin(self.child.take())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.hang_up();
    }
}

fn winsize(size: Size) -> Winsize {
    Winsize {
        ws_row: size.rows,
        ws_col: size.cols,
        ws_xpixel: 0,
        ws_ypixel: 0,
    }
}

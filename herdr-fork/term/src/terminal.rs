//! A program on a PTY, and its screen.

use std::collections::VecDeque;
use std::io::{BufRead, Write};
use std::mem::{self, MaybeUninit};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{error, fmt, io};

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags};
use rustix::process::Rlimit;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions, Winsize};

use crate::paste::{DROP_LINE, LinePaste, Progress};
use crate::process::{self, Census, Child, Ending, Leader, Process};
use crate::{Screen, Size, platform};

const INPUT_LIMIT: usize = 4 << 20;
/// Replies stop long before input does, so that a program that asks and never listens costs little.
const REPLY_LIMIT: usize = 64 << 10;
const READ_SIZE: usize = 16 << 10;
/// A few bytes can ask for a screenful of work, so a turn is bounded by time and not by size.
const PARSE_TIME: Duration = Duration::from_micros(500);
const SLICE: usize = 128;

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

pub enum EndNotice<Fd = Arc<OwnedFd>> {
    /// SIGCHLD, after which [`Terminal::try_wait`] tells.
    Signal,
    Readable(Fd),
    /// It has ended already.
    Past,
}

pub struct Terminal {
    master: Arc<OwnedFd>,
    pid: u32,
    leader: Option<Leader>,
    /// Its program is still another process's, and must outlive this value.
    borrowed: bool,
    screen: Screen,
    /// It goes before `input`.
    paste: Option<Box<LinePaste>>,
    input: VecDeque<u8>,
    /// When it was last typed in, and the screen's revision then.
    typed: Option<(Instant, u64)>,
    /// Output that was read, and is waiting for the next turn.
    unparsed: Vec<u8>,
}

impl Terminal {
    /// Runs `command` as the leader of a new session, on a new PTY.
    pub fn spawn(command: Command, size: Size) -> io::Result<Self> {
        Self::open(command, size, platform::start)
    }

    /// As [`Self::spawn`] and quicker, with a limit on open files. The command may set only its
    /// program, arguments, folder and single variables, and on macOS its `arg0`.
    pub fn spawn_plain(command: Command, size: Size, open_files: Rlimit) -> io::Result<Self> {
        Self::open(command, size, |command, slave| {
            platform::start_plain(command, slave, open_files)
        })
    }

    fn open(
        mut command: Command,
        size: Size,
        start: impl FnOnce(Command, OwnedFd) -> io::Result<u32>,
    ) -> io::Result<Self> {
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
        let pid = start(command, slave)?;
        Ok(Self {
            master: Arc::new(master),
            pid,
            leader: Some(Leader::Child(Child::new(pid))),
            borrowed: false,
            screen,
            paste: None,
            input: VecDeque::new(),
            typed: None,
            unparsed: Vec::new(),
        })
    }

    /// Writes what [`Self::adopt`] needs besides the master and the pid. It reads no output.
    pub fn save(&mut self, out: &mut impl Write) -> io::Result<()> {
        let unparsed = mem::take(&mut self.unparsed);
        if !unparsed.is_empty() {
            self.screen.feed(&unparsed);
        }
        self.screen.save(out)?;
        self.answer();
        out.write_all(&(self.unsent() as u32).to_le_bytes())?;
        out.write_all(self.paste.as_ref().map_or(&[], |it| it.unsent()))?;
        out.write_all(self.input.make_contiguous())
    }

    /// A terminal that another process has saved. Until [`Self::own`], dropping it ends nothing.
    pub fn adopt(master: OwnedFd, pid: u32, from: &mut impl BufRead) -> io::Result<Self> {
        let (screen, mut length) = (Screen::load(from)?, [0; 4]);
        from.read_exact(&mut length)?;
        let mut input = vec![0; u32::from_le_bytes(length) as usize];
        from.read_exact(&mut input)?;
        let end = match platform::end_of(pid) {
            Err(Errno::SRCH) => None,
            end => Some(Arc::new(end?)),
        };
        Ok(Self {
            master: Arc::new(master),
            pid,
            leader: Some(Leader::Adopted(pid, end)),
            borrowed: true,
            screen,
            paste: None,
            input: input.into(),
            typed: None,
            unparsed: Vec::new(),
        })
    }

    pub fn own(&mut self) {
        self.borrowed = false;
    }

    /// How the end of its program makes itself known.
    pub fn end_notice(&self) -> EndNotice {
        match &self.leader {
            Some(Leader::Child(_)) => EndNotice::Signal,
            Some(Leader::Adopted(_, Some(end))) => EndNotice::Readable(end.clone()),
            Some(Leader::Adopted(_, None)) | None => EndNotice::Past,
        }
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

    /// Moves a moment's worth of output to the screen, and answers the queries in it.
    pub fn pump(&mut self) -> Pump {
        let mut buffer = [MaybeUninit::uninit(); READ_SIZE];
        let held = mem::take(&mut self.unparsed);
        let mut bytes = &held[..];
        if bytes.is_empty() {
            bytes = match rustix::io::read(&self.master, &mut buffer) {
                Ok((bytes, _)) if !bytes.is_empty() => bytes,
                Err(Errno::INTR) => return Pump::Output,
                Err(Errno::AGAIN) => return Pump::Drained,
                Ok(_) | Err(_) => return Pump::Closed,
            };
        }
        let start = Instant::now();
        loop {
            let (slice, rest) = bytes.split_at(bytes.len().min(SLICE));
            self.screen.feed(slice);
            bytes = rest;
            if bytes.is_empty() || start.elapsed() > PARSE_TIME {
                break;
            }
        }
        self.unparsed = bytes.to_vec();
        self.answer();
        Pump::Output
    }

    /// Output is waiting, so the screen is about to change.
    pub fn has_output(&self) -> bool {
        !self.unparsed.is_empty()
            || rustix::io::ioctl_fionread(&self.master).is_ok_and(|count| count > 0)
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

    /// As [`Self::write`], for the keys and pastes of a person or a script.
    pub fn type_in(&mut self, bytes: &[u8]) -> Result<(), InputFull> {
        self.typed = Some((Instant::now(), self.screen.revision()));
        self.write(bytes)
    }

    /// Whether [`Self::type_in`] was called since [`Self::forget_typing`].
    pub fn was_typed_in(&self) -> bool {
        self.typed.is_some()
    }

    /// When it was typed in, if the program has drawn nothing since.
    pub fn undrawn_typing(&self) -> Option<Instant> {
        let (at, revision) = self.typed?;
        (revision == self.screen.revision()).then_some(at)
    }

    pub fn forget_typing(&mut self) {
        self.typed = None;
    }

    /// Gives `bytes` to the process `reader` a line at a time, ahead of any other input. It needs
    /// [`Self::flush`] now and then, for as long as [`Self::is_pasting`].
    pub fn paste_lines(&mut self, bytes: &[u8], reader: u32) -> io::Result<()> {
        self.paste = Some(LinePaste::new(&self.master, bytes, reader)?.into());
        self.flush();
        Ok(())
    }

    pub fn is_pasting(&self) -> bool {
        self.paste.is_some()
    }

    /// How much input is queued because the program has not made room for it.
    pub fn unsent(&self) -> usize {
        self.input.len() + self.paste.as_ref().map_or(0, |it| it.unsent().len())
    }

    /// Writes queued input until the PTY takes no more.
    pub fn flush(&mut self) {
        match self.paste.as_mut().map(|it| it.advance(&self.master)) {
            Some(Progress::Waiting) => return,
            Some(Progress::Abandoned) if self.foreground_group() == Some(self.pid) => {
                self.input = DROP_LINE.to_vec().into();
            }
            Some(Progress::Abandoned) => self.input.clear(),
            Some(Progress::Whole) | None => {}
        }
        self.paste = None;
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

    /// How the program ended, if it has and it is a child of this process.
    pub fn try_wait(&mut self) -> Option<ExitStatus> {
        match self.leader.as_mut()? {
            Leader::Child(child) => child.try_wait(),
            Leader::Adopted(..) => None,
        }
    }

    /// The process group that has the keyboard: [`Self::pid`] while a shell is at its prompt.
    pub fn foreground_group(&self) -> Option<u32> {
        platform::foreground_group(&self.master)
    }

    /// The processes of that group, its leader first.
    pub fn foreground(&self) -> Vec<Process> {
        let leader = self.foreground_group();
        leader.map_or(Vec::new(), |leader| process::group(self.pid, leader))
    }

    /// Asks the program, and everything that it started, to end.
    pub fn hang_up(&mut self, census: &Census) -> Ending {
        Ending::begin(self.leader.take(), census)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if self.leader.is_some() && !self.borrowed {
            self.hang_up(&Census::take());
        }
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

//! Running a command, and waiting for a condition, within a time limit.

use std::ffi::OsStr;
use std::fmt;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

/// How long any one thing may take. It is generous, since tests never assert speed.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Asks until there is an answer, and panics after [`PATIENCE`].
#[track_caller]
pub fn eventually<T>(what: &str, ask: impl FnMut() -> Option<T>) -> T {
    match within(PATIENCE, ask) {
        Some(answer) => answer,
        None => panic!("gave up waiting for {what}"),
    }
}

/// Waits until a condition holds, and panics after [`PATIENCE`].
#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

pub(crate) fn within<T>(limit: Duration, mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let shorter = std::env::var("CLANKIE_TEST_PATIENCE")
        .ok()
        .and_then(|it| it.parse().ok());
    let (start, limit) = (
        Instant::now(),
        shorter.map_or(limit, Duration::from_secs).min(limit),
    );
    loop {
        let answer = ask();
        if answer.is_some() || start.elapsed() > limit {
            return answer;
        }
        let (least, most) = (Duration::from_millis(2), Duration::from_millis(200));
        thread::sleep((start.elapsed() / 5).clamp(least, most));
    }
}

/// A command in an owner's environment.
#[must_use]
pub struct Run {
    command: Command,
    limit: Duration,
}

impl Run {
    pub(crate) fn new(mut command: Command) -> Run {
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Run {
            command,
            limit: PATIENCE,
        }
    }

    pub fn args(mut self, arguments: &[impl AsRef<OsStr>]) -> Run {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Run {
        self.command.env(name, value);
        self
    }

    pub fn dir(mut self, folder: impl AsRef<Path>) -> Run {
        self.command.current_dir(folder);
        self
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Run {
        let mut file = tempfile::tempfile().expect("a temporary file");
        file.write_all(bytes.as_ref())
            .and_then(|()| file.rewind())
            .expect("room for the input");
        self.command.stdin(file);
        self
    }

    pub fn limit(mut self, limit: Duration) -> Run {
        self.limit = limit;
        self
    }

    #[track_caller]
    pub fn start(mut self) -> Running {
        let mut name = self.command.get_program().to_string_lossy().into_owned();
        for argument in self.command.get_args() {
            name += &format!(" {:.200}", argument.to_string_lossy());
        }
        let started = Instant::now();
        let mut child = match self.command.spawn() {
            Ok(child) => child,
            Err(error) => panic!("cannot start `{name}`: {error}"),
        };
        let stdout = Capture::of(child.stdout.take().expect("stdout is piped"));
        let stderr = Capture::of(child.stderr.take().expect("stderr is piped"));
        Running {
            name,
            child,
            stdout,
            stderr,
            started,
            limit: self.limit,
        }
    }

    #[track_caller]
    pub fn output(self) -> Output {
        self.start().finish()
    }
}

/// A command that has started. Dropping it kills it.
pub struct Running {
    name: String,
    child: Child,
    stdout: Capture,
    stderr: Capture,
    started: Instant,
    limit: Duration,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr(&self) -> String {
        self.stderr.text()
    }

    /// Waits for it to end and close its output, which a daemon that it started must not hold.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        match self.try_finish() {
            Some(output) => output,
            None => panic!(
                "`{}` did not end in {:?}\nstdout: {}\nstderr: {}",
                self.name,
                self.limit,
                self.stdout(),
                self.stderr()
            ),
        }
    }

    pub(crate) fn try_finish(&mut self) -> Option<Output> {
        let closed = self.stdout.closed.recv_timeout(self.limit).ok()?;
        let closed = closed.max(self.stderr.closed.recv_timeout(self.limit).ok()?);
        let status = within(self.limit, || {
            self.child.try_wait().expect("the child is ours")
        })?;
        Some(Output {
            command: self.name.clone(),
            code: status.code().unwrap_or(-1),
            stdout: self.stdout(),
            stderr: self.stderr(),
            took: closed - self.started,
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

struct Capture {
    bytes: Arc<Mutex<Vec<u8>>>,
    closed: Receiver<Instant>,
}

impl Capture {
    fn of(mut pipe: impl Read + Send + 'static) -> Capture {
        let (close, closed) = mpsc::channel();
        let bytes = Arc::<Mutex<Vec<u8>>>::default();
        let shared = bytes.clone();
        thread::spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                shared.lock().unwrap().extend_from_slice(&buffer[..count]);
            }
            close.send(Instant::now()).ok();
        });
        Capture { bytes, closed }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock().unwrap()).into_owned()
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    command: String,
    /// The exit code, or -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Output {
        assert!(self.code == code, "expected exit code {code}, but {self}");
        self
    }

    #[track_caller]
    pub fn success(self) -> Output {
        self.exits(0)
    }

    /// Stdout, which must be exactly one JSON document.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(document) => document,
            Err(error) => panic!("expected one JSON document ({error}), but {self}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Output {
            command,
            code,
            stdout,
            stderr,
            ..
        } = self;
        write!(
            f,
            "`{command}` exited {code}\nstdout: {stdout:.4000}\nstderr: {stderr:.4000}"
        )
    }
}

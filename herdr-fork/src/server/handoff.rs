//! `server.live_handoff`: passing everything to a new server process.
//!
//! The old server freezes, and writes its state to a file with no name. The new one inherits that
//! file as its standard input, the descriptors that it names, and a socket as its standard output.
//! It loads all without touching a pane, and says that it is ready. The old one then says to go on
//! and exits, or kills it and thaws. So exactly one reads the panes, whichever of them dies when.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use super::clients::{Doing, Parked};
use super::socket::Claim;
use crate::platform;
use crate::protocol::{Handoff, line};
use crate::session::{Live, Session};

const VERSION: u32 = 1;
const READY: &str = "ready\n";
const GO: &[u8] = b"go\n";
const STAY_OUT: &[u8] = b"no\n";
/// Every pane stands still for as long as this takes.
const TO_LOAD: Duration = Duration::from_secs(20);

/// The file's second line. The first is `VERSION`, and the terminals come after.
#[derive(Serialize, Deserialize)]
struct State {
    request: Handoff,
    listener: RawFd,
    lock: RawFd,
    socket_inode: u64,
    panes_file_limit: Option<u64>,
    clients: Vec<(RawFd, String, Doing)>,
    session: Live,
}

/// After success the panes are the new server's, and this process must exit without dropping them.
pub fn give(
    session: &Session,
    request: Handoff,
    claim: &Claim,
    listener: RawFd,
    parked: &[Parked],
) -> io::Result<()> {
    let program = request.import_exe.clone().unwrap_or(session.binary.clone());
    let client = |it: &Parked| (it.stream.as_raw_fd(), it.id.clone(), it.doing.clone());
    let state = State {
        request,
        listener,
        lock: claim.lock.as_raw_fd(),
        socket_inode: claim.inode,
        panes_file_limit: *{ session.file_limit }.for_panes(),
        clients: parked.iter().map(client).collect(),
        session: session.live(),
    };
    let file = write(session, &state)
        .map_err(|error| io::Error::other(format!("cannot write the state: {error}")))?;

    let (mut ours, theirs) = UnixStream::pair()?;
    ours.set_read_timeout(Some(TO_LOAD))?;
    let mut command = Command::new(&program);
    command
        .args(["server", "take-over"])
        .env("HERDR_SOCKET_PATH", &session.address.socket)
        .env("HERDR_SESSION", session.address.label())
        .stdin(file)
        .stdout(OwnedFd::from(theirs));
    let clients = state.clients.iter().map(|(fd, ..)| *fd);
    let descriptors = state
        .session
        .descriptors()
        .chain(clients)
        .chain([state.listener, state.lock]);
    platform::bequeath(&mut command, descriptors.collect());
    let named = |cause: &str| io::Error::other(format!("{}: {cause}", program.display()));
    let mut successor = command.spawn().map_err(|error| named(&error.to_string()))?;
    // It holds the other end, and would keep a dead successor's silence from being heard.
    drop(command);

    let mut said = String::new();
    let heard = BufReader::new((&ours).take(4096)).read_line(&mut said);
    if said == READY && ours.write_all(GO).is_ok() {
        return Ok(());
    }
    ours.write_all(STAY_OUT).ok();
    kill_process_group(Pid::from_child(&successor), Signal::KILL).ok();
    let status = successor.wait()?;
    Err(named(&match heard {
        Err(error) => format!("it did not answer: {error}"),
        Ok(_) if said.is_empty() || said == READY => {
            format!("it ended without taking over ({status})")
        }
        Ok(_) => said.trim_end().to_owned(),
    }))
}

fn write(session: &Session, state: &State) -> io::Result<File> {
    let path = session.address.handoff_file();
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&path)?;
    fs::remove_file(path)?;
    let mut out = BufWriter::with_capacity(1 << 16, file);
    write!(out, "{VERSION}\n{}", line(state))?;
    session.save_terminals(&state.session, &mut out)?;
    let mut file = out.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// What a server holds besides its session.
pub struct Estate {
    pub claim: Claim,
    pub listener: UnixListener,
    pub parked: Vec<Parked>,
}

/// Returns once the panes are this process's. The session is then frozen.
pub fn take(session: &mut Session) -> io::Result<Estate> {
    let mut old = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    old.local_addr().map_err(|_| {
        io::Error::other("only a server runs this: use `herdr-fork server live-handoff`")
    })?;
    let file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;

    let estate = load(session, &mut BufReader::with_capacity(1 << 16, file))
        .inspect_err(|error| drop(writeln!(old, "{error}")))?;
    // A server that has died cannot hear this, and cannot object either.
    old.write_all(READY.as_bytes()).ok();
    let mut verdict = Vec::new();
    BufReader::new(old).read_until(b'\n', &mut verdict).ok();
    if verdict == STAY_OUT {
        return Err(io::Error::other("the old server has kept its panes"));
    }
    // Clients learn who is behind a socket from whoever last did this.
    rustix::net::listen(&estate.listener, -1).ok();
    Ok(estate)
}

fn load(session: &mut Session, from: &mut impl BufRead) -> io::Result<Estate> {
    let mut next_line = || from.lines().next().unwrap_or(Ok(String::new()));
    let version = next_line()?;
    if version != VERSION.to_string() {
        return Err(io::Error::other(format!(
            "it reads handoffs of version {VERSION}, and not {version}"
        )));
    }
    let state: State = serde_json::from_str(&next_line()?)?;
    let (version, protocol) = (session.build.version, herdr_api::PROTOCOL);
    if state
        .request
        .expected_version
        .is_some_and(|it| it != version)
        || state
            .request
            .expected_protocol
            .is_some_and(|it| it != protocol)
    {
        return Err(io::Error::other(format!(
            "it has version {version} and protocol {protocol}, which was not expected"
        )));
    }
    *session.file_limit.for_panes() = state.panes_file_limit;
    session.take_over(state.session, from)?;
    let client = |(fd, id, doing)| {
        let stream = tokio::net::UnixStream::from_std(platform::inherited(fd)?.into())?;
        Ok(Parked { stream, id, doing })
    };
    Ok(Estate {
        claim: Claim {
            socket: session.address.socket.clone(),
            inode: state.socket_inode,
            lock: platform::inherited(state.lock)?.into(),
        },
        listener: platform::inherited(state.listener)?.into(),
        parked: state
            .clients
            .into_iter()
            .map(client)
            .collect::<io::Result<_>>()?,
    })
}

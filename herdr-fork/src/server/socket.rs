//! One server for each socket.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::fs::Mode;
use rustix::process::umask;

use crate::address::Address;

/// How long a server that is stopping may keep its lock.
const HANDOVER: Duration = Duration::from_secs(15);

/// The lock beside a socket, and the socket's file.
pub struct Claim {
    pub socket: PathBuf,
    pub inode: u64,
    pub lock: File,
}

impl Claim {
    pub fn take(address: &Address) -> io::Result<(Self, UnixListener)> {
        Self::bind(address).map_err(|error| {
            io::Error::new(
                error.kind(),
                format!("cannot serve at {}: {error}", address.socket.display()),
            )
        })
    }

    fn bind(address: &Address) -> io::Result<(Self, UnixListener)> {
        let taken = || {
            io::Error::new(
                ErrorKind::AddrInUse,
                "a herdr server is already running there",
            )
        };
        // Stock takes no lock, and gets no file of ours beside its socket.
        if address.is_listening() {
            return Err(taken());
        }
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(address.dir())?;
        let lock = File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(address.lock_file())?;
        let deadline = Instant::now() + HANDOVER;
        loop {
            let locked = lock.try_lock();
            if address.is_listening() || Instant::now() > deadline {
                return Err(taken());
            }
            match locked {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        match fs::symlink_metadata(&address.socket) {
            Ok(stale) if stale.file_type().is_socket() => fs::remove_file(&address.socket)?,
            Ok(_) => {
                return Err(io::Error::other(
                    "it is a file that is not a socket: move it, or name another path",
                ));
            }
            Err(_) => {}
        }
        // Whoever can connect can run commands, so the socket is never open to others, even briefly.
        let mask = umask(Mode::from_raw_mode(0o177));
        let bound = UnixListener::bind(&address.socket);
        umask(mask);
        let listener = bound?;
        listener.set_nonblocking(true)?;
        let inode = fs::metadata(&address.socket)?.ino();
        Ok((
            Self {
                socket: address.socket.clone(),
                inode,
                lock,
            },
            listener,
        ))
    }

    /// Removes the socket's file, unless another server has replaced it.
    pub fn unlink(&self) {
        if fs::metadata(&self.socket).is_ok_and(|socket| socket.ino() == self.inode) {
            fs::remove_file(&self.socket).ok();
        }
    }
}

/// Whether a fork holds this address. The lock tells even when `ping` answers as stock does.
pub fn is_claimed(address: &Address) -> bool {
    File::open(address.lock_file())
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

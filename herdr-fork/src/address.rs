//! Which session is meant, and where its files are.

use std::env;
use std::ffi::OsString;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

const DEFAULT: &str = "default";
const SOCKET: &str = "herdr.sock";

#[derive(Clone, Debug)]
pub struct Address {
    /// `None` for the default session, and for one that is known only by its socket.
    pub name: Option<String>,
    pub socket: PathBuf,
}

impl Address {
    /// `--session` comes first, then `HERDR_SOCKET_PATH`, then `HERDR_SESSION`.
    pub fn resolve(flag: Option<&str>) -> Result<Self, String> {
        if let Some(name) = flag {
            return Self::named(name);
        }
        let name = variable("HERDR_SESSION").unwrap_or_else(|| DEFAULT.into());
        let named = Self::named(&name.to_string_lossy());
        let Some(socket) = variable("HERDR_SOCKET_PATH") else {
            return named;
        };
        let socket =
            std::path::absolute(socket).map_err(|error| format!("HERDR_SOCKET_PATH: {error}"))?;
        Ok(named
            .ok()
            .filter(|named| named.socket == socket)
            .unwrap_or(Self { name: None, socket }))
    }

    pub fn named(name: &str) -> Result<Self, String> {
        if name == DEFAULT {
            return Ok(Self {
                name: None,
                socket: config_dir().join(SOCKET),
            });
        }
        let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if matches!(name, "" | "." | "..") || name.len() > 64 || !name.chars().all(allowed) {
            return Err(format!(
                "{name:?} is not a session name: use 1 to 64 ASCII letters, digits, '.', '_' or '-'"
            ));
        }
        Ok(Self {
            name: Some(name.to_owned()),
            socket: config_dir().join("sessions").join(name).join(SOCKET),
        })
    }

    /// The default session, then the named ones in order.
    pub fn all() -> Vec<Self> {
        let folders = std::fs::read_dir(config_dir().join("sessions"))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<String> = folders
            .filter(|entry| entry.path().is_dir())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| name != DEFAULT)
            .collect();
        names.sort();
        names.insert(0, DEFAULT.into());
        names
            .iter()
            .filter_map(|name| Self::named(name).ok())
            .collect()
    }

    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or(DEFAULT)
    }

    pub fn dir(&self) -> &Path {
        self.socket.parent().unwrap_or(Path::new("/"))
    }

    pub fn is_listening(&self) -> bool {
        UnixStream::connect(&self.socket).is_ok()
    }

    /// The pane that this process runs in. Pane ids repeat across sessions, so it counts only in its own.
    pub fn calling_pane(&self) -> Option<herdr_api::PaneId> {
        let own = variable("HERDR_SOCKET_PATH").is_none_or(|socket| socket == self.socket);
        variable("HERDR_PANE_ID")
            .filter(|_| own)?
            .into_string()
            .ok()
            .map(Into::into)
    }

    pub fn lock_file(&self) -> PathBuf {
        self.beside_socket(".fork-lock")
    }

    pub fn state_file(&self) -> PathBuf {
        self.beside_socket(".fork-state.json")
    }

    pub fn log_file(&self) -> PathBuf {
        self.beside_socket(".fork-log")
    }

    pub fn handoff_file(&self) -> PathBuf {
        self.beside_socket(".fork-handoff")
    }

    /// Named after the socket, so that no two servers share a file, and none is one of stock's.
    fn beside_socket(&self, suffix: &str) -> PathBuf {
        let mut path = self.socket.clone().into_os_string();
        path.push(suffix);
        path.into()
    }
}

pub fn config_dir() -> PathBuf {
    variable("XDG_CONFIG_HOME")
        .map_or_else(|| home().join(".config"), PathBuf::from)
        .join("herdr")
}

pub fn config_file() -> PathBuf {
    variable("HERDR_CONFIG_PATH").map_or_else(|| config_dir().join("config.toml"), PathBuf::from)
}

pub fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(|| "/".into())
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

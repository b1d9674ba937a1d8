//! `server stop`, `status` and `session`.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use clap::{Args, Subcommand, ValueEnum};
use herdr_api::PROTOCOL;
use serde_json::{Value, json};

use super::{Failure, Outcome, Remote};
use crate::Build;
use crate::address::Address;
use crate::protocol::{Handoff, Method, line};
use crate::server::socket::is_claimed;
use crate::server::{self, Origin};

#[derive(Subcommand)]
pub enum ServerCommand {
    /// Stop the server, and every program in its panes
    Stop {
        /// Also stop a server that is not a fork
        #[arg(long)]
        force: bool,
    },
    /// Read config.toml again
    ReloadConfig,
    /// Pass every pane to a new server process, while all that runs in them goes on
    LiveHandoff {
        /// The new server's program, by default this one
        #[arg(long, value_name = "PATH")]
        import_exe: Option<PathBuf>,
        /// Fail unless the new server has this version
        #[arg(long, value_name = "VERSION")]
        expected_version: Option<String>,
        /// Fail unless the new server speaks this protocol
        #[arg(long, value_name = "N")]
        expected_protocol: Option<u32>,
    },
    /// The new server's side of a live handoff
    #[command(hide = true)]
    TakeOver,
}

impl ServerCommand {
    pub fn run(self, build: Build, remote: Remote) -> Outcome {
        match self {
            Self::TakeOver => serve(build, remote, Origin::Handoff),
            Self::LiveHandoff {
                import_exe,
                expected_version,
                expected_protocol,
            } => {
                // Only a fork can hand over to a fork.
                let own = is_claimed(&remote.address).then(std::env::current_exe);
                let import_exe = import_exe.map(std::path::absolute).or(own).transpose()?;
                let import_exe = import_exe.map(|path| path.to_string_lossy().into_owned().into());
                // A server of another protocol is just the one that needs replacing.
                remote.call_any(Method::ServerLiveHandoff(Handoff {
                    import_exe,
                    expected_version,
                    expected_protocol,
                }))?;
                writeln!(io::stderr(), "live handoff complete").ok();
                Ok(String::new())
            }
            Self::Stop { force } => stop(&remote, force).map(|()| String::new()),
            Self::ReloadConfig => remote.print(Method::ServerReloadConfig {}),
        }
    }
}

pub fn serve(build: Build, remote: Remote, origin: Origin) -> Outcome {
    server::run(build, remote.address, origin)?;
    Ok(String::new())
}

fn stop(remote: &Remote, force: bool) -> Result<(), Failure> {
    let (address, socket) = (&remote.address, remote.address.socket.display());
    if !address.is_listening() {
        return Err(Failure::Other(format!("no server is running at {socket}")));
    }
    if !force && !is_claimed(address) && remote.ping()?.get("fork").is_none() {
        return Err(Failure::Other(format!(
            "the server at {socket} is not a fork: add --force to stop it, and all that runs in it"
        )));
    }
    remote.call_any(Method::ServerStop {})?;
    let deadline = Instant::now() + Duration::from_secs(30);
    while address.is_listening() || is_claimed(address) {
        if Instant::now() > deadline {
            return Err(Failure::Other(format!(
                "a server is still at {socket} after 30 seconds"
            )));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

#[derive(Args)]
pub struct Status {
    /// Show only this part
    part: Option<Part>,
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Server,
    Client,
}

impl Status {
    pub fn run(self, build: Build, remote: &Remote) -> Outcome {
        let pong = match remote.ping() {
            Err(failure) if failure.code() == Some("server_not_running") => Value::Null,
            pong => pong?,
        };
        let (address, running) = (&remote.address, !pong.is_null());
        let compatible = pong["protocol"] == PROTOCOL;
        let rebuilt = pong["fork"]["commit"]
            .as_str()
            .is_some_and(|commit| commit != build.fork_commit);
        let restart_needed = running && (!compatible || rebuilt);
        if self.json {
            let client = json!({
                "version": build.version, "channel": "fork", "protocol": PROTOCOL,
                "binary": std::env::current_exe()?.to_string_lossy(), "session": address.name,
            });
            let server = json!({
                "status": if running { "running" } else { "not_running" }, "running": running,
                "version": pong["version"], "protocol": pong["protocol"], "capabilities": pong["capabilities"],
                "compatible": running.then_some(compatible), "socket": address.socket.to_string_lossy(),
                "session": address.name, "restart_needed": restart_needed,
            });
            return Ok(line(&match self.part {
                Some(Part::Server) => server,
                Some(Part::Client) => client,
                None => {
                    json!({ "client": client, "server": server, "update": { "restart_needed": restart_needed } })
                }
            }));
        }
        let yes = |flag| if flag { "yes" } else { "no" };
        let client = format!(
            "version: {}\nchannel: fork\nprotocol: {PROTOCOL}\n",
            build.version
        );
        let state = match pong["version"].as_str() {
            Some(version) => format!(
                "running\nversion: {version}\nprotocol: {}\ncompatible: {}",
                pong["protocol"],
                yes(compatible)
            ),
            None => "not running".into(),
        };
        let server = format!("status: {state}\nsocket: {}\n", address.socket.display());
        let indent = |text: &str| {
            text.lines()
                .map(|line| format!("  {line}\n"))
                .collect::<String>()
        };
        Ok(match self.part {
            Some(Part::Server) => server,
            Some(Part::Client) => client,
            None => format!(
                "client:\n{}\nserver:\n{}\nupdate:\n  restart_needed: {}\n",
                indent(&client),
                indent(&server),
                yes(restart_needed)
            ),
        })
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// List the sessions, running or not
    List {
        #[arg(long)]
        json: bool,
    },
    /// Open the window on a session, and start it if need be
    Attach { name: String },
    /// Delete a stopped session's saved state and log
    Delete {
        name: String,
        #[arg(long)]
        json: bool,
    },
    /// Stop a session, and every program in its panes
    Stop {
        name: String,
        /// Also stop a server that is not a fork
        #[arg(long)]
        force: bool,
        #[arg(long)]
        json: bool,
    },
}

impl Command {
    pub fn run(self) -> Outcome {
        match self {
            Self::List { json: true } => Ok(line(
                &json!({ "sessions": Address::all().iter().map(record).collect::<Vec<_>>() }),
            )),
            Self::List { json: false } => {
                let row = |address: &Address| {
                    let status = if address.is_listening() {
                        "running"
                    } else {
                        "stopped"
                    };
                    format!(
                        "{:20} {status:8} {}\n",
                        address.label(),
                        address.socket.display()
                    )
                };
                Ok(format!("{:20} {:8} socket\n", "name", "status")
                    + &Address::all().iter().map(row).collect::<String>())
            }
            Self::Attach { name } => {
                super::attach(&Address::named(&name).map_err(Failure::Usage)?, None)
            }
            Self::Delete { name, json } => {
                let remote = Remote::new(
                    Address::named(&name).map_err(Failure::Usage)?,
                    "cli:session:delete".into(),
                );
                delete(&remote.address).map_err(|error| {
                    remote.refusal(
                        "session_delete_failed",
                        format!("cannot delete session {name}: {error}"),
                    )
                })?;
                let deleted = json!({ "deleted": true, "session": record(&remote.address) });
                Ok(if json {
                    line(&deleted)
                } else {
                    format!("deleted session {name}\n")
                })
            }
            Self::Stop { name, force, json } => {
                let remote = Remote::new(
                    Address::named(&name).map_err(Failure::Usage)?,
                    "cli:session:stop".into(),
                );
                stop(&remote, force).map_err(|failure| match failure {
                    Failure::Other(message) => remote.refusal("session_stop_failed", message),
                    failure => failure,
                })?;
                let stopped = json!({ "stopped": true, "session": record(&remote.address) });
                Ok(if json {
                    line(&stopped)
                } else {
                    format!("stopped session {name}\n")
                })
            }
        }
    }
}

/// Stock may keep files in the same folder. They stay, and then so does the folder.
fn delete(address: &Address) -> io::Result<()> {
    if address.name.is_none() {
        return Err(io::Error::other("only a named session can be deleted"));
    }
    if address.is_listening() || is_claimed(address) {
        return Err(io::Error::other("it is running: stop it first"));
    }
    for file in [
        address.state_file(),
        address.log_file(),
        address.lock_file(),
    ] {
        match fs::remove_file(file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    fs::remove_dir(address.dir()).ok();
    Ok(())
}

fn record(address: &Address) -> Value {
    json!({
        "name": address.label(),
        "default": address.name.is_none(),
        "running": address.is_listening(),
        "session_dir": address.dir().to_string_lossy(),
        "socket_path": address.socket.to_string_lossy(),
    })
}

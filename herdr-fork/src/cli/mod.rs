//! The command line, which is stock's: results as JSON on stdout, refusals as JSON on stderr with
//! exit 1, and usage errors as text with exit 2.

mod agent;
mod arrange;
mod layout;
mod pane;
mod remote;
mod reports;
mod sessions;
mod spelling;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::Value;

use self::remote::Remote;
use crate::Build;
use crate::address::Address;
use crate::protocol::{self, Method, Notification, Sound};
use crate::server::Origin;

/// A terminal workspace for coding agents: Clankie's fork of herdr.
#[derive(Parser)]
#[command(name = "herdr", bin_name = "herdr-fork")]
struct Cli {
    /// The session to use, before HERDR_SOCKET_PATH and HERDR_SESSION
    #[arg(long, global = true, value_name = "NAME")]
    session: Option<String>,
    /// With no command, open the window on this agent or pane
    #[arg(long, value_name = "NAME_OR_PANE")]
    focus: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a headless server in the foreground, or control one
    Server {
        #[command(subcommand)]
        command: Option<sessions::ServerCommand>,
    },
    /// Show this program's version and the server's
    Status(sessions::Status),
    /// List and stop named sessions
    #[command(subcommand)]
    Session(sessions::Command),
    /// Create, list and close workspaces
    #[command(subcommand)]
    Workspace(layout::WorkspaceCommand),
    /// Create, list and close tabs
    #[command(subcommand)]
    Tab(layout::TabCommand),
    /// Split, read and type into panes
    #[command(subcommand)]
    Pane(pane::Command),
    /// Start, prompt and wait for agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// Tell the owner something
    #[command(subcommand)]
    Notification(NotificationCommand),
    /// Inspect the socket API
    #[command(subcommand)]
    Api(ApiCommand),
}

#[derive(Subcommand)]
enum NotificationCommand {
    /// Show a notification in the attached windows
    Show {
        title: String,
        #[arg(long, allow_hyphen_values = true)]
        body: Option<String>,
        #[arg(long, default_value = "none")]
        sound: Sound,
        /// Accepted for stock's sake, and ignored
        #[arg(long, hide = true)]
        position: Option<String>,
    },
}

#[derive(Subcommand)]
enum ApiCommand {
    /// Print all workspaces, tabs, panes and agents
    Snapshot,
    /// Print the JSON Schema of requests, responses and events
    Schema {
        /// The only format there is
        #[arg(long)]
        json: bool,
        /// Write it to this file
        #[arg(long, value_name = "PATH")]
        output: Option<PathBuf>,
    },
}

enum Failure {
    Usage(String),
    /// A response that holds an error, from the server or in its form.
    Refused(Value),
    Other(String),
}

impl Failure {
    fn code(&self) -> Option<&str> {
        match self {
            Self::Refused(response) => response["error"]["code"].as_str(),
            _ => None,
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// What to print on stdout.
type Outcome = Result<String, Failure>;

pub fn main(build: Build) -> ExitCode {
    let version = format!(
        "{} (fork {:.12}, workspace {:.12})",
        build.version, build.fork_commit, build.workspace_commit
    );
    let command = Cli::command().version(&*version.leak());
    let matches = spelling::parse(command, std::env::args_os().collect())
        .unwrap_or_else(|error| error.exit());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let names = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    let id = names.fold("cli".to_owned(), |id, (name, _)| format!("{id}:{name}"));
    let address = Address::resolve(cli.session.as_deref()).map_err(Failure::Usage);
    let (complaint, code) = match address
        .and_then(|address| run(build, cli.command, cli.focus, Remote::new(address, id)))
    {
        Ok(text) => match std::io::stdout()
            .write_all(text.as_bytes())
            .and_then(|()| std::io::stdout().flush())
        {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                (format!("error: {error}"), 1)
            }
            _ => return ExitCode::SUCCESS,
        },
        Err(Failure::Usage(text)) => (format!("error: {text}"), 2),
        Err(Failure::Other(text)) => (format!("error: {text}"), 1),
        Err(Failure::Refused(response)) => (response.to_string(), 1),
    };
    writeln!(std::io::stderr(), "{complaint}").ok();
    ExitCode::from(code)
}

fn run(build: Build, command: Option<Command>, focus: Option<String>, remote: Remote) -> Outcome {
    let Some(command) = command else {
        return attach(&remote.address, focus);
    };
    match command {
        Command::Server { command: None } => sessions::serve(build, remote, Origin::SavedState),
        Command::Server {
            command: Some(command),
        } => command.run(build, remote),
        Command::Status(status) => status.run(build, &remote),
        Command::Session(command) => command.run(),
        Command::Workspace(command) => command.run(&remote),
        Command::Tab(command) => command.run(&remote),
        Command::Pane(command) => command.run(&remote),
        Command::Agent(command) => command.run(&remote),
        Command::Notification(NotificationCommand::Show {
            title, body, sound, ..
        }) => remote.print(Method::NotificationShow(Notification {
            title,
            body,
            sound,
        })),
        Command::Api(ApiCommand::Snapshot) => remote.print(Method::SessionSnapshot {}),
        Command::Api(ApiCommand::Schema { output, .. }) => {
            let schema = format!("{:#}\n", protocol::schema());
            let Some(path) = output else {
                return Ok(schema);
            };
            std::fs::write(&path, schema).map_err(|error| {
                Failure::Other(format!("cannot write {}: {error}", path.display()))
            })?;
            Ok(format!("wrote API schema to {}\n", path.display()))
        }
    }
}

fn attach(address: &Address, focus: Option<String>) -> Outcome {
    Ok(crate::window::attach(address, focus)?)
}

/// Reads `KEY=VALUE`.
fn pair(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_commands_are_well_formed() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}

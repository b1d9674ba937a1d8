//! The herdr fork's server, window and CLI.

mod address;
mod cli;
mod config;
mod platform;
mod protocol;
mod server;
mod session;
mod window;

pub use cli::main;

/// What this binary was built from.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    /// The version of upstream that is pinned.
    pub version: &'static str,
    pub fork_commit: &'static str,
    pub workspace_commit: &'static str,
}

//! Clankie's service, CLI, console and commons.
//!
//! The supported interfaces are the CLI, the HTTP routes and the MCP tools. This library exists
//! for the bundle's own programs.

mod adapter;
mod captain;
mod cli;
mod client;
mod console;
mod crash;
mod detach;
mod doctor;
mod failure;
#[doc(hidden)]
pub mod harness;
mod herdr;
mod http;
mod mcp;
mod model;
mod paths;
#[doc(hidden)]
pub mod platform;
mod presence;
mod seat;
mod service;
mod settings;
mod spool;
mod store;
mod text;
mod update;
#[doc(hidden)]
pub mod viewer;

pub use cli::main;

/// What a program was built from.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub version: &'static str,
    pub fork_commit: &'static str,
    pub workspace_commit: &'static str,
}

impl std::fmt::Display for Build {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            version,
            fork_commit,
            workspace_commit,
        } = self;
        write!(
            f,
            "{version} (fork {fork_commit:.12}, workspace {workspace_commit:.12})"
        )
    }
}

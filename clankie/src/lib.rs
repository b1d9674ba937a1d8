//! The `clankie` command.
//!
//! The supported interfaces are the CLI, the HTTP routes and the MCP tools. This library exists
//! for the bundle's own programs.

mod cli;
mod doctor;
mod mcp;
mod update;

pub use clankie_core::Build;
pub use cli::main;

//! Clankie's service, CLI, console and commons.

pub mod harness;
pub mod platform;

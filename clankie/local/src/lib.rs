//! What Clankie's programs share of this machine: folders, settings, processes and herdr.

pub mod clock;
pub mod crash;
pub mod detach;
pub mod environment;
pub mod herdr;
pub mod login;
pub mod output;
pub mod paths;
pub mod platform;
pub mod presence;
pub mod settings;
pub mod spool;
pub mod ssh;
pub mod worker;

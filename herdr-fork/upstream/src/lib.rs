//! The pinned herdr with the patches applied, and the modules that those patches call.

include!(concat!(env!("OUT_DIR"), "/herdr/src/lib.rs"));

pub mod harnesses;
mod keys;
mod names;
pub mod pane;
mod tiles;
pub mod view;
pub mod watch;

//! The pinned herdr with the patches applied, and the modules that those patches call.

// Upstream's unit tests need the parts that the patches remove, and `--lib` would build them.
#![cfg(not(test))]

include!(concat!(env!("OUT_DIR"), "/herdr/src/lib.rs"));

mod harnesses;
mod keys;
mod names;
pub mod pane;
mod tiles;
pub mod view;
pub mod watch;

//! The viewer: a window on the fleet, or one command of the fleet's own herdr.

mod viewer;

pub use clankie_core::Build;
pub use viewer::main;

//! The viewer: a window on Clankie's fleet. It shares the service's idea of which session that is.

pub use clankie::Build;
pub use clankie::viewer::main;

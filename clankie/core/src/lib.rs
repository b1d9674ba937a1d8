//! Clankie's nouns and rules. Nothing here does I/O or reads a clock.

mod build;
pub mod failure;
pub mod model;
pub mod text;

pub use build::Build;

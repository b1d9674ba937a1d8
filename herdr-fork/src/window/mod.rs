//! The window. The server draws upstream's interface for each one, and a small client carries keys
//! to it and frames back, so that a window holds nothing that could be lost with it.

mod chrome;
mod client;
mod diff;
mod host;
mod input;
mod links;
mod mouse;
mod outline;
mod paint;
mod serve;
mod view;
mod wire;

pub use client::attach;
pub use links::Windows;
pub use serve::{Parked, Window};

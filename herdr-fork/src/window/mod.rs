//! The window. The server draws upstream's interface for each one, and a small client carries keys
//! to it and frames back, so that a window holds nothing that could be lost with it.

mod alerts;
mod bindings;
mod branches;
mod chrome;
mod client;
mod commands;
mod copy;
mod diff;
mod host;
mod input;
mod links;
mod mouse;
mod outline;
mod overlay;
mod paint;
mod pointer;
mod serve;
mod settings;
mod text;
mod view;
mod wire;

pub use client::attach;
pub use links::Windows;
pub use serve::{Parked, Window};

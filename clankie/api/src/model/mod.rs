//! The fleet's nouns and rules, as every surface sees them. Nothing here does I/O.

mod address;
mod answer;
mod attention;
mod caller;
mod control;
mod dialog;
mod diff;
mod fleet;
mod history;
mod hooks;
mod hosts;
mod ids;
mod leading;
mod link;
mod markdown;
mod message;
mod page;
mod quota;
mod requests;
mod review;
mod settings;
mod stance;
mod tasks;
mod thread;
mod work;

pub use address::*;
pub use answer::*;
pub use attention::*;
pub use caller::*;
pub use control::*;
pub use dialog::*;
pub use diff::*;
pub use fleet::*;
pub use history::*;
pub use hooks::*;
pub use hosts::*;
pub use ids::*;
pub use leading::*;
pub use link::*;
pub use markdown::*;
pub use message::*;
pub use page::*;
pub use quota::*;
pub use requests::*;
pub use review::*;
pub use settings::*;
pub use stance::*;
pub use tasks::*;
pub use thread::*;
pub use work::*;

pub const MAX_SEATS: usize = 500;
/// For each persona.
pub const MAX_QUEUED: usize = 1000;
/// The name that the owner's own harness takes in the fleet.
pub const CAPTAIN: &str = "clankie";

/// An environment. It may hold secrets.
pub type Variables = std::collections::BTreeMap<String, String>;

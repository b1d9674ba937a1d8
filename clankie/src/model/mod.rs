//! The fleet's nouns and rules, as every surface sees them. Nothing here does I/O.

mod fleet;
mod ids;
mod message;
mod requests;
mod stance;

pub use fleet::*;
pub use ids::*;
pub use message::*;
pub use requests::*;
pub use stance::*;

pub const MAX_SEATS: usize = 500;
/// For each persona.
pub const MAX_QUEUED: usize = 1000;
/// The name that the owner's own harness takes in the fleet.
pub const CAPTAIN: &str = "clankie";

/// The present, to the millisecond.
pub fn now() -> jiff::Timestamp {
    let now = jiff::Timestamp::now();
    now.round(
        jiff::TimestampRound::new()
            .smallest(jiff::Unit::Millisecond)
            .mode(jiff::RoundMode::Trunc),
    )
    .unwrap_or(now)
}

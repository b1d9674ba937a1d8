//! A message arrives once and whole and gets its own answer, with the real harnesses.
//!
//! A harness is slow to start, so each test takes one seat through several checks.

pub mod answering;
mod by_hand;
mod claude;
mod dialogs;
mod endings;
mod harmless;
mod hiring;
mod interfaces;
mod native;
mod plugged;
mod races;
mod requests;
mod results;
pub mod seat;
mod turns;
mod typing;

/// Makes a test of `$check` for each kind of agent.
macro_rules! contract {
    ($check:ident: $($kind:ident),+) => {
        mod $check {
            $(#[test]
            fn $kind() {
                super::$check(crate::delivery::seat::Seat::$kind());
            })+
        }
    };
}
pub(crate) use contract;

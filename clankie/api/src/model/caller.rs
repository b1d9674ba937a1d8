//! Who a request came from, and what only the owner may ask.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Name, PaneId};
use crate::failure::{Failure, Reason};

/// The pane that a request came from, as the caller's environment tells it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Caller {
    pub pane: PaneId,
    pub socket: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    /// None for the owner.
    pub seat: Option<Name>,
}

pub fn not_a_seat() -> Failure {
    let fix = "run it from an agent's own pane in the fleet";
    Failure::new(Reason::UnknownSeat, "this terminal is not an agent's", fix)
}

/// Refuses a worker, so that one agent does not approve another's dialog by accident.
pub fn owner_only(caller: Option<&Name>, what: &str) -> Result<(), Failure> {
    caller.map_or(Ok(()), |caller| {
        Err(Failure::new(
            Reason::OwnerOnly,
            format!("{what} is for the owner, and this is {caller}'s pane"),
            "ask the owner to do it from a terminal of their own",
        ))
    })
}

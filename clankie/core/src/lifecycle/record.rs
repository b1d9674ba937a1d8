//! Personas and their seats, as stored. A new field needs a default, so that old records open.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::feed::Cursor;
use crate::model::{
    Attention, Control, CutOff, GitState, MessageId, Name, Need, PaneId, Recipe, SeatId, Stance,
    Trouble,
};
use crate::seat::DeliveryPhase;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PersonaRecord {
    pub recipe: Recipe,
    /// Only [`PersonaRecord::step`] changes it.
    pub(super) stage: Stage,
    /// The stage to go back to if the hire under way fails.
    #[serde(default)]
    pub(super) before_hire: Stage,
    pub seat: Option<SeatRecord>,
    pub stance: Option<Stance>,
    /// Who hired it, and when.
    pub parent: Option<(Name, Timestamp)>,
    /// The harness conversation to resume.
    pub conversation: Option<String>,
    /// How far its feed has been read: a point between turns.
    pub tail: Option<Cursor>,
    /// The key of its latest hire or move.
    pub request: Option<String>,
    /// The worker that is closing it.
    pub closer: Option<Name>,
    pub trouble: Option<Trouble>,
    /// Why it last lost its seat, and when.
    pub loss: Option<Attention>,
    pub cut_off: Option<CutOff>,
    /// The socket and pane of the seat that it lost, which a restarted herdr may restore.
    pub former_pane: Option<(std::path::PathBuf, crate::model::PaneId)>,
    /// The hold of the latest notice, with its detail, so that a restart does not repeat that.
    pub told: Option<(Need, String)>,
    #[serde(default)]
    pub gauge: Gauge,
    pub git: Option<GitState>,
    /// Its directories in worktrees that it was moved out of, to which a move back returns it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_worktrees: Vec<PathBuf>,
    /// The commit that its checkout was at when it came there.
    pub start: Option<String>,
    /// Its conversation is another's, of which its harness has yet to make a copy.
    #[serde(default)]
    pub fork: bool,
    /// Its move resumes the conversation.
    #[serde(default)]
    pub keeps_conversation: bool,
}

/// What its harness has last said of its model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gauge {
    pub model: Option<String>,
    pub context_percent: Option<u8>,
    /// The instance of a link, and the cost of its that has been counted.
    pub counted: Option<(String, f64)>,
    /// One for each window of its account that it has told of.
    #[serde(default)]
    pub quota: Vec<crate::model::Quota>,
}

/// What Clankie is doing with a persona. Each is stored first, so that a restart can finish it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// A worktree is being made and set up for its hire.
    Preparing,
    /// A pane is being made and the harness started.
    Seating,
    Seated,
    /// Its pane is to be closed, and then it is `Seating`.
    Moving,
    /// Its pane is to be closed, and then it is `Closed`.
    Closing,
    Lost,
    #[default]
    Closed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeatRecord {
    pub socket: PathBuf,
    pub id: SeatId,
    pub pane: PaneId,
    /// Clankie made the pane, and may close it when the harness ends.
    pub hired: bool,
    pub control: Control,
    /// The harness's process, once it has been seen.
    pub pid: Option<u32>,
    /// The process that its launch started: the harness, or whatever wraps that.
    pub launched: Option<u32>,
    pub flight: Option<InFlight>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InFlight {
    pub message: MessageId,
    #[serde(rename = "place")]
    pub phase: DeliveryPhase,
}

impl PersonaRecord {
    /// Whether its directory was in one when it came there, or when it was last counted.
    pub fn is_in_repository(&self) -> bool {
        self.start.is_some() || self.git.is_some() || self.is_in_worktree()
    }

    fn is_in_worktree(&self) -> bool {
        (self.recipe.directory.ancestors()).any(|it| it.ends_with(".clankie/worktrees"))
    }

    /// Whether it is closed, and has no worktree with work that has not landed.
    pub fn is_finished(&self) -> bool {
        let has_work = self.git.as_ref().is_some_and(|it| it.has_work()) && self.is_in_worktree();
        matches!(self.stage, Stage::Closing | Stage::Closed) && self.seat.is_none() && !has_work
    }
}

impl Stage {
    /// Whether its name can be hired or resumed.
    pub fn is_vacant(self) -> bool {
        matches!(self, Self::Lost | Self::Closed)
    }
}

impl SeatRecord {
    pub fn new(socket: PathBuf, id: SeatId, pane: PaneId, hired: bool, control: Control) -> Self {
        Self {
            socket,
            id,
            pane,
            hired,
            control,
            pid: None,
            launched: None,
            flight: None,
        }
    }
}

//! The `pane` commands that look around a layout, or change it.

use clap::{ArgGroup, Args, Subcommand};
use herdr_api::{PaneId, TabId, WorkspaceId};

use super::pane::Which;
use super::{Failure, Remote};
use crate::protocol::{Destination, Method, Side, SplitDirection, Swap};

#[derive(Subcommand)]
pub enum Command {
    /// Show the pane beside a pane
    Neighbor(Towards),
    /// Show the sides on which a pane has no neighbour
    Edges(Which),
    /// Move the focus to the pane beside a pane
    Focus(Towards),
    /// Move one of a pane's borders
    Resize {
        #[command(flatten)]
        towards: Towards,
        /// A share of the split, 0.05 by default
        #[arg(long)]
        amount: Option<f32>,
    },
    /// Give each of two panes the other's place
    Swap {
        #[command(flatten)]
        which: Which,
        #[arg(long, required_unless_present = "source_pane", conflicts_with_all = ["source_pane", "target_pane"])]
        direction: Option<Side>,
        #[arg(long, value_name = "ID", requires = "target_pane")]
        source_pane: Option<PaneId>,
        #[arg(long, value_name = "ID")]
        target_pane: Option<PaneId>,
    },
    /// Move a pane to another tab or workspace, with all that runs in it
    Move(Move),
}

#[derive(Args)]
#[group(skip)]
pub struct Towards {
    #[command(flatten)]
    which: Which,
    #[arg(long)]
    direction: Side,
}

#[derive(Args)]
#[group(skip)]
#[command(group(ArgGroup::new("destination").required(true)))]
pub struct Move {
    pane: PaneId,
    #[arg(long, value_name = "ID", group = "destination", requires = "split")]
    tab: Option<TabId>,
    #[arg(long, group = "destination", conflicts_with_all = ["split", "target_pane", "ratio", "tab_label"])]
    new_tab: bool,
    #[arg(long, group = "destination", conflicts_with_all = ["split", "target_pane", "ratio", "workspace"])]
    new_workspace: bool,
    #[arg(long)]
    split: Option<SplitDirection>,
    /// The pane of that tab to split, by default its focused one
    #[arg(long, value_name = "ID")]
    target_pane: Option<PaneId>,
    /// The share that the target keeps
    #[arg(long)]
    ratio: Option<f32>,
    /// Where the new tab goes, by default the pane's own
    #[arg(long, value_name = "ID", conflicts_with = "tab")]
    workspace: Option<WorkspaceId>,
    /// For the new tab or the new workspace
    #[arg(long, conflicts_with = "tab")]
    label: Option<String>,
    /// For the new workspace's tab
    #[arg(long, conflicts_with = "tab")]
    tab_label: Option<String>,
    /// Move the focus there (the default)
    #[arg(long, overrides_with = "no_focus")]
    focus: bool,
    /// Leave the focus where it is
    #[arg(long)]
    no_focus: bool,
}

impl Command {
    pub fn request(self, remote: &Remote) -> Result<Method, Failure> {
        Ok(match self {
            Self::Neighbor(Towards { which, direction }) => Method::PaneNeighbor {
                pane_id: which.id(remote)?,
                direction,
            },
            Self::Edges(which) => Method::PaneEdges {
                pane_id: which.id(remote)?,
            },
            Self::Focus(Towards { which, direction }) => Method::PaneFocusDirection {
                pane_id: which.id(remote)?,
                direction,
            },
            Self::Resize { towards, amount } => Method::PaneResize {
                pane_id: towards.which.id(remote)?,
                direction: towards.direction,
                amount,
            },
            Self::Swap {
                which,
                direction,
                source_pane,
                target_pane,
            } => Method::PaneSwap(Swap {
                pane_id: which.id(remote)?,
                direction,
                source_pane_id: source_pane,
                target_pane_id: target_pane,
            }),
            Self::Move(it) => Method::PaneMove {
                pane_id: it.pane,
                focus: !it.no_focus,
                destination: match it.tab.zip(it.split) {
                    Some((tab_id, split)) => Destination::Tab {
                        tab_id,
                        split,
                        target_pane_id: it.target_pane,
                        ratio: it.ratio,
                    },
                    None if it.new_tab => Destination::NewTab {
                        workspace_id: it.workspace,
                        label: it.label,
                    },
                    None => Destination::NewWorkspace {
                        label: it.label,
                        tab_label: it.tab_label,
                    },
                },
            },
        })
    }
}

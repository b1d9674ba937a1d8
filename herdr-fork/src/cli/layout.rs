//! `workspace` and `tab`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use herdr_api::{TabId, WorkspaceId};

use super::{Failure, Outcome, Remote, pair};
use crate::protocol::{self, Method};

#[derive(Args)]
pub struct NewPane {
    /// The folder to start in
    #[arg(long, value_name = "PATH")]
    cwd: Option<PathBuf>,
    /// A variable for the new shell
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    /// Move the focus there
    #[arg(long, overrides_with = "no_focus")]
    focus: bool,
    /// Leave the focus where it is (the default)
    #[arg(long)]
    no_focus: bool,
}

impl NewPane {
    pub fn request(self) -> Result<protocol::NewPane, Failure> {
        let cwd = self.cwd.map(std::path::absolute).transpose()?;
        Ok(protocol::NewPane {
            cwd: cwd.map(|cwd| cwd.to_string_lossy().into_owned().into()),
            env: self.env.into_iter().collect(),
            focus: self.focus,
        })
    }
}

#[derive(Subcommand)]
pub enum WorkspaceCommand {
    /// Create a workspace with one tab and one pane
    Create {
        #[arg(long)]
        label: Option<String>,
        #[command(flatten)]
        pane: NewPane,
    },
    /// List the workspaces
    List,
    /// Show one workspace
    Get { workspace: WorkspaceId },
    /// Move the focus to a workspace
    Focus { workspace: WorkspaceId },
    /// Give a workspace a label
    Rename {
        workspace: WorkspaceId,
        #[arg(required = true)]
        label: Vec<String>,
    },
    /// Close a workspace, and end every program in it
    Close { workspace: WorkspaceId },
}

impl WorkspaceCommand {
    pub fn run(self, remote: &Remote) -> Outcome {
        remote.print(match self {
            Self::Create { label, pane } => Method::WorkspaceCreate {
                label,
                pane: pane.request()?,
            },
            Self::List => Method::WorkspaceList {},
            Self::Get { workspace } => Method::WorkspaceGet {
                workspace_id: workspace,
            },
            Self::Focus { workspace } => Method::WorkspaceFocus {
                workspace_id: workspace,
            },
            Self::Rename { workspace, label } => Method::WorkspaceRename {
                workspace_id: workspace,
                label: label.join(" "),
            },
            Self::Close { workspace } => Method::WorkspaceClose {
                workspace_id: workspace,
            },
        })
    }
}

#[derive(Subcommand)]
pub enum TabCommand {
    /// Create a tab with one pane
    Create {
        /// By default the one with the focus
        #[arg(long, value_name = "ID")]
        workspace: Option<WorkspaceId>,
        #[arg(long)]
        label: Option<String>,
        #[command(flatten)]
        pane: NewPane,
    },
    /// List the tabs
    List {
        #[arg(long, value_name = "ID")]
        workspace: Option<WorkspaceId>,
    },
    /// Show one tab
    Get { tab: TabId },
    /// Move the focus to a tab
    Focus { tab: TabId },
    /// Give a tab a label
    Rename {
        tab: TabId,
        #[arg(required = true)]
        label: Vec<String>,
    },
    /// Close a tab, and end every program in it
    Close { tab: TabId },
}

impl TabCommand {
    pub fn run(self, remote: &Remote) -> Outcome {
        remote.print(match self {
            Self::Create {
                workspace,
                label,
                pane,
            } => Method::TabCreate {
                workspace_id: workspace,
                label,
                pane: pane.request()?,
            },
            Self::List { workspace } => Method::TabList {
                workspace_id: workspace,
            },
            Self::Get { tab } => Method::TabGet { tab_id: tab },
            Self::Focus { tab } => Method::TabFocus { tab_id: tab },
            Self::Rename { tab, label } => Method::TabRename {
                tab_id: tab,
                label: label.join(" "),
            },
            Self::Close { tab } => Method::TabClose { tab_id: tab },
        })
    }
}

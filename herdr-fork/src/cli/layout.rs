//! `workspace` and `tab`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Failure, Outcome, Remote, merged, pair};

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
    pub fn with(self, params: Value) -> Result<Value, Failure> {
        let cwd = self.cwd.map(std::path::absolute).transpose()?;
        let env: BTreeMap<_, _> = self.env.into_iter().collect();
        Ok(merged(
            params,
            json!({ "cwd": cwd.as_ref().map(|cwd| cwd.to_string_lossy()), "env": env, "focus": self.focus }),
        ))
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
    Get { workspace: String },
    /// Move the focus to a workspace
    Focus { workspace: String },
    /// Give a workspace a label
    Rename {
        workspace: String,
        #[arg(required = true)]
        label: Vec<String>,
    },
    /// Close a workspace, and end every program in it
    Close { workspace: String },
}

impl WorkspaceCommand {
    pub fn run(self, remote: &Remote) -> Outcome {
        let (method, params) = match self {
            Self::Create { label, pane } => {
                ("workspace.create", pane.with(json!({ "label": label }))?)
            }
            Self::List => ("workspace.list", json!({})),
            Self::Get { workspace } => ("workspace.get", json!({ "workspace_id": workspace })),
            Self::Focus { workspace } => ("workspace.focus", json!({ "workspace_id": workspace })),
            Self::Rename { workspace, label } => (
                "workspace.rename",
                json!({ "workspace_id": workspace, "label": label.join(" ") }),
            ),
            Self::Close { workspace } => ("workspace.close", json!({ "workspace_id": workspace })),
        };
        remote.print(method, params)
    }
}

#[derive(Subcommand)]
pub enum TabCommand {
    /// Create a tab with one pane
    Create {
        /// By default the one with the focus
        #[arg(long, value_name = "ID")]
        workspace: Option<String>,
        #[arg(long)]
        label: Option<String>,
        #[command(flatten)]
        pane: NewPane,
    },
    /// List the tabs
    List {
        #[arg(long, value_name = "ID")]
        workspace: Option<String>,
    },
    /// Show one tab
    Get { tab: String },
    /// Move the focus to a tab
    Focus { tab: String },
    /// Give a tab a label
    Rename {
        tab: String,
        #[arg(required = true)]
        label: Vec<String>,
    },
    /// Close a tab, and end every program in it
    Close { tab: String },
}

impl TabCommand {
    pub fn run(self, remote: &Remote) -> Outcome {
        let (method, params) = match self {
            Self::Create {
                workspace,
                label,
                pane,
            } => (
                "tab.create",
                pane.with(json!({ "workspace_id": workspace, "label": label }))?,
            ),
            Self::List { workspace } => ("tab.list", json!({ "workspace_id": workspace })),
            Self::Get { tab } => ("tab.get", json!({ "tab_id": tab })),
            Self::Focus { tab } => ("tab.focus", json!({ "tab_id": tab })),
            Self::Rename { tab, label } => (
                "tab.rename",
                json!({ "tab_id": tab, "label": label.join(" ") }),
            ),
            Self::Close { tab } => ("tab.close", json!({ "tab_id": tab })),
        };
        remote.print(method, params)
    }
}

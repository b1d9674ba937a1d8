//! `pane`.

use clap::{Args, Subcommand};
use herdr_api::{PaneId, ReadFormat, ReadSource, WorkspaceId};

use super::layout::NewPane;
use super::{Failure, Outcome, Remote, arrange, reports};
use crate::protocol::{Method, OutputWatch, Pattern, ReadOptions, Split, SplitDirection, ZoomMode};

#[derive(Subcommand)]
pub enum Command {
    /// List the panes
    List {
        #[arg(long, value_name = "ID")]
        workspace: Option<WorkspaceId>,
    },
    /// Show one pane
    Get { pane: PaneId },
    /// Show the pane that this runs in, or else the focused one
    Current(Which),
    /// Show how a pane's tab is tiled
    Layout(Which),
    /// Show what runs in a pane's foreground
    ProcessInfo(Which),
    /// Split a pane in two
    Split {
        #[command(flatten)]
        which: Which,
        #[arg(long)]
        direction: SplitDirection,
        /// The share that the old pane keeps
        #[arg(long)]
        ratio: Option<f32>,
        #[command(flatten)]
        new: NewPane,
        /// Accepted for stock's sake, and ignored
        #[arg(long, hide = true, value_parser = ["pane", "herdr"])]
        right_click: Option<String>,
    },
    /// Let a pane fill its tab, or stop that
    Zoom {
        #[command(flatten)]
        which: Which,
        #[arg(long, group = "mode")]
        on: bool,
        #[arg(long, group = "mode")]
        off: bool,
        #[arg(long, group = "mode")]
        toggle: bool,
    },
    /// Give a pane a label
    Rename {
        pane: PaneId,
        #[arg(required_unless_present = "clear")]
        label: Vec<String>,
        /// Remove the label
        #[arg(long, conflicts_with = "label")]
        clear: bool,
    },
    /// Close a pane, and end every program in it
    Close { pane: PaneId },
    /// Print a pane's text
    Read {
        pane: PaneId,
        #[command(flatten)]
        read: Read,
    },
    /// Wait until a line of a pane matches
    WaitOutput {
        pane: PaneId,
        /// Text that the line contains
        #[arg(
            long = "match",
            value_name = "TEXT",
            allow_hyphen_values = true,
            required_unless_present = "regex"
        )]
        text: Option<String>,
        #[arg(long, allow_hyphen_values = true, conflicts_with = "text")]
        regex: Option<String>,
        #[command(flatten)]
        rows: Rows,
        #[arg(long, value_name = "MS")]
        timeout: Option<u64>,
        /// Accepted for stock's sake, and ignored
        #[arg(long, hide = true)]
        raw: bool,
    },
    /// Paste a command, and press Enter
    Run(Text),
    /// Write text exactly as it is
    SendText(Text),
    /// Press keys, such as enter, esc or ctrl+c
    SendKeys {
        pane: PaneId,
        #[arg(required = true)]
        keys: Vec<String>,
    },
    #[command(flatten)]
    Arrange(arrange::Command),
    #[command(flatten)]
    Report(reports::Command),
}

/// A pane, by default the focused one.
#[derive(Args)]
#[group(multiple = false)]
pub struct Which {
    id: Option<PaneId>,
    #[arg(long, value_name = "ID")]
    pane: Option<PaneId>,
    /// The pane that this command runs in
    #[arg(long)]
    current: bool,
}

impl Which {
    pub fn id(self, remote: &Remote) -> Result<Option<PaneId>, Failure> {
        if self.current {
            let outside =
                || Failure::Usage("--current works only inside a pane of this session".into());
            return remote.address.calling_pane().map(Some).ok_or_else(outside);
        }
        Ok(self.id.or(self.pane))
    }
}

#[derive(Args)]
pub struct Text {
    pane: PaneId,
    #[arg(required = true, allow_hyphen_values = true, trailing_var_arg = true)]
    text: Vec<String>,
}

#[derive(Args)]
pub struct Rows {
    #[arg(long, default_value = "recent", value_parser = ["visible", "recent", "recent-unwrapped", "recent_unwrapped", "detection"])]
    source: String,
    /// Only the last N, at most 1000
    #[arg(long, value_name = "N")]
    lines: Option<u32>,
}

impl Rows {
    fn source(&self) -> ReadSource {
        match self.source.as_str() {
            "visible" => ReadSource::Visible,
            "recent" => ReadSource::Recent,
            "detection" => ReadSource::Detection,
            _ => ReadSource::RecentUnwrapped,
        }
    }
}

#[derive(Args)]
#[group(skip)]
pub struct Read {
    #[command(flatten)]
    rows: Rows,
    #[arg(long, default_value = "text", value_parser = ["text", "ansi"])]
    format: String,
    /// The same as --format ansi
    #[arg(long, alias = "raw")]
    ansi: bool,
}

impl Read {
    pub fn options(self) -> ReadOptions {
        ReadOptions {
            source: self.rows.source(),
            format: match self.ansi || self.format == "ansi" {
                true => ReadFormat::Ansi,
                false => ReadFormat::Text,
            },
            lines: self.rows.lines,
        }
    }
}

impl Command {
    pub fn run(self, remote: &Remote) -> Outcome {
        remote.print(match self {
            Self::List { workspace } => Method::PaneList {
                workspace_id: workspace,
            },
            Self::Get { pane } => Method::PaneGet { pane_id: pane },
            Self::Current(which) => Method::PaneCurrent {
                caller_pane_id: which
                    .id
                    .or(which.pane)
                    .or_else(|| remote.address.calling_pane()),
            },
            Self::Layout(which) => Method::PaneLayout {
                pane_id: which.id(remote)?,
            },
            Self::ProcessInfo(which) => Method::PaneProcessInfo {
                pane_id: which.id(remote)?,
            },
            Self::Split {
                which,
                direction,
                ratio,
                new,
                ..
            } => Method::PaneSplit(Split {
                direction,
                target_pane_id: which.id(remote)?,
                workspace_id: None,
                ratio,
                pane: new.request()?,
            }),
            Self::Zoom { which, on, off, .. } => Method::PaneZoom {
                pane_id: which.id(remote)?,
                mode: match (on, off) {
                    (true, _) => ZoomMode::On,
                    (_, true) => ZoomMode::Off,
                    _ => ZoomMode::Toggle,
                },
            },
            Self::Rename { pane, label, clear } => Method::PaneRename {
                pane_id: pane,
                label: (!clear).then(|| label.join(" ")),
            },
            Self::Close { pane } => Method::PaneClose { pane_id: pane },
            Self::WaitOutput {
                pane,
                text,
                regex,
                rows,
                timeout,
                ..
            } => Method::PaneWaitForOutput {
                watch: OutputWatch {
                    pane_id: pane,
                    source: rows.source(),
                    lines: rows.lines,
                    pattern: regex
                        .map_or(Pattern::Substring(text.unwrap_or_default()), Pattern::Regex),
                },
                timeout_ms: timeout,
            },
            Self::Arrange(command) => command.request(remote)?,
            Self::Read { pane, read } => {
                return remote.print_text(Method::PaneRead {
                    pane_id: pane,
                    read: read.options(),
                });
            }
            Self::Run(Text { pane, text }) => {
                return remote.print_nothing(Method::PaneSendInput {
                    pane_id: pane,
                    text: text.join(" "),
                    keys: vec!["enter".into()],
                });
            }
            Self::SendText(Text { pane, text }) => {
                return remote.print_nothing(Method::PaneSendText {
                    pane_id: pane,
                    text: text.join(" "),
                });
            }
            Self::SendKeys { pane, keys } => {
                return remote.print_nothing(Method::PaneSendKeys {
                    pane_id: pane,
                    keys,
                });
            }
            Self::Report(command) => return remote.print_nothing(command.request()),
        })
    }
}

//! What a seat needs of its owner.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::message::words;
use super::{Dialog, Name, Status};
use crate::failure::{Failure, Reason};

words! {
    /// What only the owner can get out of a message's way.
    Hold {
        Dialog = "dialog",
        Draft = "draft",
        Screen = "unrecognised_screen",
        /// The harness takes no prompt after the owner's Esc, until a person speaks.
        Stopped = "stopped",
        /// The message would be typed, and Enter would not submit it.
        Enter = "rebound_enter",
        /// The pane's shell is of a kind that Clankie cannot have start the harness.
        Shell = "unknown_shell",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attention {
    pub kind: Hold,
    pub detail: String,
    #[schema(value_type = String, format = DateTime)]
    pub since: Timestamp,
}

/// How a seat was last seen.
#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub status: Status,
    pub dialog: Option<Dialog>,
    pub hold: Option<Hold>,
}

impl Live {
    pub fn plain(status: Status) -> Self {
        Self {
            status,
            dialog: None,
            hold: (status == Status::Blocked).then_some(Hold::Dialog),
        }
    }

    pub fn attention(&self, since: Timestamp) -> Option<Attention> {
        let kind = self.hold?;
        let detail = match (kind, &self.dialog) {
            (Hold::Dialog, Some(dialog)) => dialog.headline(),
            (Hold::Dialog, None) => "It waits at a screen that Clankie cannot read",
            (Hold::Draft | Hold::Screen, _) => "Its input box holds the queue",
            (Hold::Enter, _) => "Its key bindings keep Enter from submitting a message",
            (Hold::Shell, _) => "Its pane's shell has not started it",
            (Hold::Stopped, _) => "You stopped it, so its queue waits until you speak",
        };
        Some(Attention {
            kind,
            detail: detail.to_owned(),
            since,
        })
    }

    /// What stands between the seat and its next message.
    pub fn obstacle(&self, name: &Name) -> Failure {
        let (what, action) = match (self.hold, &self.dialog) {
            (_, Some(dialog)) => (
                format!("is waiting for you: \"{}\"", dialog.headline()),
                "answer it",
            ),
            (Some(Hold::Draft), _) => ("has a draft in its input box".into(), "send or clear it"),
            (Some(Hold::Screen), _) => ("does not show its input box".into(), "get back to it"),
            (Some(Hold::Stopped), _) => (
                "was stopped with Esc, and takes nothing until a person speaks".into(),
                "send it a message from a terminal, the console or the commons, or type one",
            ),
            (Some(Hold::Enter), _) => (
                "has key bindings in which Enter does not submit, so nothing can be typed to it".into(),
                "bind Enter to submit again, or hire it on the native lane, or type the message yourself",
            ),
            (Some(Hold::Shell), _) => (
                "has not started: its pane's shell is not sh, bash, zsh or fish, or is waiting in a login file".into(),
                "answer any question there, or run `exec /bin/sh $CLANKIE_LAUNCH`,",
            ),
            _ => ("is waiting for you".into(), "answer it"),
        };
        let pane = format!("{action} in `clankie-herdr {name}`");
        let fix = match &self.dialog {
            Some(dialog) if !dialog.partial => format!("{pane} or with `clankie answer {name}`"),
            _ => pane,
        };
        Failure::new(Reason::SeatBlocked, format!("{name} {what}"), fix)
    }
}

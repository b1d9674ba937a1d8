//! The parts of a lane that only a harness's own folder can supply, and the choice of a lane.

use std::path::Path;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{Control, LaneKind, LinkOrders, LinkReport, MessageId, TerminalReason};
use clankie_local::paths::Paths;
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use tokio::sync::{mpsc, watch};

use crate::process::version;
use crate::{Harness, Launch, Place};

/// Runs in a seat's pane, around a harness that is driven through a server of its own.
pub trait Bridge: Sync {
    /// Runs `command` and whatever it needs beside it, and gives its exit code.
    fn run<'a>(
        &self,
        paths: &'a Paths,
        command: &'a [String],
        link: BridgeLink,
    ) -> LocalBoxFuture<'a, Result<u8>>;
}

/// A bridge's end of its link to the service.
pub struct BridgeLink {
    pub report: watch::Sender<LinkReport>,
    pub orders: mpsc::Receiver<LinkOrders>,
}

/// An MCP server of Clankie's, whose notifications a harness takes as messages.
pub trait Channel: Sync {
    /// [`Control::CHANNEL`] if the owner has agreed to it; else what is missing, and the fix.
    fn consent(&self, paths: &Paths, place: Place, arguments: &[String]) -> Control;

    /// The experimental capability that the server declares.
    fn capability(&self) -> &'static str;

    /// The method and parameters of the notification that carries a message.
    fn notification(&self, message: &MessageId, text: &str) -> (&'static str, serde_json::Value);

    /// What the harness `pid` has said of the server that started at `since`.
    fn verdict(
        &self,
        pid: u32,
        directory: &Path,
        conversation: Option<&str>,
        since: Timestamp,
        screen: &str,
    ) -> ChannelVerdict;

    /// The lane of a seat whose channel turned out not to work.
    fn fallback(&self, why: &str) -> Control;
}

#[derive(Debug, PartialEq, Eq)]
pub enum ChannelVerdict {
    Listening,
    /// With the harness's own words.
    Refused(String),
    /// It is going to say.
    Pending,
    Silent,
}

/// The first lane that may work for a launch, or the `wanted` one. Only the running harness can
/// show that it does.
pub fn choose_lane(
    harness: &dyn Harness,
    launch: &Launch,
    wanted: Option<LaneKind>,
) -> Result<Control> {
    let consent =
        || (harness.channel()).map(|it| it.consent(launch.paths, launch.place, launch.arguments));
    let typed = |why: &str| typed_control(harness, launch.paths, launch.place, why);
    let too_old =
        || version(launch.program).and_then(|it| harness.too_old_for_native(&it.to_string()));
    let chosen = "Another lane was asked for.";
    match (wanted, harness.native_obstacle(launch), consent()) {
        (Some(lane @ LaneKind::Terminal), ..) if !harness.capabilities().terminal => {
            Err(lane.unavailable(&format!("{} has none.", harness.name())))
        }
        (Some(LaneKind::Terminal), ..) => Ok(typed(chosen)),
        (None | Some(LaneKind::Native), Some(why), _) if !harness.capabilities().terminal => {
            Err(only_lane_lost(harness, &why))
        }
        (Some(lane @ LaneKind::Native), Some(why), _) => Err(lane.unavailable(&why)),
        (Some(lane @ LaneKind::Native), None, _) => {
            too_old().map_or(Ok(Control::NATIVE), |why| Err(lane.unavailable(&why)))
        }
        (Some(lane @ LaneKind::Channel), _, None) => {
            Err(lane.unavailable(&format!("{} has none.", harness.name())))
        }
        (
            Some(LaneKind::Channel),
            _,
            Some(Control {
                detail: Some(detail),
                fix,
                ..
            }),
        ) => {
            let fix = fix.unwrap_or_default();
            Err(Failure::new(
                Reason::LaneUnavailable,
                format!("the channel lane cannot be had. {detail}"),
                fix,
            ))
        }
        (Some(LaneKind::Channel), _, Some(channel)) => Ok(channel.without_native(chosen)),
        (None, Some(why), consent) => {
            Ok(consent.map_or_else(|| typed(&why), |it| it.without_native(&why)))
        }
        // Asking its release takes time, and is worth it where the channel would be missed.
        (None, None, Some(channel)) if channel.lane == LaneKind::Channel => {
            Ok(too_old().map_or(Control::NATIVE, |why| channel.without_native(why)))
        }
        (None, None, _) => Ok(Control::NATIVE),
    }
}

/// The failure of a seat that cannot have the native lane, and has no other.
pub fn only_lane_lost(harness: &dyn Harness, why: &str) -> Failure {
    let fix = format!("mend that: {} has no other lane", harness.name());
    Failure {
        fix,
        ..LaneKind::Native.unavailable(why)
    }
}

/// Whether a message to an agent of this `kind`, on this lane, can be proved.
pub fn reaches(kind: &str, lane: LaneKind) -> bool {
    crate::named(kind).is_some_and(|it| it.capabilities().terminal || lane != LaneKind::Terminal)
}

/// The lane of a seat that was launched without a channel, and has no native lane for this reason.
pub fn typed_control(harness: &dyn Harness, paths: &Paths, place: Place, why: &str) -> Control {
    let unneeded = "None is needed: messages are typed into its terminal.";
    let control = match harness.channel().map(|it| it.consent(paths, place, &[])) {
        Some(missing) if missing.lane == LaneKind::Terminal => missing,
        Some(_) => Control::terminal(
            TerminalReason::ChannelUnavailable,
            "It was started without the channel.",
            unneeded,
        ),
        None => Control::terminal(TerminalReason::NoAdapter, why, unneeded),
    };
    control.without_native(why)
}

/// The lane of an agent of this `kind` that Clankie did not launch.
pub fn hand_started(kind: &str, paths: &Paths, directory: &Path) -> Control {
    let (why, environment) = ("It was started by hand.", &Default::default());
    match crate::named(kind) {
        Some(harness) if !harness.capabilities().terminal => {
            let detail = format!("Messages reach only a {kind} that Clankie has started.");
            Control::terminal(TerminalReason::NoAdapter, detail, "Type to it in its pane.")
                .without_native(why)
        }
        Some(harness) => typed_control(
            harness,
            paths,
            Place {
                directory,
                environment,
            },
            why,
        ),
        None => {
            let detail = format!("Clankie has no adapter for {kind}.");
            Control::terminal(
                TerminalReason::NoAdapter,
                &detail,
                "Type to it in its pane.",
            )
            .without_native(detail)
        }
    }
}

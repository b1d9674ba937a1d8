//! All that Clankie knows about each agent program, in a folder for each.
//!
//! Many methods read files or other processes, so the service calls them off its own thread.

mod account;
mod arguments;
mod claude;
mod codex;
mod dialog;
mod feed;
mod form;
mod grid;
mod lanes;
mod launch;
mod opencode;
mod outlook;
mod pi;
mod plugin;
mod process;
mod request;
#[cfg(test)]
mod tests;
mod text;
mod view;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clankie_core::failure::Result;
use clankie_core::finding::Findings;
use clankie_core::model::{
    Capabilities, Conversation, Decision, Dialog, Hook, LaneKind, Need, Request, TurnEnd,
};
use clankie_core::seat::Activity;
use clankie_local::herdr::Process;
use clankie_local::paths::Paths;
use clankie_local::sandbox::{self, Policy};
use serde_json::Value;

pub use account::account;
pub use arguments::{Options, take};
pub use feed::{Batch, Feed, Start};
pub use grid::steady_rows;
pub use lanes::{
    Bridge, BridgeLink, Channel, ChannelVerdict, choose_lane, hand_started, only_lane_lost,
    reaches, typed_control,
};
pub use launch::{Launch, Place, inherited, survives};
pub use outlook::Outlook;
pub use process::version_in;
pub use view::{Draft, Input, Screen, View};

/// Every harness that hiring can start. The first is the default.
pub const ALL: &[&dyn Harness] = &[&claude::Claude, &codex::Codex, &pi::Pi, &opencode::OpenCode];

/// The harness of this name.
pub fn named(name: &str) -> Option<&'static dyn Harness> {
    ALL.iter().copied().find(|harness| harness.name() == name)
}

/// One agent program: how to start it, get a message in, and learn what happened.
pub trait Harness: Sync {
    /// The name of its executable, which is also herdr's name for the kind of agent.
    fn name(&self) -> &'static str;

    /// The release that this folder is tested against.
    fn tested_version(&self) -> &'static str;

    fn capabilities(&self) -> Capabilities;

    /// Writes the files that a launch refers to, such as a plugin.
    fn install(&self, _paths: &Paths) -> Result<()> {
        Ok(())
    }

    /// Its own checks for `clankie doctor`.
    fn examine(&self, _paths: &Paths, _found: &mut Findings) {}

    // Starting it.

    /// Refuses a `program` that cannot work at all, such as one of another generation.
    fn check(&self, _program: &Path, _search_path: &str) -> Result<()> {
        Ok(())
    }

    /// What it would stop to ask in a worktree of the repository at `root`.
    fn outlook(&self, _place: Place, _root: &Path, _arguments: &[String]) -> Outlook {
        Outlook::default()
    }

    /// The arguments that follow the executable.
    fn arguments(&self, launch: &Launch, lane: LaneKind) -> Vec<String>;

    /// `arguments`, with those that turn its own sandbox on and let it run confined commands unasked.
    fn confine(
        &self,
        _place: Place,
        _arguments: &[String],
        _policy: &Policy,
    ) -> Result<Vec<String>> {
        Err(sandbox::unavailable(
            format!(
                "{} has no sandbox of its own, so it cannot be confined",
                self.name()
            ),
            "use claude or codex, or a profile that has `sandbox = false`",
        ))
    }

    /// The variables that it is started with, over those of its place.
    fn variables(&self, _launch: &Launch, _lane: LaneKind) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }

    /// The arguments that give a captain [`Launch::tools`], where arguments do.
    fn captain_arguments(&self, _clankie: &Path) -> Vec<String> {
        Vec::new()
    }

    /// Which of its options take values, as its `--help` lists them.
    fn options(&self) -> Options;

    /// The owner's arguments, less those that choose a conversation, for a move or a resume.
    fn reusable_arguments(&self, arguments: &[String]) -> Vec<String>;

    /// Removes the arguments that choose a directory, for a seat that has gone to another.
    fn drop_directory(&self, _arguments: &mut Vec<String>) {}

    /// Variables that it sets for its own children.
    fn child_marks(&self) -> &'static [&'static str];

    /// How the names start of the variables that it reads, such as for its account.
    fn own_variables(&self) -> &'static [&'static str];

    /// The variables that say where its settings and conversations are.
    fn home_variables(&self) -> &'static [&'static str];

    /// The variables that hold a subscription's token, where one may.
    fn token_variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// The harness's own process among a pane's foreground processes.
    fn process(&self, foreground: &[Process]) -> Option<u32> {
        process::outermost(foreground, &[self.name()])
    }

    // The native lane, and the channel.

    /// Why this launch cannot have the native lane, as far as that shows beforehand.
    fn native_obstacle(&self, _launch: &Launch) -> Option<String> {
        None
    }

    /// Why this release cannot have it.
    fn too_old_for_native(&self, _version: &str) -> Option<String> {
        None
    }

    /// `text`, with only what the native interface itself refuses changed.
    fn native_text(&self, text: &str) -> String {
        text.to_owned()
    }

    /// The mode that the owner has chosen, if a message must name it and only the screen shows it.
    /// The error is what holds messages while it does not.
    fn mode(&self, _screen: &Screen) -> Result<Option<String>, Need> {
        Ok(None)
    }

    /// Whether its native lane runs slash commands. If not, they are typed.
    fn takes_commands(&self) -> bool {
        false
    }

    /// What runs beside it on the native lane, if no plugin of its own can.
    fn bridge(&self) -> Option<&'static dyn Bridge> {
        None
    }

    fn channel(&self) -> Option<&'static dyn Channel> {
        None
    }

    // Its screen, and keys.

    /// What the screen shows.
    fn look(&self, screen: &Screen) -> View;

    /// Enter approves a dialog. This is how long after a look that saw it idle none can be up.
    fn enter_window(&self) -> Duration {
        Duration::from_millis(1300)
    }

    /// How old a dialog must be to take a key.
    fn dialog_delay(&self) -> Duration {
        Duration::from_millis(400)
    }

    /// Whether this only offers ways to wait for a usage limit, and Esc takes none of them.
    fn is_limit_menu(&self, _dialog: &Dialog) -> bool {
        false
    }

    /// Whether `draft` is a paste of `wire` and nothing else.
    fn holds(&self, draft: &Draft, wire: &str) -> bool {
        text::shown(draft, wire) == text::Shown::Whole
    }

    // The terminal lane, for a harness that has [`Capabilities::terminal`].

    /// How long after its box first shows a start-up dialog may still replace it.
    fn warm_up(&self) -> Duration {
        Duration::ZERO
    }

    /// The owner's file that keeps Enter from submitting, if one does.
    fn rebound_enter(&self, _place: Place) -> Option<PathBuf> {
        None
    }

    /// What to paste so that `text` arrives whole and as text.
    fn typed_text(&self, text: &str, _place: &Place) -> String {
        text::prefixed(&text::printable(text))
    }

    /// The herdr keys that empty a box which holds `wire`, or as much of it as one burst can:
    /// send them again, once the box has changed, until it is empty. They are harmless on an
    /// empty box.
    fn clearing_keys(&self, _wire: &str) -> Vec<&'static str> {
        vec!["ctrl+u"]
    }

    // What happened.

    /// What process `pid` says of itself now, without hooks.
    fn session(&self, _pid: u32) -> Option<Session> {
        None
    }

    /// As `session`, for a process that has given `last` before.
    fn session_again(&self, pid: u32, _last: &Session) -> Option<Session> {
        self.session(pid)
    }

    fn feed(&self, start: Start) -> Box<dyn Feed>;

    /// Whether its feed records the start and the end of every turn, so that it is idle between.
    fn records_every_turn(&self) -> bool;

    /// The ending that one of its hooks tells of.
    fn hooked_ending(&self, _hook: &Hook) -> Option<TurnEnd> {
        None
    }

    // Dialogs, where a hook or a plugin tells of them.

    /// The request in what it wrote to the hook, or in one of a report's `asks`.
    fn hooked_request(&self, _fired: &Value) -> Option<Request> {
        None
    }

    /// What that hook prints to answer it.
    fn hook_output(&self, _fired: &Value, _decision: &Decision) -> Option<Value> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    pub conversation: Conversation,
    pub activity: Option<Activity>,
    pub version: Option<String>,
    /// It has a command running in the background.
    pub background: bool,
    /// The harness's arguments that end its conversation, if that runs outside the pane.
    pub stop: Option<[String; 2]>,
    /// The harness's own folder, if this was found there.
    pub home: Option<PathBuf>,
}

//! Types and an async client for herdr's socket protocol, as the fork and stock herdr speak it.
//!
//! A connection carries one JSON request line and one reply line. A subscription keeps its
//! connection and receives a line for each event. Every type here ignores fields that it does not
//! know, so a newer server does not break an older client.

mod client;
mod events;
mod ids;
mod model;
pub mod request;

pub use client::{Client, Error, Events};
pub use events::{Change, Edge, Event, FleetPane, FleetSynced, StatusChanged, Subscription};
pub use ids::{PaneId, TabId, TerminalId, WorkspaceId};
pub use model::{
    AgentSession, AgentStatus, Created, Cursor, Fork, Guard, GuardRow, Inspection, Pane, Pong,
    Process, ProcessInfo, Read, ReadFormat, ReadSource, Scroll, Snapshot, Tab, Workspace,
};

/// The protocol number of stock herdr 0.8.2, which the fork speaks.
pub const PROTOCOL: u32 = 20;

/// A server does not answer a request line that is longer than this.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;

/// The names that `ping` lists under `fork.features`.
pub mod feature {
    /// Who prompted or spawned whom: [`Event::Prompted`](crate::Event) and `Event::Spawned`.
    pub const EDGES: &str = "edges";
    /// One ordered and complete stream for all panes: [`Subscription::Fleet`](crate::Subscription).
    pub const FLEET_EVENTS: &str = "fleet_events";
    /// `pane.send_guarded`, which writes only while its [`Guard`](crate::Guard) holds.
    pub const GUARDED_INPUT: &str = "guarded_input";
    /// `pane.paste_lines` and `pane.submit`, which keep a paste from a shell and from other keys.
    pub const GUARDED_PASTE: &str = "guarded_paste";
    /// `pane.inspect`: a pane's record, screen and processes, as of one moment.
    pub const INSPECT: &str = "inspect";
    /// Every feature of the fork that is built from this workspace.
    pub const ALL: [&str; 5] = [EDGES, FLEET_EVENTS, GUARDED_INPUT, GUARDED_PASTE, INSPECT];
}

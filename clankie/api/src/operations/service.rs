//! Operations on the service itself, and the page's way in. The server answers these.

use serde_json::Value;

use crate::model::*;
use crate::operation::operations;
use crate::{Access, Scope};

operations! {
    /// Answers if the service is up.
    CheckHealth: Get "/health", Empty => Done {
        access: Access::Public,
        scope: Scope::Here,
    }
    /// Describes these routes.
    Describe: Get "/v1/openapi.json", Empty => Value {
        access: Access::Workers,
        scope: Scope::Here,
        devices: |_| true,
    }
    /// The service's pid, address, version and protocol.
    ReadStatus: Get "/v1/status", Empty => ServiceStatus {
        access: Access::Workers,
        scope: Scope::Here,
        devices: |_| true,
    }
    /// Starts the bundled fleet if it is stopped.
    StartFleet: Post "/v1/up", Empty => ServiceStatus {
        access: Access::Workers,
        scope: Scope::Here,
    }
    /// Stops the service. The fleet goes on.
    StopService: Post "/v1/down", Empty => Done {
        access: Access::Workers,
        scope: Scope::Here,
    }
    /// A `snapshot` event at once, and another after every change.
    StreamFleet: Get "/v1/fleet/events", FleetQuery => Snapshot {
        access: Access::Workers,
        scope: Scope::Here,
        devices: |_| true,
        content: "text/event-stream",
    }
    /// This machine's own seats at once, and then only those that change.
    StreamChanges: Get "/v1/fleet/changes", Empty => FleetChange {
        access: Access::Workers,
        scope: Scope::Here,
        content: "text/event-stream",
    }
    /// The page. It holds nothing of the fleet.
    ReadPage: Get "/", Empty => Value {
        access: Access::Public,
        scope: Scope::Here,
        content: "text/html",
    }
    /// One of the page's files.
    ReadPageFile: Get "/commons/{file}", Empty => Value {
        access: Access::Public,
        scope: Scope::Here,
        content: "text/*",
    }
    /// Makes a link to the commons that works once.
    MakePageUrl: Post "/v1/commons/links", Empty => PageUrl {
        access: Access::Owner("opening the commons"),
        scope: Scope::Here,
    }
    /// Makes a link that pairs one device, through the settings' origin.
    MakePairingUrl: Post "/v1/commons/pairings", Empty => PageUrl {
        access: Access::Owner("pairing a device"),
        scope: Scope::Here,
    }
    /// The paired devices, with the last use of each.
    ListDevices: Get "/v1/commons/devices", Empty => DeviceList {
        access: Access::Owner("listing the paired devices"),
        scope: Scope::Here,
    }
    /// Signs a device out, and ends its open requests.
    RevokeDevice: Delete "/v1/commons/devices/{device}", Empty => Done {
        access: Access::Owner("revoking a device"),
        scope: Scope::Here,
    }
    /// Gives a browser that was signed in before a ticket, which is good only with its signature.
    OfferTicket: Post "/v1/commons/tickets", Empty => Ticket {
        access: Access::Public,
        scope: Scope::Here,
    }
    /// Sends a tab that comes with a signed ticket on to a link. No script can read the answer.
    VisitPage: Get "/v1/commons/visit", SignedTicket => Value {
        access: Access::Public,
        scope: Scope::Here,
        content: "text/html",
    }
    /// Trades a link's ticket for a token. On the port only.
    TradeTicket: Post "/v1/commons/session", Ticket => PageSession {
        access: Access::Public,
        scope: Scope::Here,
    }
    /// Shows that this is the service that gave a page its token. On the port only.
    ProveService: Get "/v1/commons/proof", Challenge => Proof {
        access: Access::Public,
        scope: Scope::Here,
    }
}

//! One method for each route. A `seat` is a name, a seat id or a pane id.

use clankie_core::failure::Result;
use clankie_core::model::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::RawValue;

use crate::Client;

fn seat_route(seat: &str, rest: &str) -> String {
    // An empty segment would be another route.
    let seat = if seat.is_empty() { " " } else { seat };
    let seat = utf8_percent_encode(seat, NON_ALPHANUMERIC);
    format!("/v1/fleet/seats/{seat}{rest}")
}

fn with_query(route: &str, query: &impl serde::Serialize) -> String {
    format!(
        "{route}?{}",
        serde_urlencoded::to_string(query).unwrap_or_default()
    )
}

impl Client {
    pub async fn up(&self) -> Result<ServiceStatus> {
        self.post("/v1/up", &()).await
    }

    pub async fn herdr(&self) -> Result<HerdrStatus> {
        self.get("/v1/herdr").await
    }

    pub async fn identity(&self) -> Result<Identity> {
        self.get("/v1/caller").await
    }

    pub async fn commons_link(&self) -> Result<Link> {
        self.post("/v1/commons/links", &()).await
    }

    /// The snapshot, less the closed personas.
    pub async fn fleet(&self) -> Result<Snapshot> {
        self.get("/v1/fleet?live=true").await
    }

    pub async fn closed(&self, query: &ClosedQuery) -> Result<Vec<Persona>> {
        self.get(&with_query("/v1/fleet/closed", query)).await
    }

    pub async fn usage(&self, query: &UsageQuery) -> Result<Usage> {
        self.get(&with_query("/v1/usage", query)).await
    }

    pub async fn digest(&self, query: &DigestQuery) -> Result<Digest> {
        self.get(&with_query("/v1/digest", query)).await
    }

    pub async fn search(&self, query: &SearchQuery) -> Result<Found> {
        self.get(&with_query("/v1/search", query)).await
    }

    pub async fn notices(&self, query: &NoticeQuery) -> Result<Notices> {
        self.get(&with_query("/v1/events", query)).await
    }

    pub async fn forget(&self, request: &ForgetRequest) -> Result<Done> {
        self.post("/v1/fleet/forget", request).await
    }

    pub async fn retry(&self, target: &str) -> Result<Retried> {
        let request = RetryRequest {
            target: target.into(),
            key: Some(crate::fresh_key()),
        };
        self.post_keyed("/v1/fleet/retry", &request).await
    }

    /// The snapshot as the service wrote it, for passing on unparsed.
    pub async fn fleet_json(&self, live: bool) -> Result<Box<RawValue>> {
        self.get(&with_query("/v1/fleet", &FleetQuery { live }))
            .await
    }

    pub async fn hire(&self, request: &HireRequest) -> Result<Seated> {
        self.post_keyed("/v1/fleet/seats", request).await
    }

    pub async fn relocate(&self, seat: &str, request: &MoveRequest) -> Result<Seated> {
        self.post_keyed(&seat_route(seat, "/move"), request).await
    }

    pub async fn resume(&self, seat: &str, request: &ResumeRequest) -> Result<Seated> {
        self.post_keyed(&seat_route(seat, "/resume"), request).await
    }

    pub async fn resume_all(&self, request: &ResumeRequest) -> Result<Resumed> {
        self.post_keyed("/v1/fleet/resume", request).await
    }

    pub async fn close(&self, seat: &str) -> Result<Done> {
        self.delete(&seat_route(seat, "")).await
    }

    pub async fn send(&self, seat: &str, request: &SendRequest) -> Result<Receipt> {
        self.post_keyed(&seat_route(seat, "/messages"), request)
            .await
    }

    pub async fn cancel(&self, message: &str) -> Result<Receipt> {
        let message = utf8_percent_encode(message, NON_ALPHANUMERIC);
        self.delete(&format!("/v1/fleet/messages/{message}")).await
    }

    pub async fn thread(&self, seat: &str, query: &ThreadQuery) -> Result<Thread> {
        self.get(&with_query(&seat_route(seat, "/thread"), query))
            .await
    }

    /// Marks these entries as read, if any is news.
    pub async fn mark_read(&self, seat: &str, entries: &[Entry]) -> Result<()> {
        let Some(last) = entries.iter().rfind(|it| it.unread) else {
            return Ok(());
        };
        let request = ReadRequest { up_to: last.id };
        self.post::<Done>(&seat_route(seat, "/read"), &request)
            .await
            .map(drop)
    }

    pub async fn peek(&self, seat: &str, lines: Option<u32>) -> Result<Peek> {
        let query = lines.map_or(String::new(), |lines| format!("?lines={lines}"));
        self.get(&seat_route(seat, &format!("/screen{query}")))
            .await
    }

    pub async fn keys(&self, seat: &str, request: &KeysRequest) -> Result<Done> {
        self.post(&seat_route(seat, "/keys"), request).await
    }

    pub async fn interrupt(&self, seat: &str) -> Result<Interrupted> {
        self.post(&seat_route(seat, "/interrupt"), &()).await
    }

    pub async fn answer(&self, seat: &str, answer: &Answer) -> Result<Answered> {
        self.post(&seat_route(seat, "/dialog"), answer).await
    }

    pub async fn stance(&self, seat: &str, request: &StanceRequest) -> Result<Stated> {
        self.post(&seat_route(seat, "/stance"), request).await
    }

    pub async fn watch(&self, seat: &str) -> Result<Watching> {
        self.post(&seat_route(seat, "/watch"), &()).await
    }

    pub async fn hook(&self, seat: &str, hook: &Hook) -> Result<Done> {
        self.post(&seat_route(seat, "/hook"), hook).await
    }

    pub async fn ask_owner(&self, seat: &str, hook: &HookRequest) -> Result<HookReply> {
        self.poll(&seat_route(seat, "/request"), hook).await
    }

    pub async fn link(&self, seat: &str, report: &LinkReport) -> Result<LinkOrders> {
        self.poll(&seat_route(seat, "/link"), report).await
    }

    pub async fn channel(&self, seat: &str, request: &ChannelRequest) -> Result<ChannelReply> {
        self.poll(&seat_route(seat, "/channel"), request).await
    }
}

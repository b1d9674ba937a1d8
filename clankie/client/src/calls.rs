//! One method for each route. A `seat` is a name, a seat id or a pane id.

use std::io::Read;

use clankie_core::failure::{Failure, Reason, Result};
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

    pub async fn close(&self, seat: &str, query: &CloseQuery) -> Result<Closed> {
        self.delete(&with_query(&seat_route(seat, ""), query)).await
    }

    pub async fn hosts(&self) -> Result<HostList> {
        self.get("/v1/hosts").await
    }

    pub async fn add_host(&self, request: &HostRequest) -> Result<HostAdded> {
        self.post("/v1/hosts", request).await
    }

    pub async fn remove_host(&self, name: &str) -> Result<Done> {
        self.delete(&format!(
            "/v1/hosts/{}",
            utf8_percent_encode(name, NON_ALPHANUMERIC)
        ))
        .await
    }

    pub async fn hire_choices(&self) -> Result<HireChoices> {
        self.get("/v1/hiring").await
    }

    /// Runs `work`, which is a hire with this key, and passes on what its set-up prints meanwhile.
    pub async fn showing_setup<T>(
        &self,
        key: &str,
        mut show: impl FnMut(&str),
        work: impl Future<Output = T>,
    ) -> T {
        let (mut work, mut query) = (
            std::pin::pin!(work),
            SetupQuery {
                key: key.into(),
                from: 0,
            },
        );
        loop {
            let done = tokio::time::timeout(std::time::Duration::from_millis(100), &mut work).await;
            let output = self
                .get::<SetupOutput>(&with_query("/v1/setup", &query))
                .await;
            if let Some(SetupOutput { text }) = output.ok().filter(|it| !it.text.is_empty()) {
                query.from += text.len();
                show(&text);
            }
            if let Ok(done) = done {
                return done;
            }
        }
    }

    pub async fn run(&self, request: &RunRequest) -> Result<Ran> {
        self.post_keyed("/v1/fleet/run", request).await
    }

    pub async fn diff(&self, seat: &str, query: &DiffQuery) -> Result<Diff> {
        self.get(&with_query(&seat_route(seat, "/diff"), query))
            .await
    }

    pub async fn merge(&self, seat: &str, request: &MergeRequest) -> Result<Merged> {
        self.post(&seat_route(seat, "/merge"), request).await
    }

    pub async fn prune(&self, request: &PruneRequest) -> Result<Pruned> {
        self.post("/v1/fleet/prune", request).await
    }

    pub async fn broadcast(&self, request: &BroadcastRequest) -> Result<Broadcast> {
        self.post_keyed("/v1/fleet/messages", request).await
    }

    pub async fn command(&self, seat: &str, text: &str) -> Result<Done> {
        self.post(
            &seat_route(seat, "/command"),
            &CommandRequest { text: text.into() },
        )
        .await
    }

    /// Uploads a file, or stdin for `-`, and gives its id.
    pub async fn attach(&self, path: &std::path::Path) -> Result<String> {
        let (mut bytes, most) = (Vec::new(), MAX_ATTACHMENT_BYTES as u64 + 1);
        let read = match path.to_str() {
            Some("-") => std::io::stdin().take(most).read_to_end(&mut bytes),
            _ => std::fs::File::open(path).and_then(|it| it.take(most).read_to_end(&mut bytes)),
        };
        read.map_err(|error| {
            Failure::new(
                Reason::UnreadableFile,
                format!("{}: {error}", path.display()),
                "check the path",
            )
        })?;
        if bytes.len() > MAX_ATTACHMENT_BYTES {
            return Err(attachment_too_large());
        }
        let name = match path.to_str() {
            Some("-") => format!(
                "stdin.{}",
                infer::get(&bytes).map_or("txt", |it| it.extension())
            ),
            _ => path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
        };
        let route = with_query("/v1/attachments", &AttachmentQuery { name });
        Ok(self
            .call::<Attachment>(hyper::Method::POST, &route, bytes)
            .await?
            .id)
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

use std::time::Duration;

use jiff::tz::TimeZone;

use super::output::{Output, Tone};
use super::{Context, Exit};
use crate::client::seat_route;
use crate::failure::{Reason, Result};
use crate::model::{Entry, MessageState, Name, Role, Thread};

/// Print a persona's conversation, across all its seats
#[derive(clap::Args)]
pub struct Args {
    seat: String,
    /// Keep printing as it grows; with --json, a line for each new page
    #[arg(long, short)]
    follow: bool,
    /// How many entries, counted from the end
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: u32,
    /// Only entries older than the one with this id
    #[arg(long, value_name = "ID", conflicts_with = "follow")]
    before: Option<i64>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (client, out) = (context.service().await?, context.out);
        let before = self
            .before
            .map(|id| format!("&before={id}"))
            .unwrap_or_default();
        let route = seat_route(&self.seat, &format!("/thread?limit={}{before}", self.limit));
        let mut page: Thread = client.get(&route).await?;
        let name = page.persona_id.clone();
        if let Some(first) = page.entries.first().filter(|_| page.more) {
            out.narrate(&format!(
                "For earlier entries: clankie thread {name} --before {}",
                first.id
            ));
        }
        let mut last = 0;
        loop {
            out.result(&page, || {
                page.entries
                    .iter()
                    .for_each(|entry| show(out, &name, entry))
            });
            if !self.follow {
                return Ok(0);
            }
            last = page.entries.last().map_or(last, |entry| entry.id);
            let route = seat_route(name.as_str(), &format!("/thread?after={last}&wait=true"));
            page = loop {
                match client.get(&route).await {
                    Err(failure) if failure.reason == Reason::ServiceUnreachable => {
                        tokio::time::sleep(Duration::from_millis(200)).await;
                    }
                    page => break page?,
                }
            };
        }
    }
}

fn show(out: Output, name: &Name, entry: &Entry) {
    let time = entry
        .at
        .to_zoned(TimeZone::system())
        .strftime("%b %d %H:%M ")
        .to_string();
    let (tone, speaker) = match (entry.role, &entry.message_id) {
        (Role::System, None) => return out.parts(&[(Tone::Dim, time + &entry.text + "\n")]),
        (Role::System, _) => (Tone::Dim, "clankie"),
        (Role::Agent, _) => (Tone::Green, name.as_str()),
        (Role::Operator, _) => (Tone::Cyan, "you"),
        (Role::Peer, _) => (
            Tone::Yellow,
            entry.from.as_ref().map_or("peer", Name::as_str),
        ),
    };
    let state = match (&entry.message_id, entry.state) {
        (Some(id), Some(MessageState::Answered)) => format!("  {id}"),
        (Some(id), Some(state)) => format!("  {id} {state}"),
        _ => String::new(),
    };
    out.parts(&[
        (Tone::Dim, time.as_str()),
        (tone, speaker),
        (Tone::Dim, &state),
    ]);
    entry
        .text
        .lines()
        .for_each(|line| out.parts(&[(Tone::Plain, "  "), (Tone::Plain, line)]));
    out.say("");
}

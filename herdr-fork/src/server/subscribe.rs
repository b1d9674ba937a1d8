//! A connection that streams events.

use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::task::JoinSet;

use super::connection::{hung_up, reply};
use super::waits::Lookout;
use crate::protocol::{Event, Filter, Reply, Result, Subscription, line, refuse};
use crate::session::{Feed, Shared};

pub async fn serve(
    mut stream: UnixStream,
    id: &str,
    session: &Shared,
    subscriptions: Vec<Subscription>,
) {
    let (mut feed, _lookouts) = match open(session, subscriptions) {
        Ok(opened) => opened,
        // Stock gives no id with a type that it does not know.
        Err(error) => {
            return reply(
                &mut stream,
                if error.code == "invalid_request" {
                    ""
                } else {
                    id
                },
                Err(error),
            )
            .await;
        }
    };
    reply(&mut stream, id, Ok(Reply::SubscriptionStarted)).await;
    let (reader, mut writer) = stream.split();
    let forward = async {
        while let Some(line) = feed.next().await {
            writer.write_all(line.as_bytes()).await?;
        }
        writer.write_all(line(&Event::Lagged {}).as_bytes()).await
    };
    tokio::select! {
        _ = forward => {}
        () = hung_up(reader.as_ref()) => {}
    }
}

/// Nothing is awaited in here, so no change falls between the opening events and the stream.
fn open(shared: &Shared, subscriptions: Vec<Subscription>) -> Result<(Feed, JoinSet<()>)> {
    let session = shared.borrow();
    let (mut filters, mut opening, mut lookouts) = (Vec::new(), Vec::new(), Vec::new());
    let off = |feature| {
        refuse(
            "invalid_request",
            format!("invalid request: this server runs without `{feature}`"),
        )
    };
    for subscription in subscriptions {
        let mut filter = Filter::subscribed(&subscription);
        match subscription {
            Subscription::Fleet if !session.features.fleet_events => {
                return off(herdr_api::feature::FLEET_EVENTS);
            }
            Subscription::Prompted | Subscription::Spawned if !session.features.edges => {
                return off(herdr_api::feature::EDGES);
            }
            Subscription::Fleet
                if !opening
                    .iter()
                    .any(|event| matches!(event, Event::FleetSynced(_))) =>
            {
                opening.push(Event::FleetSynced(session.fleet()));
            }
            Subscription::Status {
                pane_id,
                agent_status,
            } => {
                let pane = session.pane_record(session.find_pane(&pane_id)?);
                // It may have been asked for under an older id.
                filter
                    .fields
                    .insert("pane_id".into(), pane.pane_id.as_str().into());
                if agent_status.map(Into::into) == Some(pane.agent_status) {
                    opening.push(Event::status_of(&pane));
                }
            }
            Subscription::Output(watch) => lookouts.push(Lookout::new(shared, watch)?),
            _ => {}
        }
        filters.push(filter);
    }
    let feed = session.bus.subscribe(filters);
    opening.iter().for_each(|event| feed.outlet.send(event));
    let mut tasks = JoinSet::new();
    for mut lookout in lookouts {
        let outlet = feed.outlet.clone();
        tasks.spawn_local(async move {
            let mut matching = false;
            while let Ok(found) = lookout.look().await {
                let was_matching = std::mem::replace(&mut matching, found.is_some());
                if let Some((matched_line, read)) = found.filter(|_| !was_matching) {
                    outlet.send(&Event::OutputMatched {
                        pane_id: read.pane_id.clone(),
                        matched_line,
                        read,
                    });
                }
            }
        });
    }
    Ok((feed, tasks))
}

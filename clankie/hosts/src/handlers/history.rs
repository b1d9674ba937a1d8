//! Looking back.

use std::collections::BTreeMap;
use std::sync::Arc;

use clankie_api::failure::{Failure, Reason, Result};
use clankie_api::model::*;
use clankie_api::operations as op;
use clankie_fleet::{markdown, off_thread};

use crate::host::Host;
use crate::{Call, Handler, Router, copies};

impl Handler for op::ReadThread {
    async fn here(router: &Router, call: Call<Self>) -> Result<Thread> {
        router
            .fleet
            .history
            .thread(&router.seat(&call)?, &call.request)
            .await
    }

    async fn on_host(router: &Router, host: &Arc<Host>, mut call: Call<Self>) -> Result<Thread> {
        // Its Markdown is parsed here, where links are checked.
        let wants_markdown = std::mem::take(&mut call.request.markdown);
        let page = match call.request.wait {
            true => host.wait_on(|| call.clone()).await?,
            false => match host.forward(&call).await {
                Err(away) if away.reason == Reason::HostAway => {
                    copies::thread(&router.fleet, host, &call.target.to_name(), &call.request)?
                        .ok_or(away)?
                }
                page => page?,
            },
        };
        Ok(match wants_markdown {
            true => off_thread(move || markdown::add_to(page)).await,
            false => page,
        })
    }
}

impl Handler for op::MarkRead {
    async fn here(router: &Router, call: Call<Self>) -> Result<Done> {
        let name = router.seat(&call)?;
        if call.worker().is_some() {
            return Ok(Done::new("ignored"));
        }
        router.fleet.history.mark_read(&name, &call.request)?;
        Ok(Done::new("read"))
    }
}

impl Handler for op::ReadDigest {
    async fn here(router: &Router, call: Call<Self>) -> Result<Digest> {
        router.fleet.seats.await_known_dialogs().await;
        let digest = router.fleet.history.digest(call.request.since).await?;
        let tasks = router.fleet.tasks.open_rows().await?;
        Ok(Digest { tasks, ..digest })
    }
}

impl Handler for op::ReadUsage {
    async fn here(router: &Router, call: Call<Self>) -> Result<Usage> {
        router.fleet.history.usage(call.request).await
    }

    async fn on_host(_: &Router, host: &Arc<Host>, call: Call<Self>) -> Result<Usage> {
        let mut usage = host.forward(&call).await?;
        for quota in &mut usage.quota {
            quota.account += &format!(" on {}", host.name);
            quota.seat.0 = Address::on(quota.seat.as_str(), &host.name).to_string();
        }
        if matches!(call.request.by, Grouping::Seat | Grouping::SeatDay) {
            for row in &mut usage.rows {
                row.name = Address::on(&row.name, &host.name).to_string();
            }
        }
        Ok(usage)
    }
}

impl Handler for op::Search {
    async fn here(router: &Router, call: Call<Self>) -> Result<Found> {
        router.fleet.history.search(call.request).await
    }
}

impl Handler for op::ListNotices {
    async fn here(router: &Router, call: Call<Self>) -> Result<Notices> {
        router.fleet.history.notices(call.request).await
    }
}

impl Handler for op::Forget {
    async fn here(router: &Router, call: Call<Self>) -> Result<Done> {
        let (fleet, names) = (&router.fleet, call.request.names.iter());
        let names = names
            .map(|it| fleet.roster.resolve(it))
            .collect::<Result<Vec<_>>>()?;
        names.iter().try_for_each(|it| fleet.tasks.check_free(it))?;
        fleet.history.forget(call.request).await?;
        fleet.tasks.forget(&names);
        Ok(Done::new("forgotten"))
    }

    async fn route(router: &Router, call: Call<Self>) -> Result<Done> {
        let mut machines = BTreeMap::<_, Vec<_>>::new();
        for Address { name, host } in call.request.names.iter().map(Address::from) {
            machines.entry(host).or_default().push(name);
        }
        // Every machine checks its own before any forgets.
        for confirmed in [false, true] {
            if confirmed && !call.request.confirmed {
                let detail = format!(
                    "this deletes {} for good, with all that was said",
                    call.request.names.join(", ")
                );
                return Err(Failure::new(
                    Reason::ConfirmationRequired,
                    detail,
                    "add --yes to go ahead",
                ));
            }
            for (host, names) in machines.clone() {
                let part = call.then::<Self>("", ForgetRequest { names, confirmed });
                let done = match host {
                    Some(host) => router.hosts.named(&host)?.forward(&part).await,
                    None => Self::here(router, part).await,
                };
                match done {
                    Err(failure) if failure.reason != Reason::ConfirmationRequired => {
                        return Err(failure);
                    }
                    _ => {}
                }
            }
        }
        let store = router.fleet.roster.store();
        store.transaction(|store| {
            (call.request.names.iter()).try_for_each(|it| store.drop_copies(&Name(it.clone())))
        })?;
        Ok(Done::new("forgotten"))
    }
}

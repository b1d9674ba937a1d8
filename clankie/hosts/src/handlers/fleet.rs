//! Reading the fleet as a whole.

use clankie_api::failure::Result;
use clankie_api::model::*;
use clankie_api::operations as op;
use clankie_fleet::lifecycle::canonical_directory;
use clankie_fleet::off_thread;
use clankie_fleet::seats::launch::check_directory;

use crate::hiring::take_host_of_place;
use crate::{Call, Handler, Router};

impl Handler for op::ReadFleet {
    async fn here(router: &Router, call: Call<Self>) -> Result<Snapshot> {
        router.fleet.roster.snapshot(call.request.live)
    }

    async fn route(router: &Router, call: Call<Self>) -> Result<Snapshot> {
        router.fleet.seats.await_known_dialogs().await;
        router.snapshot(call.request.live)
    }
}

impl Handler for op::ListClosed {
    async fn here(router: &Router, call: Call<Self>) -> Result<Vec<Persona>> {
        Ok(router.fleet.roster.closed(call.request.name.as_deref()))
    }
}

impl Handler for op::ReadHerdr {
    async fn here(router: &Router, _: Call<Self>) -> Result<HerdrStatus> {
        let (settings, mistake) = router.fleet.settings.load().await;
        let active = Some(router.fleet.roster.binding());
        mistake.map_or(
            Ok(HerdrStatus {
                settings: settings.herdr,
                active,
            }),
            Err,
        )
    }
}

impl Handler for op::Identify {
    async fn here(_: &Router, call: Call<Self>) -> Result<Identity> {
        Ok(Identity { seat: call.by.seat })
    }
}

impl Handler for op::ListHireChoices {
    async fn here(router: &Router, _: Call<Self>) -> Result<HireChoices> {
        let (settings, _) = router.fleet.settings.load().await;
        Ok(HireChoices {
            harnesses: clankie_harness::ALL
                .iter()
                .map(|it| it.name().into())
                .collect(),
            profiles: settings.profiles.into_keys().collect(),
        })
    }
}

impl Handler for op::CheckDirectory {
    async fn here(_: &Router, call: Call<Self>) -> Result<Directory> {
        let working_directory = canonical_directory(&call.request.path).await;
        off_thread(move || {
            check_directory(&working_directory).map(|()| Directory { working_directory })
        })
        .await
    }

    async fn route(router: &Router, mut call: Call<Self>) -> Result<Directory> {
        match take_host_of_place(&mut call.request.path, None) {
            Some(host) => router.hosts.named(&host)?.forward(&call).await,
            None => Self::here(router, call).await,
        }
    }
}

//! Waiting for what is on other machines, through any cut of their links.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::*;
use futures_util::future::{select_all, try_join_all};

use super::{Remote, Service};
use crate::hosts::{Call, Link};

/// A host's own word on a wait that has run out gets this long to arrive.
const GRACE: Duration = Duration::from_secs(1);

impl Service {
    pub async fn wait_anywhere(&self, request: &WaitRequest) -> Result<Settled> {
        let is_remote = |it: &String| {
            it.contains('@')
                || self
                    .roster
                    .store()
                    .relay(&MessageId(it.clone()))
                    .is_ok_and(|it| it.is_some())
        };
        if !request.targets.iter().any(is_remote) {
            return self.wait(request).await;
        }
        let (began, all) = (Instant::now(), request.targets.join(" "));
        let waits = request
            .targets
            .iter()
            .map(|it| Box::pin(self.wait_for_one(it, request, began)));
        let waiting = async {
            match request.any {
                true => select_all(waits).await.0,
                false => Ok(try_join_all(waits).await?.concat()),
            }
        };
        let limit = request
            .timeout
            .and_then(|it| Duration::try_from_secs_f64(it.max(0.0)).ok());
        let out_of_time = || {
            Failure::new(
                Reason::Timeout,
                format!("timed out waiting for {all}; the work goes on"),
                format!("`clankie wait {all}` waits some more"),
            )
        };
        match tokio::time::timeout(
            limit.map_or(Duration::MAX, |it| it.saturating_add(GRACE)),
            waiting,
        )
        .await
        {
            Ok(Err(failure)) if failure.reason == Reason::Timeout => Err(Failure {
                message: failure.message,
                ..out_of_time()
            }),
            waited => Ok(Settled {
                results: waited.map_err(|_| out_of_time())??,
            }),
        }
    }

    async fn wait_for_one(
        &self,
        target: &str,
        request: &WaitRequest,
        began: Instant,
    ) -> Result<Vec<WaitResult>> {
        let one = |target: &str| WaitRequest {
            targets: vec![target.to_owned()],
            timeout: request.timeout.map(|it| it - began.elapsed().as_secs_f64()),
            ..request.clone()
        };
        let id = MessageId(target.to_owned());
        // What is kept here must get there first.
        let kept_for = if self.roster.store().relay(&id)?.is_some() {
            Some(self.message(&id)?.to)
        } else {
            None
        };
        let (seat, mut was_kept) = (
            kept_for
                .clone()
                .or(self.remote(target)?.map(|it| it.name())),
            false,
        );
        if let Some(seat) = seat.filter(|it| self.roster.member(it, |_| ()).is_ok()) {
            let is_gone = || {
                let kept = self.roster.store().unrelayed(&seat)?;
                let is_gone = if kept_for.is_some() {
                    !kept.contains(&id)
                } else {
                    kept.is_empty()
                };
                was_kept |= !is_gone;
                Ok(is_gone.then_some(()))
            };
            self.roster
                .until(std::slice::from_ref(&seat), is_gone)
                .await?;
        }
        let Some(Remote { host, address }) = self.relayed(&id)? else {
            return Ok(self.wait(&one(target)).await?.results);
        };
        let ask = |link: Arc<Link>| {
            let call = Call::post("/v1/fleet/wait", &one(&address));
            async move { link.ask::<Settled>(&call).await }
        };
        let mut results = host.through_cuts(ask).await?.results;
        for result in &mut results {
            result.waited_for |= was_kept;
            result
                .message
                .iter_mut()
                .filter(|_| kept_for.is_some())
                .for_each(|it| it.id = id.clone());
        }
        Ok(results)
    }

    /// A page of a host's thread. Its Markdown is parsed here, where links are checked.
    pub async fn thread_remote(&self, seat: &Remote, query: &ThreadQuery) -> Result<Thread> {
        let call = &Call::get(
            &seat.route("/thread"),
            &ThreadQuery {
                markdown: false,
                ..query.clone()
            },
        );
        let mut page: Thread = match query.wait {
            true => {
                seat.host
                    .through_cuts(|link| async move { link.ask(call).await })
                    .await?
            }
            false => seat.host.reach().await?.ask(call).await?,
        };
        page.entries.iter_mut().for_each(|it| it.markdown = None);
        Ok(match query.markdown {
            true => crate::off_thread(move || crate::markdown::add_to(page)).await,
            false => page,
        })
    }
}

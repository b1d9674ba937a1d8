//! Seating personas again, in their own conversations.

use std::sync::Arc;

use clankie_core::failure::Result;
use clankie_core::model::{Name, ResumeResult, Resumed, Seated, Standing};
use clankie_local::paths::tilde;
use futures_util::future::join_all;

use super::Service;
use super::hire::reused;
use crate::seat::launch;
use crate::store::Stage;

impl Service {
    pub async fn resume(self: &Arc<Self>, name: &Name) -> Result<Seated> {
        self.ensure_fleet().await?;
        self.reclaim(name).await?;
        self.refresh(name).await;
        match self.roster.member(name, |member| member.standing())? {
            Standing::Away => return Err(self.roster.no_seat(name)),
            Standing::Seated | Standing::Seating => {}
            Standing::Lost | Standing::Closed => {
                let recipe = reused(self.roster.record(name)?.recipe);
                launch::check(&self.paths, &recipe)
                    .await
                    .map_err(|mut failure| {
                        if failure.reason == clankie_core::failure::Reason::UnknownDirectory {
                            failure.fix = format!("create it again, or `clankie move {name} DIR`");
                        }
                        failure
                    })?;
                // Another request may have resumed it meanwhile.
                if !matches!(self.roster.record(name)?.stage, Stage::Lost | Stage::Closed) {
                    return self.seated_as("resumed", name, None).await;
                }
                self.check_vacancy(name)?;
                self.roster
                    .accept(name, |store, record| {
                        (record.recipe, record.stage) = (recipe, Stage::Seating);
                        store.note(
                            name,
                            &format!("Resumed in {}", tilde(&record.recipe.directory)),
                        )
                    })
                    .await?;
            }
        }
        self.seated_as("resumed", name, None).await
    }

    /// Resumes all who lost a seat. One that fails does not stop the rest.
    pub async fn resume_all(self: &Arc<Self>) -> Result<Resumed> {
        self.ensure_fleet().await?;
        let everyone: Vec<_> = self.roster.members().keys().cloned().collect();
        for name in &everyone {
            self.reclaim(name).await?;
        }
        self.refresh_all().await;
        let lost: Vec<_> = (self.roster.members().iter())
            .filter(|(_, member)| member.standing() == Standing::Lost)
            .map(|(name, _)| name.clone())
            .collect();
        let results = join_all(lost.into_iter().map(|name| async move {
            match self.resume(&name).await {
                Ok(seated) => ResumeResult {
                    name,
                    seat: Some(seated.seat),
                    failure: None,
                },
                Err(failure) => ResumeResult {
                    name,
                    seat: None,
                    failure: Some(failure),
                },
            }
        }))
        .await;
        let failed = results.iter().any(|result| result.failure.is_some());
        Ok(Resumed {
            outcome: if failed { "failed" } else { "resumed" }.to_owned(),
            results,
        })
    }
}

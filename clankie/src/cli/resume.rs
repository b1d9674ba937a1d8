use clankie_core::failure::{Failure, Result};
use clankie_core::model::{Resumed, Status};

use super::{Context, Exit, hire};

/// Seat an agent again, in its directory and its last conversation
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    name: Option<String>,
    /// Resume everyone who lost a seat
    #[arg(long)]
    all: bool,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (client, out) = (context.service().await?, context.out);
        if let Some(name) = self.name {
            let seated = out.spinning("Resuming", client.resume(&name)).await?;
            return hire::report(context, "Resumed", seated, None).await;
        }
        let resumed: Resumed = out.spinning("Resuming", client.resume_all()).await?;
        let failure = resumed
            .results
            .iter()
            .find_map(|result| result.failure.as_ref());
        Ok(out.result_despite(&resumed, failure, || {
            if resumed.results.is_empty() {
                out.narrate("Nobody has lost a seat");
            }
            for result in &resumed.results {
                let blocked = result
                    .seat
                    .as_ref()
                    .is_some_and(|seat| seat.status == Status::Blocked);
                match result.failure.clone() {
                    Some(it) => out.explain(&Failure {
                        detail: format!("{}: {}", result.name, it.detail),
                        ..it
                    }),
                    None if blocked => {
                        out.narrate(&format!("Resumed {}, who is waiting for you", result.name))
                    }
                    None => out.narrate(&format!("Resumed {}", result.name)),
                }
            }
        }))
    }
}

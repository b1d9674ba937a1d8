use std::path::PathBuf;

use clankie_core::failure::{Failure, Result};
use clankie_core::model::{ResumeRequest, Resumed, Status};

use super::{Context, Exit, hire, input};

/// Seat an agent again, in its directory and its last conversation
#[derive(clap::Args)]
pub struct Args {
    #[arg(required_unless_present = "all")]
    name: Option<String>,
    /// Go on in this directory instead
    #[arg(long, conflicts_with = "all")]
    dir: Option<PathBuf>,
    /// Resume everyone who lost a seat
    #[arg(long, conflicts_with = "name")]
    all: bool,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (client, out) = (context.service().await?, context.out);
        if let Some(name) = self.name {
            let working_directory = self.dir.as_deref().map(input::directory).transpose()?;
            let request = ResumeRequest { working_directory };
            let seated = out
                .spinning("Resuming", client.resume(&name, &request))
                .await?;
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

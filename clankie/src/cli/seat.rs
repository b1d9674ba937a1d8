use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use clankie_core::failure::{Attempt, Failure, Reason, Result};
use clankie_core::model::{CAPTAIN, Snapshot};
use clankie_harness::{self as harness, Launch};
use clankie_local::presence::OwnPane;
use clankie_service::captain;
use clankie_service::seat::launch;
use clankie_service::service::owner_only;
use clankie_service::store::Recipe;
use tokio::signal::unix::{SignalKind, signal};

use super::{Context, Exit, input};

/// Start your own harness here as the captain, with tools to lead the fleet
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clankie seat
  clankie seat --harness codex
  clankie seat -- --continue")]
pub struct Args {
    /// claude or codex
    #[arg(long, default_value = "claude")]
    harness: String,
    /// The model that the harness should use
    #[arg(long)]
    model: Option<String>,
    /// Arguments for the harness
    #[arg(last = true)]
    args: Vec<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let recipe = Recipe {
            harness: self.harness,
            directory: input::directory(".".as_ref())?,
            ..Default::default()
        };
        let (harness, program) = launch::check(&recipe)?;
        let client = context.service().await?;
        let pane = vacant_pane(context).await?;
        let clankie = client.paths.bin().join("clankie");
        let mut command = Command::new(program);
        command.args(harness.arguments(&Launch {
            model: self.model.as_deref(),
            arguments: &[captain::tools(harness.name(), &clankie), self.args].concat(),
            resume: None,
            plugin: &clankie_harness::claude::channel::plugin(&client.paths),
            channel: None,
            introduction: captain::INTRODUCTION,
            directory: &recipe.directory,
            environment: &recipe.env,
        }));
        command.env("CLANKIE_BIN", client.paths.bin());
        let starting = format!("start {}", harness.name());
        let Some(pane) = pane else {
            return Err(command.exec()).trying_to(starting);
        };

        for variable in harness::INHERITED {
            command.env_remove(variable);
        }
        // Ctrl-C is the harness's to act on.
        let _caught = signal(SignalKind::interrupt()).trying_to(&starting)?;
        let spawned = tokio::process::Command::from(command).spawn();
        let mut child = spawned.trying_to(&starting)?;
        tokio::spawn(async move { pane.name_captain(harness.name()).await });
        let status = child.wait().await.trying_to("wait for the harness")?;
        let code = status.code().or(status.signal().map(|it| 128 + it));
        Ok(code.and_then(|it| it.try_into().ok()).unwrap_or(1))
    }
}

/// This terminal's pane, if it is the fleet's and the captain may take it.
async fn vacant_pane(context: &Context) -> Result<Option<OwnPane>> {
    let client = &context.client;
    let fleet: Snapshot = client.fleet().await?;
    let Some(pane) = OwnPane::claim(client.caller.as_ref(), &fleet.herdr) else {
        return Ok(None);
    };
    let here = context.own_seat().await?;
    // A captain that has only just quit here may still be on the roster.
    let worker = here.as_ref().filter(|name| name.as_str() != CAPTAIN);
    owner_only(worker, "seating the captain")?;
    match fleet.seats.iter().find(|it| it.name.as_str() == CAPTAIN) {
        Some(captain) if here.is_none() => Err(Failure::new(
            Reason::NameTaken,
            format!("the captain already sits in pane {}", captain.pane_id),
            format!("go there with `clankie-herdr {CAPTAIN}`, or run this outside the fleet"),
        )),
        _ => Ok(Some(pane)),
    }
}

use clankie_core::failure::Result;
use clankie_core::model::{Done, KeysRequest};

use super::{Context, Exit};

/// Press keys in a seat, to answer a dialog for example
#[derive(clap::Args)]
#[command(after_help = "Example:\n  clankie peek ada && clankie keys ada down enter")]
pub struct Args {
    seat: String,
    /// enter, esc, tab, up, down, ctrl+c, a single character, and so on
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<String>,
}

/// Stop an agent's turn, as Esc does
#[derive(clap::Args)]
pub struct Interrupt {
    seat: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let request = KeysRequest {
            keys: self.keys,
            fingerprint: None,
        };
        let done: Done = context.service().await?.keys(&self.seat, &request).await?;
        Ok(context.out.result(&done, || {}))
    }
}

impl Interrupt {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let done: Done = context.service().await?.interrupt(&self.seat).await?;
        Ok(context.out.result(&done, || {
            context
                .out
                .narrate(&format!("Pressed Esc for {}", self.seat))
        }))
    }
}

use clankie_core::failure::Result;
use clankie_core::model::Done;

use super::{Context, Exit};

/// Close a seat and cancel its queue; its thread and its files stay
#[derive(clap::Args)]
pub struct Args {
    seat: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let done: Done = context.service().await?.close(&self.seat).await?;
        Ok(context.out.result(&done, || {
            context.out.narrate(&format!("Closed {}", self.seat))
        }))
    }
}

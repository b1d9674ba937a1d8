use super::{Context, Exit};
use crate::client::seat_route;
use crate::failure::Result;
use crate::model::Done;

/// Close a seat and cancel its queue; its thread and its files stay
#[derive(clap::Args)]
pub struct Args {
    seat: String,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let done: Done = context
            .service()
            .await?
            .delete(&seat_route(&self.seat, ""))
            .await?;
        Ok(context.out.result(&done, || {
            context.out.narrate(&format!("Closed {}", self.seat))
        }))
    }
}

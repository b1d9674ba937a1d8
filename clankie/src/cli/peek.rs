use super::{Context, Exit};
use crate::client::seat_route;
use crate::failure::Result;
use crate::model::Peek;

/// Print a seat's screen
#[derive(clap::Args)]
pub struct Args {
    seat: String,
    /// Print the last N lines instead, history included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    lines: Option<u32>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let query = self
            .lines
            .map(|lines| format!("?lines={lines}"))
            .unwrap_or_default();
        let peek: Peek = context
            .service()
            .await?
            .get(&seat_route(&self.seat, &format!("/screen{query}")))
            .await?;
        Ok(context.out.result(&peek, || context.out.say(&peek.text)))
    }
}

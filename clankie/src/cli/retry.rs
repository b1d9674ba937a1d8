use clankie_core::failure::Result;

use super::{Context, Exit, wait};

/// Send a failed message again, or release a queue that a limit, a login or a balance holds
#[derive(clap::Args)]
pub struct Args {
    /// A message id; or a seat, for its queue or else its last message
    #[arg(value_name = "MESSAGE|SEAT")]
    target: String,
    /// Wait for that message's answer, and print it
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    patience: wait::Patience,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (mut done, out) = (
            context.service().await?.retry(&self.target).await?,
            context.out,
        );
        if let Some(message) = done.message.as_mut().filter(|_| self.wait) {
            wait::for_message(context, message, self.patience).await?;
        }
        out.result(&done, || match &done.message {
            Some(message) if self.wait => wait::show(out, message),
            Some(message) => super::send::show(out, message),
            None => out.narrate(&format!("{}'s queue goes on", done.name)),
        });
        Ok(done
            .message
            .as_ref()
            .filter(|_| self.wait)
            .map_or(0, wait::exit_code))
    }
}

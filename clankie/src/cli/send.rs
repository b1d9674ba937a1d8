use std::io::{IsTerminal, stderr, stdin};
use std::time::Duration;

use clankie_client::fresh_key;
use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{Message, MessageState, Receipt, SendRequest};

use super::output::Output;
use super::{Context, Exit, input, wait};

/// However short the timeout, the service gets this long to take the message.
const STORING: Duration = Duration::from_secs(2);

/// Send a message; it waits its turn if the agent is working
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clankie send ada \"Now open a PR\" --wait
  git diff | clankie send ada -")]
pub struct Args {
    seat: String,
    /// The message; - reads stdin
    #[arg(allow_hyphen_values = true, value_parser = input::not_a_flag)]
    text: String,
    /// Wait for the answer, and print it
    #[arg(long)]
    wait: bool,
    /// Hold the message for a seat that is blocked or lost, instead of refusing it
    #[arg(long)]
    queue: bool,
    /// Send only once for this key; a repeat returns the first message
    #[arg(long, value_name = "KEY")]
    id: Option<String>,
    #[command(flatten)]
    patience: wait::Patience,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let (out, key) = (context.out, self.id.unwrap_or_else(fresh_key));
        // A script or an agent has no terminal, on stdin or, with the text there, on stderr.
        let in_person = stdin().is_terminal() || self.text == "-" && stderr().is_terminal();
        let request = SendRequest {
            in_person,
            text: input::text(self.text)?,
            queue: self.queue,
            key: Some(key.clone()),
            at_once: self.wait,
        };

        let sending = context.service().await?.send(&self.seat, &request);
        let limit = self
            .patience
            .timeout
            .and_then(|it| Duration::try_from_secs_f64(it).ok());
        let limit = limit.map_or(Duration::MAX, |it| it.max(STORING));
        let sent = tokio::time::timeout(limit, sending)
            .await
            .unwrap_or_else(|_| {
                Err(Failure::new(
                    Reason::Timeout,
                    "timed out before it was delivered",
                    "",
                ))
            });
        let mut receipt: Receipt = sent.map_err(|mut failure| {
            if [Reason::ServiceUnreachable, Reason::Timeout].contains(&failure.reason) {
                failure.fix = format!(
                    "it may have been stored: repeat it with `--id {key}`, and it goes only once"
                );
            }
            failure
        })?;
        if self.wait {
            wait::for_message(context, &mut receipt.message, self.patience).await?;
        }
        let message = &receipt.message;
        out.result(&receipt, || {
            if self.wait {
                wait::show(out, message)
            } else {
                show(out, message)
            }
        });
        // Without --wait, only a message that may not have arrived is a failure.
        Ok(if self.wait || message.state == MessageState::Uncertain {
            wait::exit_code(message)
        } else {
            0
        })
    }
}

/// Says how far a message has got.
pub fn show(out: Output, message: &Message) {
    let Message {
        id,
        to,
        state,
        detail,
        ..
    } = message;
    let why = detail
        .as_ref()
        .map(|it| format!(" ({it})"))
        .unwrap_or_default();
    match state {
        MessageState::Answered => out.say(&format!("{id} answered by {to}")),
        state if state.is_settled() => wait::show(out, message),
        MessageState::Queued => out.say(&format!("{id} queued for {to}{why}")),
        MessageState::Sent => out.say(&format!("{id} sent to {to}{why}")),
        state => out.say(&format!("{id} {state} to {to}")),
    }
}

//! Saves the session soon after it changes, away from the thread that serves panes.

use std::rc::Rc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;

use crate::session::{Shared, saved};

/// Gathers a burst of changes into one write.
const AFTER_CHANGE: Duration = Duration::from_millis(250);
/// Nothing announces a `cd`, so a shell's output is the cue to look.
const AFTER_OUTPUT: Duration = Duration::from_secs(5);

/// Saves once more when `stop` is rung, and then returns.
pub async fn run(session: Shared, stop: Rc<Notify>) {
    let (unsaved, shell_output, path) = {
        let session = session.borrow();
        (
            session.unsaved.clone(),
            session.shell_output.clone(),
            session.address.state_file(),
        )
    };
    let (mut written, mut failing) = (String::new(), false);
    loop {
        let stopping = tokio::select! {
            () = stop.notified() => true,
            () = async { unsaved.notified().await; sleep(AFTER_CHANGE).await } => false,
            () = async { shell_output.notified().await; sleep(AFTER_OUTPUT).await } => false,
        };

        let text = session.borrow().capture();
        if text != written {
            let path = path.clone();
            let outcome =
                tokio::task::spawn_blocking(move || saved::write(&path, &text).map(|()| text))
                    .await;
            let outcome = outcome.unwrap_or_else(|error| Err(error.into()));
            let was_failing = std::mem::replace(&mut failing, outcome.is_err());
            match outcome {
                Ok(text) => written = text,
                Err(error) if !was_failing => tracing::error!("cannot save the session: {error}"),
                Err(_) => {}
            }
        }
        if stopping {
            return;
        }
    }
}

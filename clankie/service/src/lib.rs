//! Clankie's service. Each layer knows only those after it: `http`, `service`, `seat`, `hosts`,
//! `roster`, `store`.
//!
//! It runs on one thread, so whatever happens between two `await`s happens at once.

mod bundled;
mod git;
mod hosts;
mod http;
mod mailbox;
mod markdown;
mod roster;
mod seat;
mod service;
mod store;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use seat::launch::check_harness;
pub use service::daemon::run;
pub use store::Store;

/// A panic in one request does not take the others down with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does work that reads files or other processes, which may be slow, on another thread.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(|it| it.try_into_panic())
    {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The service is stopping.
        Err(Err(_)) => std::future::pending().await,
    }
}

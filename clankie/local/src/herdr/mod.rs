//! The herdr side: choosing the fleet's session, and talking to either.

pub mod binding;
pub mod bundled;
mod session;

pub use session::{Process, Session, pane_id};

/// `text` as one word of a POSIX shell script.
pub fn quote(text: impl AsRef<std::ffi::OsStr>) -> String {
    format!(
        "'{}'",
        text.as_ref().to_string_lossy().replace('\'', r"'\''")
    )
}

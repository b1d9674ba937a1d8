//! What `build.rs` found out, for each main's `--version`.

#![allow(dead_code, reason = "each main uses its own part")]

pub const UPSTREAM_VERSION: &str = env!("CLANKIE_UPSTREAM_VERSION");

pub const FORK_COMMIT: &str = env!("CLANKIE_FORK_COMMIT");

pub const WORKSPACE_COMMIT: &str = match option_env!("VERGEN_GIT_SHA") {
    Some(commit) => commit,
    None => "unknown",
};

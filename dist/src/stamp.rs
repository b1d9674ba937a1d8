//! The commits that `build.rs` found, for each main's `--version`.

pub const FORK_COMMIT: &str = env!("CLANKIE_FORK_COMMIT");

pub const WORKSPACE_COMMIT: &str = match option_env!("VERGEN_GIT_SHA") {
    Some(commit) => commit,
    None => "unknown",
};

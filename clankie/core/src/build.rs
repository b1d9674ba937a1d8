//! The stamp that each program carries.

/// What a program was built from.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub version: &'static str,
    pub fork_commit: &'static str,
    pub workspace_commit: &'static str,
}

impl std::fmt::Display for Build {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            version,
            fork_commit,
            workspace_commit,
        } = self;
        write!(
            f,
            "{version} (fork {fork_commit:.12}, workspace {workspace_commit:.12})"
        )
    }
}

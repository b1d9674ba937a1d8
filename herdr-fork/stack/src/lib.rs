//! Fetches the pinned herdr and applies, exports and rebases the patches.
//!
//! The pin and the patch files are the only source of truth. Git commits are derived from them
//! with a fixed author and time, so the last commit's id names the fork on every machine.

mod check;
mod commits;
mod error;
mod patch;
mod pin;
mod rebase;
#[cfg(test)]
mod tests;
mod upstream;
mod worktree;

use std::fs;
use std::path::{Path, PathBuf};

use git2::{Oid, Repository};

pub use crate::check::{Checked, PatchSize};
use crate::error::At;
pub use crate::error::{Error, Result};
use crate::patch::Patch;
pub use crate::pin::Pin;
pub use crate::rebase::{Onto, Outcome, PatchReport, Report, State};
use crate::upstream::Upstream;

/// Points a build at the pin and patches of a rebase, before they replace the workspace's own.
pub const CANDIDATE_VARIABLE: &str = "HERDR_FORK_CANDIDATE";

/// The pin and patches of one workspace.
pub struct Stack {
    root: PathBuf,
    cache: PathBuf,
}

/// The commits of a series in some repository.
struct Replayed {
    base: Oid,
    head: Oid,
}

impl Stack {
    pub fn new(workspace: impl Into<PathBuf>) -> Self {
        Self {
            root: workspace.into(),
            cache: upstream::cargo_cache(),
        }
    }

    /// The stack that a build script is to build. Tells cargo what would change it. With
    /// `workspace` relative to the package, that holds in a copy of the checkout too.
    pub fn for_build_script(workspace: &Path) -> Self {
        let candidate = std::env::var_os(CANDIDATE_VARIABLE);
        let stack = Self::new(candidate.map_or_else(|| workspace.to_owned(), PathBuf::from));
        println!("cargo::rerun-if-env-changed={CANDIDATE_VARIABLE}");
        println!("cargo::rerun-if-changed={}", stack.pin_path().display());
        println!("cargo::rerun-if-changed={}", stack.patches_path().display());
        stack
    }

    pub fn pin(&self) -> Result<Pin> {
        Pin::read(&self.pin_path())
    }

    /// The pinned `.crate` file, fetched if need be and verified.
    pub fn pinned_archive(&self) -> Result<Vec<u8>> {
        upstream::pinned(&self.cache, &self.pin()?)
    }

    /// The fork commit id.
    pub fn commit(&self) -> Result<String> {
        let scratch = Scratch::new()?;
        Ok(self.replay(&scratch.repo)?.head.to_string())
    }

    /// Replaces `folder` with the patched source, and returns the fork commit id.
    pub fn unpack(&self, folder: &Path) -> Result<String> {
        let scratch = Scratch::new()?;
        let head = self.replay(&scratch.repo)?.head;
        if folder.exists() {
            fs::remove_dir_all(folder).at(folder)?;
        }
        commits::write_files(
            &scratch.repo,
            &scratch.repo.find_commit(head)?.tree()?,
            folder,
        )?;
        Ok(head.to_string())
    }

    fn pin_path(&self) -> PathBuf {
        self.root.join("herdr-fork/upstream.toml")
    }

    fn patches_path(&self) -> PathBuf {
        self.root.join("patches")
    }

    fn patches(&self) -> Result<Vec<Patch>> {
        patch::read_series(&self.patches_path())
    }

    fn base(&self, repo: &Repository) -> Result<Oid> {
        commits::base(repo, &Upstream::from_archive(&self.pinned_archive()?)?)
    }

    fn replay(&self, repo: &Repository) -> Result<Replayed> {
        let base = self.base(repo)?;
        let head = commits::apply_all(repo, base, &self.patches()?)?;
        Ok(Replayed { base, head })
    }
}

/// A repository that is deleted on drop.
struct Scratch {
    repo: Repository,
    _folder: tempfile::TempDir,
}

impl Scratch {
    fn new() -> Result<Self> {
        let folder = tempfile::tempdir().at(std::env::temp_dir())?;
        let mut options = git2::RepositoryInitOptions::new();
        options.bare(true).external_template(false);
        Ok(Self {
            repo: Repository::init_opts(folder.path(), &options)?,
            _folder: folder,
        })
    }
}

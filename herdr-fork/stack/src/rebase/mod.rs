//! Carrying the series to another upstream.

mod merge;

use std::fs;
use std::path::{Path, PathBuf};

use git2::Repository;
use serde::{Deserialize, Serialize};

use self::merge::Progress;
use crate::error::{At, Result, refused};
use crate::upstream::{self, Upstream};
use crate::{Pin, Scratch, Stack, commits, patch, pin, worktree};

pub enum Onto {
    Release(String),
    /// A trial, which never becomes the pin.
    Folder(PathBuf),
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub outcome: Outcome,
    pub patches: Vec<PatchReport>,
    /// The release's version, or the folder.
    pub onto: String,
    /// Whether the pin and the patches now hold the result.
    pub moved: bool,
    /// Why the outcome is a conflict although every patch merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Clean,
    Conflict,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PatchReport {
    pub name: String,
    pub state: State,
    /// The files in conflict, or else those that the patch touches.
    pub files: Vec<String>,
    /// Files that the patch deletes, and whose edits by upstream are therefore left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept_deleted: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It fits as it is.
    Applied,
    /// It fits after a three-way merge, or after its conflict was resolved.
    Merged,
    /// Upstream has absorbed it, and it is dropped.
    Obsolete,
    Conflict,
    /// It comes after a conflict, and was not tried.
    Skipped,
}

/// A rebase under way, kept in its work tree's `.git`.
#[derive(Deserialize, Serialize)]
struct Saved {
    format: u32,
    onto: String,
    pin: Option<Pin>,
    progress: Progress,
}

const FORMAT: u32 = 1;

/// Builds the fork from the pin and patches in a folder, and says whether that worked.
type Builds<'a> = &'a dyn Fn(&Path) -> bool;

impl Stack {
    /// Reads `--onto`: an exact version, `latest`, or a folder.
    pub fn onto(&self, text: &str) -> Result<Onto> {
        if pin::is_version(text) {
            Ok(Onto::Release(text.into()))
        } else if text == "latest" {
            Ok(Onto::Release(upstream::latest(&self.pin()?.name)?))
        } else if Path::new(text).is_dir() {
            Ok(Onto::Folder(text.into()))
        } else {
            Err(refused(
                format!("{text:?} is neither a version nor a folder"),
                "give an exact version such as 0.2.0, `latest`, or a folder of upstream's source",
            ))
        }
    }

    /// What a rebase would do. It builds nothing and leaves nothing behind.
    pub fn try_rebase(&self, onto: &Onto) -> Result<Report> {
        let scratch = Scratch::new()?;
        let mut saved = self.begin(&scratch.repo, onto)?;
        saved.progress.advance(&scratch.repo)?;
        Ok(saved.report())
    }

    /// Rebases in the work tree `folder`, and stops there at a conflict.
    pub fn rebase(&self, onto: &Onto, folder: &Path, builds: Builds) -> Result<Report> {
        let repo = worktree::open_or_create(folder)?;
        if saved_path(&repo).exists() {
            return Err(refused(
                format!("a rebase is already under way in {}", folder.display()),
                "finish it with `cargo xtask fork rebase --continue`, or drop it with --abort",
            ));
        }
        let saved = self.begin(&repo, onto)?;
        self.proceed(&repo, saved, builds)
    }

    /// Goes on after a conflict was resolved, or a broken build mended, in the work tree.
    pub fn continue_rebase(&self, folder: &Path, builds: Builds) -> Result<Report> {
        let repo = under_way(folder)?;
        let path = saved_path(&repo);
        let saved = toml::from_str::<Saved>(&fs::read_to_string(&path).at(&path)?).ok();
        let current = self.commit()?;
        let Some(mut saved) = saved.filter(|s| s.format == FORMAT && s.progress.fork == current)
        else {
            return Err(refused(
                "the pin or the patches have changed since this rebase began",
                "put them back, or start again after `cargo xtask fork rebase --abort`",
            ));
        };
        if !saved.progress.take_resolution(&repo)? {
            return Ok(saved.report());
        }
        self.proceed(&repo, saved, builds)
    }

    pub fn abort_rebase(&self, folder: &Path) -> Result<()> {
        under_way(folder)?;
        fs::remove_dir_all(folder).at(folder)
    }

    fn begin(&self, repo: &Repository, onto: &Onto) -> Result<Saved> {
        let old = self.replay(repo)?;
        let (upstream, onto, pin) = match onto {
            Onto::Folder(folder) => (
                Upstream::from_folder(folder, |_| true)?,
                folder.display().to_string(),
                None,
            ),
            Onto::Release(version) => {
                let pin = upstream::pin_for(&self.cache, self.pin()?, version)?;
                let archive = upstream::pinned(&self.cache, &pin)?;
                (
                    Upstream::from_archive(&archive)?,
                    version.clone(),
                    Some(pin),
                )
            }
        };
        let progress = Progress::new(repo, &old, commits::base(repo, &upstream)?)?;
        Ok(Saved {
            format: FORMAT,
            onto,
            pin,
            progress,
        })
    }

    fn proceed(&self, repo: &Repository, mut saved: Saved, builds: Builds) -> Result<Report> {
        saved.progress.advance(repo)?;
        saved.progress.show(repo)?;
        let path = saved_path(repo);
        fs::write(&path, toml::to_string(&saved).expect("plain data")).at(&path)?;
        let mut report = saved.report();
        if report.outcome == Outcome::Conflict {
            return Ok(report);
        }
        if let Some(pin) = &saved.pin {
            let (base, head) = (
                repo.refname_to_id(worktree::BASE)?,
                repo.refname_to_id("HEAD")?,
            );
            let patches = commits::export(repo, base, head)?;
            let pin_text = pin.written_over(&self.pin_path())?;
            let write = |stack: &Stack| {
                patch::write_series(&stack.patches_path(), &patches)?;
                fs::write(stack.pin_path(), &pin_text).at(stack.pin_path())
            };
            let candidate = Stack::empty(repo.path().join("candidate"))?;
            write(&candidate)?;
            if !builds(&candidate.root) {
                report.outcome = Outcome::Conflict;
                report.detail = Some("every patch merged, but the fork does not build".into());
                return Ok(report);
            }
            write(self)?;
            report.moved = true;
        }
        fs::remove_file(&path).at(&path)?;
        Ok(report)
    }

    pub(crate) fn empty(root: PathBuf) -> Result<Self> {
        let stack = Self::new(root);
        for file in [stack.pin_path(), stack.patches_path().join(patch::SERIES)] {
            let folder = file.parent().expect("it is inside the root");
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(&file, ""))
                .at(&file)?;
        }
        Ok(stack)
    }
}

impl Saved {
    fn report(&self) -> Report {
        let patches = self.progress.reports();
        let conflict = patches.iter().any(|patch| patch.state == State::Conflict);
        Report {
            outcome: if conflict {
                Outcome::Conflict
            } else {
                Outcome::Clean
            },
            patches,
            onto: self.onto.clone(),
            moved: false,
            detail: None,
        }
    }
}

fn saved_path(repo: &Repository) -> PathBuf {
    repo.path().join("fork-rebase.toml")
}

fn under_way(folder: &Path) -> Result<Repository> {
    worktree::open(folder)
        .filter(|repo| saved_path(repo).exists())
        .ok_or_else(|| {
            refused(
                "no rebase is under way",
                "start one with `cargo xtask fork rebase --onto VERSION`",
            )
        })
}

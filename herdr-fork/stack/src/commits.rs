//! From patches to commits and back.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use git2::build::TreeUpdateBuilder;
use git2::{
    Commit, Delta, Diff, DiffFindOptions, DiffOptions, FileMode, Oid, Repository, Signature, Time,
    Tree,
};

use crate::error::{At, Result, refused};
use crate::patch::{self, Patch};
use crate::upstream::Upstream;

/// The start of the line that deletes a file. No hunk follows it, so none of the file is quoted.
const DELETED: &str = "deleted file mode ";

/// A commit that depends on its arguments and on nothing else.
pub(crate) fn commit(
    repo: &Repository,
    parent: Option<Oid>,
    tree: Oid,
    message: &str,
) -> Result<Oid> {
    let author = Signature::new("herdr-fork", "fork@clankie.invalid", &Time::new(0, 0))?;
    let parent = parent.map(|id| repo.find_commit(id)).transpose()?;
    let parents: Vec<_> = parent.iter().collect();
    Ok(repo.commit(
        None,
        &author,
        &author,
        message,
        &repo.find_tree(tree)?,
        &parents,
    )?)
}

pub(crate) fn base(repo: &Repository, upstream: &Upstream) -> Result<Oid> {
    let mut update = TreeUpdateBuilder::new();
    for (path, file) in &upstream.files {
        let mode = if file.executable {
            FileMode::BlobExecutable
        } else {
            FileMode::Blob
        };
        update.upsert(path, repo.blob(&file.bytes)?, mode);
    }
    let empty = repo.find_tree(repo.treebuilder(None)?.write()?)?;
    commit(
        repo,
        None,
        update.create_updated(repo, &empty)?,
        "Upstream\n",
    )
}

pub(crate) fn apply_all(repo: &Repository, base: Oid, patches: &[Patch]) -> Result<Oid> {
    patches.iter().try_fold(base, |parent, patch| {
        let tree = apply(repo, repo.find_commit(parent)?.tree_id(), patch)?;
        commit(repo, Some(parent), tree, &patch.message())
    })
}

/// Applies each hunk at its own line number or not at all: libgit2 tries no offset and no fuzz.
pub(crate) fn apply(repo: &Repository, tree: Oid, patch: &Patch) -> Result<Oid> {
    patch.sections().into_iter().try_fold(tree, |tree, section| {
        let path = patch::file_of(section);
        apply_section(repo, tree, section, path).map_err(|error| {
            refused(
                format!("patches/{} does not apply to {path}: {}", patch.name, error.message()),
                "restore the patch, then change it through `cargo xtask fork checkout` and `fork export`",
            )
        })
    })
}

fn apply_section(
    repo: &Repository,
    tree: Oid,
    section: &str,
    path: &str,
) -> std::result::Result<Oid, git2::Error> {
    let tree = repo.find_tree(tree)?;
    let mode_line = section.lines().nth(1).unwrap_or("");
    if mode_line.starts_with(DELETED) {
        tree.get_path(Path::new(path))?;
        return TreeUpdateBuilder::new()
            .remove(path)
            .create_updated(repo, &tree);
    }
    // libgit2 would overwrite it.
    if mode_line.starts_with("new file mode ") && tree.get_path(Path::new(path)).is_ok() {
        return Err(git2::Error::from_str("the file already exists"));
    }
    // After a change of mode, its parser needs an index line, though it compares no ids.
    let section = match section.split_once("\n--- ") {
        Some((head, hunks)) if !head.contains("\nindex ") => {
            &format!("{head}\nindex 0000000..0000000\n--- {hunks}")
        }
        _ => section,
    };
    repo.apply_to_tree(&tree, &Diff::from_buffer(section.as_bytes())?, None)?
        .write_tree_to(repo)
}

/// The commits after `base` up to `head`, oldest first.
pub(crate) fn between(repo: &Repository, base: Oid, head: Oid) -> Result<Vec<Commit<'_>>> {
    let mut commits = Vec::new();
    let mut commit = repo.find_commit(head)?;
    while commit.id() != base {
        if commit.parent_count() != 1 {
            return Err(refused(
                "the work tree's history is not one straight line from its upstream commit",
                "run `git rebase upstream` there",
            ));
        }
        let parent = commit.parent(0)?;
        commits.push(std::mem::replace(&mut commit, parent));
    }
    commits.reverse();
    Ok(commits)
}

pub(crate) fn patch_of(repo: &Repository, commit: &Commit) -> Result<Patch> {
    let diff = render(repo, &commit.parent(0)?.tree()?, &commit.tree()?)?;
    Patch::from_commit(&String::from_utf8_lossy(commit.message_bytes()), diff)
}

/// One patch for each commit, proved to give the same files back.
pub(crate) fn export(repo: &Repository, base: Oid, head: Oid) -> Result<Vec<Patch>> {
    let mut patches = Vec::new();
    for commit in between(repo, base, head)? {
        let patch = patch_of(repo, &commit)?;
        let message = &patch.header;
        if ["fixup! ", "squash! ", "amend! "]
            .iter()
            .any(|mark| message.starts_with(mark))
        {
            return Err(refused(
                format!(
                    "\"{}\" is not folded into its patch",
                    message.lines().next().unwrap_or("")
                ),
                "run `git rebase -i --autosquash upstream` in the work tree",
            ));
        }
        if patch.diff.is_empty() {
            return Err(refused(
                format!("{} changes nothing", patch.name),
                "drop its commit",
            ));
        }
        if apply(repo, commit.parent(0)?.tree_id(), &patch).ok() != Some(commit.tree_id()) {
            return Err(refused(
                format!("{} cannot be written as a text patch", patch.name),
                "keep to UTF-8 text files that are not empty and have no space in their name",
            ));
        }
        patches.push(patch);
    }
    Ok(patches)
}

/// A diff that quotes little: one line of context, which is the least that anchors an insertion,
/// no function names, and nothing of a deleted file. It has no blob ids either, since those
/// would change in every later patch whenever an earlier one is edited.
fn render(repo: &Repository, before: &Tree, after: &Tree) -> Result<String> {
    let mut options = DiffOptions::new();
    options
        .context_lines(1)
        .minimal(true)
        .old_prefix("a/")
        .new_prefix("b/");
    let mut diff = repo.diff_tree_to_tree(Some(before), Some(after), Some(&mut options))?;
    diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
    let mut text = String::new();
    for index in 0..diff.deltas().len() {
        let Some(mut file) = git2::Patch::from_diff(&diff, index)? else {
            continue;
        };
        let kept = if file.delta().status() == Delta::Deleted {
            2
        } else {
            usize::MAX
        };
        for line in String::from_utf8_lossy(&file.to_buf()?)
            .split_inclusive('\n')
            .take(kept)
        {
            match line.split_once(" @@") {
                Some((ranges, _)) if line.starts_with("@@ ") => text += &format!("{ranges} @@\n"),
                _ if line.starts_with("index ") => {}
                _ => text += line,
            }
        }
    }
    Ok(text)
}

/// Writes the blobs as they are. A checkout would pass them through the user's git filters.
pub(crate) fn write_files(repo: &Repository, tree: &Tree, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).at(folder)?;
    for entry in tree {
        let path = folder.join(&*String::from_utf8_lossy(entry.name_bytes()));
        match entry.to_object(repo)?.into_tree() {
            Ok(tree) => write_files(repo, &tree, &path)?,
            Err(blob) => {
                fs::write(&path, blob.peel_to_blob()?.content()).at(&path)?;
                if entry.filemode() == i32::from(FileMode::BlobExecutable) {
                    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).at(&path)?;
                }
            }
        }
    }
    Ok(())
}

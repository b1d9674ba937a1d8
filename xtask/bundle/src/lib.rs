//! Gathers and signs the release bundle. `cargo xtask release` does so around cargo-dist's
//! build, and the process tests around the programs that they already have.

mod licences;
mod signing;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use herdr_stack::{Pin, Stack};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use crate::signing::Key;

pub const PROGRAMS: [&str; 3] = ["clankie", "clankie-herdr", "herdr-fork"];
const MANIFEST: &str = "manifest.json";

/// `clankie update` of every earlier release reads this: add fields, and change none.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub format: u32,
    pub version: String,
    pub target: String,
    pub workspace_commit: String,
    /// The workspace differed from its commit.
    pub dirty: bool,
    pub pin: Pin,
    pub fork_commit: String,
    pub features: Vec<String>,
    /// The sha256 of each file but the manifest itself.
    pub files: BTreeMap<String, String>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&fs::read(folder.join(MANIFEST))?)?)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        Ok(fs::write(
            folder.join(MANIFEST),
            serde_json::to_string_pretty(self)? + "\n",
        )?)
    }
}

/// Fills the new folder `folder` with the whole bundle, around the programs in `programs`.
pub fn gather(workspace: &Path, programs: &Path, folder: &Path) -> Result<Manifest> {
    let stack = Stack::new(workspace);
    let (pin, fork_commit, target) = (stack.pin()?, stack.commit()?, host()?);
    let git =
        |arguments: &[&str]| output(Command::new("git").args(arguments).current_dir(workspace));
    let tracked = git(&["ls-files", "-z"]).context("a bundle is made from a git checkout")?;
    let tracked: Vec<_> = tracked
        .split('\0')
        .filter(|name| workspace.join(name).is_file())
        .collect();

    for program in PROGRAMS {
        copy(&programs.join(program), &folder.join(program))?;
    }
    for name in &tracked {
        if let Some(inside) = name.strip_prefix("clankie/harness/src/claude/plugin/marketplace/") {
            copy(&workspace.join(name), &folder.join("plugin").join(inside))?;
        }
    }
    for shell in ["bash", "zsh", "fish"] {
        let script = output(Command::new(programs.join("clankie")).args(["completions", shell]))?;
        write(&folder.join(format!("completions/clankie.{shell}")), script)?;
    }

    // The fork's corresponding source: upstream's release, and all that turns it into the fork.
    let upstream = folder.join(format!("source/{}-{}.crate", pin.name, pin.version));
    write(&upstream, stack.pinned_archive()?)?;
    let list = tempfile::NamedTempFile::new()?;
    fs::write(&list, tracked.join("\0"))?;
    let mut pack = tar();
    pack.arg("-czf")
        .arg(folder.join("source/clankie.tar.gz"))
        .arg("-C")
        .arg(workspace);
    output(pack.args(["--null", "-T"]).arg(list.path()))?;

    let licenses = folder.join("licenses");
    copy(&workspace.join("NOTICE"), &licenses.join("NOTICE"))?;
    copy(&workspace.join("LICENSE"), &licenses.join("Apache-2.0.txt"))?;
    let agpl = format!("{}-{}/LICENSE", pin.name, pin.version);
    write(
        &licenses.join("AGPL-3.0.txt"),
        output(tar().arg("-xzOf").arg(&upstream).arg(agpl))?,
    )?;
    write(
        &licenses.join("THIRD-PARTY.txt"),
        licences::notices(workspace, &target)?,
    )?;

    let manifest = Manifest {
        format: 1,
        version: env!("CARGO_PKG_VERSION").into(),
        target,
        workspace_commit: git(&["rev-parse", "HEAD"])?.trim().into(),
        dirty: !git(&["status", "--porcelain"])?.is_empty(),
        pin,
        fork_commit,
        features: herdr_api::feature::ALL
            .iter()
            .map(|name| name.to_string())
            .collect(),
        files: hashes(folder)?,
    };
    manifest.write(folder)?;
    Ok(manifest)
}

/// Proves that an archive holds its manifest's files and no others, and that its programs are of
/// the manifest's commits.
pub fn audit(archive: &Path) -> Result<Manifest> {
    let folder = tempfile::tempdir_in(archive.parent().context("an archive has a folder")?)?;
    let folder = folder.path();
    output(
        tar()
            .arg("-xzf")
            .arg(archive)
            .arg("-C")
            .arg(folder)
            .arg("--strip-components=1"),
    )?;
    let (manifest, found) = (Manifest::read(folder)?, hashes(folder)?);
    let mut names = manifest.files.keys().chain(found.keys());
    if let Some(name) = names.find(|name| manifest.files.get(*name) != found.get(*name)) {
        bail!(
            "{name} in {} is not as the manifest lists it",
            archive.display()
        );
    }
    for program in PROGRAMS {
        let version = output(Command::new(folder.join(program)).arg("--version"))?;
        for commit in [&manifest.fork_commit, &manifest.workspace_commit] {
            ensure!(
                version.contains(&commit[..12]),
                "{program} is not of commit {commit}: {version}"
            );
        }
    }
    Ok(manifest)
}

/// Leaves `ARCHIVE.sig`, `allowed_signers` and `install.sh` beside the archive.
pub fn finish(workspace: &Path, archive: &Path, key: &Key) -> Result<()> {
    key.sign(archive)?;
    write(
        &archive.with_file_name("allowed_signers"),
        key.allowed_signers()?,
    )?;
    copy(
        &workspace.join("dist/install.sh"),
        &archive.with_file_name("install.sh"),
    )
}

/// The target that this machine's compiler builds for.
pub fn host() -> Result<String> {
    Ok(
        output(Command::new("rustc").args(["--print", "host-tuple"]))?
            .trim()
            .into(),
    )
}

/// The sha256 of every file below `root` but the manifest.
fn hashes(root: &Path) -> Result<BTreeMap<String, String>> {
    let mut hashes = BTreeMap::new();
    let mut pending: Vec<PathBuf> = vec![root.into()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            for entry in path.read_dir()? {
                pending.push(entry?.path());
            }
        } else if path != root.join(MANIFEST) {
            let name = path.strip_prefix(root)?.to_string_lossy().into_owned();
            hashes.insert(name, sha256(&path)?);
        }
    }
    Ok(hashes)
}

pub fn sha256(file: &Path) -> Result<String> {
    Ok(format!("{:x}", Sha256::digest(fs::read(file)?)))
}

fn tar() -> Command {
    let mut command = Command::new("tar");
    // Or macOS's tar adds a `._` twin for each file.
    command.env("COPYFILE_DISABLE", "1");
    command
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8(output.stdout)?)
}

fn write(file: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::write(file, contents).with_context(|| format!("cannot write {}", file.display()))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(())
}

//! An upstream release: finding it, verifying it and reading its files.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::error::{At, Result, refused};
use crate::pin::{Pin, is_version};

/// The files of one release, by their path below its root.
pub(crate) struct Upstream {
    pub files: BTreeMap<PathBuf, File>,
}

pub(crate) struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Upstream {
    pub fn from_archive(archive: &[u8]) -> Result<Self> {
        let read = || -> io::Result<Self> {
            let mut files = BTreeMap::new();
            for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
                let mut entry = entry?;
                if entry.header().entry_type().is_file() {
                    let path = entry.path()?.components().skip(1).collect();
                    let executable = entry.header().mode()? & 0o100 != 0;
                    let mut bytes = Vec::new();
                    entry.read_to_end(&mut bytes)?;
                    files.insert(path, File { bytes, executable });
                }
            }
            Ok(Self { files })
        };
        read().at("the upstream archive")
    }

    /// The `wanted` files below `root`, less git's and cargo's own folders.
    pub fn from_folder(root: &Path, wanted: fn(&Path) -> bool) -> Result<Self> {
        let mut files = BTreeMap::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(root.join(&folder)).at(root.join(&folder))? {
                let entry = entry.at(root.join(&folder))?;
                let path = folder.join(entry.file_name());
                let metadata = entry.metadata().at(entry.path())?;
                if path == Path::new(".git") || path == Path::new("target") {
                    continue;
                } else if metadata.is_dir() {
                    folders.push(path);
                } else if metadata.is_file() && wanted(&path) {
                    let bytes = fs::read(entry.path()).at(entry.path())?;
                    files.insert(
                        path,
                        File {
                            bytes,
                            executable: metadata.mode() & 0o100 != 0,
                        },
                    );
                }
            }
        }
        Ok(Self { files })
    }
}

/// Where cargo keeps downloaded crates, in one folder for each registry.
pub(crate) fn cargo_cache() -> PathBuf {
    env::var_os("CARGO_HOME")
        .map_or_else(
            || env::home_dir().unwrap_or_default().join(".cargo"),
            PathBuf::from,
        )
        .join("registry/cache")
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// The archive that has the pin's hash.
pub(crate) fn pinned(cache: &Path, pin: &Pin) -> Result<Vec<u8>> {
    let mut found = String::new();
    for path in fetch(cache, &pin.name, &pin.version)? {
        let bytes = fs::read(&path).at(&path)?;
        let hash = sha256(&bytes);
        if hash.eq_ignore_ascii_case(&pin.sha256) {
            return Ok(bytes);
        }
        found += &format!("\n   found: {hash} in {}", path.display());
    }
    Err(refused(
        format!(
            "{} {} does not have the pinned sha256\n  pinned: {}{found}",
            pin.name, pin.version, pin.sha256
        ),
        "correct herdr-fork/upstream.toml; if that is right, delete the file so that cargo fetches it again",
    ))
}

/// The pin for another version. Cargo has checked its download against the registry's index.
pub(crate) fn pin_for(cache: &Path, current: Pin, version: &str) -> Result<Pin> {
    if version == current.version {
        return Ok(current);
    }
    let path = &fetch(cache, &current.name, version)?[0];
    Ok(Pin {
        version: version.into(),
        sha256: sha256(&fs::read(path).at(path)?),
        ..current
    })
}

pub(crate) fn latest(name: &str) -> Result<String> {
    let output = cargo_info(name)?;
    let text = String::from_utf8_lossy(&output.stdout);
    let line = text.lines().find_map(|line| line.strip_prefix("version: "));
    // A release that needs a newer Rust shows as "0.1.0 (latest 0.2.0)".
    let versions = line.into_iter().flat_map(|line| line.split([' ', ')']));
    versions
        .rev()
        .find(|word| is_version(word))
        .map(String::from)
        .ok_or_else(|| {
            refused(
                format!(
                    "cargo found no release of {name}:\n{}",
                    String::from_utf8_lossy(&output.stderr).trim_end()
                ),
                format!("check that `cargo info {name}` works"),
            )
        })
}

/// `cargo fetch` and `cargo metadata` skip a crate with no library target, and `cargo info` does
/// not. Outside any workspace, it has no lock file to resolve first.
fn cargo_info(spec: &str) -> Result<Output> {
    let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let mut command = Command::new(&cargo);
    command
        .args(["info", "--color=never", spec])
        .current_dir(env::temp_dir())
        .output()
        .at(&cargo)
}

/// Cargo's copies of a release; never none. Going through cargo keeps the user's mirrors,
/// proxies and offline setting in force.
fn fetch(cache: &Path, name: &str, version: &str) -> Result<Vec<PathBuf>> {
    let cached = || -> Vec<PathBuf> {
        let registries = fs::read_dir(cache).into_iter().flatten().flatten();
        registries
            .map(|registry| registry.path().join(format!("{name}-{version}.crate")))
            .filter(|path| path.is_file())
            .collect()
    };
    if cached().is_empty() {
        let output = cargo_info(&format!("{name}@{version}"))?;
        if cached().is_empty() {
            return Err(refused(
                format!(
                    "cargo did not fetch {name} {version} into {}:\n{}",
                    cache.display(),
                    String::from_utf8_lossy(&output.stderr).trim_end()
                ),
                format!("check the version, and that `cargo info {name}@{version}` works"),
            ));
        }
    }
    Ok(cached())
}

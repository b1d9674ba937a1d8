//! An upstream release: finding it, verifying it and reading its files.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::error::{At, Result, refused};
use crate::pin::Pin;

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

/// Cargo's copies of a release; never none. Going through cargo keeps the user's mirrors,
/// proxies and offline setting in force.
pub(crate) fn fetch(cache: &Path, name: &str, version: &str) -> Result<Vec<PathBuf>> {
    let cached = || -> Vec<PathBuf> {
        let registries = fs::read_dir(cache).into_iter().flatten().flatten();
        registries
            .map(|registry| registry.path().join(format!("{name}-{version}.crate")))
            .filter(|path| path.is_file())
            .collect()
    };
    if cached().is_empty() {
        let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
        // `cargo fetch` and `cargo metadata` skip a crate with no library target. Outside any
        // workspace, `cargo info` has no lock file to resolve first.
        let output = Command::new(&cargo)
            .args(["info", &format!("{name}@{version}")])
            .current_dir(env::temp_dir())
            .output()
            .at(&cargo)?;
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

//! The part of a bundle's `manifest.json` that installing needs.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::path::Path;
use std::{fs, io};

use clankie_core::failure::Result;
use semver::Version;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::refused;

/// Fields may be added within a format.
const FORMAT: u32 = 1;

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    format: u32,
    pub version: Version,
    pub target: String,
    workspace_commit: String,
    /// The sha256 of each file but the manifest itself.
    pub files: BTreeMap<String, String>,
}

impl Manifest {
    pub fn read(folder: &Path) -> Result<Self> {
        let read = || -> io::Result<Self> {
            let manifest: Self = serde_json::from_slice(&fs::read(folder.join("manifest.json"))?)?;
            match manifest.format {
                FORMAT => Ok(manifest),
                other => Err(io::Error::other(format!("it has format {other}"))),
            }
        };
        read().map_err(|cause| {
            refused(
                format!("the bundle has no manifest that this version can read: {cause}"),
                "install it with the install.sh that came with it",
            )
        })
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        self.version.cmp_precedence(&other.version).is_lt()
    }

    pub fn suits_this_machine(&self) -> bool {
        let system = if OS == "macos" { "darwin" } else { OS };
        let mut parts = self.target.split('-');
        parts.next() == Some(ARCH) && parts.any(|part| part == system)
    }

    /// The first file that `folder` does not hold as listed.
    pub fn damaged_file(&self, folder: &Path) -> Option<&str> {
        let hash = |name| {
            Some(format!(
                "{:x}",
                Sha256::digest(fs::read(folder.join(name)).ok()?)
            ))
        };
        let mut files = self.files.iter();
        files
            .find(|(name, listed)| hash(*name).as_ref() != Some(listed))
            .map(|(name, _)| &**name)
    }

    pub fn describe(&self) -> String {
        format!("{} ({:.12})", self.version, self.workspace_commit)
    }
}

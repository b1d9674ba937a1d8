//! `upstream.toml`: which release the fork is built from.

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::error::{At, Result, refused};

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub source: String,
    #[serde(rename = "crate")]
    pub name: String,
    pub version: String,
    pub sha256: String,
}

impl Pin {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let invalid = |why: &str| {
            refused(
                format!(
                    "{} does not pin a registry release with a hash: {why}",
                    path.display()
                ),
                "give it source = \"registry\", crate, version and sha256, and nothing else",
            )
        };
        let pin: Self = toml::from_str(&fs::read_to_string(path).at(path)?)
            .map_err(|error| invalid(error.message()))?;
        if pin.source != "registry" {
            return Err(invalid(&format!("its source is {:?}", pin.source)));
        }
        if !is_version(&pin.version) {
            return Err(invalid(&format!(
                "{:?} is not an exact version",
                pin.version
            )));
        }
        if pin.sha256.len() != 64 || !pin.sha256.bytes().all(|b| b.is_ascii_hexdigit()) {
            return Err(invalid("sha256 is not 64 hex digits"));
        }
        Ok(pin)
    }

    /// The text of the pin file at `path` with this release in it, and its comments kept.
    pub(crate) fn written_over(&self, path: &Path) -> Result<String> {
        let text = fs::read_to_string(path).at(path)?;
        let mut document: toml_edit::DocumentMut =
            text.parse().map_err(io::Error::other).at(path)?;
        document["version"] = toml_edit::value(&self.version);
        document["sha256"] = toml_edit::value(&self.sha256);
        Ok(document.to_string())
    }
}

pub(crate) fn is_version(text: &str) -> bool {
    let numbers: Vec<_> = text
        .split(['-', '+'])
        .next()
        .unwrap_or("")
        .split('.')
        .collect();
    numbers.len() == 3
        && numbers.iter().all(|number| number.parse::<u64>().is_ok())
        && text
            .bytes()
            .all(|b| b.is_ascii_alphanumeric() || b".-+".contains(&b))
}

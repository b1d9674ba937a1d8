//! The licence notices of the crates that the programs link.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::output;

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    authors: Vec<String>,
    /// None for the workspace's own.
    source: Option<String>,
    manifest_path: PathBuf,
}

fn cargo(workspace: &Path, arguments: &[&str]) -> Result<String> {
    output(
        Command::new(env!("CARGO"))
            .args(arguments)
            .arg("--locked")
            .current_dir(workspace),
    )
}

/// One line in `format` for each crate that `package` links.
fn linked(workspace: &Path, package: &str, format: &str) -> Result<String> {
    let edges = "--edges=normal,no-proc-macro";
    cargo(
        workspace,
        &[
            "tree",
            edges,
            "--prefix=none",
            "--package",
            package,
            "--format",
            format,
        ],
    )
}

pub(crate) fn notices(workspace: &Path, target: &str) -> Result<String> {
    // `cargo metadata` alone also lists what only tests and build scripts use.
    let tree = linked(workspace, "clankie-bundle", "{p}")?;
    let linked: BTreeSet<_> = tree
        .lines()
        .map(|line| line.split(" (").next().unwrap_or(line))
        .collect();
    let metadata = cargo(
        workspace,
        &[
            "metadata",
            "--format-version=1",
            "--filter-platform",
            target,
        ],
    )?;
    let Metadata { packages } = serde_json::from_str(&metadata)?;

    let mut list = String::from(
        "The programs link Rust's standard library (MIT OR Apache-2.0), SQLite (public domain)\nand these crates. The licence texts that the crates carry follow the list.\n\n",
    );
    let mut users_by_text = BTreeMap::<String, Vec<String>>::new();
    for package in packages.iter().filter(|package| package.source.is_some()) {
        let name = format!("{} v{}", package.name, package.version);
        if !linked.contains(&*name) {
            continue;
        }
        let licence = package
            .license
            .as_ref()
            .with_context(|| format!("{name} names no licence"))?;
        writeln!(list, "{name}: {licence}")?;
        let texts = texts(package)?;
        if texts.is_empty() {
            let by = if package.authors.is_empty() {
                "its authors".into()
            } else {
                package.authors.join(", ")
            };
            writeln!(
                list,
                "    Copyright {by}. The crate carries no licence text."
            )?;
        }
        for text in texts {
            users_by_text.entry(text).or_default().push(name.clone());
        }
    }
    for (text, users) in users_by_text {
        let rule = "=".repeat(78);
        write!(list, "\n{rule}\n{}\n{rule}\n\n{text}\n", users.join("\n"))?;
    }
    Ok(list)
}

fn texts(package: &Package) -> Result<BTreeSet<String>> {
    let mut texts = BTreeSet::new();
    for entry in package.manifest_path.with_file_name("").read_dir()? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        let starts = [
            "LICENSE",
            "LICENCE",
            "UNLICENSE",
            "COPYING",
            "COPYRIGHT",
            "NOTICE",
        ];
        if starts.iter().any(|start| name.starts_with(start)) && entry.path().is_file() {
            texts.insert(
                String::from_utf8_lossy(&fs::read(entry.path())?)
                    .trim_end()
                    .into(),
            );
        }
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_fork_links_agpl_code() {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR"));
        let licences = |package| linked(workspace, package, "{l}").unwrap();
        assert!(licences("herdr-fork").contains("AGPL"));
        assert!(!licences("clankie").contains("AGPL"));
        assert!(!licences("clankie-herdr").contains("AGPL"));
    }
}

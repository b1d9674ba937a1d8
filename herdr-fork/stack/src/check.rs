//! Everything about the stack that a build does not already prove.

use std::fs;
use std::path::Path;

use crate::error::{At, Result, refused};
use crate::patch::Patch;
use crate::upstream::Upstream;
use crate::{Pin, Scratch, Stack, commits};

const TEST: &str = "Test:";
const FIELDS: [&str; 3] = ["Reason:", TEST, "Drop when:"];

/// A stack that passed its check.
#[derive(Debug)]
pub struct Checked {
    pub pin: Pin,
    pub commit: String,
    pub patches: Vec<PatchSize>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct PatchSize {
    pub name: String,
    pub files: usize,
    pub added: usize,
    /// Lines that the patch quotes to remove them. A file deleted whole is not quoted.
    pub removed: usize,
}

impl Stack {
    /// Verifies the pin, the series, each header and the round trip through commits.
    pub fn check(&self) -> Result<Checked> {
        let scratch = Scratch::new()?;
        let replayed = self.replay(&scratch.repo)?;
        let patches = self.patches()?;
        check_no_strays(&self.patches_path(), &patches)?;
        let workspace = Upstream::from_folder(&self.root, |path| {
            path.extension()
                .is_some_and(|kind| kind == "rs" || kind == "patch")
        })?;
        let upstream = Upstream::from_archive(&self.pinned_archive()?)?;
        let sources: Vec<_> = (workspace.files.values().chain(upstream.files.values()))
            .map(|file| String::from_utf8_lossy(&file.bytes))
            .collect();
        let exported = commits::export(&scratch.repo, replayed.base, replayed.head)?;
        for (patch, exported) in patches.iter().zip(exported) {
            check_header(patch, |name| {
                let definition = format!("fn {name}(");
                sources.iter().any(|source| source.contains(&definition))
            })?;
            if *patch != exported {
                return Err(refused(
                    format!(
                        "patches/{} does not survive the round trip unchanged",
                        patch.name
                    ),
                    "run `cargo xtask fork checkout`, then `cargo xtask fork export`",
                ));
            }
        }
        Ok(Checked {
            pin: self.pin()?,
            commit: replayed.head.to_string(),
            patches: patches.iter().map(size).collect(),
        })
    }
}

fn check_no_strays(folder: &Path, patches: &[Patch]) -> Result<()> {
    for entry in fs::read_dir(folder).at(folder)? {
        let name = entry.at(folder)?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".patch") && !patches.iter().any(|patch| patch.name == name) {
            return Err(refused(
                format!("patches/{name} is not in the series, so it is never applied"),
                "list it in patches/series, or delete it",
            ));
        }
    }
    Ok(())
}

fn check_header(patch: &Patch, is_defined: impl Fn(&str) -> bool) -> Result<()> {
    let wrong = |what: String| {
        refused(
            format!("the header of patches/{} {what}", patch.name),
            "give it a subject, a blank line, `Reason:`, `Test:` with a test function's name in backticks, and `Drop when:`",
        )
    };
    if patch.header.is_empty() || starts_field(&patch.header) {
        return Err(wrong("has no subject".into()));
    }
    if let Some(name) = FIELDS
        .iter()
        .find(|name| field(&patch.header, name).is_empty())
    {
        return Err(wrong(format!("has no `{name}`")));
    }
    let field = field(&patch.header, TEST);
    let quoted = field.split('`').skip(1).step_by(2);
    let tests: Vec<_> = quoted
        .filter_map(|path| path.rsplit("::").next())
        .filter(|name| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'))
        .collect();
    match tests.iter().find(|name| !is_defined(name)) {
        Some(name) => Err(wrong(format!(
            "names the test `{name}`, which does not exist"
        ))),
        None if tests.is_empty() => Err(wrong("names no test".into())),
        None => Ok(()),
    }
}

fn starts_field(text: &str) -> bool {
    FIELDS.iter().any(|name| text.starts_with(name))
}

/// A field's value, which runs on to the next field.
fn field(header: &str, name: &str) -> String {
    let mut lines = header.lines().skip_while(|line| !line.starts_with(name));
    let first = lines.next().map(|line| &line[name.len()..]);
    let value: Vec<_> = first
        .into_iter()
        .chain(lines.take_while(|l| !starts_field(l)))
        .collect();
    value.join(" ").trim().into()
}

fn size(patch: &Patch) -> PatchSize {
    let sections = patch.sections();
    let count = |sign| {
        let hunks = |section: &&str| {
            let lines = section.lines().skip_while(|line| !line.starts_with("@@ "));
            lines.filter(|line| line.starts_with(sign)).count()
        };
        sections.iter().map(hunks).sum()
    };
    PatchSize {
        name: patch.name.clone(),
        files: sections.len(),
        added: count('+'),
        removed: count('-'),
    }
}

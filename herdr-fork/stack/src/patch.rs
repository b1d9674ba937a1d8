//! The patch files and their order file.

use std::fs;
use std::path::Path;

use crate::error::{At, Result, refused};

pub(crate) const SERIES: &str = "series";
const FILE_START: &str = "diff --git ";
/// Carries a patch's file name through a commit message.
const NAME_TRAILER: &str = "Patch: ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Patch {
    pub name: String,
    /// The subject, a blank line and the fields, with no newline at the end.
    pub header: String,
    pub diff: String,
}

impl Patch {
    fn parse(name: &str, text: &str) -> Result<Self> {
        let start = section_starts(text).next().ok_or_else(|| {
            refused(
                format!("patches/{name} holds no diff"),
                "restore it, or take it out of patches/series",
            )
        })?;
        let (header, diff) = text.split_at(start);
        Ok(Self {
            name: name.into(),
            header: header.trim().into(),
            diff: diff.into(),
        })
    }

    pub fn from_commit(message: &str, diff: String) -> Result<Self> {
        let (trailers, header): (Vec<_>, Vec<_>) = message
            .lines()
            .partition(|line| line.starts_with(NAME_TRAILER));
        let header = header.join("\n").trim().to_owned();
        let name = match trailers.first() {
            Some(line) => line[NAME_TRAILER.len()..].trim().to_owned(),
            None => name_from_subject(header.lines().next().unwrap_or("")),
        };
        check_name(&name)?;
        if section_starts(&header).next().is_some() {
            return Err(refused(
                format!("a line of {name}'s message starts with `{FILE_START}`"),
                "reword or indent that line",
            ));
        }
        Ok(Self { name, header, diff })
    }

    pub fn message(&self) -> String {
        format!("{}\n\n{NAME_TRAILER}{}\n", self.header, self.name)
    }

    pub fn text(&self) -> String {
        format!("{}\n\n{}", self.header, self.diff)
    }

    pub fn files(&self) -> Vec<String> {
        self.sections()
            .into_iter()
            .map(|section| file_of(section).into())
            .collect()
    }

    /// The part of the diff for each file.
    pub fn sections(&self) -> Vec<&str> {
        let mut bounds: Vec<_> = section_starts(&self.diff).collect();
        bounds.push(self.diff.len());
        bounds
            .windows(2)
            .map(|pair| &self.diff[pair[0]..pair[1]])
            .collect()
    }
}

/// The file that a section leaves, or deletes.
pub(crate) fn file_of(section: &str) -> &str {
    let first_line = section.lines().next().unwrap_or("");
    first_line
        .rsplit_once(" b/")
        .map_or(first_line, |(_, path)| path)
}

fn section_starts(text: &str) -> impl Iterator<Item = usize> {
    let starts = text.match_indices(FILE_START).map(|(at, _)| at);
    starts.filter(|&at| at == 0 || text[..at].ends_with('\n'))
}

fn name_from_subject(subject: &str) -> String {
    let words = subject
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|w| !w.is_empty());
    format!(
        "{}.patch",
        words
            .take(8)
            .collect::<Vec<_>>()
            .join("-")
            .to_ascii_lowercase()
    )
}

fn check_name(name: &str) -> Result<()> {
    let plain = name
        .bytes()
        .all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    if plain && name.ends_with(".patch") && !name.starts_with('.') {
        return Ok(());
    }
    Err(refused(
        format!("{name:?} is not a patch's name"),
        "use letters, digits and dashes, and end it in .patch",
    ))
}

fn check_distinct(patches: &[Patch]) -> Result<()> {
    for (index, patch) in patches.iter().enumerate() {
        if patches[..index]
            .iter()
            .any(|earlier| earlier.name == patch.name)
        {
            return Err(refused(
                format!("{} is in the series twice", patch.name),
                "remove or rename one of them",
            ));
        }
    }
    Ok(())
}

/// Reads a file as it was before an editor added a byte-order mark or CRLF. A patch to a CRLF
/// file has CRs too, but never on its first line.
fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).at(path)?;
    let text = text.trim_start_matches('\u{feff}');
    let converted = text
        .split('\n')
        .next()
        .is_some_and(|line| line.ends_with('\r'));
    Ok(if converted {
        text.replace("\r\n", "\n")
    } else {
        text.into()
    })
}

fn entry(line: &str) -> Option<&str> {
    line.split('#')
        .next()
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

pub(crate) fn read_series(folder: &Path) -> Result<Vec<Patch>> {
    let mut patches = Vec::new();
    for name in read_text(&folder.join(SERIES))?.lines().filter_map(entry) {
        check_name(name)?;
        let path = folder.join(name);
        if !path.exists() {
            return Err(refused(
                format!("patches/series lists {name}, which does not exist"),
                "restore the file, or take it out of the series",
            ));
        }
        patches.push(Patch::parse(name, &read_text(&path)?)?);
    }
    check_distinct(&patches)?;
    Ok(patches)
}

/// Makes `patches` the series, and returns the names of the files that changed. A file that
/// already says the same is not touched, so that it rebuilds nothing.
pub(crate) fn write_series(folder: &Path, patches: &[Patch]) -> Result<Vec<String>> {
    check_distinct(patches)?;
    let series_path = folder.join(SERIES);
    let old_series = read_text(&series_path)?;
    let old_names: Vec<_> = old_series.lines().filter_map(entry).collect();
    let names: Vec<_> = patches.iter().map(|patch| patch.name.as_str()).collect();
    let mut changed = Vec::new();
    for patch in patches {
        let path = folder.join(&patch.name);
        if read_text(&path).ok() != Some(patch.text()) {
            fs::write(&path, patch.text()).at(&path)?;
            changed.push(patch.name.clone());
        }
    }
    if names != old_names {
        fs::write(&series_path, reorder(&old_series, &names)).at(&series_path)?;
        changed.push(SERIES.into());
    }
    for gone in old_names.iter().filter(|name| !names.contains(name)) {
        let path = folder.join(gone);
        if check_name(gone).is_ok() && path.exists() {
            fs::remove_file(&path).at(&path)?;
            changed.push((*gone).into());
        }
    }
    Ok(changed)
}

/// The series with these entries. Comments on lines of their own stay where they are.
fn reorder(series: &str, names: &[&str]) -> String {
    let line_of = |name| {
        series
            .lines()
            .find(|line| entry(line) == Some(name))
            .unwrap_or(name)
    };
    let mut entries = names.iter().map(|name| line_of(*name));
    let mut lines: Vec<_> = series
        .lines()
        .filter_map(|line| {
            if entry(line).is_some() {
                entries.next()
            } else {
                Some(line)
            }
        })
        .collect();
    lines.extend(entries);
    lines.iter().map(|line| format!("{line}\n")).collect()
}

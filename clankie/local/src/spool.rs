//! Hooks that fired while the service was down, kept for its next start.

use std::path::PathBuf;

use clankie_core::failure::{Attempt, Result};
use clankie_core::model::Hook;
use serde::{Deserialize, Serialize};

use crate::paths::{Paths, replace_file};

/// The oldest go first. Transcripts hold all that they would have said.
const MOST: usize = 200;
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Spooled {
    version: u32,
    pane: String,
    hook: Hook,
}

fn folder(paths: &Paths) -> PathBuf {
    paths.state.join("spool")
}

/// Oldest first.
fn files(paths: &Paths) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder(paths))
        .into_iter()
        .flatten()
        .flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "json")
    });
    files.sort();
    files
}

pub fn keep(paths: &Paths, pane: String, hook: Hook) -> Result<()> {
    let old = files(paths);
    for file in &old[..(old.len() + 1).saturating_sub(MOST)] {
        let _ = std::fs::remove_file(file);
    }
    let name = format!(
        "{:020}-{}.json",
        jiff::Timestamp::now().as_nanosecond(),
        std::process::id()
    );
    let body = serde_json::to_vec(&Spooled {
        version: VERSION,
        pane,
        hook,
    })
    .trying_to("spool a hook")?;
    replace_file(&folder(paths).join(name), body, 0o600)
}

/// Empties the spool, and gives each hook with its pane.
pub fn take(paths: &Paths) -> impl Iterator<Item = (String, Hook)> {
    files(paths).into_iter().filter_map(|file| {
        let body = std::fs::read(&file).ok()?;
        let _ = std::fs::remove_file(file);
        let spooled: Spooled = serde_json::from_slice(&body).ok()?;
        Some((spooled.pane, spooled.hook))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spool_keeps_the_newest_in_order() {
        let scratch = tempfile::tempdir().unwrap();
        let state = scratch.path().to_owned();
        let paths = Paths {
            state_home: state.clone(),
            config_home: state.clone(),
            short: state.clone(),
            state,
        };
        for n in 0..MOST + 5 {
            keep(&paths, n.to_string(), Hook::default()).unwrap();
        }
        let panes: Vec<usize> = take(&paths)
            .map(|(pane, _)| pane.parse().unwrap())
            .collect();
        assert_eq!(panes, (5..MOST + 5).collect::<Vec<_>>());
        assert_eq!(take(&paths).count(), 0);
    }
}

//! Introducing a Codex worker. Codex has one setting for this, which the owner may be using.

use std::path::{Path, PathBuf};

use crate::Launch;
use crate::arguments::{introduce, take};

const KEY: &str = "developer_instructions";

/// The `-c` value that adds the introduction to the owner's instructions.
pub fn setting(launch: &Launch) -> Option<String> {
    if launch.introduction.is_empty() {
        return None;
    }
    let mut arguments = launch.arguments.to_vec();
    let given = take(&mut arguments, &["--config", "-c"])
        .into_iter()
        .rev()
        .find_map(|it| {
            let value = it.strip_prefix(KEY)?.trim_start().strip_prefix('=')?;
            // Codex takes a value that is not TOML as it stands.
            Some(in_toml(&it).unwrap_or_else(|| value.to_owned()))
        });
    let home = super::home(&launch.place)?;
    // Whether a project's settings apply depends on its trust, which is for Codex to judge.
    // Copying them would trust it, and passing ours would override them.
    let resolved = |folder: &Path| folder.canonicalize().ok();
    let mut projects = launch
        .place
        .directory
        .ancestors()
        .map(|folder| folder.join(".codex"));
    let has_own = |it: PathBuf| {
        in_file(&it.join("config.toml")).is_some() && resolved(&it) != resolved(&home)
    };
    if given.is_none() && projects.any(has_own) {
        return None;
    }
    let profile = take(&mut arguments, &["--profile", "-p"]).pop();
    let owners = given
        .or_else(|| in_file(&home.join(format!("{}.config.toml", profile?))))
        .or_else(|| in_file(&home.join("config.toml")));
    let value = toml::Value::String(introduce(owners, launch.introduction));
    Some(format!("{KEY}={value}"))
}

fn in_file(path: &Path) -> Option<String> {
    in_toml(str::from_utf8(&clankie_local::paths::read_small(path).ok()?).ok()?)
}

fn in_toml(settings: &str) -> Option<String> {
    let table: toml::Table = settings.parse().ok()?;
    Some(table.get(KEY)?.as_str()?.to_owned())
}

//! pi's command line, and the Node that it needs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use clankie_core::failure::{Failure, Reason, Result};
use clankie_local::paths::{find_program, tilde};
use semver::Version;
use serde_json::Value;

use super::PLUGIN;
use crate::Launch;
use crate::arguments::take;
use crate::process::version;

const OLDEST_NODE: Version = Version::new(22, 19, 0);

pub fn arguments(launch: &Launch) -> Vec<String> {
    let extension = PLUGIN.folder(launch.paths).join("extension.js");
    let mut arguments = vec!["--extension".into(), extension.display().to_string()];
    arguments.extend((launch.model.into_iter()).flat_map(|it| ["--model".into(), it.into()]));
    // A conversation's id is its file, and it has none under `--no-session`.
    if let Some(file) = launch.resume.filter(|it| !it.is_empty()) {
        // pi would go back to the directory where the conversation began.
        let header = first_line(file.as_ref()).and_then(|it| serde_json::from_str(&it).ok());
        let began = header.and_then(|it: Value| Path::new(it["cwd"].as_str()?).canonicalize().ok());
        let stays = !launch.fork && began == launch.place.directory.canonicalize().ok();
        arguments.extend([if stays { "--session" } else { "--fork" }, file].map(Into::into));
    }
    [arguments, launch.arguments.to_vec()].concat()
}

pub fn reusable(arguments: &[String]) -> Vec<String> {
    let mut arguments = arguments.to_vec();
    take(&mut arguments, &["--session", "--session-id", "--fork"]);
    arguments.retain(|it| !["--continue", "-c", "--resume", "-r"].contains(&it.as_str()));
    arguments
}

/// An older Node stops pi with a syntax error that names no cause.
pub fn check_node(program: &Path, search_path: &str) -> Result<()> {
    let runs_on_node = first_line(program).is_some_and(|it| it.trim_end() == "#!/usr/bin/env node");
    let node = find_program("node", search_path).filter(|_| runs_on_node);
    match node.and_then(|node| Some((version(&node)?, node))) {
        Some((found, node)) if found < OLDEST_NODE => Err(Failure::new(
            Reason::HarnessUnavailable,
            format!(
                "pi needs Node {OLDEST_NODE} or later, and {} is {found}",
                tilde(&node)
            ),
            "put a newer Node first on the PATH",
        )),
        _ => Ok(()),
    }
}

fn first_line(file: &Path) -> Option<String> {
    let start = BufReader::new(File::open(file).ok()?.take(16 << 10));
    start.lines().next()?.ok()
}

//! Claude's part of `clankie doctor`.

use clankie_core::finding::Findings;
use clankie_core::model::{Control, LaneKind};
use clankie_local::paths::{Paths, is_executable, tilde};

use super::channel::ClaudeChannel;
use super::{plugin, settings};
use crate::{Channel, Place};

pub fn examine(paths: &Paths, found: &mut Findings) {
    let directory = std::env::current_dir().unwrap_or_default();
    let place = Place {
        directory: &directory,
        environment: &Default::default(),
    };
    if paths.state.exists() {
        hooks(paths, place, found);
    }
    match ClaudeChannel.consent(paths, place, &[]) {
        Control {
            detail: Some(detail),
            fix: Some(fix),
            ..
        } => {
            let unneeded =
                "It matters only to a Claude that loads no mods, which is then typed to.";
            found.note("consent", format!("{detail} {unneeded}"), fix);
        }
        _ => found.ok("consent", "Claude may take messages as channel events"),
    }
}

fn hooks(paths: &Paths, place: Place, found: &mut Findings) {
    let folder = plugin::folder(paths, LaneKind::Native);
    let (file, program) = (folder.join("hooks/hooks.json"), paths.bin().join("clankie"));
    if !file.is_file() || !is_executable(&program) {
        let missing = tilde(if file.is_file() { &program } else { &file });
        return found.problem(
            "hooks",
            format!("{missing} is missing"),
            "`clankie restart` writes it again",
        );
    }
    match settings::against_mods(place, &[]) {
        Some(why) => found.note(
            "hooks",
            why,
            "remove that setting, if it is yours; until then messages are typed",
        ),
        None => found.ok("hooks", format!("loaded from {}", tilde(&folder))),
    }
}

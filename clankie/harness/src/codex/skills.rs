//! The names of the skills that Codex would attach for a `$name`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use clankie_local::paths::read_small;

use crate::Place;

/// Skills may be grouped in folders, as the bundled ones are. The limit ends a loop of links.
const DEPTH: usize = 6;

pub fn names(place: &Place) -> BTreeSet<String> {
    let shared = place.variable("HOME").map(|home| home.join(".agents"));
    let projects = place
        .directory
        .ancestors()
        .flat_map(|it| [it.join(".agents"), it.join(".codex")]);
    let roots = super::home(place).into_iter().chain(shared).chain(projects);
    let mut names = BTreeSet::new();
    for root in roots.chain(["/etc/codex".into()]) {
        collect(&root.join("skills"), DEPTH, &mut names);
    }
    names
}

fn collect(folder: &Path, depth: usize, names: &mut BTreeSet<String>) {
    if let Ok(skill) = read_small(&folder.join("SKILL.md")) {
        let skill = String::from_utf8_lossy(&skill);
        let declared = skill.lines().find_map(|line| line.strip_prefix("name:"));
        let name = declared.or_else(|| folder.file_name()?.to_str());
        names.extend(name.map(|it| it.trim().trim_matches(['"', '\'']).to_owned()));
    } else if depth > 0 {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            collect(&entry.path(), depth - 1, names);
        }
    }
}

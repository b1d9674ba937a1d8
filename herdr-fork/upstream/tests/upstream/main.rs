mod panes;
mod recordings;
mod screens;

use std::fs;
use std::path::Path;

#[test]
fn the_patched_source_cannot_update_itself() {
    let mut folders = vec![Path::new(env!("OUT_DIR")).join("herdr/src")];
    let mut source = String::new();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            match entry.unwrap().path() {
                path if path.is_dir() => folders.push(path),
                path => source += &fs::read_to_string(path).unwrap(),
            }
        }
    }
    assert!(source.contains("TileLayout"));
    for trace in ["auto_update", "self_update", "current_exe", "curl"] {
        assert!(!source.contains(trace), "{trace}");
    }
}

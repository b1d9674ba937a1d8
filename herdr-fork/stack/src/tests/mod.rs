//! A workspace of three patches on a made-up upstream, with a registry cache of its own.

mod rebase;
mod series;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::upstream::{self, Upstream};
use crate::{Result, Stack};

type Files = BTreeMap<&'static str, String>;

const HEADER: &str = "Reason: A test needs it.\nTest: `covers_it`\nDrop when: Never.";

fn numbered(word: &str) -> String {
    (1..=30)
        .map(|number| format!("{word} {number};\n"))
        .collect()
}

/// Release 1.0.0.
fn release() -> Files {
    Files::from([
        ("src/apple.rs", numbered("apple")),
        ("src/pear.rs", numbered("pear")),
        ("src/plum.rs", numbered("plum")),
    ])
}

fn replace_in(path: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(old), "{old:?} is not in {text}");
    fs::write(path, text.replacen(old, new, 1)).unwrap();
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new("git");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    let output = command
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(output.status.success(), "git {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn commit(folder: &Path, subject: &str) {
    git(folder, &["add", "--all"]);
    git(folder, &["commit", "-m", subject, "-m", HEADER]);
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(
        message.contains(words) && message.contains("fix: "),
        "{message}"
    );
}

struct Workspace {
    folder: tempfile::TempDir,
    stack: Stack,
}

impl Workspace {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut stack = Stack::empty(folder.path().join("workspace")).unwrap();
        stack.cache = folder.path().join("cache");
        let workspace = Self { folder, stack };
        let hash = workspace.publish("1.0.0", &release());
        let pin = format!(
            "# Ours.\nsource = \"registry\"\ncrate = \"fruit\"\nversion = \"1.0.0\"\nsha256 = \"{hash}\"\n"
        );
        fs::write(workspace.stack.pin_path(), pin).unwrap();
        fs::write(workspace.stack.root.join("tests.rs"), "fn covers_it() {}").unwrap();

        let tree = workspace.checkout();
        for fruit in ["apple", "pear", "plum"] {
            let path = tree.join(format!("src/{fruit}.rs"));
            replace_in(&path, &format!("{fruit} 10;"), &format!("patched {fruit};"));
            commit(&tree, fruit);
        }
        workspace.stack.export(&tree, false).unwrap();
        workspace
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn patch(&self, name: &str) -> PathBuf {
        self.stack.patches_path().join(name)
    }

    /// Puts a release where cargo would, and returns its hash.
    fn publish(&self, version: &str, files: &Files) -> String {
        let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
            Vec::new(),
            Default::default(),
        ));
        for (path, text) in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            archive
                .append_data(
                    &mut header,
                    format!("fruit-{version}/{path}"),
                    text.as_bytes(),
                )
                .unwrap();
        }
        let bytes = archive.into_inner().unwrap().finish().unwrap();
        let registry = self.stack.cache.join("registry");
        fs::create_dir_all(&registry).unwrap();
        fs::write(registry.join(format!("fruit-{version}.crate")), &bytes).unwrap();
        upstream::sha256(&bytes)
    }

    fn checkout(&self) -> PathBuf {
        let tree = self.path("tree");
        self.stack.checkout(&tree, false).unwrap();
        tree
    }

    /// Every byte of the pin and the patches.
    fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let files = Upstream::from_folder(&self.stack.root, |_| true)
            .unwrap()
            .files;
        files
            .into_iter()
            .map(|(path, file)| (path, file.bytes))
            .collect()
    }

    /// A file as a build gets it.
    fn built(&self, path: &str) -> String {
        self.stack.unpack(&self.path("out")).unwrap();
        fs::read_to_string(self.path("out").join(path)).unwrap()
    }
}

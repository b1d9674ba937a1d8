//! Bundles for tests: gathered and signed by the release's own code, and packed by `tar`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use bundle::{Key, Manifest};
use scripted::{Output, Owner, install};

/// Unoptimised code takes long to inflate and hash unoptimised programs.
pub const UNPACKING: Duration = Duration::from_secs(300);

/// The folder of programs that the variable names, or else of those under test.
pub fn build_in(variable: &str) -> PathBuf {
    let own = Path::new(env!("CARGO_BIN_EXE_clankie")).parent().unwrap();
    std::env::var_os(variable).map_or(own.into(), PathBuf::from)
}

pub struct Publisher {
    folder: PathBuf,
    pub key: Key,
    pub manifest: Manifest,
}

impl Publisher {
    /// Publishes the programs under test, with all else that a release holds.
    pub fn of_the_real_bundle(owner: &Owner) -> Self {
        let folder = owner.root().join("published");
        let programs = build_in("CLANKIE_TEST_OLD_BUILD");
        let manifest =
            bundle::gather(install::workspace(), &programs, &folder.join("files")).unwrap();
        Self {
            folder,
            key: Key::throwaway().unwrap(),
            manifest,
        }
    }

    /// Publishes bundles of a few bytes, whose programs are scripts that start the real ones.
    pub fn of_small_bundles(owner: &Owner) -> Self {
        let manifest = serde_json::json!({
            "format": 1, "version": "", "target": bundle::host().unwrap(), "workspaceCommit": "",
            "dirty": false, "forkCommit": "", "features": [], "files": {},
            "pin": {"source": "", "crate": "", "version": "", "sha256": ""},
        });
        let mut publisher = Self {
            folder: owner.root().join("published"),
            key: Key::throwaway().unwrap(),
            manifest: serde_json::from_value(manifest).unwrap(),
        };
        for program in bundle::PROGRAMS {
            let real = owner.bin().join(program);
            publisher.replace(
                program,
                format!("#!/bin/sh\nexec '{}' \"$@\"\n", real.display()),
            );
        }
        publisher
    }

    pub fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    /// Changes a program, and its hash in the manifest.
    pub fn replace(&mut self, program: &str, contents: impl AsRef<[u8]>) {
        let file = self.files().join(program);
        fs::create_dir_all(self.files()).unwrap();
        fs::write(&file, contents).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
        self.manifest
            .files
            .insert(program.into(), bundle::sha256(&file).unwrap());
    }

    /// A signed archive of this version, in a new folder with the rest of its release.
    pub fn release(&mut self, version: &str) -> PathBuf {
        self.manifest.version = version.into();
        self.manifest.write(&self.files()).unwrap();
        let folder = tempfile::Builder::new()
            .prefix("a release ")
            .tempdir_in(&self.folder);
        let archive = folder.unwrap().keep().join("clankie-bundle.tar.gz");
        let mut pack = Command::new("sh");
        pack.args([
            "-c",
            "COPYFILE_DISABLE=1 tar -cf - files | gzip -1 > \"$0\"",
        ])
        .arg(&archive);
        assert!(pack.current_dir(&self.folder).status().unwrap().success());
        bundle::finish(install::workspace(), &archive, &self.key).unwrap();
        archive
    }
}

pub fn prefix(owner: &Owner) -> PathBuf {
    owner.home().join("my tools")
}

pub fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

pub fn install_sh(owner: &Owner, archive: &Path, options: &[&str]) -> Output {
    let (script, prefix) = (archive.with_file_name("install.sh"), prefix(owner));
    let arguments = [text(&script), text(archive), "--prefix", text(&prefix)];
    owner
        .run("sh")
        .args(&arguments)
        .args(options)
        .limit(UNPACKING)
        .output()
}

/// The name of the version that `bin/clankie` leads to.
pub fn current(owner: &Owner) -> String {
    let program = prefix(owner).join("bin/clankie").canonicalize().unwrap();
    text(program.parent().unwrap().file_name().unwrap().as_ref()).into()
}

pub fn change_a_byte(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    // In gzip's timestamp, which no unpacker would notice.
    bytes[5] ^= 1;
    fs::write(file, bytes).unwrap();
}

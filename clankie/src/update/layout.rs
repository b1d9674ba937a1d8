//! The folders and links of one install.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use clankie_core::failure::{Attempt, Result};
use clankie_local::paths::{replace_file, replace_link};

use super::manifest::Manifest;
use super::refused;

pub const PROGRAMS: [&str; 3] = ["clankie", "clankie-herdr", "herdr-fork"];

/// Where each shell looks under a prefix, and the bundle's file for it.
const COMPLETIONS: [(&str, &str); 3] = [
    (
        "share/bash-completion/completions/clankie",
        "completions/clankie.bash",
    ),
    (
        "share/zsh/site-functions/_clankie",
        "completions/clankie.zsh",
    ),
    (
        "share/fish/vendor_completions.d/clankie.fish",
        "completions/clankie.fish",
    ),
];

pub struct Layout {
    prefix: PathBuf,
    /// `PREFIX/lib/clankie`.
    root: PathBuf,
}

/// The folder that a bundle is unpacked into. Dropping it removes whatever is still there.
pub struct Staging(PathBuf);

impl Staging {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

impl Layout {
    pub fn under(prefix: &Path) -> Result<Self> {
        let prefix = std::path::absolute(prefix).trying_to("find the prefix")?;
        Ok(Self {
            root: prefix.join("lib/clankie"),
            prefix,
        })
    }

    /// The install that holds `program`, given by its resolved path.
    pub fn around(program: &Path) -> Option<Self> {
        let root = program.ancestors().nth(2)?.to_owned();
        let layout = Self {
            prefix: root.ancestors().nth(2)?.to_owned(),
            root,
        };
        let installed = program.with_file_name("manifest.json").is_file();
        (installed && layout.root.join("current").is_symlink()).then_some(layout)
    }

    pub fn signers(&self) -> PathBuf {
        self.root.join("allowed_signers")
    }

    pub fn trust(&self, signers: &Path) -> Result<()> {
        let list = fs::read(signers).trying_to(format_args!("read {}", signers.display()))?;
        replace_file(&self.signers(), list, 0o644)
    }

    pub fn current(&self) -> Option<PathBuf> {
        self.version_behind(&self.root.join("current"))
    }

    pub fn previous(&self, version: &Path) -> Option<PathBuf> {
        self.version_behind(&version.join("previous"))
    }

    fn version_behind(&self, link: &Path) -> Option<PathBuf> {
        Some(self.root.join(link.read_link().ok()?.file_name()?)).filter(|folder| folder.is_dir())
    }

    /// Waits for any other install or update. The lock goes with the process, however that ends.
    pub fn lock(&self) -> Result<File> {
        let lock = || -> io::Result<File> {
            fs::create_dir_all(&self.root)?;
            let file = File::create(self.root.join(".lock"))?;
            file.lock()?;
            Ok(file)
        };
        lock().map_err(|cause| {
            refused(
                format!("could not write to {}: {cause}", self.root.display()),
                "run this as the user who owns that folder, or install under another --prefix",
            )
        })
    }

    /// An empty folder, for the holder of the lock. A killed update may have left one.
    pub fn staging(&self) -> Result<Staging> {
        let path = self.root.join(".staging");
        let _ = fs::remove_dir_all(&path);
        fs::create_dir(&path).trying_to(format_args!("create {}", path.display()))?;
        Ok(Staging(path))
    }

    /// Names a staged bundle `VERSION`, or finds it already there. Another build of the same
    /// version, or a damaged copy, may be running, so this one then becomes `VERSION+2`.
    pub fn keep(&self, staging: Staging, manifest: &Manifest) -> Result<PathBuf> {
        let mut folder = self.root.join(manifest.version.to_string());
        for number in 2.. {
            if folder.symlink_metadata().is_err() {
                fs::rename(staging.path(), &folder)
                    .trying_to(format_args!("create {}", folder.display()))?;
                break;
            }
            if Manifest::read(&folder).is_ok_and(|found| found == *manifest)
                && manifest.damaged_file(&folder).is_none()
            {
                break;
            }
            folder = self.root.join(format!("{}+{number}", manifest.version));
        }
        Ok(folder)
    }

    /// Each version holds its own `previous`, so that one rename moves both that and `current`.
    pub fn make_current(&self, version: &Path) -> Result<()> {
        let name = |folder: &Path| PathBuf::from(folder.file_name().unwrap_or_default());
        if let Some(current) = self.current() {
            replace_link(
                &version.join("previous"),
                &Path::new("..").join(name(&current)),
            )?;
        }
        replace_link(&self.root.join("current"), &name(version))
    }

    fn program_links(&self) -> [(PathBuf, &'static str); 3] {
        PROGRAMS.map(|program| (self.prefix.join("bin").join(program), program))
    }

    pub fn check_links_are_free(&self) -> Result<()> {
        for (link, file) in self.program_links() {
            let through_current = Path::new("lib/clankie/current").join(file);
            let ours = link
                .read_link()
                .is_ok_and(|target| target.ends_with(through_current));
            if !ours && link.symlink_metadata().is_ok() {
                return Err(refused(
                    format!(
                        "{} exists, and was not installed from a bundle",
                        link.display()
                    ),
                    "remove it, or install under another --prefix",
                ));
            }
        }
        Ok(())
    }

    /// Links the programs, and the completions where the owner has none of their own.
    pub fn link(&self) -> Result<()> {
        let target = |file| self.root.join("current").join(file);
        for (link, file) in self.program_links() {
            let folder = self.prefix.join("bin");
            fs::create_dir_all(&folder).trying_to(format_args!("create {}", folder.display()))?;
            replace_link(&link, &target(file))?;
        }
        for (link, file) in COMPLETIONS {
            let link = self.prefix.join(link);
            let _ = fs::create_dir_all(link.parent().unwrap_or(&link))
                .and_then(|()| symlink(target(file), &link));
        }
        Ok(())
    }
}

//! A bundle's archive: its signature and its contents.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clankie_core::failure::{Attempt, Result};
use flate2::read::GzDecoder;

use super::layout::PROGRAMS;
use super::manifest::Manifest;
use super::refused;

const NAMESPACE: &str = "clankie-release";
const DOWNLOAD_AGAIN: &str = "download the archive and its .sig again";

/// The very bytes that were signed. The file could change after the check, and these cannot.
pub struct Verified(Vec<u8>);

impl Verified {
    /// Asks `ssh-keygen`, as `install.sh` does, so that an `allowed_signers` file means the same
    /// to both, whatever its key types and options.
    pub fn open(archive: &Path, signers: &Path) -> Result<Self> {
        let mut signature = archive.as_os_str().to_owned();
        signature.push(".sig");
        let signature = PathBuf::from(signature);
        for (file, what, fix) in [
            (
                archive,
                "archive",
                "give the path of a downloaded clankie-bundle-*.tar.gz",
            ),
            (
                &signature,
                "signature",
                "put the release's .sig file beside the archive",
            ),
            (
                signers,
                "list of signers",
                "run `sh install.sh ARCHIVE --signers FILE`",
            ),
        ] {
            if !file.is_file() {
                return Err(refused(
                    format!("there is no {what} at {}", file.display()),
                    fix,
                ));
            }
        }
        let ssh_keygen = |action: &[&str], input: &[u8]| {
            let mut command = Command::new("ssh-keygen");
            command
                .arg("-Y")
                .args(action)
                .arg("-f")
                .arg(signers)
                .arg("-s")
                .arg(&signature);
            feed(&mut command, input).map_err(|cause| {
                refused(
                    format!("could not run ssh-keygen: {cause}"),
                    "install OpenSSH 8.2 or newer",
                )
            })
        };
        let principals = ssh_keygen(&["find-principals"], &[])?.ok_or_else(|| {
            refused(
                format!("{} is not the signature of anyone in {}", signature.display(), signers.display()),
                format!("{DOWNLOAD_AGAIN}; to trust a new key, run `sh install.sh ARCHIVE --signers FILE`"),
            )
        })?;
        let bytes = fs::read(archive).trying_to(format_args!("read {}", archive.display()))?;
        for principal in principals.lines() {
            if ssh_keygen(&["verify", "-n", NAMESPACE, "-I", principal], &bytes)?.is_some() {
                return Ok(Self(bytes));
            }
        }
        Err(refused(
            format!("{} does not match its signature", archive.display()),
            DOWNLOAD_AGAIN,
        ))
    }

    /// Unpacks the bundle's files into `folder`, and checks them against their manifest.
    pub fn unpack(&self, folder: &Path) -> Result<Manifest> {
        self.write_files(folder).trying_to("unpack the archive")?;
        let manifest = Manifest::read(folder)?;
        if !manifest.suits_this_machine() {
            return Err(refused(
                format!(
                    "this bundle is for {}, and this machine is {ARCH} {OS}",
                    manifest.target
                ),
                "download the archive for this platform",
            ));
        }
        let unlisted = PROGRAMS
            .into_iter()
            .find(|name| !manifest.files.contains_key(*name));
        if let Some(file) = unlisted.or_else(|| manifest.damaged_file(folder)) {
            return Err(refused(
                format!("the bundle's {file} is missing, or is not as its manifest lists it"),
                "tell whoever signed it",
            ));
        }
        Ok(manifest)
    }

    /// Plain files only, less the archive's one top folder.
    fn write_files(&self, folder: &Path) -> io::Result<()> {
        for entry in tar::Archive::new(GzDecoder::new(&self.0[..])).entries()? {
            let mut entry = entry?;
            if entry.header().entry_type().is_dir() {
                continue;
            }
            let name: PathBuf = entry.path()?.components().skip(1).collect();
            if !entry.header().entry_type().is_file() || name.iter().any(|part| part == "..") {
                return Err(io::Error::other(format!(
                    "{name:?} is not a plain file of the bundle"
                )));
            }
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mode = if entry.header().mode()? & 0o100 == 0 {
                0o644
            } else {
                0o755
            };
            let mut file = File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(path)?;
            io::copy(&mut entry, &mut file)?;
            // `current` must not reach the disk before what it points to.
            file.sync_all()?;
        }
        Ok(())
    }
}

/// Finds a bundle that this system cannot start, such as one for a newer C library.
pub fn check_runs(folder: &Path) -> Result<()> {
    for program in PROGRAMS {
        let cause = match Command::new(folder.join(program)).arg("--version").output() {
            Ok(output) if output.status.success() => continue,
            Ok(output) => format!(
                "{} {}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            ),
            Err(error) => error.to_string(),
        };
        return Err(refused(
            format!("the bundle's {program} does not run here: {}", cause.trim()),
            "use the archive for this platform, or build from source",
        ));
    }
    Ok(())
}

/// What `command` prints for `input`, if it succeeds.
fn feed(command: &mut Command, input: &[u8]) -> io::Result<Option<String>> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let written = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    let output = child.wait_with_output()?;
    let accepted = output.status.success() && matches!(written, Some(Ok(())));
    Ok(accepted.then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
}

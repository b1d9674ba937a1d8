//! OpenSSH signatures, made by `ssh-keygen`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use tempfile::TempDir;

use crate::output;

const NAMESPACE: &str = "clankie-release";

/// A private key, in a private folder that is deleted on drop.
pub struct Key(TempDir);

impl Key {
    pub fn throwaway() -> Result<Self> {
        let key = Self::empty()?;
        output(
            Command::new("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(key.path()),
        )?;
        Ok(key)
    }

    /// From a key's text, as a CI secret holds it, or from the path of its file. No error repeats
    /// `value`, since a mangled key is still a secret.
    pub fn given(value: &str) -> Result<Self> {
        let text = match value.contains("PRIVATE KEY-----") {
            true => value.into(),
            false => fs::read_to_string(value)
                .context("it is neither a private key nor the path of one")?,
        };
        let key = Self::empty()?;
        // ssh-keygen rejects a key with a byte-order mark or CRLF, or with no last newline.
        let text = text
            .trim_start_matches('\u{feff}')
            .trim()
            .replace("\r\n", "\n")
            + "\n";
        fs::write(key.path(), text)?;
        fs::set_permissions(key.path(), Permissions::from_mode(0o600))?;
        key.allowed_signers()
            .map_err(|_| anyhow!("it is not an OpenSSH private key without a passphrase"))?;
        Ok(key)
    }

    fn empty() -> Result<Self> {
        Ok(Self(
            tempfile::Builder::new()
                .permissions(Permissions::from_mode(0o700))
                .tempdir()?,
        ))
    }

    fn path(&self) -> PathBuf {
        self.0.path().join("key")
    }

    /// An `allowed_signers` line that trusts this key for releases and nothing else.
    pub fn allowed_signers(&self) -> Result<String> {
        let public = output(
            Command::new("ssh-keygen")
                .args(["-y", "-P", "", "-f"])
                .arg(self.path()),
        )?;
        let without_comment: Vec<_> = public.split_whitespace().take(2).collect();
        Ok(format!(
            "{NAMESPACE} namespaces=\"{NAMESPACE}\" {}\n",
            without_comment.join(" ")
        ))
    }

    pub(crate) fn sign(&self, file: &Path) -> Result<()> {
        // ssh-keygen would ask before it overwrote one.
        let _ = fs::remove_file(file.with_added_extension("sig"));
        let mut command = Command::new("ssh-keygen");
        command
            .env_remove("SSH_AUTH_SOCK")
            .args(["-Y", "sign", "-n", NAMESPACE, "-f"]);
        output(command.arg(self.path()).arg(file)).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_given_by_path_or_as_text_however_it_was_saved() {
        let key = Key::throwaway().unwrap();
        let text = fs::read_to_string(key.path()).unwrap();
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for value in [key.path().to_str().unwrap(), text.trim(), &saved] {
            let given = Key::given(value).unwrap();
            assert_eq!(
                given.allowed_signers().unwrap(),
                key.allowed_signers().unwrap()
            );
        }
    }

    #[test]
    fn a_mangled_key_is_refused_and_not_repeated() {
        let text = fs::read_to_string(Key::throwaway().unwrap().path()).unwrap();
        let body = text.lines().nth(3).unwrap();
        for value in [&text.replace('\n', " "), body] {
            let error = format!("{:#}", Key::given(value).err().unwrap());
            assert!(
                error.contains("private key") && !error.contains(body),
                "{error}"
            );
        }
    }
}

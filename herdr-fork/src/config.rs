//! The keys of stock's `config.toml` that the server reads. It ignores all others.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde::Deserialize;

use crate::address::{config_file, home};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Config {
    terminal: Terminal,
    session: Session,
    ui: Ui,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Terminal {
    default_shell: String,
}

#[derive(Debug, Default, Deserialize)]
struct Session {
    resume_agents_on_restore: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Ui {
    toast: Toast,
}

#[derive(Debug, Default, Deserialize)]
struct Toast {
    delivery: Option<String>,
}

impl Config {
    pub fn load() -> Result<Self, String> {
        let path = config_file();
        match std::fs::read_to_string(&path) {
            Ok(text) => toml::from_str(&text).map_err(|error| error.to_string()),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error.to_string()),
        }
        .map_err(|cause| format!("{} is not used: {}", path.display(), cause.trim_end()))
    }

    pub fn shell(&self) -> PathBuf {
        match self.terminal.default_shell.trim() {
            "" => std::env::var_os("SHELL")
                .filter(|shell| !shell.is_empty())
                .unwrap_or("/bin/sh".into())
                .into(),
            shell => shell
                .strip_prefix("~/")
                .map_or_else(|| shell.into(), |rest| home().join(rest)),
        }
    }

    pub fn resumes_agents(&self) -> bool {
        self.session.resume_agents_on_restore.unwrap_or(true)
    }

    pub fn shows_notifications(&self) -> bool {
        self.ui
            .toast
            .delivery
            .as_deref()
            .is_some_and(|delivery| delivery != "off")
    }
}

//! The owner's own commands, run from a key in the window.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use herdr_term::{Read, Rows};

use super::{Key, Session};
use crate::platform;
use crate::protocol::{Error, NewPane, Result, SplitDirection};

fn failed(cause: impl ToString) -> Error {
    Error::new(
        "command_failed",
        format!("Cannot run it: {}", cause.to_string()),
    )
}

fn quoted(text: &str) -> Result<String> {
    Ok(shlex::try_quote(text).map_err(failed)?.into_owned())
}

impl Session {
    /// `sh` reads the script. The panes' shell starts it, since that sets up the owner's environment.
    fn script(&self, from: Key, script: &str) -> Result<Command> {
        let pane = &self.panes[&from];
        let mut command = Command::new(self.config.shell());
        command
            .args(["-c", &format!("exec /bin/sh -c {}", quoted(script)?)])
            .env("HERDR_ACTIVE_WORKSPACE_ID", pane.workspace_id.as_str())
            .env("HERDR_ACTIVE_TAB_ID", pane.tab_id.as_str())
            .env("HERDR_ACTIVE_PANE_ID", pane.id.as_str())
            .env("HERDR_ACTIVE_PANE_CWD", pane.job_cwd());
        Ok(command)
    }

    pub fn run_detached(&self, from: Key, script: &str) -> Result<()> {
        let mut command = self.script(from, script)?;
        let folder = Some(self.panes[&from].job_cwd()).filter(|it| it.is_dir());
        command.current_dir(folder.unwrap_or_else(crate::address::home));
        // These would name a pane of whichever session started this server.
        for variable in ["HERDR_WORKSPACE_ID", "HERDR_TAB_ID", "HERDR_PANE_ID"] {
            command.env_remove(variable);
        }
        self.introduce(&mut command);
        self.file_limit.restore_in(&mut command);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        platform::detach(&mut command);
        command.status().map(drop).map_err(failed)
    }

    /// In a zoomed pane, which goes when the script ends.
    pub fn run_in_pane(&mut self, from: Key, script: &str) -> Result<()> {
        let new = NewPane {
            focus: true,
            ..NewPane::default()
        };
        let command = self.script(from, script)?;
        let key = self.split_running(command, from, SplitDirection::Right, 0.5, new)?;
        self.zoom(self.place_of(key), true);
        Ok(())
    }

    /// Opens a file in the owner's editor, after running `first`, to which the file is `$1`.
    pub fn edit(&mut self, from: Key, file: &Path, first: &str) -> Result<()> {
        let file = quoted(&file.to_string_lossy())?;
        let editor =
            r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$1"' || { echo Press Enter.; read -r _; }"#;
        self.run_in_pane(from, &format!("set -- {file}; {first} {editor}"))
    }

    pub fn edit_history(&mut self, key: Key) -> Result<()> {
        let all = Read {
            rows: Rows::Recent(usize::MAX),
            ansi: false,
            unwrap: true,
        };
        let text = self.panes[&key].runtime.term().screen().read(all);
        let name = format!("history-{}.txt", super::ids::terminal(self.terminals_made));
        let path = self.address.dir().join(name);
        let file = File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(&path);
        let written = file
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(failed);
        let opened = written
            .and_then(|()| self.edit(key, &path, r#"trap 'rm -f "$1"' EXIT; trap exit HUP;"#));
        opened.inspect_err(|_| drop(std::fs::remove_file(path)))
    }
}

//! A program in a real terminal: tmux, on a socket of its own.

use std::path::PathBuf;

use crate::run::{PATIENCE, within};
use crate::{Output, Owner, Run};

/// Closing it, or dropping it, hangs up on the program as closing a terminal's window does.
pub struct Terminal<'a> {
    owner: &'a Owner,
    socket: PathBuf,
}

impl<'a> Terminal<'a> {
    #[track_caller]
    pub(crate) fn open(owner: &'a Owner, argv: &[&str], columns: u16, rows: u16) -> Terminal<'a> {
        crate::install::require("tmux");
        let socket = owner.root().join(&crate::model::id("tmux")[..13]);
        let terminal = Terminal { owner, socket };
        let (columns, rows) = (columns.to_string(), rows.to_string());
        let options = [
            ["status", "off"],
            ["remain-on-exit", "on"],
            ["escape-time", "0"],
            ["set-clipboard", "on"],
        ];
        let mut start = terminal.command(&["-f", "/dev/null", "start-server", ";"]);
        for option in options {
            start = start.args(&["set-option", "-g"]).args(&option).args(&[";"]);
        }
        // With `env` first there are always several words, so tmux involves no shell.
        start = start.args(&["new-session", "-d", "-x", &columns, "-y", &rows, "env"]);
        // Claude Code keeps its title still when it finds itself in tmux.
        start = start.args(&["-u", "TMUX", "-u", "TMUX_PANE", "-u", "TERM_PROGRAM"]);
        start.args(argv).output().success();
        terminal
    }

    fn command(&self, arguments: &[&str]) -> Run {
        self.owner
            .run("tmux")
            .args(&["-u", "-S"])
            .args(&[&self.socket])
            .args(arguments)
    }

    /// Runs any tmux command on this terminal.
    #[track_caller]
    pub fn tmux(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().success()
    }

    /// Presses keys by tmux's names, such as `Enter`, `Escape` and `C-u`.
    pub fn keys(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    /// Sends exactly these bytes, as typing does. They may be escape sequences.
    pub fn type_text(&self, text: &str) {
        self.send(text, "-dr");
    }

    /// Pastes, in brackets if the program asked for them.
    pub fn paste(&self, text: &str) {
        self.send(text, "-drp");
    }

    fn send(&self, text: &str, flags: &str) {
        let paste = self.command(&["load-buffer", "-", ";", "paste-buffer", flags]);
        paste.stdin(text).output().success();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.tmux(&[
            "resize-window",
            "-x",
            &columns.to_string(),
            "-y",
            &rows.to_string(),
        ]);
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"]).stdout
    }

    /// The screen with its SGR sequences.
    pub fn ansi(&self) -> String {
        self.tmux(&["capture-pane", "-pe"]).stdout
    }

    /// The value of a tmux format, such as `#{pane_title}`, `#{pane_pid}` or `#{cursor_x}`.
    pub fn show(&self, format: &str) -> String {
        self.tmux(&["display-message", "-p", format])
            .stdout
            .trim_end()
            .to_owned()
    }

    /// Waits until the screen shows `text`, and gives that screen.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Waits until a harness's dialog shows `text`, and is old enough not to drop a key.
    #[track_caller]
    pub fn wait_for_dialog(&self, text: &str) {
        self.wait_for(text);
        // Nothing shows when it starts to listen.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        match within(PATIENCE, || {
            Some(self.screen()).filter(|screen| holds(screen))
        }) {
            Some(screen) => screen,
            None => panic!(
                "gave up waiting for {what:?} on this screen:\n{}",
                self.screen()
            ),
        }
    }

    /// Waits for the program to end, and gives its exit code, or -1 after a signal.
    #[track_caller]
    pub fn wait_for_exit(&self) -> i32 {
        let ending = || self.show("#{pane_dead_status}#{?pane_dead_signal,signal,}");
        // tmux can miss a pane's SIGCHLD, and then reaps it only when another child ends.
        let nudged = || self.tmux(&["run-shell", "true"]).stdout.is_empty();
        self.wait_until("the program's end", |_| nudged() && !ending().is_empty());
        ending().parse().unwrap_or(-1)
    }

    pub fn close(self) {}
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        if std::thread::panicking()
            && let Some(last) = self.command(&["capture-pane", "-p"]).start().try_finish()
        {
            eprintln!("--- the terminal's last screen\n{}", last.stdout.trim_end());
        }
        self.command(&["kill-server"]).start().try_finish();
    }
}

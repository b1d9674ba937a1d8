//! Records the pinned harnesses on the scripted model into `tests/fixtures`, as asciicasts.
//!
//!     cargo run -p herdr-upstream --example record
//!
//! A marker gives the state that the script has brought about, which no detection had a part in.

use std::fs::{self, File};
use std::io::Read as _;
use std::time::{Duration, Instant};

use herdr_term::{Read, Size, Terminal};
use scripted::{Owner, PATIENCE};
use serde_json::json;

const SIZE: Size = Size {
    rows: 30,
    cols: 100,
};

struct Recorder {
    terminal: Terminal,
    output: File,
    /// The start of a character that a read cut short.
    cut: Vec<u8>,
    start: Instant,
    cast: String,
}

impl Recorder {
    fn event(&mut self, kind: &str, data: &str) {
        let time = self.start.elapsed().as_millis() as f64 / 1000.0;
        self.cast += &format!("{}\n", json!([time, kind, data]));
    }

    fn step(&mut self) {
        let mut buffer = [0; 1 << 16];
        let Ok(count) = self.output.read(&mut buffer) else {
            return std::thread::sleep(Duration::from_millis(1));
        };
        self.terminal.screen_mut().feed(&buffer[..count]);
        let replies = self.terminal.screen_mut().take_replies();
        self.terminal.write(&replies).unwrap();
        self.cut.extend(&buffer[..count]);
        let whole = self
            .cut
            .utf8_chunks()
            .next()
            .map_or("", |c| c.valid())
            .to_owned();
        self.cut.drain(..whole.len());
        self.event("o", &whole);
    }

    fn pause(&mut self, milliseconds: u64) {
        let end = Instant::now() + Duration::from_millis(milliseconds);
        while Instant::now() < end {
            self.step();
        }
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.terminal.write(keys.as_bytes()).unwrap();
        self.pause(200);
        self
    }

    fn submit(&mut self, text: &str) -> &mut Self {
        self.press(&format!("\x1b[200~{text} \x1b[201~"))
            .press("\r")
    }

    fn reach(&mut self, state: &str, text: &str) -> &mut Self {
        let limit = Instant::now() + PATIENCE;
        loop {
            let screen = self.terminal.screen().read(Read::VISIBLE);
            if screen.contains(text) {
                break;
            }
            assert!(Instant::now() < limit, "no {text:?} in\n{screen}");
            self.pause(10);
        }
        self.pause(900);
        self.event("m", state);
        self
    }
}

fn record(harness: &str, arguments: &[&str], script: impl FnOnce(&mut Recorder, &Owner)) {
    let owner = Owner::real();
    let version = owner.run(harness).args(&["--version"]).output().stdout;
    let folder = owner.untrusted_folder("new");
    owner.run("git").args(&["init", &folder]).output().success();
    let mut command = owner.command(harness);
    command.args(arguments).current_dir(folder);
    let terminal = Terminal::spawn(command, SIZE).unwrap();
    let header =
        json!({"version": 2, "width": SIZE.cols, "height": SIZE.rows, "title": version.trim()});
    let mut recorder = Recorder {
        output: terminal.fd().try_clone().unwrap().into(),
        terminal,
        cut: Vec::new(),
        start: Instant::now(),
        cast: format!("{header}\n"),
    };
    script(&mut recorder, &owner);
    let file = format!(
        "{}/tests/fixtures/{harness}.cast",
        env!("CARGO_MANIFEST_DIR")
    );
    fs::write(file, recorder.cast).unwrap();
}

/// What both harnesses are put through, from an empty box.
fn turns(r: &mut Recorder, owner: &Owner, dialog: &str, interrupted: &str) {
    // An answer that reads like a dialog and like work.
    let decoy = r"Do you want to proceed?\n\n1. Yes\n\nEsc to cancel, esc to interrupt. DECOY";
    owner
        .model()
        .cue("first", &format!("@@gate:one @@say:\"{decoy}\""));
    r.submit("first").reach("working", "to interrupt");
    owner.open("one");
    r.reach("idle", "DECOY");

    owner
        .model()
        .cue("second", "@@stream:two @@bash @@gate:three @@say:MADE");
    r.submit("second").reach("working", "second");
    r.press("a draft").reach("working", "a draft").press("\x15");
    owner.open("two");
    r.reach("blocked", dialog)
        .press("\r")
        .reach("working", "to interrupt");
    owner.open("three");
    r.reach("idle", "MADE");

    r.submit("third @@slow:60").reach("working", "third");
    r.pause(1500);
    r.press("\x1b").reach("idle", interrupted);
    r.submit("fourth @@think:2 @@err:400")
        .reach("working", "fourth");
    r.pause(2000);
    r.reach("idle", "fourth");
}

fn main() {
    record("claude", &[], |r, owner| {
        r.reach("blocked", "trust this folder")
            .press("\x1b[B")
            .press("\r");
        r.reach("idle", "for shortcuts");
        turns(r, owner, "Tab to amend", "Interrupted");
        r.submit("fifth @@think:2 @@ask").reach("working", "fifth");
        r.reach("blocked", "Tabs or spaces?");
    });
    record("codex", &["--no-daemon"], |r, owner| {
        r.reach("blocked", "Trust this folder").press("\r");
        r.reach("idle", "for shortcuts");
        turns(
            r,
            owner,
            "Would you like to run",
            "Conversation interrupted",
        );
    });
}

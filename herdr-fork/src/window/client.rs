//! The process in the owner's terminal: it sends events, prints frames, and puts the terminal back.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use crossterm::event::{self, Event};
use crossterm::terminal;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use super::wire::{self, Input, Output};
use crate::address::Address;
use crate::protocol::{Attach, Method, request_line};
use crate::server;

/// The alternate screen, mouse, focus and paste reports, and modified keys such as Shift+Enter,
/// in kitty's way and in xterm's, which tmux wants. The last column must not wrap.
const ENTER: &str = "\x1b[?1049h\x1b[?7l\x1b[?1000h\x1b[?1002h\x1b[?1003h\x1b[?1006h\x1b[?1004h\x1b[?2004h\x1b[>1u\x1b[>4;1m";
const LEAVE: &str = "\x1b[?2026l\x1b[>4m\x1b[<u\x1b[?2004l\x1b[?1004l\x1b[?1006l\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?7h\x1b[m\x1b[0 q\x1b[?25h\x1b[?1049l";
const TO_ANSWER: Duration = Duration::from_secs(30);

/// Holds the terminal, until it is dropped on whichever way out.
struct Taken;

impl Taken {
    fn take() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let taken = Self;
        print(ENTER)?;
        Ok(taken)
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        print(LEAVE).ok();
        terminal::disable_raw_mode().ok();
    }
}

fn print(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())?;
    io::stdout().flush()
}

/// Opens a window on the session, which it starts if need be, and gives its parting words.
pub fn attach(address: &Address, target: Option<String>) -> io::Result<String> {
    if let Some(pane) = address.calling_pane() {
        return Err(io::Error::other(format!(
            "this is pane {pane} of that session, and a window cannot show itself: use another terminal, or another --session"
        )));
    }
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(io::Error::other(
            "the window needs a terminal: to run without one, use `herdr-fork server`",
        ));
    }
    server::ensure_running(address)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(run(address, target))
}

async fn run(address: &Address, target: Option<String>) -> io::Result<String> {
    // Programs choose their shading by these, and dark shading hides a light terminal's text.
    let colors = terminal_colorsaurus::color_palette(Default::default())
        .ok()
        .map(|palette| {
            [palette.foreground, palette.background].map(|color| color.scale_to_8bit().into())
        });
    let (reader, mut writer) = UnixStream::connect(&address.socket).await?.into_split();
    let mut lines = BufReader::new(reader).lines();
    let (cols, rows) = terminal::size()?;
    let cwd = std::env::current_dir()
        .ok()
        .and_then(|cwd| cwd.into_os_string().into_string().ok());
    let params = Attach {
        version: wire::VERSION,
        cols,
        rows,
        target,
        cwd,
        colors,
        muted: std::env::var_os("HERDR_DISABLE_SOUND").is_some(),
    };
    let request = request_line("window", &Method::WindowAttach(params));
    writer.write_all(request.as_bytes()).await?;
    let Ok(Ok(Some(reply))) = tokio::time::timeout(TO_ANSWER, lines.next_line()).await else {
        return Err(io::Error::other(format!(
            "the server at {} does not answer",
            address.socket.display()
        )));
    };
    let error = &serde_json::from_str::<Value>(&reply)?["error"];
    if error["code"] == "invalid_request" {
        return Err(io::Error::other(format!(
            "the server at {} is not a fork: attach with its own herdr, or choose another --session",
            address.socket.display()
        )));
    } else if let Some(message) = error["message"].as_str() {
        return Err(io::Error::other(message));
    }

    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut quit = signal(SignalKind::quit())?;
    let _taken = Taken::take()?;
    let draw = async {
        while let Ok(Some(line)) = lines.next_line().await {
            match serde_json::from_str(&line) {
                Ok(Output::Draw(frame)) => print(&frame)?,
                Ok(Output::Detach) => return Ok(true),
                // The server ended in the middle of a frame.
                Err(_) => break,
            }
        }
        io::Result::Ok(false)
    };
    let detached = tokio::select! {
        detached = draw => detached?,
        error = send_events(writer) => return Err(error),
        _ = terminate.recv() => true,
        _ = hangup.recv() => true,
        _ = interrupt.recv() => true,
        _ = quit.recv() => true,
    };
    // A server that is stopped removes its socket, and one that crashes cannot.
    match (detached, address.socket.exists()) {
        (true, _) => Ok("Detached. Its panes keep running.\n".into()),
        (false, false) => Ok("The server has stopped.\n".into()),
        (false, true) => Err(io::Error::other(format!(
            "lost the server: see {}",
            address.log_file().display()
        ))),
    }
}

/// Returns only if the terminal cannot be read.
async fn send_events(mut server: OwnedWriteHalf) -> io::Error {
    let (runtime, (report, failure)) = (Handle::current(), oneshot::channel());
    // The thread that reads a key also sends it, since waking another would delay its echo.
    std::thread::spawn(move || {
        // A resize between the request and here would have gone unheard.
        let ready = event::poll(Duration::ZERO).and_then(|_| terminal::size());
        let mut event = ready.map(|(cols, rows)| Event::Resize(cols, rows));
        loop {
            match event {
                // If the server has gone, the reading side says so.
                Ok(event) => drop(runtime.block_on(server.write_all(&line_of(event)))),
                Err(error) => return report.send((error, server)).ok(),
            }
            event = event::read();
        }
    });
    (failure.await).map_or(io::ErrorKind::UnexpectedEof.into(), |(error, _)| error)
}

fn line_of(event: Event) -> Vec<u8> {
    let line = Input::of(event).map_or(Vec::new(), |input| wire::line(&input));
    match line.len() < wire::LINE_LIMIT {
        true => line,
        false => wire::line(&Input::Oversized),
    }
}

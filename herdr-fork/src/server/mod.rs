//! The headless server: one thread that sleeps until a pane, a client or a signal needs it.

mod clients;
mod connection;
mod dispatch;
mod handoff;
mod prompt;
mod saver;
pub mod socket;
mod subscribe;
mod waits;

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Notify, mpsc};
use tokio::task::{LocalSet, spawn_local};
use tracing_subscriber::fmt::writer::MakeWriterExt;

use self::clients::{Clients, Order};
use self::handoff::Estate;
use self::socket::Claim;
use crate::address::Address;
use crate::config::Config;
use crate::platform::FileLimit;
use crate::protocol::{Handoff, Reply, refuse, response_line};
use crate::session::{Session, Shared};
use crate::{Build, platform};

const LOG_LIMIT: u64 = 1 << 20;

/// Where a server gets its panes.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    SavedState,
    Handoff,
}

/// Runs a server in the foreground, until it is told to stop.
pub fn run(build: Build, address: Address, origin: Origin) -> io::Result<()> {
    let session = Session::new(build, address, Config::default(), FileLimit::raise());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    LocalSet::new().block_on(&runtime, serve(session, origin))
}

async fn serve(session: Shared, origin: Origin) -> io::Result<()> {
    let address = session.borrow().address.clone();
    // Before the socket exists, so that no signal leaves it behind.
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // Caught and ignored: a terminal that closes must not take the agents with it.
    let _hangup = signal(SignalKind::hangup())?;
    let mut children = signal(SignalKind::child())?;
    let claimed = (origin == Origin::SavedState)
        .then(|| Claim::take(&address))
        .transpose()?;
    let log = std::sync::Arc::new(open_log(&address)?);
    tracing_subscriber::fmt()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(log.and(io::stderr))
        .init();
    log_panics();

    match Config::load() {
        Ok(config) => session.borrow_mut().config = config,
        Err(problem) => session.borrow_mut().notice(problem),
    }
    let Estate {
        claim,
        listener,
        parked,
    } = match claimed {
        Some((claim, listener)) => {
            session.borrow_mut().restore()?;
            Estate {
                claim,
                listener,
                parked: Vec::new(),
            }
        }
        None => handoff::take(&mut session.borrow_mut())?,
    };
    tracing::info!(
        "listening on {} as process {}",
        address.socket.display(),
        std::process::id()
    );
    let listener = UnixListener::from_std(listener)?;
    let (clients, mut orders) = Clients::new(session.clone());
    if origin == Origin::Handoff {
        clients.thaw(parked);
    }
    let stop_saving = Rc::new(Notify::new());
    let saver = spawn_local(saver::run(session.clone(), stop_saving.clone()));
    loop {
        let order = tokio::select! {
            () = accept(&listener, &clients) => None,
            () = reap(&mut children, &session) => None,
            () = give_back_memory(&session) => None,
            order = orders.recv() => order,
            _ = terminate.recv() => None,
            _ = interrupt.recv() => None,
        };
        let Some(Order::Handoff(request, stream, id)) = order else {
            break;
        };
        hand_over((request, stream, id), &clients, &orders, &claim, &listener).await;
    }
    drop(listener);
    // A socket file that is left behind means a crash, so it goes first.
    claim.unlink();
    stop_saving.notify_one();
    saver.await?;
    session.borrow_mut().shut_down();
    let endings = std::mem::take(&mut session.borrow_mut().endings);
    endings.join_all().await;
    tracing::info!("stopped");
    Ok(())
}

/// Returns only if it failed. Meanwhile new clients queue at the socket, for whichever server wins.
async fn hand_over(
    (request, mut stream, id): (Handoff, UnixStream, String),
    clients: &Rc<Clients>,
    orders: &mpsc::UnboundedReceiver<Order>,
    claim: &Claim,
    listener: &UnixListener,
) {
    let cause = if !clients.finish().await {
        "a prompt is still being typed".to_owned()
    } else if !orders.is_empty() {
        "another client has asked for a stop or a handoff".to_owned()
    } else {
        let parked = clients.freeze().await;
        let given = handoff::give(
            &clients.session.borrow(),
            request,
            claim,
            listener.as_raw_fd(),
            &parked,
        );
        let Err(error) = given else {
            tracing::info!("handed over");
            // Nothing else may run in this process now, and nothing may be dropped.
            rustix::io::write(&stream, response_line(&id, &Ok(Reply::Ok)).as_bytes()).ok();
            std::process::exit(0);
        };
        clients.thaw(parked);
        error.to_string()
    };
    let message = format!("no handoff, and this server carries on: {cause}");
    tracing::warn!("{message}");
    connection::reply(&mut stream, &id, refuse("handoff_failed", message)).await;
}

async fn accept(listener: &UnixListener, clients: &Rc<Clients>) {
    let descriptors = clients.session.borrow().descriptors.clone();
    let patience = Duration::from_millis(250);
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(patience).await;
            continue;
        };
        match tokio::time::timeout(patience, descriptors.clone().acquire_owned()).await {
            Ok(Ok(permit)) => drop(spawn_local(connection::serve(
                stream,
                permit,
                clients.clone(),
                clients.busy(),
            ))),
            _ => connection::turn_away(stream).await,
        }
    }
}

async fn reap(children: &mut Signal, session: &Shared) {
    loop {
        let exited = session.borrow_mut().exited();
        // A wait for output gets to see the last of it.
        tokio::task::yield_now().await;
        for key in exited {
            session.borrow_mut().close_exited(key);
        }
        children.recv().await;
    }
}

async fn give_back_memory(session: &Shared) {
    let freed = session.borrow().freed.clone();
    loop {
        freed.notified().await;
        // Panes often fall quiet together.
        tokio::time::sleep(Duration::from_millis(500)).await;
        platform::trim_heap();
    }
}

/// A panic costs one pane's screen or one request. Only the first few are worth a place in the log.
fn log_panics() {
    let count = AtomicUsize::new(0);
    std::panic::set_hook(Box::new(move |panic| {
        if count.fetch_add(1, Ordering::Relaxed) < 100 {
            tracing::error!("{panic}");
        }
    }));
}

/// The server logs only its start, its stop and its troubles, so a check at start bounds the file.
fn open_log(address: &Address) -> io::Result<File> {
    let path = address.log_file();
    if fs::metadata(&path).is_ok_and(|log| log.len() > LOG_LIMIT) {
        fs::rename(&path, path.with_added_extension("old"))?;
    }
    File::options()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
}

/// Starts a server that outlives this process, unless one is there, and waits until it listens.
pub fn ensure_running(address: &Address) -> io::Result<()> {
    if address.is_listening() {
        return Ok(());
    }
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("server")
        .env("HERDR_SOCKET_PATH", &address.socket)
        .env("HERDR_SESSION", address.label());
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    platform::detach(&mut command);
    let mut middle = command.spawn()?;
    middle.wait()?;
    // Its stderr ends only when the server does.
    let server = std::thread::spawn(move || middle.wait_with_output());
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        let exited = server.is_finished();
        if address.is_listening() {
            return Ok(());
        }
        if exited {
            let complaint = server.join().expect("reading does not panic")?.stderr;
            return Err(io::Error::other(format!(
                "the server did not start: {}",
                String::from_utf8_lossy(&complaint).trim()
            )));
        }
        if Instant::now() > deadline {
            return Err(io::Error::other(format!(
                "the server is not listening yet: see {}",
                address.log_file().display()
            )));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

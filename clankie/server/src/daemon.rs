//! The service's process: one for each state home, from its lock to its last pass.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use clankie_api::failure::{Attempt, Failure, Reason, Result};
use clankie_api::model::ServiceStatus;
use clankie_fleet::Fleet;
use clankie_hosts::Router;
use clankie_local::herdr::binding;
use clankie_local::paths::{Paths, replace_file, replace_link, sibling};
use clankie_local::{settings, spool};
use clankie_store::Store;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, UnixListener};
use tokio::signal::unix::{SignalKind, signal};

use crate::devices::Devices;
use crate::requester::Peer;
use crate::service::Server;
use crate::{guard, routes};

const USUAL_PORT: u16 = 4310;

/// Runs the service until it is told to stop. `ready` is called once requests are served.
pub async fn run(
    paths: Paths,
    version: &'static str,
    ready: impl FnOnce(ServiceStatus),
) -> Result<()> {
    paths.create()?;
    let outlives = clankie_local::platform::outlive_login();
    let full = clankie_store::reserve::review(&paths.state);
    let _lock = claim(&paths).await?;
    crate::log::start(paths.log("service"));
    let mut terminate = signal(SignalKind::terminate()).trying_to("handle signals")?;
    let settings = settings::load(&paths.settings())?;
    let store = Store::open(&paths.store())?;
    install(&paths)?;
    let (tcp, port, displaced) = listen(&paths, settings.commons.origin.is_some()).await?;
    let token = token(&paths)?;

    let mut binding = binding::choose(&paths, &settings.herdr, binding::surrounding()).await;
    binding.notices.extend(full);
    binding.notices.extend(
        (!outlives)
            .then(|| "the fleet is tied to this login, and loses the network at logout".into()),
    );
    binding
        .notices
        .iter()
        .for_each(|notice| tracing::warn!("{notice}"));
    let is_proxied = settings.commons.origin.is_some();
    binding.notices.extend(displaced.filter(|_| is_proxied).map(|last| {
        format!("another program has port {last}, so your proxy no longer reaches the page; end it and `clankie restart`, and revoke any device that opened the page meanwhile")
    }));
    let fleet = Fleet::open(&paths, settings, store, binding).await?;
    // After the fleet has started, so that its panes get the owner's own limit.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: Some(most.unwrap_or(u64::MAX).min(10_240)),
            maximum: most,
        },
    );
    fleet.start().await?;
    let server = Arc::new(Server {
        router: Router::start(fleet.clone())?,
        version,
        url: format!("http://127.0.0.1:{port}"),
        tickets: Default::default(),
        devices: Devices::open(paths.state.join("devices.json")),
        stop: Default::default(),
    });
    tokio::spawn(give_back_memory(fleet.clone()));

    let _ = std::fs::remove_file(paths.socket());
    let unix = UnixListener::bind(paths.socket()).trying_to("listen on the service's socket")?;
    for (pane, hook) in spool::take(&paths) {
        fleet.seats.hook(&pane, hook);
    }
    // A bare router would be built anew for every connection.
    tokio::spawn(
        axum::serve(
            unix,
            routes::unguarded(&server).into_make_service_with_connect_info::<Peer>(),
        )
        .into_future(),
    );
    let on_port = tokio::spawn(
        axum::serve(
            axum::serve::ListenerExt::tap_io(tcp, |io| drop(io.set_nodelay(true))),
            guard::around(&server, token, port).into_make_service_with_connect_info::<SocketAddr>(),
        )
        .into_future(),
    );
    tracing::info!(version, pid = std::process::id(), "serving");
    ready(server.status());

    tokio::select! {
        _ = terminate.recv() => {}
        _ = tokio::signal::ctrl_c() => {}
        () = server.stop.notified() => {}
    }
    let _ = std::fs::remove_file(paths.socket());
    server.router.disconnect();
    fleet.stop().await?;
    // The port is free before the lock is, or the next service could find it taken.
    on_port.abort();
    let _ = on_port.await;
    tracing::info!("stopped");
    Ok(())
}

async fn claim(paths: &Paths) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(paths.service_lock());
    let mut file = file.trying_to("open the service's lock")?;
    // A client that asks whether a service runs holds the lock for an instant.
    for _ in 0..100 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(10)).await,
            locked => {
                locked.trying_to("lock the state folder")?;
                let written = file
                    .set_len(0)
                    .and_then(|()| write!(file, "{}", std::process::id()));
                return written.trying_to("record the service's pid").map(|()| file);
            }
        }
    }
    let detail = format!("a service is already running for {}", paths.state.display());
    Err(Failure::new(
        Reason::ServiceUnreachable,
        detail,
        "`clankie restart` replaces it",
    ))
}

/// Writes what panes and harnesses find by a fixed path, for this release.
fn install(paths: &Paths) -> Result<()> {
    for program in ["clankie", "clankie-herdr"] {
        replace_link(&paths.bin().join(program), &sibling(program)?)?;
    }
    for harness in clankie_harness::ALL {
        harness.install(paths)?;
    }
    clankie_local::sandbox::install(paths)
}

/// Listens on the last port if it can, so that an open page finds the service again. It also gives
/// that port, if it is taken. A proxy still points there, so then the next service tries it again.
async fn listen(paths: &Paths, is_proxied: bool) -> Result<(TcpListener, u16, Option<u16>)> {
    let file = paths.port();
    let last = std::fs::read_to_string(&file)
        .ok()
        .and_then(|text| text.trim().parse().ok());
    let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, last.unwrap_or(USUAL_PORT))).await
    {
        Ok(listener) => listener,
        Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .trying_to("listen on 127.0.0.1")?,
    };
    let port = listener
        .local_addr()
        .trying_to("listen on 127.0.0.1")?
        .port();
    let displaced = last.filter(|it| ![0, port].contains(it));
    if !is_proxied || displaced.is_none() {
        replace_file(&file, format!("{port}\n"), 0o600)?;
    }
    Ok((listener, port, displaced))
}

fn token(paths: &Paths) -> Result<String> {
    let file = paths.state.join("token");
    let kept = std::fs::read_to_string(&file)
        .unwrap_or_default()
        .trim()
        .to_owned();
    if !kept.is_empty() {
        return Ok(kept);
    }
    let token = format!(
        "{}{}",
        clankie_local::fresh_key(),
        clankie_local::fresh_key()
    );
    replace_file(&file, &token, 0o600).map(|()| token)
}

/// After each busy spell, and after the index has caught up with it.
async fn give_back_memory(fleet: Fleet) {
    let mut changes = fleet.roster.changes();
    loop {
        changes.mark_unchanged();
        tokio::time::sleep(Duration::from_secs(3)).await;
        if !changes.has_changed().unwrap_or(false) {
            clankie_local::heap::trim();
            let _ = changes.changed().await;
        }
    }
}

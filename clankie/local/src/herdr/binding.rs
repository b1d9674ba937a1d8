//! Choosing the fleet's session: named, then surrounding, then bundled.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clankie_core::model::{Binding, HerdrSettings, Runtime, Source};

use super::Session;
use crate::paths::{Paths, same_file};

const PROBE: Duration = Duration::from_secs(2);

/// The external sessions to try, in order.
pub fn candidates(
    paths: &Paths,
    settings: &HerdrSettings,
    surrounding: Option<PathBuf>,
) -> Vec<(Source, PathBuf)> {
    if settings.runtime == Runtime::Bundled {
        return Vec::new();
    }
    let by_name = settings.session.as_deref().map(|name| match name {
        "default" => paths.config_home.join("herdr/herdr.sock"),
        name => paths
            .config_home
            .join(format!("herdr/sessions/{name}/herdr.sock")),
    });
    [
        (Source::Named, settings.socket.clone().or(by_name)),
        (Source::Surrounding, surrounding),
    ]
    .into_iter()
    .filter_map(|(source, socket)| Some((source, socket?)))
    .filter(|(_, socket)| !same_file(socket, &paths.bundled_socket()))
    .collect()
}

/// The socket of the herdr session that this process runs inside.
pub fn surrounding() -> Option<PathBuf> {
    std::env::var_os("HERDR_SOCKET_PATH")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
}

/// Probes the candidates. It starts no server.
pub async fn choose(
    paths: &Paths,
    settings: &HerdrSettings,
    surrounding: Option<PathBuf>,
) -> Binding {
    let mut notices = Vec::new();
    for (source, socket) in candidates(paths, settings, surrounding) {
        let mut binding = unprobed(source, socket);
        if probe(&mut binding).await {
            return Binding { notices, ..binding };
        }
        let socket = binding.socket_path.display();
        notices.push(format!(
            "skipped the {source} session: nothing answers at {socket}"
        ));
    }
    let mut binding = bundled(paths, settings);
    probe(&mut binding).await;
    Binding { notices, ..binding }
}

/// The bundled fleet, before anything is known of its server.
pub fn bundled(paths: &Paths, settings: &HerdrSettings) -> Binding {
    let binary = super::bundled::binary(settings).ok();
    Binding {
        binary,
        ..unprobed(Source::Bundled, paths.bundled_socket())
    }
}

fn unprobed(source: Source, socket_path: PathBuf) -> Binding {
    Binding {
        source,
        session: session_name(&socket_path),
        socket_path,
        binary: None,
        version: None,
        features: Vec::new(),
        running: false,
        fork_commit: None,
        notices: Vec::new(),
    }
}

/// Fills in what the server says of itself, and returns whether it answered.
pub async fn probe(binding: &mut Binding) -> bool {
    let session = Session::new(&binding.socket_path);
    let Ok(Ok(pong)) = tokio::time::timeout(PROBE, session.ping()).await else {
        return false;
    };
    binding.running = true;
    binding.features = pong.features().to_vec();
    binding.fork_commit = pong.fork.map(|fork| fork.commit);
    binding.version = Some(pong.version);
    // A binary that was replaced since its server started no longer has a path of its own.
    if let Some(binary) = behind(&binding.socket_path)
        .await
        .filter(|binary| binary.exists())
    {
        binding.binary = Some(binary);
    }
    true
}

/// The program that listens on a socket.
async fn behind(socket: &Path) -> Option<PathBuf> {
    let stream = tokio::net::UnixStream::connect(socket).await.ok()?;
    crate::platform::executable(stream.peer_cred().ok()?.pid()?.try_into().ok()?)
}

fn session_name(socket: &Path) -> String {
    let mut folders = socket.iter().rev().skip(1);
    match (folders.next(), folders.next()) {
        (Some(name), Some(above)) if above == "sessions" => name.to_string_lossy().into_owned(),
        _ => "default".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_comes_before_surrounding_and_the_bundled_fleet_is_never_external() {
        let state = PathBuf::from("/s/clankie");
        let (state_home, config_home) = ("/s".into(), "/c".into());
        let paths = Paths {
            state_home,
            config_home,
            short: state.clone(),
            state,
        };
        let mut settings = HerdrSettings {
            session: Some("work".into()),
            ..Default::default()
        };
        let named = (
            Source::Named,
            PathBuf::from("/c/herdr/sessions/work/herdr.sock"),
        );
        assert_eq!(session_name(&named.1), "work");
        assert_eq!(
            candidates(&paths, &settings, Some("/o.sock".into())),
            [named.clone(), (Source::Surrounding, "/o.sock".into())]
        );
        assert_eq!(
            candidates(&paths, &settings, Some(paths.bundled_socket())),
            [named]
        );
        settings.runtime = Runtime::Bundled;
        assert_eq!(candidates(&paths, &settings, Some("/o.sock".into())), []);
    }
}

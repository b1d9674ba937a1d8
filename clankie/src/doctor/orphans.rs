//! Agents that still run, in a herdr server that nothing can reach.

use clankie_core::finding::Findings;
use clankie_local::paths::Paths;
use clankie_local::platform::{self, Environment};
use clankie_local::worker::MARK;

pub async fn examine(found: &mut Findings, paths: &Paths) {
    for pid in platform::processes()
        .into_iter()
        .filter(|pid| platform::is_clankie(*pid))
    {
        let is_marked = |pid| Environment::of(pid).is_some_and(|it| it.get(MARK).is_some());
        let Some(variables) =
            Environment::of(pid).filter(|_| !platform::lineage(pid).skip(1).any(is_marked))
        else {
            continue;
        };
        let [Some(name), Some(home), Some(socket)] =
            [MARK, "CLANKIE_STATE_HOME", "HERDR_SOCKET_PATH"].map(|it| variables.get(it))
        else {
            continue;
        };
        if home != paths.state_home.as_os_str() {
            continue;
        }
        let connected = tokio::net::UnixStream::connect(&socket).await;
        let server = connected.ok().and_then(|it| it.peer_cred().ok()?.pid());
        // After a live handoff its server is no longer its parent, and init is.
        let parent = platform::parent(pid).filter(|it| *it != 1);
        let is_above = |server: i32| platform::lineage(pid).any(|it| it as i32 == server);
        if !server.is_some_and(|it| parent.is_none() || is_above(it)) {
            found.problem(
                "orphans",
                format!(
                    "{} still runs, as process {pid}, and its herdr server's socket is gone",
                    name.display()
                ),
                format!("let it finish and `kill {pid}`, then resume or hire it again"),
            );
        }
    }
}

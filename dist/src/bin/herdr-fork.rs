#[path = "../stamp.rs"]
mod stamp;

fn main() -> std::process::ExitCode {
    herdr_fork::main(herdr_fork::Build {
        version: env!("CLANKIE_UPSTREAM_VERSION"),
        fork_commit: stamp::FORK_COMMIT,
        workspace_commit: stamp::WORKSPACE_COMMIT,
    })
}

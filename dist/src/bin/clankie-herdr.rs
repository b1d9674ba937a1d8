#[path = "../stamp.rs"]
mod stamp;

fn main() -> std::process::ExitCode {
    clankie_herdr::main(clankie_herdr::Build {
        version: env!("CARGO_PKG_VERSION"),
        fork_commit: stamp::FORK_COMMIT,
        workspace_commit: stamp::WORKSPACE_COMMIT,
    })
}

#[path = "../stamp.rs"]
mod stamp;

fn main() -> std::process::ExitCode {
    clankie::main(clankie::Build {
        version: env!("CARGO_PKG_VERSION"),
        fork_commit: stamp::FORK_COMMIT,
        workspace_commit: stamp::WORKSPACE_COMMIT,
    })
}

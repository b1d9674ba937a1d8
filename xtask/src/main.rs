//! The project's tasks, run as `cargo xtask`.

mod fork;
mod test;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Run every test, after installing the pinned harnesses
    Test(test::Arguments),
    /// Edit, check and rebase the patches to upstream herdr
    #[command(subcommand)]
    Fork(fork::Command),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Test(arguments) => test::run(arguments),
        Task::Fork(command) => fork::run(command),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// The workspace's top folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is inside the workspace")
}

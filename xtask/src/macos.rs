//! `cargo xtask check-macos`: type-checks the workspace for macOS, with no Mac and no SDK.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

const TARGET: &str = "aarch64-apple-darwin";
const RUST: &str = "1.96.0";

pub fn run() -> Result<()> {
    let folder = crate::root().join("target/macos");
    let toolchain = folder.join("toolchain");
    if !toolchain.join("lib/rustlib").join(TARGET).exists() {
        let status = Command::new("micromamba")
            .args([
                "create",
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel=conda-forge",
            ])
            .arg("--prefix")
            .arg(&toolchain)
            .args([format!("rust={RUST}"), format!("rust-std-{TARGET}={RUST}")])
            .status()
            .context("cannot run micromamba, which installs the toolchain")?;
        ensure!(status.success(), "micromamba could not install Rust {RUST}");
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let path = [toolchain.join("bin")]
        .into_iter()
        .chain(env::split_paths(&path));
    let status = Command::new(toolchain.join("bin/cargo"))
        .args([
            "clippy",
            "--locked",
            "--workspace",
            "--all-targets",
            "--keep-going",
        ])
        .args([
            "--target",
            TARGET,
            "--",
            "--deny=warnings",
            "--allow=clippy::all",
        ])
        .env("PATH", env::join_paths(path)?)
        .env("CARGO_TARGET_DIR", folder)
        // Nothing is linked, so the C in SQLite and libgit2 need not really be compiled.
        .env(format!("CC_{TARGET}"), "true")
        .env(format!("AR_{TARGET}"), "true")
        .current_dir(crate::root())
        .status()?;
    ensure!(
        status.success(),
        "the workspace does not type-check for {TARGET}"
    );
    Ok(())
}

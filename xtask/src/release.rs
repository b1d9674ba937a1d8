//! `cargo xtask release`: this machine's signed bundle, in `target/distrib`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use bundle::Key;

use crate::root;

const KEY_VARIABLE: &str = "CLANKIE_SIGNING_KEY";
/// The same as in `dist-workspace.toml`; cargo-dist refuses to run if they differ.
const CARGO_DIST: &str = "0.34.0";

#[derive(clap::Args)]
pub struct Options {
    /// Build the release that is published under this tag: it must be `v` and the workspace's
    /// version, the checkout must be clean, and CLANKIE_SIGNING_KEY must be set
    #[arg(long)]
    tag: Option<String>,
}

pub fn run(options: Options) -> Result<()> {
    let given = env::var(KEY_VARIABLE)
        .ok()
        .filter(|value| !value.trim().is_empty());
    if let Some(tag) = &options.tag {
        check_publishable(tag, given.is_some())?;
    }
    let key = match &given {
        Some(value) => Key::given(value).with_context(|| format!("cannot use {KEY_VARIABLE}"))?,
        None => Key::throwaway()?,
    };
    let dist = cargo_dist()?;
    let target = bundle::host()?;
    let (gathered, distrib) = (root().join("target/bundle"), root().join("target/distrib"));
    for folder in [&gathered, &distrib]
        .into_iter()
        .filter(|folder| folder.exists())
    {
        fs::remove_dir_all(folder)?;
    }

    // The manifest goes into the archive and holds the programs' hashes, so they are built
    // first, exactly as cargo-dist builds them; it then finds them fresh.
    let build = [
        "build",
        "--locked",
        "--profile=dist",
        "--package=clankie-bundle",
        "--target",
    ];
    succeed(tool(env!("CARGO")).args(build).arg(&target))?;
    bundle::gather(
        root(),
        &root().join("target").join(&target).join("dist"),
        &gathered,
    )?;
    succeed(
        tool(dist)
            .args(["build", "--artifacts=local", "--target", &target])
            .stdout(Stdio::null()),
    )?;

    let name = format!("clankie-bundle-{target}");
    fs::remove_dir_all(distrib.join(&name))?;
    let archive = distrib.join(format!("{name}.tar.gz"));
    let manifest = bundle::audit(&archive)?;
    bundle::finish(root(), &archive, &key)?;

    if manifest.dirty {
        eprintln!(
            "warning: the checkout has uncommitted changes; the bundle's source holds only tracked files"
        );
    }
    if given.is_none() {
        eprintln!(
            "warning: {KEY_VARIABLE} is not set, so this is signed with a throwaway key, which is now gone"
        );
    }
    eprintln!(
        "Built Clankie {}. Install it with: sh {} ARCHIVE",
        manifest.version,
        distrib.join("install.sh").display()
    );
    println!("{}", archive.display());
    Ok(())
}

fn check_publishable(tag: &str, has_key: bool) -> Result<()> {
    let expected = concat!("v", env!("CARGO_PKG_VERSION"));
    if !has_key {
        bail!(
            "{KEY_VARIABLE} is not set, and a throwaway key is never published\n  fix: set it to the release key"
        );
    }
    ensure!(
        tag == expected,
        "the tag is {tag}, but the workspace is {expected}\n  fix: set the version in Cargo.toml, and tag that commit"
    );
    let status = tool("git").args(["status", "--porcelain"]).output()?;
    ensure!(
        status.status.success() && status.stdout.is_empty(),
        "the checkout is not clean\n  fix: commit or remove the changes"
    );
    Ok(())
}

/// The pinned cargo-dist, installed under `target/` unless it is on `PATH`.
fn cargo_dist() -> Result<PathBuf> {
    let tools = root().join("target/tools");
    let own = tools.join("bin/dist");
    let is_pinned = |program: &&Path| {
        let version = tool(program).arg("--version").output();
        version.is_ok_and(|output| output.stdout == format!("cargo-dist {CARGO_DIST}\n").as_bytes())
    };
    if let Some(found) = [&own, Path::new("dist")].into_iter().find(is_pinned) {
        return Ok(found.into());
    }
    eprintln!("Installing cargo-dist {CARGO_DIST} in {}", tools.display());
    // It only drives cargo and packs one archive, which is not worth an optimised build.
    let install = [
        "install",
        "cargo-dist",
        "--locked",
        "--debug",
        "--force",
        "--version",
        CARGO_DIST,
    ];
    let mut command = tool(env!("CARGO"));
    command
        .env_remove("CARGO_TARGET_DIR")
        .args(install)
        .arg("--root")
        .arg(tools);
    succeed(&mut command)?;
    Ok(own)
}

/// A build tool. The build scripts that it runs have no use for the key.
fn tool(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(root()).env_remove(KEY_VARIABLE);
    // `dist-workspace.toml` names paths below it.
    command.env("CARGO_TARGET_DIR", root().join("target"));
    // cargo-dist always sets it, which overrides cargo's config; both builds must agree.
    command.env("RUSTFLAGS", env::var_os("RUSTFLAGS").unwrap_or_default());
    command
}

fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command
        .status()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed: {status}");
    Ok(())
}

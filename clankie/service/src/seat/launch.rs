//! The launch file, through which a harness starts.
//!
//! A login shell resets `PATH`, and a typed line cannot hold every argument. So the pane's shell
//! is only asked to run a file, which removes itself, since `--env` values may be secrets.

use std::path::{Path, PathBuf};

use clankie_core::failure::{Failure, Reason, Result};
use clankie_core::model::{CAPTAIN, Control, Name, PaneId};
use clankie_harness::{self as harness, Harness, Launch};
use clankie_local::herdr::{Session, quote};
use clankie_local::paths::{Paths, find_program, replace_file};
use rustix::fs::{Access, access};

use crate::captain;
use crate::store::{PersonaRecord, Recipe};

/// Names the launch file in a new pane's environment, so that no shell's quoting matters.
pub const VARIABLE: &str = "CLANKIE_LAUNCH";
/// The leading space keeps it out of the shell's history.
pub const LINE: &str = " /bin/sh \"$CLANKIE_LAUNCH\"\r";

pub fn file(paths: &Paths, name: &Name) -> PathBuf {
    paths.state.join(format!("launch/{name}.sh"))
}

fn pid_file(paths: &Paths, name: &Name) -> PathBuf {
    file(paths, name).with_extension("pid")
}

/// The process that ran the launch file, once one has.
pub fn pid(paths: &Paths, name: &Name) -> Option<u32> {
    std::fs::read_to_string(pid_file(paths, name))
        .ok()?
        .trim()
        .parse()
        .ok()
}

pub fn forget(paths: &Paths, name: &Name) {
    let _ = std::fs::remove_file(file(paths, name));
    let _ = std::fs::remove_file(pid_file(paths, name));
}

/// The end of the screen of a pane whose harness did not come up.
pub async fn last_words(herdr: &Session, pane: &PaneId) -> String {
    let screen = herdr.text(pane, Some(12)).await.unwrap_or_default();
    let said: Vec<_> = screen.lines().filter(|it| !it.contains(VARIABLE)).collect();
    said.join("\n").trim().to_owned()
}

/// The recipe's `PATH`, or the service's for an agent that the owner started.
fn search_path(recipe: &Recipe) -> String {
    match recipe.env.get("PATH").unwrap_or(&recipe.path) {
        path if path.is_empty() => std::env::var("PATH").unwrap_or_default(),
        path => path.clone(),
    }
}

/// Checks that a recipe could be started now, and finds its program.
pub fn check(recipe: &Recipe) -> Result<(&'static dyn Harness, PathBuf)> {
    let Recipe {
        harness: kind,
        directory,
        ..
    } = recipe;
    check_directory(directory)?;
    let unavailable = |detail, fix| Failure::new(Reason::HarnessUnavailable, detail, fix);
    let harness = harness::named(kind).ok_or_else(|| {
        let known: Vec<_> = harness::ALL.iter().map(|harness| harness.name()).collect();
        unavailable(
            format!("Clankie cannot start {kind:?}"),
            format!("use {}", known.join(" or ")),
        )
    })?;
    let program = find_program(kind, &search_path(recipe)).ok_or_else(|| {
        unavailable(
            format!("`{kind}` is not on the PATH"),
            format!("install {kind}, or add its folder to PATH"),
        )
    })?;
    Ok((harness, program))
}

pub fn check_directory(directory: &Path) -> Result<()> {
    if !directory.is_absolute()
        || !directory.is_dir()
        || access(directory, Access::EXEC_OK).is_err()
    {
        return Err(Failure::new(
            Reason::UnknownDirectory,
            format!(
                "{} is not a directory that you can enter",
                directory.display()
            ),
            "create it, or give the full path of one that exists",
        ));
    }
    Ok(())
}

pub fn write(paths: &Paths, name: &Name, record: &PersonaRecord, control: &Control) -> Result<()> {
    let recipe = &record.recipe;
    let (harness, program) = check(recipe)?;
    // A captain that is moved or resumed is still the captain.
    let (tools, introduction) = match name.as_str() {
        CAPTAIN => (
            captain::tools(harness.name(), &paths.bin().join("clankie")),
            captain::INTRODUCTION.to_owned(),
        ),
        _ => (Vec::new(), introduction(name)),
    };
    let arguments = harness.arguments(&Launch {
        model: recipe.model.as_deref(),
        arguments: &[tools, recipe.arguments.clone()].concat(),
        resume: record.conversation.as_deref(),
        directory: &recipe.directory,
        environment: &recipe.env,
        plugin: &clankie_harness::claude::channel::plugin(paths),
        channel: (*control == Control::Adapter).then_some(clankie_harness::claude::channel::PLUGIN),
        introduction: &introduction,
    });
    let mut lines = vec![
        format!("echo $$ > {}", quote(pid_file(paths, name))),
        "command -p rm -f \"$0\"".to_owned(),
        format!("cd {} || exit", quote(&recipe.directory)),
        format!("unset {VARIABLE} {}", harness::INHERITED.join(" ")),
    ];
    lines.extend(
        recipe
            .env
            .iter()
            .map(|(key, value)| format!("export {key}={}", quote(value))),
    );
    lines.extend([
        format!("export CLANKIE_STATE_HOME={}", quote(&paths.state_home)),
        format!("export CLANKIE_BIN={}", quote(paths.bin())),
        format!(
            "export PATH=\"$CLANKIE_BIN\":{}",
            quote(search_path(recipe))
        ),
        arguments
            .iter()
            .fold(format!("exec {}", quote(program)), |line, word| {
                line + " " + &quote(word)
            }),
    ]);
    forget(paths, name);
    replace_file(&file(paths, name), lines.join("\n") + "\n", 0o600)
}

fn introduction(name: &Name) -> String {
    format!(
        "You are {name}, one of a fleet of coding agents that Clankie runs for its owner. A message \
         that starts \"Message from NAME:\" comes from another agent; your final answer goes back \
         to whoever waits for it. In your shell: `clankie stance \
         working|thinking|stuck|hauling|resting|celebrate --note TEXT` tells the owner how you \
         are doing; `clankie roster` lists the fleet; `clankie send NAME TEXT` messages an agent; \
         `clankie hire NAME --dir DIR --brief TEXT` hires one; `clankie watch NAME` has its answer \
         sent to you when it is done, so that you can end your turn instead of waiting."
    )
}

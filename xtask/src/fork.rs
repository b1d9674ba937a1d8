//! `cargo xtask fork`: the patch stack.

use std::path::{Path, PathBuf};
use std::process;

use anyhow::{Result, bail};
use herdr_stack::{CANDIDATE_VARIABLE, Checked, PatchSize, Stack, State};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a git work tree with upstream as its base and one commit for each patch
    Checkout {
        #[command(flatten)]
        tree: WorkTree,
        /// Discard work there that was not exported
        #[arg(long)]
        force: bool,
    },
    /// Write the work tree's commits back to patches/
    Export {
        #[command(flatten)]
        tree: WorkTree,
        /// Overwrite patches that changed since the checkout
        #[arg(long)]
        force: bool,
    },
    /// Verify the pin, the series, each header and the round trip, and print the stack's size
    Check,
    /// Replay the patches onto another upstream with a three-way merge
    Rebase(Rebase),
}

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("step").required(true)))]
pub struct Rebase {
    /// A release's version, `latest`, or for a trial a folder of upstream's source
    #[arg(long, group = "step", value_name = "VERSION|FOLDER")]
    onto: Option<String>,
    /// Go on after resolving a conflict in the work tree
    #[arg(long = "continue", group = "step")]
    resume: bool,
    /// Drop the rebase that is under way, with its work tree
    #[arg(long, group = "step", conflicts_with = "json")]
    abort: bool,
    /// Only report: build nothing and change nothing
    #[arg(long, conflicts_with_all = ["resume", "abort"])]
    dry_run: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub struct WorkTree {
    /// The work tree [default: target/fork]
    #[arg(long)]
    dir: Option<PathBuf>,
}

impl WorkTree {
    fn path(self) -> PathBuf {
        self.dir
            .unwrap_or_else(|| crate::root().join("target/fork"))
    }
}

pub fn run(command: Command) -> Result<()> {
    let stack = Stack::new(crate::root());
    match command {
        Command::Checkout { tree, force } => {
            let folder = tree.path();
            let commit = stack.checkout(&folder, force)?;
            eprintln!(
                "Checked out fork {commit}. Commit there, then run `cargo xtask fork export`."
            );
            println!("{}", folder.display());
        }
        Command::Export { tree, force } => {
            let changed = stack.export(&tree.path(), force)?;
            if changed.is_empty() {
                eprintln!("The patches already match the work tree.");
            }
            for name in changed {
                println!("patches/{name}");
            }
        }
        Command::Check => check(&stack)?,
        Command::Rebase(options) => rebase(&stack, options)?,
    }
    Ok(())
}

fn check(stack: &Stack) -> Result<()> {
    let Checked {
        pin,
        commit,
        patches,
    } = stack.check()?;
    println!(
        "upstream  {} {}, sha256 {}",
        pin.name, pin.version, pin.sha256
    );
    println!("fork      {commit}\n");
    let total = PatchSize {
        name: format!("{} in all", patches.len()),
        files: patches.iter().map(|patch| patch.files).sum(),
        added: patches.iter().map(|patch| patch.added).sum(),
        removed: patches.iter().map(|patch| patch.removed).sum(),
    };
    println!("FILES  ADDED  REMOVED  PATCH");
    for PatchSize {
        name,
        files,
        added,
        removed,
    } in patches.iter().chain([&total])
    {
        println!("{files:5}  {added:5}  {removed:7}  {name}");
    }
    Ok(())
}

fn rebase(stack: &Stack, options: Rebase) -> Result<()> {
    let folder = crate::root().join("target/fork-rebase");
    if options.abort {
        return Ok(stack.abort_rebase(&folder)?);
    }
    let report = match &options.onto {
        Some(onto) if options.dry_run => stack.try_rebase(&stack.onto(onto)?)?,
        Some(onto) => stack.rebase(&stack.onto(onto)?, &folder, &builds)?,
        None => stack.continue_rebase(&folder, &builds)?,
    };
    if options.json {
        println!("{}", serde_json::to_string_pretty(&report)?);
    } else {
        for patch in &report.patches {
            let state = format!("{:?}", patch.state).to_lowercase();
            println!("{state:8}  {}  ({})", patch.name, patch.files.join(", "));
            for file in &patch.kept_deleted {
                println!("          upstream edited {file}, which stays deleted");
            }
        }
    }
    let (onto, folder) = (&report.onto, folder.display());
    let go_on = "then run `cargo xtask fork rebase --continue`";
    if let Some(patch) = report
        .patches
        .iter()
        .find(|patch| patch.state == State::Conflict)
    {
        let fix = if options.dry_run {
            "run it without --dry-run to get a work tree in which to resolve that".into()
        } else {
            format!("resolve that in {folder} and `git add` the files, {go_on}")
        };
        bail!(
            "{} conflicts with {onto} in {}\n  fix: {fix}",
            patch.name,
            patch.files.join(", ")
        );
    } else if let Some(detail) = &report.detail {
        bail!("{detail} on {onto}\n  fix: mend the workspace, or the commits in {folder}, {go_on}");
    } else if report.moved {
        eprintln!("The pin and the patches are now on {onto}.");
    } else if options.dry_run {
        eprintln!("The patches merge onto {onto}. Nothing was built or changed.");
    } else {
        eprintln!("The result is in {folder}. A folder never becomes the pin, so nothing moved.");
    }
    Ok(())
}

fn builds(candidate: &Path) -> bool {
    process::Command::new(env!("CARGO"))
        .args(["build", "--package", "clankie-bundle"])
        .env(CANDIDATE_VARIABLE, candidate)
        .current_dir(crate::root())
        .status()
        .is_ok_and(|status| status.success())
}

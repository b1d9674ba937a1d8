//! `cargo xtask fork`: the patch stack.

use std::path::PathBuf;

use anyhow::Result;
use herdr_stack::Stack;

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
    }
    Ok(())
}

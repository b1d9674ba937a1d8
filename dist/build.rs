//! Stamps the three mains with the fork commit and the workspace commit. Doing it here, and not
//! in a library, means that a new commit recompiles only them.

use std::error::Error;
use std::path::Path;

use herdr_stack::Stack;
use vergen_gitcl::{Emitter, Gitcl};

fn main() -> Result<(), Box<dyn Error>> {
    let stack = Stack::for_build_script(Path::new(".."));
    match stack.pin().and_then(|pin| Ok((pin, stack.commit()?))) {
        Ok((pin, commit)) => {
            println!("cargo::rustc-env=CLANKIE_UPSTREAM_VERSION={}", pin.version);
            println!("cargo::rustc-env=CLANKIE_FORK_COMMIT={commit}");
        }
        Err(error) => error
            .to_string()
            .lines()
            .for_each(|line| println!("cargo::error={line}")),
    }
    // Outside a git checkout, vergen passes on a `VERGEN_GIT_SHA` that is already set.
    println!("cargo::rerun-if-env-changed=VERGEN_GIT_SHA");
    Emitter::default()
        .add_instructions(&Gitcl::builder().sha(false).build())?
        .emit()?;
    Ok(())
}

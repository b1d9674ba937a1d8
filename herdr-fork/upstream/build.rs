//! Unpacks the pinned herdr into `OUT_DIR/herdr` with the patches applied.

use std::env;
use std::path::PathBuf;

use herdr_stack::Stack;

fn main() {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let package = variable("CARGO_MANIFEST_DIR");
    let stack = Stack::for_build_script(
        package
            .ancestors()
            .nth(2)
            .expect("the workspace is two folders up"),
    );
    if let Err(error) = stack.unpack(&variable("OUT_DIR").join("herdr")) {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

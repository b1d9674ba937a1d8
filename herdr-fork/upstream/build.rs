//! Unpacks the pinned herdr into `OUT_DIR/herdr` with the patches applied.

use std::env;
use std::path::{Path, PathBuf};

use herdr_stack::Stack;

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let stack = Stack::for_build_script(Path::new("../.."));
    if let Err(error) = stack.unpack(&out.join("herdr")) {
        for line in error.to_string().lines() {
            println!("cargo::error={line}");
        }
    }
}

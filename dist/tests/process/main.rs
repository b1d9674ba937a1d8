//! Tests that run the three programs, with one module for each subject. They link once.
//!
//! Their support is the `scripted` crate: start from `scripted::Owner`.

mod support;
mod window;

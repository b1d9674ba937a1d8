//! What tests, the demo and benchmarks stand on: a scripted [`Model`] for the real harnesses, a
//! scripted [`agent`] in their place, and an [`Owner`] with a scratch home.
//!
//! Prompts steer both the model and the agent: see [`script`]. The helpers panic when something
//! goes wrong, as assertions do.

pub mod agent;
mod browser;
mod fleet;
mod home;
pub mod install;
pub mod machine;
mod model;
mod owner;
pub mod process;
mod run;
pub mod script;
mod stage;
mod terminal;
mod web;

pub use browser::{Browser, Engine, Pointer, key};
pub use fleet::expects_features;
pub use model::{Model, Tokens};
pub use owner::{Builder, Owner};
pub use run::{Output, PATIENCE, Run, Running, eventually, until};
pub use script::digest;
pub use stage::{Stage, Taken};
pub use terminal::Terminal;
pub use web::Response;

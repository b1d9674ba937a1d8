//! Clankie's service: its seats, roster, store and routes.

mod bundled;
pub mod captain;
mod http;
pub mod seat;
pub mod service;
pub mod store;

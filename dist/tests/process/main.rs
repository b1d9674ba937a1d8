//! Tests that run the three programs, with one module for each subject. They link once.
//!
//! Their support is the `scripted` crate: start from `scripted::Owner`.

mod adapter;
mod adapter_channel;
mod binding;
mod bundle_completions;
mod bundle_install;
mod bundle_support;
mod bundle_update;
mod captain;
mod commands;
mod commons;
mod commons_asking;
mod commons_room;
mod commons_text;
mod commons_thread;
mod console;
mod console_asking;
mod console_guards;
mod console_presence;
mod crash;
mod crew;
mod crew_support;
mod crew_watches;
mod damage;
mod delivery;
mod doctor;
mod faults;
mod fork;
mod fork_agents;
mod fork_events;
mod fork_faults;
mod fork_panes;
mod fork_server;
mod guards;
mod http;
mod launching;
mod moving;
mod outliving;
mod pane_shell;
mod relay;
mod stock_quirks;
mod support;
mod upgrade;
mod viewer;
mod window;

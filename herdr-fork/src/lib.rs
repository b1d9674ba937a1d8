//! The herdr fork's server, window and CLI.

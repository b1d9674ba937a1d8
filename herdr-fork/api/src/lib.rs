//! Types and an async client for herdr's socket protocol.

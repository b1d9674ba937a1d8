//! The PTY, terminal emulator and history of one pane.

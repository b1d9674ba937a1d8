//! The PTY, terminal emulator and history of one pane.
//!
//! Nothing here blocks, starts a thread or keeps a timer: the caller polls [`Terminal::fd`] and
//! [`Screen::frame_deadline`] from its own event loop.

mod cluster;
mod emulator;
mod history;
mod line;
mod palette;
mod paste;
mod platform;
mod process;
mod read;
mod scanner;
mod screen;
mod terminal;

pub use cluster::cluster_width;
pub use line::{Color, Glyph, Line, Style};
pub use palette::{default_colors, set_default_colors};
pub use platform::process_cwd;
pub use process::{Census, Ending, Process};
pub use read::{Read, Rows};
pub use screen::{Cursor, Modes, Mouse, Screen, Size};
pub use terminal::{EndNotice, InputFull, Pump, Terminal};

//! A harness's screen, and what it shows.

use clankie_core::model::Dialog;

pub struct Screen<'a> {
    /// The visible rows, with SGR sequences.
    pub ansi: &'a str,
    pub title: &'a str,
    /// Row and column from zero. Stock herdr does not tell.
    pub cursor: Option<(u16, u16)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    /// A turn is visibly running.
    pub working: bool,
    /// Stray output has overwritten the box. Ctrl-L has the harness draw it again.
    pub spoiled: bool,
    /// Its words for a request that it is trying again, where it tells that in no other way.
    pub retrying: Option<String>,
    pub input: Input,
}

/// Where a key would go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// The main conversation's box, recognised and empty.
    Empty,
    /// That box with something in it, or in a mode of its own such as shell mode.
    Draft(Draft),
    Dialog(Box<Dialog>),
    /// Start-up, a half-drawn frame, or another view's box.
    Unrecognised,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// The rows of the box as drawn, without its glyph.
    pub rows: Vec<String>,
    /// Enter would run it in a shell.
    pub shell: bool,
}

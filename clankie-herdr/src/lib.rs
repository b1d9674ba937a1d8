//! The viewer: a window on Clankie's fleet.

//! Clankie's service, CLI, console and commons.

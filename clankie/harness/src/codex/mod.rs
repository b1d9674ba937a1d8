//! Codex.

mod instructions;
mod rollout;
mod screen;
mod session;
mod skills;
mod typing;

use std::path::PathBuf;

use super::arguments::take;
use super::{Draft, Harness, Launch, Place, Process, Reader, Screen, Session, View};

pub struct Codex;

/// The folder of Codex's own settings.
fn home(place: &Place) -> Option<PathBuf> {
    place
        .variable("CODEX_HOME")
        .or_else(|| Some(place.variable("HOME")?.join(".codex")))
}

impl Harness for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn tested_version(&self) -> &'static str {
        "0.177.3"
    }

    fn arguments(&self, launch: &Launch) -> Vec<String> {
        let mut arguments: Vec<String> = Vec::new();
        arguments.extend(
            launch
                .resume
                .into_iter()
                .flat_map(|id| ["resume".into(), id.into()]),
        );
        arguments.extend_from_slice(launch.arguments);
        // Ours go last, where they apply to a subcommand too and win over the same setting.
        let at = arguments
            .iter()
            .position(|it| it == "--")
            .unwrap_or(arguments.len());
        let mut ours: Vec<String> = Vec::new();
        // A shared daemon would run the turn outside the pane, without its environment.
        if !arguments.iter().any(|it| it == "--no-daemon") {
            ours.push("--no-daemon".into());
        }
        // Codex refuses an option that is given twice.
        if take(&mut launch.arguments.to_vec(), &["--model", "-m"]).is_empty() {
            ours.extend(
                launch
                    .model
                    .into_iter()
                    .flat_map(|it| ["--model".into(), it.into()]),
            );
        }
        ours.extend(
            instructions::setting(launch)
                .into_iter()
                .flat_map(|it| ["-c".into(), it]),
        );
        arguments.splice(at..at, ours);
        arguments
    }

    fn reusable_arguments(&self, arguments: &[String]) -> Vec<String> {
        let mut arguments = arguments.to_vec();
        let choosing = ["--last", "--all", "--include-non-interactive"];
        if let Some(at) = arguments
            .iter()
            .position(|it| it == "resume" || it == "fork")
        {
            arguments.remove(at);
            if arguments.get(at).is_some_and(|id| !id.starts_with('-')) {
                arguments.remove(at);
            }
            arguments
                .retain(|it| !choosing.contains(&it.as_str()) && it.parse::<uuid::Uuid>().is_err());
        }
        arguments
    }

    fn directory_options(&self) -> &'static [&'static str] {
        &["--cd", "-C"]
    }

    fn wire_text(&self, text: &str, place: &Place) -> String {
        typing::wire_text(text, place)
    }

    fn look(&self, screen: &Screen) -> View {
        screen::look(screen)
    }

    fn holds(&self, draft: &Draft, wire: &str) -> bool {
        typing::holds(draft, wire)
    }

    fn clearing_keys(&self, _wire: &str) -> Vec<&'static str> {
        // Each deletes a line or a newline, and all but the shortest pastes are one placeholder.
        vec!["ctrl+u"; 6]
    }

    fn process(&self, foreground: &[Process]) -> Option<u32> {
        super::outermost(foreground, &["codex"])
    }

    fn session(&self, pid: u32) -> Option<Session> {
        session::of(pid)
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<rollout::Rollout>::default()
    }
}

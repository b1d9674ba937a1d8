//! Screens of pi 1.10.0 and OpenCode 2.2.5, each named after its kind and its state.

use std::fs;

use herdr_upstream::detect::{identify_agent, Agent, AgentState};
use herdr_upstream::harnesses::shown;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/screens");

#[test]
fn each_screen_is_read_as_its_state_even_under_a_conversation_that_quotes_the_others() {
    let mut screens = Vec::new();
    for entry in fs::read_dir(FOLDER).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        screens.push((name, fs::read_to_string(entry.path()).unwrap()));
    }
    assert_eq!(screens.len(), 10);
    for (name, screen) in &screens {
        let (kind, state) = name.split_once("--").unwrap();
        let state = match state.split(['-', '.']).next().unwrap() {
            "idle" => AgentState::Idle,
            "working" => AgentState::Busy,
            _ => AgentState::Waiting,
        };
        let agent = identify_agent(kind).unwrap();
        assert_eq!(shown(agent, screen), state, "{name}");
        for (other, quoted) in &screens {
            assert_eq!(
                shown(agent, &format!("{quoted}\n{screen}")),
                state,
                "{name} under {other}"
            );
        }
        assert_eq!(shown(agent, &format!("$ {kind}\n")), AgentState::Unknown);
    }
}

#[test]
fn each_kind_is_known_by_its_name_and_its_program() {
    use Agent::*;
    for agent in [
        Pi,
        Claude,
        Codex,
        Gemini,
        Cursor,
        Cline,
        OpenCode,
        GithubCopilot,
        Kimi,
        Droid,
        Amp,
    ] {
        assert_eq!(identify_agent(agent.label()), Some(agent));
    }
    assert_eq!(identify_agent("cursor-agent"), Some(Cursor));
}

//! Titles, labels and tokens that programs attach to a pane, for display only.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::occupant::{Occupant, Sequences};
use crate::protocol::{MetadataReport, Result, refuse};

const MAX_CHARACTERS: usize = 80;
const MAX_TTL_MS: u64 = 86_400_000;
const MAX_TOKENS_IN_REPORT: usize = 16;
const MAX_TOKENS: usize = 32;
const MAX_ENTRIES: usize = 256;
const STATES: [&str; 5] = ["idle", "working", "blocked", "done", "unknown"];

/// Oldest first, so the latest entry for a slot shows, and an older one returns when that expires.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Metadata {
    entries: Vec<Entry>,
    sequences: Sequences,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    slot: Slot,
    value: String,
    source: String,
    only_agent: Option<String>,
    only_reporter: Option<String>,
    #[serde(with = "super::live::time_left")]
    expires: Option<Instant>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Slot {
    Title,
    DisplayAgent,
    StateLabel(String),
    /// Shared by all sources.
    Token(String),
}

impl Metadata {
    pub fn report(&mut self, report: MetadataReport, now: Instant) -> Result<()> {
        check(&report)?;
        let source = report.source.trim();
        // A report that sets one of the three and clears none is the whole of them, not a patch.
        let whole = (report.title.is_some()
            || report.display_agent.is_some()
            || !report.state_labels.is_empty())
            && !(report.clear_title || report.clear_display_agent || report.clear_state_labels);
        let mut entries = self.entries.clone();
        entries.retain(|entry| {
            let cleared = match entry.slot {
                Slot::Title => whole || report.clear_title,
                Slot::DisplayAgent => whole || report.clear_display_agent,
                Slot::StateLabel(_) => whole || report.clear_state_labels,
                Slot::Token(_) => false,
            };
            !cleared || entry.source != source
        });
        let updates = (report.title.map(|text| (Slot::Title, text)).into_iter())
            .chain(report.display_agent.map(|text| (Slot::DisplayAgent, text)))
            .chain(
                report
                    .state_labels
                    .into_iter()
                    .map(|(state, text)| (Slot::StateLabel(state), text)),
            )
            .chain(
                report
                    .tokens
                    .into_iter()
                    .map(|(key, text)| (Slot::Token(key), text.unwrap_or_default())),
            );
        for (slot, text) in updates {
            let shared = matches!(slot, Slot::Token(_));
            entries.retain(|entry| entry.slot != slot || (!shared && entry.source != source));
            let value = plain(&text, MAX_CHARACTERS);
            if !value.is_empty() {
                entries.push(Entry {
                    slot,
                    value,
                    source: source.to_owned(),
                    only_agent: report.agent.clone().filter(|_| !shared),
                    only_reporter: report.applies_to_source.clone().filter(|_| !shared),
                    expires: report.ttl_ms.map(|ttl| now + Duration::from_millis(ttl)),
                });
            }
        }
        if entries
            .iter()
            .filter(|entry| matches!(entry.slot, Slot::Token(_)))
            .count()
            > MAX_TOKENS
        {
            return refuse(
                "metadata_token_limit",
                format!("a pane holds at most {MAX_TOKENS} tokens"),
            );
        }
        if self.sequences.admit(source, report.seq) {
            entries.drain(..entries.len().saturating_sub(MAX_ENTRIES));
            self.entries = entries;
        }
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.entries.iter().filter_map(|entry| entry.expires).min()
    }

    pub fn expire(&mut self, now: Instant) {
        self.entries
            .retain(|entry| entry.expires.is_none_or(|expires| now < expires));
    }

    pub fn describe(&self, occupant: &Occupant, record: &mut herdr_api::Pane) {
        let applies =
            |wanted: &Option<String>, actual| wanted.is_none() || wanted.as_deref() == actual;
        for entry in &self.entries {
            if applies(&entry.only_agent, occupant.agent())
                && applies(&entry.only_reporter, occupant.reporter())
            {
                let value = entry.value.clone();
                match &entry.slot {
                    Slot::Title => record.title.replace(value),
                    Slot::DisplayAgent => record.display_agent.replace(value),
                    Slot::StateLabel(state) => record.state_labels.insert(state.clone(), value),
                    Slot::Token(key) => record.tokens.insert(key.clone(), value),
                };
            }
        }
    }
}

/// Text that is safe to draw on one line.
pub fn plain(text: &str, limit: usize) -> String {
    let text: String = text
        .trim()
        .chars()
        .filter(|c| !c.is_control())
        .take(limit)
        .collect();
    text.trim().to_owned()
}

fn check(report: &MetadataReport) -> Result<()> {
    let word = |text: &str, limit, extra: &str| {
        (1..=limit).contains(&text.len())
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
    };
    if !word(report.source.trim(), MAX_CHARACTERS, ":._-") {
        return refuse(
            "invalid_metadata_source",
            "a source is 1 to 80 ASCII letters, digits, ':', '.', '_' or '-'",
        );
    }
    if report
        .ttl_ms
        .is_some_and(|ttl| !(1..=MAX_TTL_MS).contains(&ttl))
    {
        return refuse(
            "invalid_metadata_ttl",
            format!("ttl_ms must be from 1 to {MAX_TTL_MS}"),
        );
    }
    if report.tokens.len() > MAX_TOKENS_IN_REPORT {
        return refuse(
            "invalid_metadata_token",
            format!("one report sets at most {MAX_TOKENS_IN_REPORT} tokens"),
        );
    }
    if let Some(key) = report.tokens.keys().find(|key| !word(key, 32, "_-")) {
        return refuse(
            "invalid_metadata_token",
            format!("token {key:?}: use 1 to 32 ASCII letters, digits, '_' or '-'"),
        );
    }
    if let Some(state) = report
        .state_labels
        .keys()
        .find(|state| !STATES.contains(&state.as_str()))
    {
        return refuse(
            "invalid_state_label",
            format!("{state:?} is not one of {}", STATES.join(", ")),
        );
    }
    let set_and_clear = [
        (report.title.is_some(), report.clear_title),
        (report.display_agent.is_some(), report.clear_display_agent),
        (!report.state_labels.is_empty(), report.clear_state_labels),
        (!report.tokens.is_empty(), false),
    ];
    if set_and_clear.contains(&(true, true)) {
        return refuse(
            "invalid_metadata_request",
            "one report cannot both set and clear a field",
        );
    }
    if set_and_clear == [(false, false); 4] {
        return refuse(
            "invalid_metadata_request",
            "the report has no field to set or clear",
        );
    }
    Ok(())
}

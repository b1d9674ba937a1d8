//! Reaching an owner who is not looking: the bell, the title, and the terminal's notification.

use std::collections::BTreeMap;

use clankie_core::model::{Attention, Name, Snapshot};

use super::wrap::clip;

#[derive(Default)]
pub struct Alerts {
    /// What each persona needed at the last look. None before the first.
    told: Option<BTreeMap<Name, Attention>>,
    title: String,
}

impl Alerts {
    /// The sequences that tell a terminal what is new in `fleet`.
    pub fn news(&mut self, fleet: &Snapshot) -> String {
        let needy = fleet
            .personas
            .iter()
            .filter_map(|it| Some((it.name.clone(), it.attention.clone()?)));
        let (needy, mut sequences) = (BTreeMap::from_iter(needy), String::new());
        let title = match needy.len() {
            0 => "Clankie".to_owned(),
            count => format!("({count}) Clankie"),
        };
        if std::mem::replace(&mut self.title, title.clone()) != title {
            sequences += &format!("\x1b]2;{title}\x07");
        }
        let is_new = |(name, now): &(&Name, &Attention)| {
            let is_same = |was: &Attention| (was.kind, &was.detail) == (now.kind, &now.detail);
            self.told
                .as_ref()
                .is_some_and(|told| !told.get(*name).is_some_and(is_same))
        };
        let mut fresh = needy.iter().filter(is_new);
        if let Some((name, attention)) = fresh.next() {
            let others = Some(fresh.count())
                .filter(|it| *it > 0)
                .map(|it| format!(" (and {it} more)"));
            let words = clip(
                &format!(
                    "{name} needs you{}: {}",
                    others.unwrap_or_default(),
                    attention.detail
                ),
                120,
            );
            // A text that starts with a number and `;` is another command to some terminals.
            sequences += &format!("\x07\x1b]9;Clankie: {words}\x1b\\");
        }
        self.told = Some(needy);
        sequences
    }

    /// Another program has had the terminal.
    pub fn forget_title(&mut self) {
        self.title.clear();
    }
}

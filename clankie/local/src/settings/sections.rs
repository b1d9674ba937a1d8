//! The tables of `settings.toml` that take effect without a restart.

use clankie_core::model::{Need, Notice};
use serde::Deserialize;
use serde::de::IntoDeserializer;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// A program and its arguments. No shell reads them.
    pub command: Vec<String>,
    on: Option<Vec<NoticeKind>>,
}

impl Notify {
    pub fn wants(&self, notice: &Notice) -> bool {
        let is_listed = |kinds: &Vec<NoticeKind>| kinds.iter().any(|it| it.0 == notice.kind);
        !self.command.is_empty() && self.on.as_ref().is_none_or(is_listed)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct NoticeKind(String);

impl TryFrom<String> for NoticeKind {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let known: Result<_, serde::de::value::Error> =
            Need::deserialize(word.as_str().into_deserializer());
        match known {
            Err(error) if word != Notice::ANSWERED => Err(format!("{error}, or `answered`")),
            _ => Ok(Self(word)),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Repository {
    /// A shell command that prepares a new worktree.
    pub setup: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workers {
    pub may: Vec<Leave>,
}

/// What a worker may do only with the owner's leave.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Leave {
    Setup,
    Profiles,
    /// Hire a harness that asks no permission.
    Pi,
}

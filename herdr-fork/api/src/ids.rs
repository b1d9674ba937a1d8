//! Ids are opaque strings. Each kind has its own type, so that one cannot be passed for another.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.to_owned())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id! {
    /// Such as `w1`. Survives a server restart.
    WorkspaceId
}
id! {
    /// Such as `w1:t1`. Survives a server restart.
    TabId
}
id! {
    /// Such as `w1:p1`. Survives a server restart, and repeats across sessions.
    PaneId
}
id! {
    /// Names one running terminal, so it is new after a restart. No method takes it as a target.
    TerminalId
}

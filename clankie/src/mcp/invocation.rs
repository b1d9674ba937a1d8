//! The command line that a tool's call stands for. No value can become an option: each is attached
//! to its own, or comes after `--`.

use std::borrow::Cow;
use std::fmt::Display;

use clankie_core::failure::{Failure, Reason, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

/// The words after `clankie`, and its stdin.
pub struct Invocation {
    pub words: Vec<String>,
    pub input: String,
}

impl Invocation {
    pub fn of(command: &str) -> Self {
        Self {
            words: vec![command.into()],
            input: String::new(),
        }
    }

    pub fn option(mut self, name: &str, value: Option<impl Display>) -> Self {
        self.words.extend(value.map(|it| format!("--{name}={it}")));
        self
    }

    pub fn switch(mut self, name: &str, on: Option<bool>) -> Self {
        self.words
            .extend((on == Some(true)).then(|| format!("--{name}")));
        self
    }

    /// A text that may be too long for a command line.
    pub fn input(self, input: String) -> Self {
        Self { input, ..self }
    }

    pub fn operands(mut self, operands: impl IntoIterator<Item = String>) -> Self {
        self.words.extend(["--".into()].into_iter().chain(operands));
        self
    }
}

/// A tool's parameters, with a mistake in them as a `usage` failure that the model can read.
pub struct Checked<T>(pub Result<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Checked<T> {
    fn deserialize<D: Deserializer<'de>>(given: D) -> Result<Self, D::Error> {
        let parsed = serde_json::from_value(Deserialize::deserialize(given)?);
        let fix = "give the parameters that the tool's schema lists";
        Ok(Self(parsed.map_err(|it| {
            Failure::new(Reason::Usage, it.to_string(), fix)
        })))
    }
}

impl<T: JsonSchema> JsonSchema for Checked<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// Seconds, or a time such as `5m`.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Time {
    Seconds(f64),
    Written(String),
}

impl Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Seconds(seconds) => seconds.fmt(f),
            Self::Written(time) => time.fmt(f),
        }
    }
}

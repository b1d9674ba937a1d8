//! A window's part of `config.toml`. A value that is wrong costs only itself.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::time::Duration;

use herdr_upstream::config::UiConfig;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use super::bindings::Keymap;
use crate::address::config_file;

pub struct Settings {
    pub keys: Keymap,
    pub ui: UiConfig,
    pub sound: bool,
    /// By the kind of agent.
    pub agent_sounds: HashMap<String, Sound>,
    pub delivery: Delivery,
    pub delay: Duration,
    pub corner: Corner,
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sound {
    On,
    Off,
    Default,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    Off,
    Herdr,
    #[serde(alias = "system")]
    Terminal,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Corner {
    TopLeft,
    TopRight,
    BottomLeft,
    BottomRight,
}

struct Reader {
    file: Value,
    problems: Vec<String>,
}

impl Reader {
    fn get<T: DeserializeOwned>(&mut self, path: &str, default: T) -> T {
        let value = path
            .split('.')
            .try_fold(&self.file, |value, key| value.get(key));
        match value.cloned().map(T::deserialize) {
            Some(Ok(value)) => return value,
            Some(Err(error)) => self.problems.push(format!("{path}: {}", error.message())),
            None => {}
        }
        default
    }
}

impl Settings {
    pub fn load() -> Self {
        match std::fs::read_to_string(config_file()) {
            Ok(text) => Self::of(
                text.parse()
                    .map_err(|error: toml::de::Error| error.message().to_owned()),
            ),
            Err(error) if error.kind() == ErrorKind::NotFound => Self::of(Ok(Table::new())),
            Err(error) => Self::of(Err(error.to_string())),
        }
    }

    pub fn of(file: Result<Table, String>) -> Self {
        let problem = file
            .as_ref()
            .err()
            .map(|cause| format!("it is not used: {cause}"));
        let mut reader = Reader {
            file: file.unwrap_or_default().into(),
            problems: Vec::from_iter(problem),
        };
        let ui = UiConfig::default();
        Self {
            keys: Keymap::new(&reader.get("keys", Table::new()), &mut reader.problems),
            ui: UiConfig {
                sidebar_width: reader.get("ui.sidebar_width", ui.sidebar_width),
                confirm_close: reader.get("ui.confirm_close", ui.confirm_close),
                accent: reader.get("ui.accent", ui.accent),
            },
            sound: reader.get("ui.sound.enabled", true),
            agent_sounds: reader.get("ui.sound.agents", HashMap::new()),
            delivery: reader.get("ui.toast.delivery", Delivery::Off),
            delay: Duration::from_secs(reader.get::<u16>("ui.toast.delay_seconds", 1).into()),
            corner: reader.get("ui.toast.herdr.position", Corner::BottomRight),
            problems: reader.problems,
        }
    }
}

//! Giving the names and ids in a host's answer that host's name.

use clankie_core::model::is_word;
use serde_json::Value;

/// The fields that hold a name or an id.
const ADDRESSES: [&str; 15] = [
    "name",
    "personaId",
    "seatId",
    "paneId",
    "parentSeatId",
    "fromSeatId",
    "toSeatId",
    "to",
    "from",
    "watcher",
    "watching",
    "id",
    "messageId",
    "replyTo",
    "message",
];
/// These hold what a harness or git said, under any keys.
const OPAQUE: [&str; 4] = ["dialog", "control", "lines", "files"];
/// The commands whose first word is a name or an id.
const VERBS: [&str; 14] = [
    "answer",
    "cancel",
    "close",
    "diff",
    "hire",
    "interrupt",
    "keys",
    "merge",
    "move",
    "peek",
    "resume",
    "retry",
    "thread",
    "wait",
];

#[derive(Clone)]
pub struct Naming {
    pub host: String,
    /// This service's name there.
    pub origin: String,
}

impl Naming {
    pub fn qualify(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.qualify(it)),
            Value::Object(fields) => {
                for (key, value) in fields
                    .iter_mut()
                    .filter(|(key, _)| !OPAQUE.contains(&key.as_str()))
                {
                    self.qualify_field(key, value);
                }
                if fields.contains_key("personaId") {
                    fields.insert("host".into(), self.host.clone().into());
                }
            }
            _ => {}
        }
    }

    fn qualify_field(&self, key: &str, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|it| self.qualify_field(key, it)),
            Value::String(text) if ["fix", "detail"].contains(&key) => *text = self.advice(text),
            Value::String(text) if ADDRESSES.contains(&key) => {
                // Only a sender can be one of ours. Any other name is the host's, whatever it says.
                let ours = text
                    .strip_suffix(&format!("@{}", self.origin))
                    .filter(|_| key == "from");
                *text = ours.map_or_else(|| format!("{text}@{}", self.host), Into::into);
            }
            other => self.qualify(other),
        }
    }

    /// A text whose commands can be run here.
    fn advice(&self, text: &str) -> String {
        let command = |quoted: &str| {
            let mut words = Vec::from_iter(quoted.split(' ').map(String::from));
            let at = match &words[..] {
                [program, ..] if program == "clankie-herdr" => 1,
                [program, verb, ..] if program == "clankie" && VERBS.contains(&verb.as_str()) => 2,
                _ => usize::MAX,
            };
            if let Some(word) = words.get_mut(at).filter(|it| is_word(it)) {
                *word += &format!("@{}", self.host);
            }
            words.join(" ")
        };
        Vec::from_iter(text.split('`').map(command)).join("`")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_get_the_host_and_an_agents_words_do_not() {
        let mut value = json!({
            "personaId": "lead@home", "dialog": {"input": {"name": "x"}}, "watching": ["bo"],
            "message": {"id": "msg_1", "from": "lead@home", "text": "`clankie close ada`"},
            "entries": [{"id": 7, "from": "bo"}],
            "fix": "see `clankie-herdr ada`, `clankie wait msg_1 --crew` or `clankie hire NAME`",
        });
        Naming {
            host: "box".into(),
            origin: "home".into(),
        }
        .qualify(&mut value);
        let expected = json!({
            "personaId": "lead@home@box", "host": "box", "dialog": {"input": {"name": "x"}}, "watching": ["bo@box"],
            "message": {"id": "msg_1@box", "from": "lead", "text": "`clankie close ada`"},
            "entries": [{"id": 7, "from": "bo@box"}],
            "fix": "see `clankie-herdr ada@box`, `clankie wait msg_1@box --crew` or `clankie hire NAME`",
        });
        assert_eq!(value, expected);
    }
}

//! Keeping the sandbox and approval policy that the owner asked for on the command line.
//!
//! Only the server can be given them (see `options`). But the TUI names its config file's for each
//! new thread, and those would win.

use serde_json::Value;

/// Each setting, and the parameter that would override it.
const OVERRIDES: [(&str, &str); 3] = [
    ("sandbox_mode", "sandbox"),
    ("default_permissions", "sandbox"),
    ("approval_policy", "approvalPolicy"),
];

/// The parameters that the TUI may not set.
#[derive(Debug, Default, PartialEq)]
pub struct Permissions(Vec<&'static str>);

impl Permissions {
    /// Notes one of the owner's `KEY=VALUE` settings.
    pub fn note(&mut self, setting: &str) {
        let key = setting.split('=').next().unwrap_or_default().trim();
        let overrides = OVERRIDES.iter().filter(|(it, _)| *it == key);
        self.0.extend(overrides.map(|(_, parameter)| parameter));
    }

    /// Takes those parameters out of one of the TUI's requests. Returns whether it may have.
    pub fn enforce(&mut self, request: &mut Value) -> bool {
        let params = &request["params"];
        match request["method"].as_str() {
            // The owner has used `/permissions`.
            Some("thread/settings/update")
                if !params["permissions"].is_null() || !params["sandboxPolicy"].is_null() =>
            {
                self.0.clear();
                false
            }
            Some("thread/start" | "thread/resume" | "thread/fork" | "turn/start")
                if !self.0.is_empty() && params["ephemeral"] != true =>
            {
                if let Some(params) = request["params"].as_object_mut() {
                    params.retain(|name, _| !self.0.contains(&name.as_str()));
                }
                true
            }
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_command_lines_choice_lasts_until_the_owner_picks_another() {
        let both = json!({"sandbox": "workspace-write", "approvalPolicy": "never"});
        let started = |permissions: &mut Permissions| {
            let mut start = json!({"method": "thread/start", "params": both});
            permissions.enforce(&mut start);
            start["params"].take()
        };
        let update = |params: Value| json!({"method": "thread/settings/update", "params": params});
        let mut permissions = Permissions::default();
        permissions.note("model=big");
        assert_eq!(started(&mut permissions), both);

        permissions.note("sandbox_mode = 'read-only'");
        permissions.enforce(&mut update(json!({"model": "big"})));
        assert_eq!(
            started(&mut permissions),
            json!({"approvalPolicy": "never"})
        );
        permissions.enforce(&mut update(json!({"permissions": ":workspace"})));
        assert_eq!(started(&mut permissions), both);
    }
}

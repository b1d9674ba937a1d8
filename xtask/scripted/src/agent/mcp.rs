//! An MCP client over stdio: for the tools of `--mcp-config`, and for plugins' channels.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::input::Event;
use super::options::{Options, read_json};
use super::plugin::{self, Plugin};
use crate::install::OLD_CLAUDE_VERSION;
use crate::model::texts;

pub struct Server {
    name: String,
    child: Child,
    replies: Receiver<Value>,
    requests: u64,
}

/// As in Claude Code, a server that does not start is left out.
pub fn start_all(options: &Options, plugins: &[Plugin], events: &Sender<Event>) -> Vec<Server> {
    let mut servers = Vec::new();
    for config in &options.mcp_configs {
        for (name, config) in config["mcpServers"].as_object().into_iter().flatten() {
            servers.extend(Server::start(
                name,
                plugin::program(config, str::to_owned),
                None,
            ));
        }
    }
    let listening = !options.faults.has("no-channels") && !options.faults.has("deaf-channels");
    for plugin in plugins {
        let prefix = format!("plugin:{}@", plugin.name);
        let channel = listening && options.channels.iter().any(|it| it.starts_with(&prefix));
        let file = read_json(&plugin.root.join(".mcp.json"));
        let tables = [&file["mcpServers"], &file, &plugin.manifest["mcpServers"]];
        for (name, config) in tables
            .into_iter()
            .find_map(Value::as_object)
            .into_iter()
            .flatten()
        {
            let mut command = plugin::program(config, |text| plugin.expand(text));
            command.env(plugin::ROOT, &plugin.root);
            let name = format!("plugin:{}:{name}", plugin.name);
            servers.extend(Server::start(
                &name,
                command,
                channel.then(|| events.clone()),
            ));
        }
    }
    servers
}

impl Server {
    fn start(name: &str, mut command: Command, events: Option<Sender<Event>>) -> Result<Server> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn()?;
        let lines = BufReader::new(child.stdout.take().context("no stdout")?).lines();
        let (reply, replies) = mpsc::channel();
        let source = name.to_owned();
        thread::spawn(move || {
            let mut declared = false;
            for line in lines.map_while(Result::ok) {
                let message: Value = serde_json::from_str(&line).unwrap_or_default();
                if message["method"].is_null() {
                    let experimental = &message["result"]["capabilities"]["experimental"];
                    declared |= experimental["claude/channel"].is_object();
                    reply.send(message).ok();
                } else if let Some(events) = events.as_ref().filter(|_| declared)
                    && message["method"] == "notifications/claude/channel"
                {
                    events
                        .send(Event::Channel(tagged(&source, &message["params"])))
                        .ok();
                }
            }
        });
        let mut server = Server {
            name: name.to_owned(),
            child,
            replies,
            requests: 0,
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
            "clientInfo": {"name": "claude-code", "version": OLD_CLAUDE_VERSION}});
        server.request("initialize", hello)?;
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;
        Ok(server)
    }

    fn send(&mut self, message: Value) -> Result<()> {
        let stdin = self.child.stdin.as_mut().context("no stdin")?;
        Ok(stdin.write_all(format!("{message}\n").as_bytes())?)
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        )?;
        self.replies.recv().context("the MCP server has gone")
    }

    /// The result of `mcp__SERVER__TOOL` as text, if that tool is this server's.
    pub fn call(&mut self, tool: &str, arguments: &Value) -> Option<String> {
        let tool = tool.strip_prefix(&format!("mcp__{}__", self.name.replace(':', "_")))?;
        Some(
            match self.request("tools/call", json!({"name": tool, "arguments": arguments})) {
                Ok(reply) if reply["error"].is_null() => {
                    texts(&reply["result"]["content"]).join("\n")
                }
                Ok(reply) => reply["error"].to_string(),
                Err(error) => error.to_string(),
            },
        )
    }
}

fn tagged(source: &str, event: &Value) -> String {
    let meta = event["meta"].as_object().into_iter().flatten();
    let attributes: String = meta
        .map(|(name, value)| format!(" {name}={value}"))
        .collect();
    let content = event["content"].as_str().unwrap_or_default();
    format!("<channel source=\"{source}\"{attributes}>\n{content}\n</channel>")
}

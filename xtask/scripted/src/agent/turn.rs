//! One turn, from its prompt to each way in which it can end.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use super::dialog::Dialog;
use super::screen::{GREY, PLAIN};
use super::{Agent, Background, GATE_POLL, Work, die, session};
use crate::script::{Call, Error, Script, Step, Until};
use crate::{Taken, model};

const NOTIFICATION: &str = "<task-notification>\n<status>completed</status>\n</task-notification>";

enum Ending {
    Answered(String),
    Failed(Error),
    /// Esc before any output.
    Withdrawn,
    Interrupted,
    Denied,
}

pub fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).stdin(Stdio::null());
    command
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

impl Agent {
    pub(super) fn turn(&mut self, work: Work) -> Result<()> {
        let started = Instant::now();
        let (text, fields, script) = match work {
            Work::Typed { text, queued } => {
                let source = if queued { "queued" } else { "typed" };
                let script = self.take(&text, false)?;
                (
                    text,
                    json!({"origin": {"kind": "human"}, "promptSource": source}),
                    script,
                )
            }
            Work::Channel(text) => {
                let script = self.take(&text, true)?;
                (
                    text,
                    json!({"origin": {"kind": "channel"}, "isMeta": true}),
                    script,
                )
            }
            Work::Own(script) => (
                NOTIFICATION.to_owned(),
                json!({"origin": {"kind": "task-notification"}}),
                script,
            ),
        };
        self.working = true;
        self.session.begin_turn();
        self.session.report("busy")?;
        if text == NOTIFICATION {
            self.screen.say("● ", "Background command completed");
        } else {
            self.screen.say("❯ ", &text);
            self.screen.draw(&self.editor, None, true)?;
        }
        self.hook("UserPromptSubmit", json!({"prompt": text}));
        if let Some(gate) = self.options.faults.argument("record-at").map(str::to_owned) {
            self.working = !self.options.faults.has("seems-idle");
            while !self.wait(&Until::Opened(gate.clone()))? {}
            self.working = true;
        }
        self.session.hold_prompt(&text, fields);
        if !self.options.faults.has("answer-first") || !script.steps.is_empty() {
            self.session.release()?;
        }

        let ending = self.perform(&script)?;
        self.end(ending, &text, started)?;
        self.working = false;
        let status = match self.background.first() {
            None => "idle",
            Some(work) if work.agent => "busy",
            Some(_) => "shell",
        };
        self.session.report(status)
    }

    fn take(&mut self, text: &str, channel: bool) -> Result<Script> {
        if self.stage.path().is_absolute() {
            self.stage.record(&Taken {
                text: text.into(),
                pid: Some(std::process::id()),
                channel,
            })?;
        }
        Ok(Script::parse(text, &self.stage))
    }

    fn perform(&mut self, script: &Script) -> Result<Ending> {
        let mut result = None;
        let mut on_escape = Ending::Withdrawn;
        for step in &script.steps {
            match step {
                Step::Die => die(),
                Step::Silence(until) if self.wait(until)? => {}
                Step::Silence(_) => return Ok(on_escape),
                Step::Stream(until) => {
                    self.screen.say("● ", "Working on it.");
                    let whole = self.wait(until)?;
                    self.session
                        .assistant(text_block("Working on it."), whole.then_some("end_turn"))?;
                    if !whole {
                        return Ok(Ending::Interrupted);
                    }
                    on_escape = Ending::Interrupted;
                }
                Step::Call(call) => {
                    result = self.call(call, script)?;
                    if result.is_none() {
                        return Ok(Ending::Denied);
                    }
                    on_escape = Ending::Interrupted;
                }
            }
        }
        Ok(match script.error {
            Some(error) => Ending::Failed(error),
            None => Ending::Answered(script.final_text(result.as_deref())),
        })
    }

    fn end(&mut self, ending: Ending, prompt: &str, started: Instant) -> Result<()> {
        match &ending {
            Ending::Answered(text) => {
                self.screen.say("● ", text);
                // Claude Code mostly runs this hook before its transcript has the answer.
                let tasks = vec![json!({"status": "running"}); self.background.len()];
                self.hook(
                    "Stop",
                    json!({"last_assistant_message": text, "background_tasks": tasks}),
                );
                if self.options.faults.has("no-ending") {
                    return self.session.release();
                }
                self.session.assistant(text_block(text), Some("end_turn"))?;
            }
            Ending::Failed(error) => {
                let status = error.status();
                let text = format!("API Error: {status} scripted failure");
                self.screen.say("● ", &text);
                self.hook(
                    "StopFailure",
                    json!({"error": "unknown", "last_assistant_message": text}),
                );
                let mut fields = json!({"isApiErrorMessage": true, "apiErrorStatus": status});
                // A subscription's record, as its users report it.
                if let Error::Limit(seconds) = error {
                    let reset = seconds.map(|it| jiff::Timestamp::now().as_second() + it);
                    fields["error"] = "rate_limit".into();
                    fields["quotaLimits"] = json!({"status": "rejected", "resetsAt": reset, "rateLimitType": "five_hour"});
                }
                self.session.synthetic(&text, fields)?;
            }
            Ending::Withdrawn if self.editor.is_empty() => self.editor.paste(prompt),
            Ending::Withdrawn => {}
            Ending::Interrupted | Ending::Denied => {
                let what = if matches!(ending, Ending::Denied) {
                    " for tool use"
                } else {
                    ""
                };
                let marker = text_block(&format!("[Request interrupted by user{what}]"));
                self.session.user(json!([marker]), json!({}))?;
                self.screen
                    .add("  ⎿  ", "Interrupted · What should Claude do instead?");
            }
        }
        if !matches!(ending, Ending::Withdrawn | Ending::Interrupted) {
            let took = started.elapsed();
            let mut record = json!({"type": "system", "subtype": "turn_duration",
                "durationMs": took.as_millis() as u64, "isMeta": false});
            if let agents @ 1.. = self.background.iter().filter(|work| work.agent).count() {
                record["pendingBackgroundAgentCount"] = agents.into();
            }
            self.session.append(record)?;
            self.screen.say(
                &format!("{GREY}✻ {PLAIN}"),
                &format!("Worked for {}s", took.as_secs()),
            );
        }
        self.session.release()
    }

    /// Says whether the wait came to its end, and not to Esc.
    fn wait(&mut self, until: &Until) -> Result<bool> {
        let (start, stage) = (Instant::now(), self.stage.clone());
        self.wait_until(|| match until {
            Until::Elapsed(time) => start.elapsed() >= *time,
            Until::Opened(gate) => stage.is_open(gate),
        })
    }

    fn wait_until(&mut self, mut over: impl FnMut() -> bool) -> Result<bool> {
        while !over() {
            if self.step(Some(GATE_POLL))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A tool's result, or nothing if the owner refused or stopped it.
    fn call(&mut self, call: &Call, script: &Script) -> Result<Option<String>> {
        let (name, input) = call.for_claude(&self.stage);
        let id = model::id("toolu");
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": input});
        self.session.assistant(block, Some("tool_use"))?;
        self.screen.say("● ", &name);
        let tool = json!({"tool_name": name, "tool_input": input, "tool_use_id": id});
        self.hook("PreToolUse", tool.clone());

        let result = match call {
            Call::Guarded(command) if !self.options.skips_permissions => {
                match self.consult(Dialog::permission(command, &self.options.folder), &tool)? {
                    (Some(..3), _) => self.execute(command)?,
                    (_, decision) if decision["behavior"] == "allow" => self.execute(command)?,
                    (_, decision) => decision["message"].as_str().map(Into::into),
                }
            }
            Call::Guarded(command) | Call::Allowed(command) => self.execute(command)?,
            Call::Question => {
                let question = &input["questions"][0];
                let (choice, decision) = self.consult(Dialog::question(question), &tool)?;
                let answers = decision["updatedInput"]["answers"].as_object();
                let chosen = choice.map(|index| &question["options"][index]["label"]);
                let answer = chosen.or(answers.and_then(|it| it.values().next()));
                answer
                    .unwrap_or(&decision["message"])
                    .as_str()
                    .map(Into::into)
            }
            Call::Background(gate) | Call::Agent(gate) => {
                let agent = matches!(call, Call::Agent(_));
                let afterwards = script.afterwards();
                self.background.push(Background {
                    gate: gate.clone(),
                    agent,
                    afterwards,
                });
                Some("Running in the background".into())
            }
            Call::Named(..) | Call::Cut(_) => {
                let result = self
                    .servers
                    .iter_mut()
                    .find_map(|server| server.call(&name, &input));
                result.or_else(|| Some(format!("No such tool available: {name}")))
            }
        };

        let content = result
            .as_deref()
            .unwrap_or("The user doesn't want to proceed with this tool use.");
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": content,
            "is_error": result.is_none()});
        self.session
            .user(json!([block]), json!({"toolUseResult": content}))?;
        if result.is_some() {
            self.hook("PostToolUse", tool);
            self.absorb_queued()?;
        }
        Ok(result)
    }

    /// The choice that was made in the pane, or else what a hook decided.
    fn consult(&mut self, dialog: Dialog, tool: &Value) -> Result<(Option<usize>, Value)> {
        self.session.report("waiting")?;
        self.screen.draw(&self.editor, Some(&dialog), true)?;
        self.request = Some((tool["tool_use_id"].to_string(), None));
        self.hook("PermissionRequest", tool.clone());
        let choice = self.ask(dialog)?;
        self.session.report("busy")?;
        Ok((
            choice,
            self.request.take().and_then(|it| it.1).unwrap_or_default(),
        ))
    }

    fn execute(&mut self, command: &str) -> Result<Option<String>> {
        let mut file = tempfile::tempfile()?;
        let mut child = shell(command)
            .stdout(file.try_clone()?)
            .stderr(file.try_clone()?)
            .spawn()?;
        let finished = self.wait_until(|| !matches!(child.try_wait(), Ok(None)));
        child.kill().ok();
        child.wait()?;
        let mut output = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut output)?;
        Ok(finished?.then(|| String::from_utf8_lossy(&output).into_owned()))
    }

    /// A prompt typed during a tool call joins the turn, and gets no record of its own.
    fn absorb_queued(&mut self) -> Result<()> {
        while let Some(Work::Typed { text, .. }) = self
            .due
            .pop_front_if(|work| matches!(work, Work::Typed { .. }))
        {
            self.take(&text, false)?;
            let attachment = json!({"type": "queued_command", "prompt": text, "humanTurn": true,
                "source_uuid": session::uuid(), "commandMode": "prompt", "origin": {"kind": "human"}});
            self.session
                .append(json!({"type": "attachment", "attachment": attachment}))?;
        }
        Ok(())
    }
}

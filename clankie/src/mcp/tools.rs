//! The tools, and their parameters.

use clankie_core::model::{Name, split_host};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use super::invocation::{Checked, Invocation, Time};

/// As they are listed, which is the order in which a captain comes to need them.
pub const ORDER: [&str; 19] = [
    "roster",
    "hire",
    "send",
    "wait",
    "thread",
    "peek",
    "move",
    "close",
    "watch",
    "diff",
    "run",
    "interrupt",
    "cancel",
    "resume",
    "retry",
    "digest",
    "usage",
    "search",
    "events",
];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Roster {
    /// One short record for each agent, which is usually enough
    brief: Option<bool>,
    /// Leave out the closed
    live: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Seat {
    /// The agent's name, seat id or pane id
    pub name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Hire {
    /// Up to 32 of a-z, 0-9, _ and -, starting with a letter; NAME@HOST for another machine
    name: String,
    #[schemars(description = crate::cli::harness_help())]
    harness: Option<String>,
    /// Where it works; by default your own directory
    dir: Option<String>,
    /// Its first message
    brief: Option<String>,
    /// The model that it should use
    model: Option<String>,
    /// A branch to work on, in a git worktree of its own
    worktree: Option<String>,
    /// What that branch starts from
    base: Option<String>,
    /// One of the owner's profiles
    profile: Option<String>,
    /// An agent, with a copy of whose conversation it starts
    from: Option<String>,
    #[schemars(description = crate::cli::lane_help())]
    lane: Option<String>,
    /// Wait for the answer, in `message.reply`
    wait: Option<bool>,
    /// Seconds to wait; the work goes on after
    #[schemars(with = "Option<f64>")]
    timeout: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Message {
    /// The agent's name, seat id or pane id; or several, with commas between
    name: String,
    /// The message
    text: String,
    /// Put it into the running turn, to correct the agent at once
    now: Option<bool>,
    /// Files or images to give it
    attach: Option<Vec<String>>,
    /// Hold it for an agent that is blocked or lost, instead of failing
    queue: Option<bool>,
    /// A key of your own: a repeat with it returns the first message
    id: Option<String>,
    /// Wait for the answer, in `message.reply`
    wait: Option<bool>,
    /// Seconds to wait; the work goes on after
    #[schemars(with = "Option<f64>")]
    timeout: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    /// Agents' names, or message ids such as msg_12
    targets: Vec<String>,
    /// Return when the first has settled
    any: Option<bool>,
    /// Also wait for background work, and for the agents that they watch
    crew: Option<bool>,
    /// Go on waiting through a usage limit with a known reset
    through_limits: Option<bool>,
    /// Seconds to wait; the work goes on after
    #[schemars(with = "Option<f64>")]
    timeout: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Thread {
    /// The agent's name, seat id or pane id
    name: String,
    /// How many entries; 200 by default
    limit: Option<i64>,
    /// Only entries older than the one with this id
    before: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Peek {
    /// The agent's name, seat id or pane id
    name: String,
    /// The last so many lines, history included
    lines: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Move {
    /// Another machine to move it to, or `local`
    host: Option<String>,
    /// The agent's name, seat id or pane id
    name: String,
    /// Where it works from now on
    dir: String,
    /// The owner accepts that it forgets; without this, only checks
    yes: Option<bool>,
    /// Brief it from the end of its thread
    recap: Option<bool>,
    /// Resume its conversation there, so that it forgets nothing
    keep_conversation: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Close {
    /// The agent's name, seat id or pane id; or several, with commas between
    name: String,
    /// Also remove its worktree and branch, unless work would be lost
    remove: Option<bool>,
}

#[tool_router(vis = "pub")]
impl Server {
    /// List the agents: their status, directory and stance, and who hired whom.
    #[tool(annotations(read_only_hint = true))]
    async fn roster(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Roster>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("roster")
                .switch("brief", it.brief)
                .switch("live", it.live)
        }))
        .await
    }

    /// Start a coding agent in a directory. It knows only what its brief says.
    #[tool(annotations(read_only_hint = false))]
    async fn hire(&self, Parameters(Checked(given)): Parameters<Checked<Hire>>) -> CallToolResult {
        self.run(given.and_then(|it| {
            let mut call = Invocation::of("hire")
                .option("harness", it.harness)
                .option("dir", it.dir)
                .option("model", it.model)
                .option("worktree", it.worktree)
                .option("lane", it.lane)
                .option("base", it.base)
                .option("profile", it.profile)
                .option("from", it.from)
                .switch("wait", it.wait)
                .option("timeout", it.timeout)
                .option("brief", it.brief.as_ref().map(|_| "-"))
                .input(it.brief.unwrap_or_default());
            // After `--` come the harness's arguments, which are not an agent's to give.
            Name::parse(split_host(&it.name).map_or(&it.name, |it| it.0))?;
            call.words.push(it.name);
            Ok(call)
        }))
        .await
    }

    /// Message an agent. If it is working, the message waits its turn.
    #[tool(annotations(read_only_hint = false))]
    async fn send(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Message>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            let files = it.attach.into_iter().flatten();
            files
                .fold(Invocation::of("send"), |call, file| {
                    call.option("attach", Some(file))
                })
                .switch("now", it.now)
                .switch("queue", it.queue)
                .option("id", it.id)
                .switch("wait", it.wait)
                .option("timeout", it.timeout)
                .operands([it.name, "-".into()])
                .input(it.text)
        }))
        .await
    }

    /// Wait for messages to be answered, or for agents to finish all that they have.
    #[tool(annotations(read_only_hint = true))]
    async fn wait(&self, Parameters(Checked(given)): Parameters<Checked<Wait>>) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("wait")
                .switch("any", it.any)
                .switch("crew", it.crew)
                .switch("through-limits", it.through_limits)
                .option("timeout", it.timeout)
                .operands(it.targets)
        }))
        .await
    }

    /// Read the end of an agent's conversation.
    #[tool(annotations(read_only_hint = true))]
    async fn thread(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Thread>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("thread")
                .switch("keep-unread", Some(true))
                .option("limit", it.limit)
                .option("before", it.before)
                .operands([it.name])
        }))
        .await
    }

    /// Read an agent's screen.
    #[tool(annotations(read_only_hint = true))]
    async fn peek(&self, Parameters(Checked(given)): Parameters<Checked<Peek>>) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("peek")
                .option("lines", it.lines)
                .operands([it.name])
        }))
        .await
    }

    /// Restart an agent in another directory. It keeps its name, thread and queue, and forgets its
    /// conversation unless that is kept.
    #[tool(name = "move", annotations(read_only_hint = false))]
    async fn relocate(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Move>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("move")
                .switch("yes", it.yes)
                .switch("recap", it.recap)
                .option("host", it.host)
                .switch("keep-conversation", it.keep_conversation)
                .operands([it.name, it.dir])
        }))
        .await
    }

    /// End an agent and cancel its queue. Its thread and its files stay.
    #[tool(annotations(read_only_hint = false))]
    async fn close(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Close>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("close")
                .switch("remove", it.remove)
                .operands([it.name])
        }))
        .await
    }

    /// Be sent one message, with the answer, when an agent finishes, blocks or dies. End your turn
    /// after calling this.
    #[tool(annotations(read_only_hint = false))]
    async fn watch(&self, Parameters(Checked(given)): Parameters<Checked<Seat>>) -> CallToolResult {
        self.run(given.map(|it| Invocation::of("watch").operands([it.name])))
            .await
    }
}

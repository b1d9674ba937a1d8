//! The tools that review and correct a crew's work.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use super::invocation::{Checked, Invocation, Time};
use super::tools::Seat;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Diff {
    /// The agent's name
    name: String,
    /// Only the files, and their counts
    stat: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Run {
    /// The task
    text: String,
    #[schemars(description = crate::cli::harness_help())]
    harness: Option<String>,
    /// Where it works; by default your own directory
    dir: Option<String>,
    /// Another machine to work on
    host: Option<String>,
    /// A branch to work on, in a git worktree of its own
    worktree: Option<String>,
    /// Afterwards remove that worktree, if it holds no work
    rm: Option<bool>,
    /// Seconds to wait; the work goes on after
    #[schemars(with = "Option<f64>")]
    timeout: Option<Time>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Cancel {
    /// Its id, such as msg_12
    message: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resume {
    /// The agent's name
    name: String,
    /// Go on in this directory instead
    dir: Option<String>,
    /// Carry on a turn that was cut off, before the queue
    #[serde(rename = "continue")]
    carry_on: Option<bool>,
}

#[tool_router(router = leading_tools, vis = "pub")]
impl Server {
    /// Read all that an agent has changed in git, committed or not.
    #[tool(annotations(read_only_hint = true))]
    async fn diff(&self, Parameters(Checked(given)): Parameters<Checked<Diff>>) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("diff")
                .switch("stat", it.stat)
                .operands([it.name])
        }))
        .await
    }

    /// Hire an agent for one task, wait for its answer in `message.reply`, and close it.
    #[tool(name = "run", annotations(read_only_hint = false))]
    async fn run_once(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Run>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            let call = Invocation::of("run")
                .option("harness", it.harness)
                .option("dir", it.dir)
                .option("worktree", it.worktree)
                .option("host", it.host);
            let mut call = call
                .switch("rm", it.rm)
                .option("timeout", it.timeout)
                .input(it.text);
            // After `--` come the harness's arguments.
            call.words.push("-".into());
            call
        }))
        .await
    }

    /// Stop an agent's turn. Its next queued message then goes out.
    #[tool(annotations(read_only_hint = false))]
    async fn interrupt(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Seat>>,
    ) -> CallToolResult {
        self.run(given.map(|it| Invocation::of("interrupt").operands([it.name])))
            .await
    }

    /// Take a queued message out of its queue.
    #[tool(annotations(read_only_hint = false))]
    async fn cancel(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Cancel>>,
    ) -> CallToolResult {
        self.run(given.map(|it| Invocation::of("cancel").operands([it.message])))
            .await
    }

    /// Seat an agent that was lost or closed again, with its conversation.
    #[tool(annotations(read_only_hint = false))]
    async fn resume(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Resume>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("resume")
                .option("dir", it.dir)
                .switch("continue", it.carry_on)
                .operands([it.name])
        }))
        .await
    }
}

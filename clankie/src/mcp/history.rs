//! The tools that look back, and the one that tries again.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use super::invocation::{Checked, Invocation};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Retry {
    /// A message id, or an agent's name
    target: String,
    /// Wait for the answer, in `message.reply`
    wait: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Since {
    /// Such as 8h, 22:00 or 2026-01-31; 24h by default
    since: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Usage {
    /// Only this agent's
    name: Option<String>,
    /// Such as 8h, 22:00 or 2026-01-31
    since: Option<String>,
    /// `seat`, the default, `model` or `day`
    by: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words that must all be there
    text: String,
    /// Only in this agent's thread
    seat: Option<String>,
    /// How many entries; 50 by default
    limit: Option<i64>,
}

#[tool_router(router = history_tools, vis = "pub")]
impl Server {
    /// Send a failed message again, or release a queue that a usage limit holds.
    #[tool(annotations(read_only_hint = false))]
    async fn retry(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Retry>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("retry")
                .switch("wait", it.wait)
                .operands([it.target])
        }))
        .await
    }

    /// What each agent has done lately, those who need the owner first.
    #[tool(annotations(read_only_hint = true))]
    async fn digest(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Since>>,
    ) -> CallToolResult {
        self.run(given.map(|it| Invocation::of("digest").option("since", it.since)))
            .await
    }

    /// The tokens that were used, and their cost where it is known.
    #[tool(annotations(read_only_hint = true))]
    async fn usage(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Usage>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("usage")
                .option("since", it.since)
                .option("by", it.by)
                .operands(it.name)
        }))
        .await
    }

    /// Find words in all agents' conversations.
    #[tool(annotations(read_only_hint = true))]
    async fn search(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Search>>,
    ) -> CallToolResult {
        self.run(given.map(|it| {
            Invocation::of("search")
                .option("seat", it.seat)
                .option("limit", it.limit)
                .operands([it.text])
        }))
        .await
    }

    /// List the answers, failures, limits and dialogs of late, oldest first.
    #[tool(annotations(read_only_hint = true))]
    async fn events(
        &self,
        Parameters(Checked(given)): Parameters<Checked<Since>>,
    ) -> CallToolResult {
        let since = |it: Since| it.since.or(Some("24h".into()));
        self.run(given.map(|it| {
            Invocation::of("events")
                .option("since", since(it))
                .switch("once", Some(true))
        }))
        .await
    }
}

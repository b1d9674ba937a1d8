//! `clankie mcp`: the fleet's tools over stdio.
//!
//! Each call runs `clankie --json`, so a tool's results and errors are the command's own, and a
//! call that is cancelled is a command that was interrupted: the work goes on.

mod history;
mod invocation;
mod leading;
mod stdio;
mod tools;

use std::path::PathBuf;
use std::process::Stdio;

use clankie_client::Client;
use clankie_core::failure::{Attempt, Result};
use clankie_local::presence::OwnPane;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ProgressToken, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use invocation::Invocation;

const PROGRESS_INTERVAL: std::time::Duration = std::time::Duration::from_secs(10);

struct Server {
    client: Client,
    program: PathBuf,
    version: &'static str,
}

/// Serves until the client closes stdin.
pub async fn serve(client: &Client, version: &'static str) -> Result<()> {
    let server = Server {
        client: client.clone(),
        program: clankie_local::paths::sibling("clankie")?,
        version,
    };
    let running = server.serve(stdio::open()).await;
    let ended = running.trying_to("speak MCP on stdin")?.waiting().await;
    ended.map(drop).trying_to("serve the tools")
}

impl Server {
    /// Only a pane of the fleet can be woken by a message.
    async fn is_in_fleet(&self) -> bool {
        let caller = self.client.caller.as_ref();
        if caller.is_none() || self.client.ensure().await.is_err() {
            return false;
        }
        let status = self.client.herdr().await;
        let fleet = status.ok().and_then(|status| status.active);
        fleet.is_some_and(|fleet| OwnPane::claim(caller, &fleet).is_some())
    }

    fn tools() -> rmcp::handler::server::tool::ToolRouter<Self> {
        Self::tool_router() + Self::history_tools() + Self::leading_tools()
    }

    async fn run(&self, invocation: Result<Invocation>) -> CallToolResult {
        let done = async { self.spawn(invocation?).await }.await;
        done.unwrap_or_else(|failure| CallToolResult::structured_error(json!(failure)))
    }

    async fn spawn(&self, Invocation { words, input }: Invocation) -> Result<CallToolResult> {
        let mut child = tokio::process::Command::new(&self.program)
            .arg("--json")
            .args(words)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .trying_to("run clankie")?;
        if let Some(mut stdin) = child.stdin.take() {
            // The command stops reading a text that is too large, and says so.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        let output = child.wait_with_output().await.trying_to("run clankie")?;
        let result = serde_json::from_slice(&output.stdout).trying_to("read clankie's result")?;
        Ok(match output.status.success() {
            true => CallToolResult::structured(result),
            false => CallToolResult::structured_error(result),
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("clankie", self.version))
            .with_instructions(
                "Leads a fleet of coding agents. A failure has a `reason`, a `detail` and a `fix`.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let in_fleet = self.is_in_fleet().await;
        let mut tools = Self::tools().list_all();
        tools.retain(|it| in_fleet || it.name != "watch");
        tools.sort_by_key(|it| tools::ORDER.iter().position(|name| *name == it.name));
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (router, cancellation) = (Self::tools(), context.ct.clone());
        let alive = show_life(context.peer.clone(), context.meta.get_progress_token());
        tokio::select! {
            done = router.call(ToolCallContext::new(self, request, context)) => done,
            _ = cancellation.run_until_cancelled(alive) => {
                Err(ErrorData::internal_error("cancelled", None))
            }
        }
    }
}

/// Claude ends a call that is silent for 30 minutes, and a `wait` may be. This never returns.
async fn show_life(client: Peer<RoleServer>, token: Option<ProgressToken>) {
    for count in 1.. {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        if let Some(token) = token.clone() {
            let _ = client
                .notify_progress(ProgressNotificationParam::new(token, f64::from(count)))
                .await;
        }
    }
}

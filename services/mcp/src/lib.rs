//! The tools for coding agents, over the Model Context Protocol: on stdio, and as streamable HTTP.
//!
//! Invariant: a tool only translates, and the engine decides. No call leaves state behind, so any
//! replica can answer the next, in either generation of the protocol.

mod catalog;
mod http;
mod output;
mod reports;
mod stdio;
mod workspace;

use blastline_engine::{Engine, Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

pub use self::http::http_service;
use self::workspace::Workspace;

/// As for a change that is posted to the API, since a tool may be given a patch.
const MAX_MESSAGE_BYTES: usize = 256 << 20;

const INSTRUCTIONS: &str = "Blastline holds a graph of this code, joined to production traces. Begin a task with \
    get_context. Before changing a definition, call get_blast_radius; afterwards, get_pr_impact and \
    get_affected_tests. A target is a name (Cart.add), path:LINE, a path, an endpoint (GET /users/{id}) or an id; \
    any path:LINE in an answer is one. An answer's last lines say what is not known: an empty list beside \
    such a line does not mean that a change is safe.";

#[derive(Clone)]
pub struct Tools {
    engine: Engine,
    /// On stdio, the repository that the agent works in. A server has none, and never indexes for a caller.
    workspace: Option<Workspace>,
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("blastline", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(catalog::tools().to_vec()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        catalog::tools().iter().find(|tool| tool.name == name).cloned()
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer = Box::pin(self.call(&request.name, request.arguments.unwrap_or_default()));
        match context.ct.run_until_cancelled(answer).await {
            Some(Some(Ok(result))) => Ok(result.into()),
            Some(Some(Err(error))) => Ok(output::failure(&error, self.workspace.is_some()).into()),
            Some(None) => {
                let names = Vec::from_iter(catalog::tools().iter().map(|tool| &*tool.name)).join(", ");
                Err(ErrorData::invalid_params(
                    format!("unknown tool `{}`; there are {names}", request.name),
                    None,
                ))
            }
            None => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }
}

/// Answers on standard input and output until the client leaves, and meanwhile keeps the index of
/// the engine's root current.
pub async fn serve_stdio(engine: Engine) -> Result<()> {
    let (workspace, upkeep) = Workspace::open(engine.clone());
    let serving = async {
        match (Tools { engine, workspace: Some(workspace) }).serve(stdio::transport()).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::Failed(format!("the client does not speak MCP: {cause}"))),
        }
    };
    let outcome = serving.await;
    upkeep.abort();
    _ = upkeep.await;
    outcome
}

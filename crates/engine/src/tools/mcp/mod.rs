//! A thread's MCP servers: which they are, and when they start. Their tools are in the modules below.

mod call;
mod offer;
mod permit;
mod resources;
mod result;
mod search;

use std::collections::HashSet;

use mcp::{Server, Servers};
use model::Call;
use protocol::{McpServer, McpStatusListResponse, McpTransport};
use text::Secrets;

use self::offer::Function;
use super::Outcome;
use crate::Error;
use crate::error::Stop;
use crate::setup::Setup;
use crate::thread::Thread;

#[derive(Default)]
pub(crate) struct Mcp {
    pub servers: Servers,
    /// Every tool, listed or not, as of the latest message from the user.
    functions: Vec<Function>,
    /// The servers whose failure to start has been told.
    reported: HashSet<String>,
}

impl Setup {
    /// The one list of the thread's servers. Of two with the same name, the first counts.
    pub(crate) fn mcp_servers(&self) -> Vec<McpServer> {
        let mut servers = self.catalog.servers(&self.config.mcp_servers);
        let mut names = HashSet::new();
        servers.retain(|server| names.insert(server.name.clone()));
        servers
    }
}

impl Mcp {
    /// Starts every server, and waits only for those that are required.
    pub(crate) async fn open(setup: &Setup, secrets: &Secrets) -> Result<Self, Error> {
        let mut mcp = Self::default();
        mcp.configure(setup, secrets);
        mcp.servers.settle(|server| server.required).await;
        let Some(message) = mcp.servers.iter().filter(|server| server.spec().required).find_map(failure) else {
            return Ok(mcp);
        };
        mcp.servers.close().await;
        Err(Error::Refused(message))
    }

    fn configure(&mut self, setup: &Setup, secrets: &Secrets) {
        let mut wanted = setup.mcp_servers();
        for server in &mut wanted {
            config::mcp_secrets(server, &setup.sources).iter().for_each(|value| secrets.add(value));
            let Some(McpTransport::Stdio(program)) = &mut server.transport else { continue };
            let is_secret = |name: &str| executor::is_secret(name, &setup.config.environment);
            program.env.iter().filter(|(name, _)| is_secret(name)).for_each(|(_, value)| secrets.add(value));
            // Servers run on this machine, even if the workspace is on another.
            if program.cwd.is_none() && setup.settings.executor.is_none() {
                program.cwd = Some(setup.settings.cwd.clone());
            }
        }
        self.servers.configure(wanted, &setup.sources.environment, secrets);
    }

    pub(crate) fn status(&self) -> McpStatusListResponse {
        McpStatusListResponse { data: self.servers.iter().map(Server::status).collect() }
    }
}

fn failure(server: &Server) -> Option<String> {
    let (name, why) = (&server.spec().name, server.failure()?);
    let kind = if server.spec().required { "required " } else { "" };
    Some(format!("the {kind}MCP server {name:?} did not start: {why}"))
}

impl Thread {
    /// Follows the configuration, and waits until each server has said what it offers or has failed.
    pub(crate) async fn settle_mcp(&mut self) -> Result<(), Stop> {
        self.mcp.configure(&self.setup, &self.secrets);
        let settled = self.mcp.servers.settle(|_| true);
        self.attend(settled).await?;
        for server in self.mcp.servers.iter() {
            if let Some(message) = failure(server).filter(|_| self.mcp.reported.insert(server.spec().name.clone())) {
                self.log.warn(message);
            }
        }
        self.name_mcp_tools();
        Ok(())
    }

    /// None if the name has nothing to do with MCP.
    pub(super) async fn call_mcp(&mut self, call: &Call) -> Option<Outcome> {
        let is_offered = self.offered().any(|name| name == call.name);
        Some(match call.name.as_str() {
            search::SEARCH if is_offered => self.search_mcp_tools(call),
            search::CALL if is_offered => self.call_found_tool(call).await,
            name if is_offered && resources::is_tool(name) => self.use_resources(call).await,
            name if name.starts_with("mcp__") => match super::arguments::parse(call) {
                Ok(arguments) => self.call_mcp_tool(&call.id, name, arguments).await,
                Err(why) => Err(why),
            },
            _ => return None,
        })
    }
}

//! A thread's MCP servers: which they are, and when they start. Their tools are in the modules below.

mod call;
mod offer;
mod permit;
mod resources;
mod result;
mod search;

use std::collections::{HashSet, VecDeque};
use std::pin::pin;
use std::time::Duration;

use mcp::{Server, Servers};
use model::Call;
use protocol::{McpServer, McpState, McpStatusListResponse, McpTransport};
use text::Secrets;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

use self::offer::Function;
use super::Outcome;
use crate::error::Stop;
use crate::thread::Thread;
use crate::thread::setup::Setup;
use crate::{Error, Order};

/// How long servers may hold up a turn before the user is told why.
const SILENT_WAIT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Mcp {
    pub servers: Servers,
    /// Every tool, listed or not, as of the latest message from the user.
    functions: Vec<Function>,
    warned: HashSet<String>,
    is_listing_refused: bool,
}

impl Setup {
    /// The one list of the thread's servers. Of two with the same name, the first counts.
    pub(crate) fn mcp_servers(&self) -> Vec<McpServer> {
        self.catalog.servers(&self.config.mcp_servers)
    }
}

impl Mcp {
    /// Starts every server, and waits for those that are required, unless the client leaves. Also returns the orders
    /// that came meanwhile.
    pub(crate) async fn open(
        setup: &Setup,
        secrets: &Secrets,
        inbox: &mut UnboundedReceiver<Order>,
    ) -> Result<(Self, VecDeque<Order>), Error> {
        let (mut mcp, mut orders) = (Self::default(), VecDeque::new());
        mcp.configure(setup, secrets);
        let departure = async {
            while let Some(order) = inbox.recv().await {
                orders.push_back(order);
            }
        };
        let problem = tokio::select! {
            biased;
            () = mcp.servers.settle(|server| server.required) => {
                mcp.servers.iter().filter(|server| server.spec().required).find_map(failure)
            }
            () = departure => Some("the thread was closed while its MCP servers were starting".into()),
        };
        let Some(message) = problem else { return Ok((mcp, orders)) };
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

/// A slip here would leave on a tool that was meant to be off.
fn misnamed(server: &Server) -> Option<String> {
    let (name, tools) = (&server.spec().name, server.catalog().misnamed.join(", "));
    let advice = "Spell each as the server does, without `mcp__`";
    (!tools.is_empty())
        .then(|| format!("the MCP server {name:?} lacks tools that its settings name: {tools}. {advice}"))
}

impl Thread {
    /// Follows the configuration, and waits until each server has said what it offers or has failed.
    pub(crate) async fn settle_mcp(&mut self) -> Result<(), Stop> {
        // A review is offered none of their tools.
        if self.is_reviewing() {
            return Ok(());
        }
        self.mcp.configure(&self.setup, &self.secrets);
        let mut settled = pin!(self.mcp.servers.settle(|_| true));
        if self.attend(timeout(SILENT_WAIT, &mut settled)).await?.is_err() {
            for server in self.mcp.servers.iter().filter(|it| it.status().runtime_status == McpState::Starting) {
                let (name, limit) = (&server.spec().name, server.spec().startup_timeout.as_secs_f64());
                self.log.warn(format!("waiting for the MCP server {name:?}, whose `startup_timeout_sec` is {limit}"));
            }
            self.attend(settled).await?;
        }
        for server in self.mcp.servers.iter() {
            for warning in failure(server).into_iter().chain(misnamed(server)) {
                if self.mcp.warned.insert(warning.clone()) {
                    self.log.warn(warning);
                }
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

//! Whether a tool may be called. Servers run outside the sandbox, so this is all that stands before them.

use protocol::{
    Concern, Elicitation, ElicitationMode, McpApproval, McpCallApproval, McpQuestion, Persistence, ServerRequest,
};
use serde_json::{Map, Value, json};

use crate::thread::Thread;

pub(super) struct Wish<'a> {
    pub item_id: &'a str,
    pub server: &'a str,
    pub tool: &'a str,
    pub arguments: &'a Map<String, Value>,
}

impl Thread {
    /// A refusal is told to the client.
    pub(super) async fn permit_mcp_call(&mut self, wish: Wish<'_>) -> Result<(), String> {
        let Wish { item_id, server: server_name, tool: tool_name, arguments } = wish;
        let server = self.mcp.servers.iter().find(|server| server.spec().name == server_name);
        let found = server.and_then(|it| Some((it.spec(), it.catalog().tools.iter().find(|it| it.name == tool_name)?)));
        let (spec, tool) = found.ok_or("its server does not offer it any more")?;
        let is_allowed = match spec.tool_approvals.get(tool_name).unwrap_or(&spec.approval) {
            McpApproval::Auto => tool.is_harmless() || self.has_full_access(),
            McpApproval::Prompt => false,
            McpApproval::Writes => tool.is_read_only(),
            McpApproval::Approve => true,
        };
        let grant = (server_name.to_owned(), tool_name.to_owned());
        if is_allowed || self.grants.mcp_tools.contains(&grant) {
            return Ok(());
        }
        let question = McpQuestion {
            message: format!("Allow the MCP server {server_name} to run its tool {tool_name}?"),
            mode: ElicitationMode::Form { requested_schema: json!({"type": "object", "properties": {}}) },
        };
        let approval = Some(McpCallApproval {
            persist: Persistence::Session,
            item_id: item_id.into(),
            tool_name: tool_name.into(),
            tool_description: tool.description().into(),
            tool_params: arguments.clone(),
        });
        let request = Elicitation { scope: self.scope.clone(), server_name: server_name.into(), question, approval };
        let approver = self.approver(Concern::Elicitation);
        let ruling = self.outlast(approver.ask(ServerRequest::Elicitation(request), None)).await;
        if let Err(why) = self.heed(&ruling) {
            let why = format!("The tool {tool_name} of {server_name} needs approval, and {why}.");
            self.log.refused(&self.scope, item_id, why.clone(), remedy(server_name, tool_name));
            return Err(why);
        }
        self.grants.mcp_tools.extend(ruling.is_for_thread().then_some(grant));
        Ok(())
    }
}

fn remedy(server: &str, tool: &str) -> String {
    let is_bare = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let key = |name: &str| if is_bare(name) { name.to_owned() } else { json!(name).to_string() };
    let setting = format!("mcp_servers.{}.tools.{}.approval_mode=approve", key(server), key(tool));
    match shlex::try_quote(&setting) {
        Ok(quoted) if !is_bare(server) || !is_bare(tool) => format!("-c {quoted}"),
        _ => format!("-c {setting}"),
    }
}

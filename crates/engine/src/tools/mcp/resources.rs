//! Listing and reading resources, which needs no approval.

use model::{Call, Tool};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::call::Request;
use crate::thread::Thread;
use crate::tools::{Outcome, arguments, tool};

/// Each tool's name, MCP's method, its description, and the argument that it has beside `server`.
const TOOLS: [(&str, &str, &str, &str); 3] = [
    ("list_mcp_resources", "resources/list", "Lists an MCP server's resources.", "cursor"),
    ("list_mcp_resource_templates", "resources/templates/list", "Lists an MCP server's URI templates.", "cursor"),
    ("read_mcp_resource", "resources/read", "Reads a resource of an MCP server.", "uri"),
];

#[derive(Deserialize)]
struct Arguments {
    #[serde(default, deserialize_with = "arguments::word")]
    server: Option<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

pub(super) fn is_tool(name: &str) -> bool {
    TOOLS.iter().any(|(known, ..)| *known == name)
}

pub(super) fn tools() -> [Tool; 3] {
    TOOLS.map(|(name, _, description, argument)| {
        let required: &[_] = if argument == "uri" { &["server", "uri"] } else { &[] };
        tool(name, description, json!({"server": {"type": "string"}, argument: {"type": "string"}}), required)
    })
}

impl Thread {
    pub(super) async fn use_resources(&mut self, call: &Call) -> Outcome {
        let Arguments { server, rest: mut params } = arguments::parse(call)?;
        let (tool, method, _, argument) = TOOLS.into_iter().find(|(name, ..)| *name == call.name).unwrap_or(TOOLS[0]);
        params.retain(|key, value| key == argument && value.as_str().is_some_and(|value| !value.is_empty()));
        let servers = self.mcp.servers.iter().filter(|server| server.catalog().has_resources);
        let known: Vec<_> = servers.map(|server| server.spec().name.clone()).collect();
        // The model may know a server only as its tools' names spell it.
        let is_meant = |name: &&String| server.as_ref().is_none_or(|it| it == *name || *it == name.replace('-', "_"));
        let server = match known.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            _ if known.is_empty() => return Err("no MCP server has resources now".into()),
            _ => {
                server.filter(|it| known.contains(it)).ok_or(format!("`server` must be one of {}", known.join(", ")))?
            }
        };
        let id = self.start_mcp_item(&call.id, &server, tool, params.clone());
        self.ask_mcp_server(&id, Request { server, method, params: params.into() }).await
    }
}

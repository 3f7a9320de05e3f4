//! MCP servers: how one is described, and what a client sees of them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Decision, ItemStatus, Scope};

/// A server as the configuration or a plugin describes it. Not `Debug`, because it can hold keys.
#[derive(Clone, PartialEq)]
pub struct McpServer {
    pub name: String,
    /// None in a table that only adjusts a plugin's server of the same name.
    pub transport: Option<McpTransport>,
    pub enabled: bool,
    /// A thread does not open without it.
    pub required: bool,
    pub startup_timeout: Duration,
    pub tool_timeout: Duration,
    /// All, if there is no list.
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
    pub approval: McpApproval,
    /// By the tool's own name.
    pub tool_approvals: BTreeMap<String, McpApproval>,
}

impl McpServer {
    /// With every default.
    pub fn new(name: String, transport: Option<McpTransport>) -> Self {
        Self {
            name,
            transport,
            enabled: true,
            required: false,
            startup_timeout: Duration::from_secs(30),
            tool_timeout: Duration::from_secs(300),
            enabled_tools: None,
            disabled_tools: Vec::new(),
            approval: McpApproval::Auto,
            tool_approvals: BTreeMap::new(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum McpTransport {
    Stdio(McpProgram),
    Http(McpEndpoint),
}

#[derive(Clone, Default, PartialEq)]
pub struct McpProgram {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The agent's own variables that it gets, beyond the basic ones.
    pub env_vars: Vec<String>,
    /// The thread's working directory, if there is none.
    pub cwd: Option<PathBuf>,
}

#[derive(Clone, Default, PartialEq)]
pub struct McpEndpoint {
    pub url: String,
    pub bearer_token_env_var: Option<String>,
    pub http_headers: BTreeMap<String, String>,
    /// Each header with the variable that holds its value.
    pub env_http_headers: BTreeMap<String, String>,
}

/// Which calls need approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum McpApproval {
    /// Those that their server does not mark as harmless, unless there is no sandbox anyway.
    #[default]
    Auto,
    /// All.
    Prompt,
    /// Those that their server does not mark as read-only.
    Writes,
    /// None.
    Approve,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpToolCall {
    pub server: String,
    /// As its server spells it.
    pub tool: String,
    pub arguments: Value,
    /// Never `declined`, which Codex's clients cannot read here: a refused call has failed.
    pub status: ItemStatus,
    pub result: Option<McpResult>,
    /// Why there is no result.
    pub error: Option<McpError>,
    pub duration_ms: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct McpResult {
    /// MCP's content blocks.
    pub content: Vec<Value>,
    pub structured_content: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct McpError {
    pub message: String,
}

/// A server's question, or ours whether a tool may be called, which has an empty form and `_meta`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Elicitation {
    #[serde(flatten)]
    pub scope: Scope,
    pub server_name: String,
    #[serde(flatten)]
    pub question: McpQuestion,
    #[serde(rename = "_meta")]
    pub approval: Option<McpCallApproval>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct McpQuestion {
    pub message: String,
    #[serde(flatten)]
    pub mode: ElicitationMode,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "codex_approval_kind", rename = "mcp_tool_call")]
pub struct McpCallApproval {
    /// How long the answer may choose to last.
    pub persist: Persistence,
    /// Ours, like the next.
    pub item_id: String,
    pub tool_name: String,
    pub tool_description: String,
    pub tool_params: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Persistence {
    Session,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "mode", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ElicitationMode {
    Form { requested_schema: Value },
    Url { url: String, elicitation_id: String },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ElicitationAnswer {
    pub action: ElicitationAction,
    pub content: Option<Value>,
    /// In an approval, `{"persist": "session"}` approves the tool for as long as the thread is open.
    #[serde(rename = "_meta")]
    pub meta: Option<Value>,
}

impl ElicitationAnswer {
    /// What it means as the answer to an approval.
    pub fn decision(&self) -> Decision {
        match self.action {
            ElicitationAction::Accept if self.meta.as_ref().is_some_and(|meta| meta["persist"].is_string()) => {
                Decision::AcceptForSession
            }
            ElicitationAction::Accept => Decision::Accept,
            ElicitationAction::Decline => Decision::Decline,
            ElicitationAction::Cancel => Decision::Cancel,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ElicitationAction {
    Accept,
    #[default]
    Decline,
    Cancel,
}

/// The answer comes at once, so a server may still be starting.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpStatusListParams {
    pub thread_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct McpStatusListResponse {
    pub data: Vec<McpServerStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct McpServerStatus {
    pub name: String,
    pub runtime_status: McpState,
    pub auth_status: McpAuth,
    /// MCP's definition of each, by its own name.
    pub tools: Map<String, Value>,
    /// Why it has failed.
    pub tools_error: Option<String>,
    /// Always empty, like the next: resources are listed only when the model asks.
    pub resources: Vec<Value>,
    pub resource_templates: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum McpState {
    Starting,
    Connected,
    Failed,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum McpAuth {
    Unsupported,
    BearerToken,
}

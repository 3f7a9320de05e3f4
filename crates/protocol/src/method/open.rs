//! Starting, resuming and forking a thread.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ApprovalPolicy, DynamicTool, Reviewer, SandboxMode, SandboxPolicy, Thread};

/// What is not given comes from the thread's past if it has one, and else from the configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ThreadStartParams {
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub model_provider: Option<String>,
    pub sandbox: Option<SandboxMode>,
    pub approval_policy: Option<ApprovalPolicy>,
    pub approvals_reviewer: Option<Reviewer>,
    /// Configuration overrides, by dotted key.
    pub config: Option<Map<String, Value>>,
    pub base_instructions: Option<String>,
    pub developer_instructions: Option<String>,
    pub dynamic_tools: Option<Vec<DynamicTool>>,
    pub ephemeral: Option<bool>,
    /// Ours: writable folders, added to those of the configuration.
    pub additional_directories: Vec<PathBuf>,
    /// Ours: hosts that commands may reach, added to those of the configuration.
    pub additional_hosts: Vec<String>,
    /// Ours: paths that the model must not change.
    pub protected_paths: Vec<PathBuf>,
    /// Ours: variables that commands get although their names look secret.
    pub pass_env: Vec<String>,
    /// Ours: refuse a `cwd` outside a git repository. The server checks, since only its executor sees the workspace.
    pub require_git_repository: bool,
    /// Ours: start no MCP server, not even a required one, until a turn offers its tools. A review never does.
    pub defer_mcp_servers: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadResumeParams {
    pub thread_id: String,
    pub exclude_turns: Option<bool>,
    /// Ours: if there is no such thread, start one under this id, which must be a UUID.
    #[serde(default)]
    pub or_start: bool,
    #[serde(flatten)]
    pub settings: ThreadStartParams,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadForkParams {
    pub thread_id: String,
    /// The last turn to keep.
    pub last_turn_id: Option<String>,
    pub exclude_turns: Option<bool>,
    #[serde(flatten)]
    pub settings: ThreadStartParams,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadOpened {
    pub thread: Thread,
    pub model: String,
    pub model_provider: String,
    pub cwd: PathBuf,
    pub approval_policy: ApprovalPolicy,
    pub approvals_reviewer: Reviewer,
    pub sandbox: SandboxPolicy,
    pub reasoning_effort: Option<String>,
    pub instruction_sources: Vec<PathBuf>,
    /// Ours: the configuration asks that reasoning not be shown to a person.
    #[serde(default)]
    pub hide_reasoning: bool,
    /// Ours: as of the latest model request, if there has been one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_usage: Option<crate::TokenUsage>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadUnsubscribeResponse {
    pub status: UnsubscribeStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum UnsubscribeStatus {
    Unsubscribed,
    NotSubscribed,
    NotLoaded,
}

//! The things that happen in a turn. Each starts once and completes once.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ContentItem, UserInput, WebSearch};

/// How the id of a run of `--verify` begins.
pub const VERIFY_ITEM: &str = "verify";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: String,
    #[serde(flatten)]
    pub detail: Detail,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Detail {
    UserMessage {
        content: Vec<UserInput>,
    },
    AgentMessage(AgentMessage),
    Reasoning {
        summary: Vec<String>,
    },
    CommandExecution(CommandExecution),
    FileChange(FileChange),
    DynamicToolCall(DynamicToolCall),
    McpToolCall(crate::McpToolCall),
    ImageView {
        path: PathBuf,
    },
    WebSearch(WebSearch),
    /// `review` says what is reviewed.
    EnteredReviewMode {
        review: String,
    },
    /// `review` is the report as text. `report` is ours, and is absent if the review did not finish.
    ExitedReviewMode {
        review: String,
        report: Option<Box<crate::Report>>,
    },
    ContextCompaction {},
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AgentMessage {
    pub text: String,
    pub phase: Option<Phase>,
    /// Ours: the stream broke off, so this text is no answer and a later message takes its place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Commentary,
    FinalAnswer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemStatus {
    InProgress,
    Completed,
    Failed,
    Declined,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandExecution {
    /// The whole command line, quoted for a shell.
    pub command: String,
    pub cwd: PathBuf,
    pub status: ItemStatus,
    pub command_actions: Vec<CommandAction>,
    pub aggregated_output: Option<String>,
    /// None if the command never started, and -1 if it was windlass that failed it.
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
    pub process_id: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum CommandAction {
    /// The script as the model wrote it.
    Unknown { command: String },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    pub status: ItemStatus,
    pub changes: Vec<PathChange>,
    /// Ours: why nothing was changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PathChange {
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// Unified hunks for an update, and the bare content for the other kinds.
    pub diff: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ChangeKind {
    Add,
    Delete,
    Update { move_path: Option<PathBuf> },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DynamicToolCall {
    pub namespace: Option<String>,
    pub tool: String,
    pub arguments: Value,
    pub status: ItemStatus,
    pub content_items: Option<Vec<ContentItem>>,
    pub success: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PlanStep {
    pub step: String,
    pub status: StepStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StepStatus {
    Pending,
    /// Models spell it in snake case.
    #[serde(alias = "in_progress")]
    InProgress,
    Completed,
}

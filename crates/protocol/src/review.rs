//! What a client is told when a model judges a request for approval in its place.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Scope;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AutoReview {
    #[serde(flatten)]
    pub scope: Scope,
    pub review_id: String,
    pub target_item_id: String,
    pub started_at_ms: i64,
    pub action: ReviewedAction,
    pub review: Finding,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ReviewedAction {
    Command {
        command: String,
        cwd: PathBuf,
        source: CommandSource,
    },
    ApplyPatch {
        cwd: PathBuf,
        files: Vec<PathBuf>,
    },
    #[serde(rename_all = "camelCase")]
    McpToolCall {
        server: String,
        tool_name: String,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CommandSource {
    UnifiedExec,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub status: FindingStatus,
    /// Why it was denied.
    pub rationale: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FindingStatus {
    InProgress,
    Approved,
    Denied,
    /// The turn or the command ended first.
    Aborted,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DecisionSource {
    Agent,
}

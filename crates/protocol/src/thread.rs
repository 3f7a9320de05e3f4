//! Threads, their turns, and what those cost.

use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Item;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub id: String,
    pub session_id: String,
    pub preview: String,
    pub ephemeral: bool,
    pub model_provider: String,
    pub created_at: i64,
    pub updated_at: i64,
    pub cwd: PathBuf,
    pub cli_version: String,
    pub project_id: Option<String>,
    pub source: Source,
    pub status: ThreadStatus,
    pub turns: Vec<Turn>,
    /// The journal.
    pub path: Option<PathBuf>,
    pub name: Option<String>,
    pub forked_from_id: Option<String>,
}

/// The front end that started a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Exec,
    Cli,
    #[default]
    AppServer,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ThreadStatus {
    NotLoaded,
    Idle,
    /// Idle, after a turn that failed.
    SystemError,
    Active {
        active_flags: Vec<Waiting>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Waiting {
    #[serde(rename = "waitingOnApproval")]
    OnApproval,
    #[serde(rename = "waitingOnUserInput")]
    OnUserInput,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub id: String,
    pub status: TurnStatus,
    pub items: Vec<Arc<Item>>,
    pub items_view: ItemsView,
    pub started_at: Option<i64>,
    pub completed_at: Option<i64>,
    pub duration_ms: Option<i64>,
    pub error: Option<TurnError>,
    /// Ours, like the next two, and known once the turn has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<TokenCounts>,
    /// In dollars, if the model has a price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changed_files: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    #[default]
    InProgress,
    Completed,
    Interrupted,
    Failed,
}

/// How many of its items a [`Turn`] carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemsView {
    #[default]
    NotLoaded,
    /// The messages alone, because all of them would be too large.
    Summary,
    Full,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnError {
    pub message: String,
    pub codex_error_info: ErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ErrorKind {
    ContextWindowExceeded,
    /// One of the turn's own limits.
    SessionBudgetExceeded,
    UsageLimitExceeded,
    RateLimitExceeded,
    Unauthorized,
    BadRequest,
    SandboxError,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenCounts {
    pub total_tokens: u64,
    /// The whole prompt, of which the two cache counts are parts.
    pub input_tokens: u64,
    pub cached_input_tokens: u64,
    pub cache_write_input_tokens: u64,
    pub output_tokens: u64,
    pub reasoning_output_tokens: u64,
}

impl TokenCounts {
    pub fn add(&mut self, more: Self) {
        for (sum, more) in [
            (&mut self.total_tokens, more.total_tokens),
            (&mut self.input_tokens, more.input_tokens),
            (&mut self.cached_input_tokens, more.cached_input_tokens),
            (&mut self.cache_write_input_tokens, more.cache_write_input_tokens),
            (&mut self.output_tokens, more.output_tokens),
            (&mut self.reasoning_output_tokens, more.reasoning_output_tokens),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    /// Of the whole thread.
    pub total: TokenCounts,
    /// Of the latest model request.
    pub last: TokenCounts,
    pub model_context_window: Option<u64>,
    /// Ours: the dollars that the latest request cost, if the model has a price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_cost: Option<f64>,
}

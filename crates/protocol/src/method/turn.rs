//! Giving a loaded thread work, and stopping it.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ApprovalPolicy, Reviewer, SandboxPolicy, Turn, UserInput};

/// During a turn, this joins that turn.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnStartParams {
    pub thread_id: String,
    pub input: Vec<UserInput>,
    /// A JSON Schema. The turn completes only with an answer that fits it.
    pub output_schema: Option<serde_json::Value>,
    #[serde(flatten)]
    pub overrides: Overrides,
    /// Ours.
    #[serde(default)]
    pub limits: Limits,
    /// Ours.
    pub verify: Option<Verify>,
    /// Ours: the thread may have been asked this before, and nothing since. It goes on with that work or, if that is
    /// done, replies with the completed turn and starts none.
    #[serde(default)]
    pub is_retry: bool,
}

/// They hold for later turns too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overrides {
    pub cwd: Option<PathBuf>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub summary: Option<String>,
    pub approval_policy: Option<ApprovalPolicy>,
    pub approvals_reviewer: Option<Reviewer>,
    pub sandbox_policy: Option<SandboxPolicy>,
    pub collaboration_mode: Option<CollaborationMode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CollaborationMode {
    pub mode: Mode,
    pub settings: ModeSettings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Default,
    /// The model explores and proposes, in a read-only sandbox.
    Plan,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModeSettings {
    pub model: String,
    pub reasoning_effort: Option<String>,
    pub developer_instructions: Option<String>,
}

/// A turn that reaches one fails with `sessionBudgetExceeded`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Limits {
    pub timeout_ms: Option<u64>,
    /// Requests to the model.
    pub max_steps: Option<u64>,
    pub max_tokens: Option<u64>,
    /// In dollars.
    pub max_cost: Option<f64>,
}

/// The turn completes only if this command passes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Verify {
    pub command: String,
    /// How often a failure goes back to the model: 3 unless given.
    pub retries: Option<u32>,
    /// For each run of the command: 10 minutes unless given.
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnStartResponse {
    pub turn: Turn,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSteerParams {
    pub thread_id: String,
    pub expected_turn_id: String,
    pub input: Vec<UserInput>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnSteerResponse {
    pub turn_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TurnInterruptParams {
    pub thread_id: String,
    pub turn_id: String,
}

/// Takes a turn and all later ones out of the history. Files stay as they are.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadRevertParams {
    pub thread_id: String,
    pub before_turn_id: String,
}

/// Ours: runs the user's own command, in the running turn or one of its own. The model is shown the result.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandRunParams {
    pub thread_id: String,
    pub command: String,
    /// Run it outside the sandbox.
    #[serde(default)]
    pub unconfined: bool,
    /// 10 minutes unless given.
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FilesListResponse {
    /// Relative to the thread's folder, and 100,000 at most.
    pub data: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProcessesListResponse {
    pub data: Vec<ProcessInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProcessInfo {
    pub process_id: String,
    pub item_id: String,
    pub command: String,
    pub cwd: PathBuf,
    /// The command itself has ended, and only jobs that it put in the background are left.
    pub has_ended: bool,
}

/// Ours: ends a thread's commands. The reply follows their `item/completed`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProcessesStopParams {
    pub thread_id: String,
    /// All of them unless given.
    pub process_id: Option<String>,
    /// Let them run on, unsupervised, and end only their items. This needs full access.
    #[serde(default)]
    pub leave_running: bool,
}

//! Requests from the client, each with its parameters and its result.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ApprovalPolicy, Reviewer, SandboxMode, SandboxPolicy, Thread, Turn, UserInput};

/// Ties the parameters of a request to its name and its result.
pub trait Method: Serialize + DeserializeOwned {
    const NAME: &str;
    type Response: Serialize + DeserializeOwned;
}

macro_rules! methods {
    ($($name:literal: $params:ty => $response:ty,)*) => {
        $(impl Method for $params {
            const NAME: &str = $name;
            type Response = $response;
        })*
    };
}

methods! {
    "thread/start": ThreadStartParams => ThreadOpened,
    "thread/unsubscribe": ThreadUnsubscribeParams => ThreadUnsubscribeResponse,
    "thread/processes/stop": ProcessesStopParams => Empty,
    "turn/start": TurnStartParams => TurnStartResponse,
    "turn/interrupt": TurnInterruptParams => Empty,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Empty {}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    pub ephemeral: Option<bool>,
    /// Ours: writable folders, added to those of the configuration.
    pub additional_directories: Vec<PathBuf>,
    /// Ours: hosts that commands may reach, added to those of the configuration.
    pub additional_hosts: Vec<String>,
    /// Ours: variables that commands get although their names look secret.
    pub pass_env: Vec<String>,
    /// Ours: refuse a `cwd` outside a git repository. The server checks, since only its executor sees the workspace.
    pub require_git_repository: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// Ours: the user does not want reasoning on the screen. Its events are sent all the same.
    #[serde(default)]
    pub hide_reasoning: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ThreadUnsubscribeParams {
    pub thread_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadUnsubscribeResponse {
    pub status: UnsubscribeStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum UnsubscribeStatus {
    Unsubscribed,
    NotSubscribed,
    NotLoaded,
}

/// Ours: ends every command of a thread that is still running. The reply follows their `item/completed`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ProcessesStopParams {
    pub thread_id: String,
    /// Let them run on, unsupervised, and end only their items. This needs full access.
    #[serde(default)]
    pub leave_running: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnStartParams {
    pub thread_id: String,
    pub input: Vec<UserInput>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnStartResponse {
    pub turn: Turn,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnInterruptParams {
    pub thread_id: String,
    pub turn_id: String,
}

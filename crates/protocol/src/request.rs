//! What the server asks of its client, and the answers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CommandAction, ContentItem, Scope};

/// Anything but a well-formed answer refuses.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
pub enum ServerRequest {
    /// Answered with [`Approval`].
    #[serde(rename = "item/commandExecution/requestApproval")]
    CommandApproval(CommandApproval),
    /// Answered with [`Approval`].
    #[serde(rename = "item/fileChange/requestApproval")]
    FileApproval(FileApproval),
    /// Answered with [`Answers`].
    #[serde(rename = "item/tool/requestUserInput")]
    UserInput(UserInputRequest),
    /// Answered with [`ToolCallResult`].
    #[serde(rename = "item/tool/call")]
    ToolCall(ToolCall),
    /// Answered with [`crate::ElicitationAnswer`].
    #[serde(rename = "mcpServer/elicitation/request")]
    Elicitation(crate::Elicitation),
}

impl ServerRequest {
    pub fn thread_id(&self) -> &str {
        match self {
            Self::CommandApproval(CommandApproval { scope, .. })
            | Self::FileApproval(FileApproval { scope, .. })
            | Self::UserInput(UserInputRequest { scope, .. })
            | Self::Elicitation(crate::Elicitation { scope, .. })
            | Self::ToolCall(ToolCall { scope, .. }) => &scope.thread_id,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CommandApproval {
    #[serde(flatten)]
    pub scope: Scope,
    pub item_id: String,
    pub started_at_ms: i64,
    pub command: String,
    pub cwd: PathBuf,
    pub reason: String,
    pub command_actions: Vec<CommandAction>,
    /// Set if the command is running, and it is a connection that waits.
    pub network_approval_context: Option<NetworkContext>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NetworkContext {
    pub host: String,
    pub protocol: NetworkProtocol,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NetworkProtocol {
    Http,
    Https,
}

/// The changes are in the item.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileApproval {
    #[serde(flatten)]
    pub scope: Scope,
    pub item_id: String,
    pub started_at_ms: i64,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub decision: Decision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Decision {
    Accept,
    /// The same command, paths or host, for as long as the thread is open.
    AcceptForSession,
    Decline,
    /// Decline, and interrupt the turn.
    Cancel,
    /// As `acceptForSession`: no rule is written.
    AcceptWithExecpolicyAmendment {},
    /// As `acceptForSession` or `decline`: no configuration is written.
    ApplyNetworkPolicyAmendment {
        network_policy_amendment: HostAmendment,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum HostAmendment {
    Allow,
    Deny,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserInputRequest {
    #[serde(flatten)]
    pub scope: Scope,
    pub item_id: String,
    pub is_blocking: bool,
    pub questions: Vec<Question>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Question {
    pub id: String,
    #[serde(default)]
    pub header: String,
    pub question: String,
    pub options: Option<Vec<QuestionOption>>,
    /// Whether the user may write an answer of their own.
    #[serde(default)]
    pub is_other: bool,
    #[serde(default)]
    pub is_secret: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QuestionOption {
    pub label: String,
    #[serde(default)]
    pub description: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Answers {
    /// By the question's id.
    pub answers: BTreeMap<String, Answer>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub answers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    #[serde(flatten)]
    pub scope: Scope,
    pub call_id: String,
    pub namespace: Option<String>,
    pub tool: String,
    pub arguments: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolCallResult {
    pub success: bool,
    pub content_items: Option<Vec<ContentItem>>,
    pub structured_content: Option<Value>,
    pub error_message: Option<String>,
}

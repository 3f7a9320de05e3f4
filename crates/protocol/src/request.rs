//! What the server asks of its client, and the answers.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{CommandAction, Scope};

/// Anything but a well-formed answer refuses.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "method", content = "params")]
pub enum ServerRequest {
    /// Answered with [`Approval`].
    #[serde(rename = "item/commandExecution/requestApproval")]
    CommandApproval(CommandApproval),
    /// Answered with [`Approval`].
    #[serde(rename = "item/fileChange/requestApproval")]
    FileApproval(FileApproval),
}

impl ServerRequest {
    pub fn thread_id(&self) -> &str {
        match self {
            Self::CommandApproval(CommandApproval { scope, .. }) | Self::FileApproval(FileApproval { scope, .. }) => {
                &scope.thread_id
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NetworkContext {
    pub host: String,
    pub protocol: NetworkProtocol,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NetworkProtocol {
    Http,
    Https,
}

/// The changes are in the item.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileApproval {
    #[serde(flatten)]
    pub scope: Scope,
    pub item_id: String,
    pub started_at_ms: i64,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approval {
    pub decision: Decision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Decision {
    Accept,
    /// The same command, paths or host, for as long as the thread is open.
    AcceptForSession,
    Decline,
    /// Decline, and interrupt the turn.
    Cancel,
}

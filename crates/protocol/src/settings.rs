//! What a thread may do, and who is asked when it wants more.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    #[default]
    ReadOnly,
    WorkspaceWrite,
    DangerFullAccess,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum SandboxPolicy {
    ReadOnly {
        #[serde(default)]
        network_access: bool,
    },
    WorkspaceWrite {
        #[serde(default)]
        writable_roots: Vec<PathBuf>,
        #[serde(default)]
        network_access: bool,
        #[serde(default)]
        exclude_slash_tmp: bool,
        #[serde(default)]
        exclude_tmpdir_env_var: bool,
    },
    DangerFullAccess,
    /// The client has confined the server itself, so commands get full access.
    ExternalSandbox {},
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalPolicy {
    /// Ask before every command that is not known to be harmless, and every patch.
    Untrusted,
    /// Ask when the model wants more than the sandbox gives.
    #[default]
    #[serde(alias = "on-failure")]
    OnRequest,
    Never,
    /// As `OnRequest` for the kinds of question that are true, and as `Never` for the rest.
    Granular {
        sandbox_approval: bool,
        rules: bool,
        mcp_elicitations: bool,
    },
}

/// Why a person would be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    Sandbox,
    Rule,
    Elicitation,
}

impl ApprovalPolicy {
    pub fn asks_about(self, concern: Concern) -> bool {
        match (self, concern) {
            (Self::Never, _) => false,
            (Self::Untrusted | Self::OnRequest, _) => true,
            (Self::Granular { sandbox_approval: asks, .. }, Concern::Sandbox)
            | (Self::Granular { rules: asks, .. }, Concern::Rule)
            | (Self::Granular { mcp_elicitations: asks, .. }, Concern::Elicitation) => asks,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reviewer {
    #[default]
    User,
    #[serde(alias = "guardian_subagent")]
    AutoReview,
}

//! What a thread's commands may touch and see, in full. [`SandboxPolicy`] is the part of it that Codex's clients know.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{SandboxMode, SandboxPolicy};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Permissions {
    pub mode: SandboxMode,
    /// Workspace roots beside the working directory.
    pub writable_roots: Vec<PathBuf>,
    pub exclude_slash_tmp: bool,
    pub exclude_tmpdir: bool,
    /// Exceptions to the mode, of which the most specific wins. A relative path starts at each workspace root.
    pub paths: Vec<(PathBuf, Access)>,
    pub network: Network,
    /// Sockets of the host that commands may connect to.
    pub unix_sockets: Vec<PathBuf>,
    /// Refuse to run where only the weaker sandbox tier is to be had.
    pub require_namespaces: bool,
}

/// In rising order of strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Write,
    Read,
    Deny,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Network {
    #[default]
    Offline,
    Allowlist {
        allow: Vec<String>,
        deny: Vec<String>,
    },
    Full,
}

impl Permissions {
    /// Takes on `policy`, and keeps every restriction that such a policy cannot express.
    pub fn adopt(&mut self, policy: SandboxPolicy) {
        let has_network;
        (self.mode, has_network, self.writable_roots) = match policy {
            SandboxPolicy::ReadOnly { network_access } => (SandboxMode::ReadOnly, network_access, Vec::new()),
            SandboxPolicy::WorkspaceWrite {
                writable_roots,
                network_access,
                exclude_slash_tmp,
                exclude_tmpdir_env_var,
            } => {
                (self.exclude_slash_tmp, self.exclude_tmpdir) = (exclude_slash_tmp, exclude_tmpdir_env_var);
                (SandboxMode::WorkspaceWrite, network_access, writable_roots)
            }
            SandboxPolicy::DangerFullAccess | SandboxPolicy::ExternalSandbox {} => {
                (SandboxMode::DangerFullAccess, true, Vec::new())
            }
        };
        self.paths.retain(|(_, access)| *access != Access::Write);
        if has_network {
            self.network = Network::Full;
        } else if self.network == Network::Full {
            self.network = Network::Offline;
        }
    }

    pub fn summary(&self) -> SandboxPolicy {
        let network_access = self.network == Network::Full;
        match self.mode {
            SandboxMode::ReadOnly => SandboxPolicy::ReadOnly { network_access },
            SandboxMode::WorkspaceWrite => SandboxPolicy::WorkspaceWrite {
                writable_roots: self.writable_roots.clone(),
                network_access,
                exclude_slash_tmp: self.exclude_slash_tmp,
                exclude_tmpdir_env_var: self.exclude_tmpdir,
            },
            SandboxMode::DangerFullAccess => SandboxPolicy::DangerFullAccess,
        }
    }
}

/// Which variables commands get. Patterns are globs, and ignore case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EnvironmentPolicy {
    pub inherit: Inherit,
    pub exclude: Vec<String>,
    pub include_only: Vec<String>,
    pub set: BTreeMap<String, String>,
    /// Names that get through although they look secret.
    pub pass: Vec<String>,
    /// Names that are secret whatever they look like: those from which providers take keys and headers.
    pub withhold: Vec<String>,
    /// Take the variables that the user's login shell sets.
    pub login_shell: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Inherit {
    #[default]
    All,
    Core,
    None,
}

//! Decides a thread's settings: by what its client asks, else by its past, else by the configuration.

use std::path::PathBuf;

use config::Config;
use protocol::{Access, Mode, Network, Overrides, Permissions, SandboxMode, SandboxPolicy, ThreadStartParams};

use crate::Error;
use crate::journal::Settings;

const SANDBOX_KEYS: [&str; 7] = [
    "sandbox_mode",
    "sandbox_workspace_write",
    "default_permissions",
    "permissions",
    "allow_hosts",
    "allow_unix_sockets",
    "require_namespaces",
];

impl Settings {
    pub(crate) fn decide(
        cwd: PathBuf,
        params: &ThreadStartParams,
        past: Option<&Self>,
        config: &Config,
    ) -> Result<Self, Error> {
        // A flag such as `-c` outranks the past, and a file does not.
        let kept = |key: &str| past.filter(|_| !config.is_overridden(key));
        let provider = params.model_provider.as_deref().or(kept("model_provider").map(|it| it.provider.as_str()));
        let model = params.model.as_deref().or(kept("model").map(|it| it.model.as_str()));
        let (provider, model) = config.choose(provider, model)?;

        let mut protected = past.map(|it| it.protected.clone()).unwrap_or_default();
        protected.extend(params.protected_paths.iter().map(|path| patch::absolute(&cwd, &path.to_string_lossy())));
        protected.sort();
        protected.dedup();
        let is_sandbox_chosen = params.sandbox.is_some() || SANDBOX_KEYS.iter().any(|key| config.is_overridden(key));
        let or_past = |given: &Option<String>, key, field: fn(&Self) -> &Option<String>| {
            given.clone().or_else(|| field(kept(key)?).clone())
        };
        Ok(Self {
            executor: config.executor.clone(),
            provider: provider.id,
            model: model.name,
            effort: kept("model_reasoning_effort").map_or(model.reasoning_effort, |it| it.effort.clone()),
            summary: kept("model_reasoning_summary").map_or(model.reasoning_summary, |it| it.summary.clone()),
            mode: past.map(|it| it.mode).unwrap_or_default(),
            approval_policy: params
                .approval_policy
                .or(kept("approval_policy").map(|it| it.approval_policy))
                .unwrap_or(config.approval_policy),
            reviewer: params
                .approvals_reviewer
                .or(kept("approvals_reviewer").map(|it| it.reviewer))
                .unwrap_or(config.approvals_reviewer),
            permissions: match past.filter(|_| !is_sandbox_chosen) {
                Some(past) => narrowed(widened(past.permissions.clone(), params, &cwd), &config.permissions),
                None => config.permissions.clone(),
            },
            protected,
            allow_git: kept("allow_git").map_or(config.allow_git, |it| it.allow_git),
            base_instructions: or_past(&params.base_instructions, "model_instructions_file", |it| {
                &it.base_instructions
            }),
            developer_instructions: or_past(&params.developer_instructions, "developer_instructions", |it| {
                &it.developer_instructions
            }),
            dynamic_tools: params.dynamic_tools.clone().or(past.map(|it| it.dynamic_tools.clone())).unwrap_or_default(),
            cwd,
        })
    }

    pub(crate) fn with(mut self, overrides: Overrides) -> Self {
        let Overrides {
            cwd,
            model,
            effort,
            summary,
            approval_policy,
            approvals_reviewer,
            sandbox_policy,
            collaboration_mode,
        } = overrides;
        self.cwd = cwd.map_or(self.cwd.clone(), |cwd| self.cwd.join(cwd));
        self.model = model.unwrap_or(self.model);
        self.effort = effort.or(self.effort);
        self.summary = summary.or(self.summary);
        self.approval_policy = approval_policy.unwrap_or(self.approval_policy);
        self.reviewer = approvals_reviewer.unwrap_or(self.reviewer);
        sandbox_policy.into_iter().for_each(|policy| self.permissions.adopt(policy));
        if let Some(collaboration) = collaboration_mode {
            (self.mode, self.model) = (collaboration.mode, collaboration.settings.model);
            self.effort = collaboration.settings.reasoning_effort.or(self.effort);
            self.developer_instructions = collaboration.settings.developer_instructions.or(self.developer_instructions);
        }
        self
    }

    /// What commands really get.
    pub(crate) fn effective_permissions(&self) -> Permissions {
        let mut permissions = self.permissions.clone();
        if self.mode == Mode::Plan {
            permissions.adopt(SandboxPolicy::ReadOnly { network_access: permissions.network == Network::Full });
        }
        permissions.paths.extend(self.protected.iter().map(|path| (path.clone(), Access::Read)));
        permissions
    }

    pub(crate) fn sandbox_mode(&self) -> SandboxMode {
        if self.mode == Mode::Plan { SandboxMode::ReadOnly } else { self.permissions.mode }
    }
}

/// What the configuration has come to forbid holds for an old thread too. What it has come to allow does not.
fn narrowed(mut permissions: Permissions, configured: &Permissions) -> Permissions {
    if permissions.mode == SandboxMode::DangerFullAccess {
        return permissions;
    }
    for (path, access) in &configured.paths {
        let is_denied = permissions.paths.iter().any(|(old, kept)| *kept == Access::Deny && path.starts_with(old));
        // Outside the workspace, `read` may be an exception that opens a secret.
        let restricts = *access == Access::Deny || (*access == Access::Read && path.is_relative() && !is_denied);
        if restricts && !permissions.paths.contains(&(path.clone(), *access)) {
            permissions.paths.retain(|(old, _)| old != path);
            permissions.paths.push((path.clone(), *access));
        }
    }
    if let (Network::Allowlist { deny, .. }, Network::Allowlist { deny: more, .. }) =
        (&mut permissions.network, &configured.network)
    {
        deny.retain(|host| !more.contains(host));
        deny.extend_from_slice(more);
    }
    permissions.require_namespaces |= configured.require_namespaces;
    permissions
}

fn widened(mut permissions: Permissions, params: &ThreadStartParams, cwd: &std::path::Path) -> Permissions {
    let roots: Vec<_> = params.additional_directories.iter().map(|root| cwd.join(root)).collect();
    permissions.writable_roots.retain(|root| !roots.contains(root));
    permissions.writable_roots.extend(roots);
    let hosts = &params.additional_hosts;
    match &mut permissions.network {
        Network::Allowlist { allow, .. } => {
            allow.retain(|host| !hosts.contains(host));
            allow.extend_from_slice(hosts);
        }
        Network::Offline if !hosts.is_empty() => {
            permissions.network = Network::Allowlist { allow: hosts.clone(), deny: Vec::new() }
        }
        Network::Offline | Network::Full => {}
    }
    permissions
}

//! The validated value.

use std::collections::BTreeMap;
use std::path::PathBuf;

use layout::Documents;
use model::{Model, Provider};
use protocol::{ApprovalPolicy, EnvironmentPolicy, Permissions, Reviewer};

use crate::providers::Providers;
use crate::sources::trimmed;
use crate::{Error, Price, models};

/// Not `Debug`, because it holds keys.
#[derive(Clone)]
pub struct Config {
    pub warnings: Vec<String>,
    /// The layers that were read, lowest first.
    pub files: Vec<PathBuf>,
    /// Lowest first.
    pub homes: Vec<PathBuf>,
    /// Whether the project is trusted, if the user has said.
    pub trust: Option<bool>,
    /// Each with whether it is in a home, rather than a project.
    pub rule_files: Vec<(PathBuf, bool)>,

    pub approval_policy: ApprovalPolicy,
    pub approvals_reviewer: Reviewer,
    pub permissions: Permissions,
    pub environment: EnvironmentPolicy,
    /// Whether `default_permissions` names a profile.
    pub has_profile: bool,
    pub allow_git: bool,
    /// A shell command that reaches the workspace, if that is on another machine.
    pub executor: Option<String>,

    /// The text of `model_instructions_file`.
    pub instructions: Option<String>,
    pub developer_instructions: Option<String>,
    /// The user's own AGENTS.md.
    pub home_instructions: Option<(PathBuf, String)>,
    pub documents: Documents,
    pub extensions: skills::Settings,
    pub plan_tool: bool,
    pub image_tool: bool,
    pub web_search: Option<model::Search>,
    pub review_model: Option<String>,
    pub tool_output_token_limit: Option<usize>,
    pub compact_prompt: Option<String>,
    pub auto_compact_token_limit: Option<u64>,
    pub hide_agent_reasoning: bool,
    pub mcp_servers: Vec<protocol::McpServer>,

    pub(crate) providers: Providers,
    /// Its name is empty if none is configured.
    pub(crate) model: Model,
    pub(crate) context_window: Option<u64>,
    pub(crate) prices: BTreeMap<String, Price>,
    pub(crate) overridden: Vec<String>,
}

impl Config {
    /// The arguments outrank the configuration.
    pub fn choose(&self, provider: Option<&str>, model: Option<&str>) -> Result<(Provider, Model), Error> {
        let name = model.and_then(trimmed).or_else(|| trimmed(&self.model.name));
        let (provider, name) = self.providers.choose(provider, name)?;
        Ok((provider, Model { name, ..self.model.clone() }))
    }

    /// The variable from which a provider got its key.
    pub fn key_variable(&self, provider: &str) -> Option<&str> {
        self.providers.key_variable(provider)
    }

    /// The candidates for `--oss`, in the order to try them.
    pub fn local_providers(&self) -> Vec<Provider> {
        self.providers.local()
    }

    /// Every value that any provider would send as a key, or in a header that may hold one.
    pub fn secrets(&self) -> Vec<String> {
        self.providers.secrets.clone()
    }

    /// Whether `-p`, `-c` or the thread's own choices set this key, or any beneath it.
    pub fn is_overridden(&self, top_level_key: &str) -> bool {
        self.overridden.iter().any(|key| key == top_level_key)
    }

    pub fn context_window(&self, model: &str) -> Option<u64> {
        self.context_window.or_else(|| Some(models::find(model)?.window))
    }

    pub fn price(&self, model: &str) -> Option<Price> {
        self.prices.get(model).copied().or_else(|| {
            let known = models::find(model)?;
            Some(*self.prices.get(known.name).unwrap_or(&known.price))
        })
    }

    /// The built-in models, then those that only the configuration names.
    pub fn known_models(&self) -> Vec<String> {
        let mut names: Vec<String> = models::KNOWN.iter().map(|known| known.name.into()).collect();
        for name in self.prices.keys().chain([&self.model.name]) {
            if !name.is_empty() && !names.contains(name) {
                names.push(name.clone());
            }
        }
        names
    }
}

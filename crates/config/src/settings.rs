//! The keys that mean something here, as they are written. Each field's name is its key.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use model::Wire;
use protocol::{ApprovalPolicy, Inherit, Reviewer, SandboxMode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use toml::Spanned;

use crate::profile::Profile;

/// A string that knows where it was written.
pub(crate) type Located = Spanned<String>;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Settings {
    pub inherit_codex: Option<bool>,
    #[schemars(skip)]
    pub profile: Option<Spanned<IgnoredAny>>,
    #[schemars(with = "BTreeMap<String, Project>")]
    pub projects: BTreeMap<Located, Project>,
    pub project_root_markers: Option<Vec<String>>,

    pub model: String,
    #[schemars(with = "Option<String>")]
    pub model_provider: Option<Located>,
    #[schemars(with = "BTreeMap<String, Provider>")]
    pub model_providers: BTreeMap<Located, Provider>,
    pub openai_base_url: String,
    #[schemars(with = "Option<String>")]
    pub oss_provider: Option<Located>,
    pub model_reasoning_effort: String,
    pub model_reasoning_summary: String,
    pub model_verbosity: String,
    pub model_max_output_tokens: Option<NonZeroU64>,
    pub model_context_window: Option<NonZeroU64>,
    #[schemars(with = "BTreeMap<String, Price>")]
    pub prices: BTreeMap<Located, Price>,

    pub approval_policy: ApprovalPolicy,
    pub approvals_reviewer: Reviewer,
    #[schemars(with = "Option<SandboxMode>")]
    pub sandbox_mode: Option<Spanned<SandboxMode>>,
    pub sandbox_workspace_write: WorkspaceWrite,
    #[schemars(with = "Option<String>")]
    pub default_permissions: Option<Located>,
    pub permissions: BTreeMap<String, Profile>,
    pub require_namespaces: bool,
    pub allow_git: bool,
    pub executor: String,
    pub allow_hosts: Vec<String>,
    #[schemars(with = "Vec<String>")]
    pub allow_unix_sockets: Vec<Located>,
    pub shell_environment_policy: ShellEnvironment,
    pub allow_login_shell: Option<bool>,
    pub pass_env: Vec<String>,

    #[schemars(with = "Option<String>")]
    pub model_instructions_file: Option<Located>,
    pub developer_instructions: Option<String>,
    pub project_doc_max_bytes: Option<usize>,
    pub project_doc_fallback_filenames: Vec<String>,
    pub compact_prompt: Option<String>,
    pub model_auto_compact_token_limit: Option<u64>,
    pub tool_output_token_limit: Option<usize>,
    pub hide_agent_reasoning: bool,
    pub tools: Tools,
    pub web_search: SearchMode,
    pub review_model: String,

    #[schemars(with = "BTreeMap<String, Value>")]
    pub features: BTreeMap<Located, Value>,
    pub skills: crate::extensions::Skills,
    #[schemars(with = "BTreeMap<String, crate::extensions::Plugin>")]
    pub plugins: BTreeMap<Located, crate::extensions::Plugin>,
    pub marketplaces: BTreeMap<String, crate::extensions::Marketplace>,
    #[schemars(with = "BTreeMap<String, Value>")]
    pub hooks: BTreeMap<Located, Value>,
    #[schemars(with = "BTreeMap<String, crate::mcp::Server>")]
    pub mcp_servers: BTreeMap<Located, crate::mcp::Server>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Project {
    #[schemars(with = "Option<TrustLevel>")]
    pub trust_level: Option<Spanned<TrustLevel>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TrustLevel {
    Trusted,
    Untrusted,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Provider {
    pub base_url: String,
    #[schemars(with = "Option<String>", extend("enum" = ["responses", "chat", "messages"]))]
    pub wire_api: Option<Wire>,
    pub env_key: String,
    pub experimental_bearer_token: String,
    pub requires_openai_auth: Option<bool>,
    pub http_headers: BTreeMap<String, String>,
    pub env_http_headers: BTreeMap<String, String>,
    pub query_params: BTreeMap<String, String>,
    pub request_max_retries: Option<u32>,
    pub stream_max_retries: Option<u32>,
    pub stream_idle_timeout_ms: Option<NonZeroU64>,
    pub freeform_tools: Option<bool>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Price {
    pub input: Option<f64>,
    pub cached_input: Option<f64>,
    pub cache_write: Option<f64>,
    pub output: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct WorkspaceWrite {
    #[schemars(with = "Vec<String>")]
    pub writable_roots: Vec<Located>,
    pub network_access: bool,
    pub exclude_slash_tmp: bool,
    pub exclude_tmpdir_env_var: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct ShellEnvironment {
    #[schemars(with = "String", extend("enum" = ["all", "core", "none"]))]
    pub inherit: Inherit,
    pub ignore_default_excludes: Option<bool>,
    pub exclude: Vec<String>,
    pub include_only: Vec<String>,
    pub set: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Tools {
    pub update_plan: Switch,
    pub view_image: Option<bool>,
    pub web_search: Option<SearchTool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SearchMode {
    #[default]
    Disabled,
    #[serde(alias = "indexed")]
    Cached,
    Live,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a table whose `allowed_domains` is a list of names")]
pub(crate) enum SearchTool {
    Limits {
        allowed_domains: Option<Vec<String>>,
    },
    /// An old spelling, which `web_search` has replaced.
    Switch(#[expect(dead_code, reason = "it is only accepted")] bool),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, expecting = "a table")]
pub(crate) struct Switch {
    pub enabled: Option<bool>,
}

impl Settings {
    pub(crate) fn search(&self) -> Option<model::Search> {
        let allowed_domains = match &self.tools.web_search {
            Some(SearchTool::Limits { allowed_domains }) => allowed_domains.clone(),
            Some(SearchTool::Switch(_)) | None => None,
        };
        // A provider reads an empty list as no limit.
        let is_on = self.web_search != SearchMode::Disabled && allowed_domains != Some(Vec::new());
        is_on.then_some(model::Search { is_live: self.web_search == SearchMode::Live, allowed_domains })
    }
}

/// For editors. It lets other keys pass, as windlass does those of Codex.
pub fn schema() -> Value {
    let mut schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Settings>();
    schema.insert("title".into(), "windlass config.toml".into());
    schema.to_value()
}

//! Where requests go, and the settings that they carry.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wire {
    #[default]
    Responses,
    Chat,
    Messages,
}

/// Not `Debug`, so that a key cannot reach a log by accident.
#[derive(Clone)]
pub struct Provider {
    pub id: String,
    pub wire: Wire,
    pub base_url: String,
    pub key: Option<String>,
    pub headers: Vec<(String, String)>,
    pub query: Vec<(String, String)>,
    /// Retries of failures before a reply begins.
    pub request_retries: u32,
    /// Retries of replies that break off.
    pub stream_retries: u32,
    pub idle_timeout: Duration,
    /// Whether it takes freeform tools, if the model's name is not to decide.
    pub freeform_tools: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub name: String,
    pub reasoning_effort: Option<String>,
    pub reasoning_summary: Option<String>,
    pub verbosity: Option<String>,
    pub max_output_tokens: Option<u64>,
}

impl Model {
    /// GPT-5 and later reason, and are trained on freeform tools.
    pub(crate) fn is_recent_gpt(&self) -> bool {
        let version = self.name.strip_prefix("gpt-").and_then(|rest| rest.split(['.', '-']).next());
        version.and_then(|major| major.parse::<u32>().ok()).is_some_and(|major| (5..35).contains(&major))
            && !self.is_plain_gpt()
    }

    /// These do not reason, and refuse a request that speaks of it.
    pub(crate) fn is_plain_gpt(&self) -> bool {
        let is_plain = |rest: &str| rest.starts_with(['3', '4']) || rest.contains("-chat");
        self.name.strip_prefix("gpt-").is_some_and(is_plain)
    }

    /// Mistral, Devstral, Codestral and the like.
    pub(crate) fn is_mistral(&self) -> bool {
        self.name.to_lowercase().contains("stral")
    }

    pub(crate) fn is_claude(&self) -> bool {
        self.name.contains("claude")
    }
}

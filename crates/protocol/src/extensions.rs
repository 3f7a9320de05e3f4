//! Ours: the skills and plugins of a thread, and what a plugin's script has measured.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::Scope;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExtensionsListParams {
    pub thread_id: String,
}

/// Only those that are turned on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ExtensionsListResponse {
    /// The nearest first.
    pub skills: Vec<SkillInfo>,
    pub plugins: Vec<PluginInfo>,
}

/// Its name and path make a `skill` input.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillInfo {
    pub name: String,
    pub description: String,
    pub path: PathBuf,
    pub plugin_id: Option<String>,
}

/// Its name and path make a `mention` input.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PluginInfo {
    pub name: String,
    pub description: String,
    /// `plugin://NAME@MARKETPLACE`.
    pub path: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginMeasured {
    #[serde(flatten)]
    pub scope: Scope,
    /// Of the command.
    pub item_id: String,
    pub plugin_id: String,
    pub operation: String,
    pub execution_id: String,
    pub measurements: Vec<Measurement>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Measurement {
    pub name: String,
    pub value: Number,
    #[serde(default)]
    pub dimensions: BTreeMap<String, String>,
}

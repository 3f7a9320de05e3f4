//! Tools that the client provides, and the content that tools return.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A function, or a namespace of functions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DynamicTool {
    pub name: String,
    pub description: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<DynamicTool>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ContentItem {
    InputText { text: String },
    InputImage { image_url: String },
}

/// Something that the provider looked up for the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WebSearch {
    pub query: String,
    pub action: WebAction,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum WebAction {
    Search { query: String },
    OpenPage { url: String },
    FindInPage { url: String, pattern: String },
    Other,
}

impl From<WebAction> for WebSearch {
    fn from(action: WebAction) -> Self {
        let query = match &action {
            WebAction::Search { query: subject } | WebAction::OpenPage { url: subject } => subject.clone(),
            WebAction::FindInPage { url, pattern } => format!("'{pattern}' in {url}"),
            WebAction::Other => String::new(),
        };
        Self { query, action }
    }
}

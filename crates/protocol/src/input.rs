//! What a user gives the model.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum UserInput {
    Text {
        text: String,
        /// Spans that mean something to the client. The model does not see them.
        #[serde(default, deserialize_with = "crate::null_as_default")]
        text_elements: Vec<TextElement>,
    },
    Image {
        /// A data URL. In an item it lacks its data.
        url: String,
        detail: Option<ImageDetail>,
    },
    LocalImage {
        /// On the machine where the server runs.
        path: PathBuf,
        detail: Option<ImageDetail>,
    },
    Skill {
        name: String,
        /// Of its `SKILL.md`.
        path: PathBuf,
    },
    Mention {
        name: String,
        /// `app://ID` or `plugin://NAME@MARKETPLACE`.
        path: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImageDetail {
    Auto,
    Low,
    High,
    Original,
}

impl UserInput {
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }

    pub fn is_image(&self) -> bool {
        matches!(self, Self::Image { .. } | Self::LocalImage { .. })
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), text_elements: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TextElement {
    pub byte_range: ByteRange,
    pub placeholder: Option<String>,
}

/// In bytes of UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ByteRange {
    pub start: usize,
    pub end: usize,
}

//! A thread as its model saw it. Items tell what came of a call; this has the call and its result word for word.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{TokenCounts, Turn, WebSearch};

/// Ours: all that the model was told and replied, compacted and undone turns included.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadHistoryParams {
    pub thread_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadHistoryResponse {
    pub data: Vec<HistoryEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// The time of the next event, or of the last one if none follows.
    pub at_ms: i64,
    #[serde(flatten)]
    pub detail: HistoryDetail,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum HistoryDetail {
    Prompt {
        instructions: String,
        tools: Vec<OfferedTool>,
    },
    /// The user's own words.
    Request {
        text: String,
    },
    /// Something that windlass told the model.
    Note {
        text: String,
    },
    Reply(ModelReply),
    Result {
        call_id: String,
        text: String,
        failed: bool,
    },
    /// This many went with the request or result just before.
    Images {
        count: usize,
    },
    /// That of the reply just before, or else of a request for a summary or an approval.
    Usage {
        tokens: TokenCounts,
        cost: Option<f64>,
    },
    Compacted {
        summary: String,
    },
    /// These turns left the model's history.
    Dropped {
        turns: Vec<String>,
    },
    /// These returned to it.
    Restored {
        turns: Vec<String>,
    },
    TurnEnded {
        turn: Turn,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OfferedTool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ModelReply {
    pub model: String,
    pub effort: Option<String>,
    pub reasoning: Vec<String>,
    pub text: Vec<String>,
    pub calls: Vec<ModelCall>,
    pub searches: Vec<WebSearch>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ModelCall {
    pub id: String,
    pub name: String,
    /// As the model wrote it: JSON, what should have been JSON, or the text of a freeform call.
    pub input: String,
}

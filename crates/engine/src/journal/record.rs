//! The lines of a journal. `docs/threads.md` describes the format, which later releases must go on reading.

use std::path::PathBuf;

use model::{Message, Tool};
use protocol::{ApprovalPolicy, Event, Permissions, Reviewer};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Record {
    /// What a client was told.
    Event(Event),
    Settings(Settings),
    Prompt(Prompt),
    /// A standing fact for the model. It replaces the last one on the same topic, and outlasts compaction.
    Context {
        topic: String,
        text: String,
    },
    /// The user's own words.
    Request(String),
    /// Something that windlass tells the model.
    Note(String),
    Reply {
        message: Message,
        /// The size of the conversation up to here, as the provider counted it.
        tokens: u64,
    },
    Result {
        call_id: String,
        text: String,
        failed: bool,
    },
    /// The provider has rejected its own reasoning, which is left out from here on.
    ReasoningDropped {},
}

/// What a thread keeps unless it is told otherwise. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Settings {
    pub cwd: PathBuf,
    pub provider: String,
    pub model: String,
    pub effort: Option<String>,
    pub approval_policy: ApprovalPolicy,
    pub reviewer: Reviewer,
    pub permissions: Permissions,
    pub allow_git: bool,
}

/// The start of every request. It never changes, so that providers can cache it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Prompt {
    pub instructions: String,
    pub tools: Vec<Tool>,
}

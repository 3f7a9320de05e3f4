//! The lines of a journal. `docs/threads.md` describes the format, which later releases must go on reading.

use std::path::PathBuf;

use model::{Image, Message, Quoted, Tool};
use protocol::{ApprovalPolicy, DynamicTool, Event, Mode, Permissions, Reviewer, Source};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Record {
    Thread(Origin),
    /// The start of the first request, early in the file so that listing threads reads little.
    Preview(String),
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
        text: Quoted,
        failed: bool,
    },
    /// They belong to the request or result just before.
    Images(Vec<Image>),
    /// The provider has rejected an image, so all of them so far are left out.
    ImagesDropped {},
    /// The provider has rejected its own reasoning, which is left out from here on.
    ReasoningDropped {},
    /// Until `AsideEnded` or the turn's end, the model has this prompt and a history that starts empty.
    Aside(Prompt),
    AsideEnded {},
    /// This takes the place of all replies, results and notes so far.
    Compacted {
        summary: String,
    },
    Sealed(Seal),
    /// These turns are left out of the history.
    Dropped {
        turns: Vec<String>,
    },
    /// This turn may change files from here on.
    Acted {
        turn: String,
    },
    /// What the next undo would undo, unless a turn comes first.
    Undid(crate::workspace::undo::Undo),
    /// These dropped turns count again.
    Restored {
        turns: Vec<String>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Origin {
    pub created_at_ms: i64,
    pub cwd: PathBuf,
    pub provider: String,
    pub source: Source,
    pub version: String,
    pub forked_from: Option<String>,
}

/// The protected paths as they were before the first call for the latest request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Seal {
    pub paths: Vec<PathBuf>,
    pub salt: u64,
    pub digest: u64,
}

/// What a thread keeps unless it is told otherwise. It holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Settings {
    pub cwd: PathBuf,
    /// The command that reaches the workspace, if that is on another machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executor: Option<String>,
    pub provider: String,
    pub model: String,
    pub effort: Option<String>,
    pub summary: Option<String>,
    pub mode: Mode,
    pub approval_policy: ApprovalPolicy,
    pub reviewer: Reviewer,
    pub permissions: Permissions,
    pub protected: Vec<PathBuf>,
    pub allow_git: bool,
    /// The client's, which outrank those of the configuration.
    pub base_instructions: Option<String>,
    pub developer_instructions: Option<String>,
    pub dynamic_tools: Vec<DynamicTool>,
}

/// The start of every request. It stays the same, so that providers can cache it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Prompt {
    pub instructions: String,
    pub tools: Vec<Tool>,
}

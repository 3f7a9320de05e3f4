//! Finding, reading and naming threads. None of this needs them to be loaded.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, Thread};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ThreadListParams {
    pub cursor: Option<String>,
    /// 25 unless given.
    pub limit: Option<usize>,
    pub cwd: Option<Folders>,
    pub archived: Option<bool>,
    /// Part of the name or the preview, in any case.
    pub search_term: Option<String>,
    pub sort_key: Option<SortKey>,
    pub sort_direction: Option<SortDirection>,
    /// Unless it is given, the threads of `exec` are left out.
    pub source_kinds: Option<Vec<String>>,
    pub model_providers: Option<Vec<String>>,
    /// Ours: the whole name.
    pub name: Option<String>,
    /// Ours: also the threads that have had no turn.
    pub include_empty: bool,
    /// Ours: only the threads that have run a command or a patch with the right to change files.
    pub has_acted: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Folders {
    One(PathBuf),
    Any(Vec<PathBuf>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SortKey {
    #[default]
    CreatedAt,
    #[serde(alias = "recency_at")]
    UpdatedAt,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SortDirection {
    Asc,
    #[default]
    Desc,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadListResponse {
    pub data: Vec<Thread>,
    pub next_cursor: Option<String>,
    /// Ours: for each journal that was passed over, why it cannot be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreadable: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadReadParams {
    pub thread_id: String,
    pub include_turns: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ThreadResponse {
    pub thread: Thread,
}

/// Ours: the durable events after `afterSeq`, about 8 MiB at a time.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadEventsParams {
    pub thread_id: String,
    #[serde(default)]
    pub after_seq: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadEventsResponse {
    /// Empty once there are no more.
    pub data: Vec<Event>,
    /// The `afterSeq` that goes on from here.
    pub next_seq: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadSetNameParams {
    pub thread_id: String,
    pub name: String,
}

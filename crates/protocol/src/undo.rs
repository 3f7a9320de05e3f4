//! Ours: taking back what a thread did to files, and showing it. The thread need not be loaded, but must be idle.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Undoes the latest action, be that a turn or an undo.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadUndoParams {
    pub thread_id: String,
    /// Revert only these files and folders of the newest turn in effect, which stays in the history.
    #[serde(default)]
    pub paths: Vec<PathBuf>,
    /// Revert the newest turn in effect, even after an undo.
    #[serde(default)]
    pub earlier: bool,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadUndoResponse {
    pub turn_id: String,
    /// The turn's changes were made again, rather than taken back.
    pub restored: bool,
    pub files: Vec<UndoneFile>,
    pub gaps: Gaps,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UndoneFile {
    pub path: PathBuf,
    pub action: FileAction,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum FileAction {
    Created,
    Changed,
    Removed,
}

/// What the checkpoints cannot answer for. There are no paths without a reason.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Gaps {
    pub reasons: Vec<String>,
    pub paths: Vec<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ThreadDiffParams {
    pub thread_id: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ThreadDiffResponse {
    /// For `git apply`, at the repository's root.
    pub diff: String,
    pub gaps: Gaps,
}

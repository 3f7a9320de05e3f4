//! Asking for a review of a change, and what the review finds.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Limits, Turn};

/// Starts a turn that is read-only, whatever the thread's settings are.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewStartParams {
    pub thread_id: String,
    pub target: ReviewTarget,
    pub delivery: Option<ReviewDelivery>,
    /// Ours.
    #[serde(default)]
    pub limits: Limits,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ReviewTarget {
    UncommittedChanges,
    BaseBranch { branch: String },
    Commit { sha: String, title: Option<String> },
    Custom { instructions: String },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ReviewDelivery {
    Inline,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReviewStartResponse {
    pub turn: Turn,
    pub review_thread_id: String,
}

/// In the shape, and so the snake case, that Codex asks of a model.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub findings: Vec<Defect>,
    #[serde(default)]
    pub overall_correctness: String,
    pub overall_explanation: String,
    pub overall_confidence_score: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Defect {
    pub title: String,
    pub body: String,
    pub confidence_score: Option<f64>,
    /// From 0, the gravest, to 3.
    pub priority: Option<u8>,
    pub code_location: CodeLocation,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CodeLocation {
    pub absolute_file_path: PathBuf,
    pub line_range: LineRange,
}

/// Both ends count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LineRange {
    pub start: u32,
    pub end: u32,
}

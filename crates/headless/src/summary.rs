//! How a run went, for programs: what `--summary` writes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::tally::Tally;
use crate::view::usage_fields;

#[derive(Serialize, Deserialize)]
pub(crate) struct Summary {
    pub status: String,
    pub cause: Option<String>,
    pub exit_code: u8,
    thread_id: Option<String>,
    pub usage: Value,
    pub cost: Option<f64>,
    changed_files: Vec<String>,
    pub refusals: usize,
    replayed: bool,
}

impl Summary {
    pub fn new(thread_id: Option<&str>, tally: &Tally) -> Self {
        let status = match &tally.failure {
            None => "completed",
            Some(Error::Limit(_) | Error::Timeout) => "limit_reached",
            Some(Error::Signal { .. } | Error::Interrupted) => "interrupted",
            Some(_) => "failed",
        };
        Self {
            status: status.into(),
            cause: tally.failure.as_ref().map(Error::to_string),
            exit_code: tally.exit_code(),
            thread_id: thread_id.map(String::from),
            usage: usage_fields(tally.usage),
            // Without the noise of adding binary fractions.
            cost: tally.cost.map(|cost| (cost * 1e9).round() / 1e9),
            changed_files: tally.changed_files.iter().map(|path| path.to_string_lossy().into()).collect(),
            refusals: tally.refusals,
            replayed: tally.is_replay,
        }
    }
}

pub(crate) fn summary(thread_id: Option<&str>, tally: &Tally) -> String {
    text::json_line(serde_json::json!(Summary::new(thread_id, tally)).to_string())
}

//! What `--summary` writes.

use serde_json::{Value, json};
use text::json_line;

use crate::Error;
use crate::tally::Tally;
use crate::view::usage_fields;

pub(crate) fn summary(thread_id: Option<&str>, tally: &Tally) -> String {
    let status = match &tally.failure {
        None => "completed",
        Some(Error::Limit(_) | Error::Timeout) => "limit_reached",
        Some(Error::Signal { .. } | Error::Interrupted) => "interrupted",
        Some(_) => "failed",
    };
    let summary = json!({
        "status": status,
        "cause": tally.failure.as_ref().map(Error::to_string),
        "exit_code": tally.exit_code(),
        "thread_id": thread_id,
        "usage": usage_fields(tally.usage),
        // Without the noise of adding binary fractions.
        "cost": tally.cost.map(|cost| (cost * 1e9).round() / 1e9),
        "changed_files": tally.changed_files.iter().map(|path| path.to_string_lossy()).collect::<Value>(),
        "refusals": tally.refusals,
        "replayed": tally.is_replay,
    });
    json_line(summary.to_string())
}

//! windlass runs no hooks. To go on without one that can block would be to drop a guard.

use std::path::PathBuf;

use serde_json::Value;

use crate::stack::Stack;
use crate::{Error, files};

/// Hooks on these events stand between the model and nothing. Any other event is taken to be a guard.
const HARMLESS_EVENTS: [&str; 8] =
    ["Interrupt", "Notification", "PostCompact", "SessionEnd", "SessionStart", "Stop", "SubagentStart", "SubagentStop"];

/// Refuses the hooks that can block, in the settings and in each folder's `hooks.json`, and warns of the others.
pub(crate) fn check<'a>(stack: &Stack, folders: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<String>, Error> {
    let settings = &stack.settings;
    if settings.features.get("hooks") == Some(&Value::Bool(false)) {
        return Ok(Vec::new());
    }
    let mut warnings = Vec::new();
    for (event, hooks) in &settings.hooks {
        warnings.extend(judge(stack.place(event.span()), event.get_ref(), hooks)?);
    }
    for path in folders.map(|folder| folder.join("hooks.json")) {
        let Some(text) = files::read_if_present(&path)?.filter(|text| !text.trim().is_empty()) else { continue };
        let file: Value = serde_json::from_str(&text).map_err(|error| {
            let place = format!("{}:{}", path.display(), error.line());
            Error::invalid(place, "this is no JSON, so its hooks cannot be checked. Correct or remove the file.")
        })?;
        for (event, hooks) in file.get("hooks").unwrap_or(&file).as_object().into_iter().flatten() {
            warnings.extend(judge(path.display().to_string(), event, hooks)?);
        }
    }
    Ok(warnings)
}

fn judge(place: String, event: &str, hooks: &Value) -> Result<Option<String>, Error> {
    // `state` is Codex's record of the hooks that it has been told to trust.
    if event == "state" || hooks.is_string() || hooks.as_array().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    let problem = format!("windlass runs no hooks, so the `{}` hook", event.escape_debug());
    if HARMLESS_EVENTS.contains(&event) {
        return Ok(Some(format!("{place}: {problem} is skipped. `features.hooks = false` silences this.")));
    }
    let advice = "Remove it, or set `features.hooks = false` to run without it.";
    Err(Error::invalid(place, format!("{problem} could not block anything. {advice}")))
}

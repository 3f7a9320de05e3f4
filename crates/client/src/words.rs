//! How the front ends put the protocol's values into words.

use std::time::Duration;

use protocol::{CommandAction, SandboxPolicy, ThreadOpened, TokenCounts, now_ms};

/// A command as the model wrote it, without the shell around it.
pub fn script<'a>(command: &'a str, actions: &'a [CommandAction]) -> &'a str {
    actions.first().map_or(command, |CommandAction::Unknown { command }| command)
}

pub fn model(opened: &ThreadOpened) -> String {
    match &opened.reasoning_effort {
        Some(effort) => format!("{} ({effort})", opened.model),
        None => opened.model.clone(),
    }
}

pub fn sandbox(policy: &SandboxPolicy) -> String {
    let (mode, roots, is_online) = match policy {
        SandboxPolicy::DangerFullAccess | SandboxPolicy::ExternalSandbox {} => return "danger-full-access".into(),
        SandboxPolicy::ReadOnly { network_access } => ("read-only", &[][..], network_access),
        SandboxPolicy::WorkspaceWrite { writable_roots, network_access, .. } => {
            ("workspace-write", &writable_roots[..], network_access)
        }
    };
    let extras = roots.iter().map(|root| root.display().to_string()).chain(is_online.then(|| "network".into()));
    extras.fold(mode.into(), |all, extra| format!("{all} + {extra}"))
}

pub fn usage(usage: TokenCounts) -> String {
    let share = usage.cached_input_tokens.saturating_mul(100).checked_div(usage.input_tokens).unwrap_or(0);
    format!("{} in ({share}% cached), {} out", grouped(usage.input_tokens), grouped(usage.output_tokens))
}

pub fn dollars(cost: f64) -> String {
    if cost < 0.1 { format!("${cost:.4}") } else { format!("${cost:.2}") }
}

fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{} ms", time.as_millis()),
        1..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

pub fn ago(time: i64) -> String {
    match (now_ms() / 1000).saturating_sub(time) {
        ..60 => "just now".into(),
        seconds @ ..3600 => format!("{}m ago", seconds / 60),
        seconds @ ..86_400 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

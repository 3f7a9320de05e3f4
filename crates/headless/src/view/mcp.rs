//! A call of an MCP tool, for people.

use protocol::{ItemStatus, McpToolCall};

use super::lines::{BOLD, DIM, GREEN, Lines, RED};

const ARGUMENTS_LIMIT: usize = 400;

pub(super) fn heading(lines: &mut Lines, call: &McpToolCall) {
    let arguments = call.arguments.to_string();
    let shown = &arguments[..arguments.floor_char_boundary(ARGUMENTS_LIMIT)];
    let more = if shown.len() < arguments.len() { "…" } else { "" };
    lines.add(BOLD, "mcp: ", &format!("{}.{} {shown}{more}", call.server, call.tool));
}

pub(super) fn outcome(lines: &mut Lines, call: &McpToolCall, gutter: &str, most_lines: usize) {
    let blocks = call.result.iter().flat_map(|result| &result.content).map(|block| {
        let text = block["text"].as_str().or(block["resource"]["text"].as_str());
        text.map_or_else(|| format!("[{}]", block["type"].as_str().unwrap_or_default()), String::from)
    });
    let said: Vec<_> = blocks.chain(call.error.iter().map(|error| error.message.clone())).collect();
    lines.quote(gutter, &said.join("\n"), most_lines, |_| DIM);
    match call.status {
        ItemStatus::Completed => lines.add(GREEN, "└ ", "done"),
        _ => lines.add(RED, "└ ", "failed"),
    };
}

//! `--json`: the events and fields of Codex's `exec`, and no others.

use std::mem;
use std::sync::Arc;

use protocol::{
    ChangeKind, Detail, Item, ItemStatus, Notification, PathChange, PlanStep, StepStatus, ThreadOpened, TokenCounts,
    WebAction,
};
use serde_json::{Value, json};

use super::{View, json_line};
use crate::console::Console;
use crate::tally::Tally;

#[derive(Default)]
pub(super) struct Json {
    items_numbered: usize,
    /// Each started item with its number, until it completes.
    running: Vec<(usize, Arc<Item>)>,
    plan: Option<(usize, Value)>,
    last_error: String,
}

impl View for Json {
    fn open(&mut self, console: &mut Console, opened: &ThreadOpened) {
        print(console, json!({"type": "thread.started", "thread_id": opened.thread.id}));
    }

    fn show(&mut self, console: &mut Console, notification: &Notification) {
        match notification {
            Notification::TurnStarted { .. } => print(console, json!({"type": "turn.started"})),
            Notification::ItemStarted { item, .. } => self.start(console, item),
            Notification::ItemCompleted { item, .. } => self.complete(console, item),
            Notification::PlanUpdated { plan, .. } => self.update_plan(console, plan),
            Notification::Error { error, .. } => self.error(console, &error.message),
            Notification::Warning { message, .. } => {
                print_item(console, "item.completed", self.number(), json!({"type": "error", "message": message}));
            }
            _ => {}
        }
    }

    fn conclude(&mut self, console: &mut Console, tally: &Tally) {
        // Only a run that gave up on its server has any.
        for (number, item) in mem::take(&mut self.running) {
            if let Some(mut fields) = fields(&item) {
                fields["status"] = status(ItemStatus::Failed).into();
                print_item(console, "item.completed", number, fields);
            }
        }
        if let Some((number, fields)) = self.plan.take() {
            print_item(console, "item.completed", number, fields);
        }
        if let Some(failure) = &tally.failure {
            let message = failure.to_string();
            if message != self.last_error {
                self.error(console, &message);
            }
            return print(console, json!({"type": "turn.failed", "error": {"message": message}}));
        }
        print(console, json!({"type": "turn.completed", "usage": usage_fields(tally.usage)}));
    }
}

pub(crate) fn usage_fields(usage: TokenCounts) -> Value {
    json!({
        "input_tokens": usage.input_tokens,
        "cached_input_tokens": usage.cached_input_tokens,
        "cache_write_input_tokens": usage.cache_write_input_tokens,
        "output_tokens": usage.output_tokens,
        "reasoning_output_tokens": usage.reasoning_output_tokens,
    })
}

impl Json {
    fn start(&mut self, console: &mut Console, item: &Arc<Item>) {
        if matches!(
            item.detail,
            Detail::CommandExecution(_) | Detail::FileChange(_) | Detail::WebSearch(_) | Detail::McpToolCall(_)
        ) && let Some(fields) = fields(item)
        {
            let number = self.number();
            self.running.push((number, item.clone()));
            print_item(console, "item.started", number, fields);
        }
    }

    fn complete(&mut self, console: &mut Console, item: &Item) {
        let Some(fields) = fields(item) else { return };
        let number = match self.running.iter().position(|(_, started)| started.id == item.id) {
            Some(place) => self.running.remove(place).0,
            None => self.number(),
        };
        print_item(console, "item.completed", number, fields);
    }

    fn update_plan(&mut self, console: &mut Console, plan: &[PlanStep]) {
        let todo = |step: &PlanStep| json!({"text": step.step, "completed": step.status == StepStatus::Completed});
        let fields = json!({"type": "todo_list", "items": plan.iter().map(todo).collect::<Value>()});
        let (event, number) = match self.plan {
            Some((number, _)) => ("item.updated", number),
            None => ("item.started", self.number()),
        };
        self.plan = Some((number, fields.clone()));
        print_item(console, event, number, fields);
    }

    fn error(&mut self, console: &mut Console, message: &str) {
        message.clone_into(&mut self.last_error);
        print(console, json!({"type": "error", "message": message}));
    }

    fn number(&mut self) -> usize {
        self.items_numbered += 1;
        self.items_numbered - 1
    }
}

/// All but the id, or nothing for an item that is not shown.
fn fields(item: &Item) -> Option<Value> {
    Some(match &item.detail {
        Detail::AgentMessage(message) if !message.abandoned => json!({"type": "agent_message", "text": message.text}),
        Detail::Reasoning { summary } if summary.iter().any(|part| !part.trim().is_empty()) => {
            json!({"type": "reasoning", "text": summary.join("\n")})
        }
        Detail::CommandExecution(command) => json!({
            "type": "command_execution",
            "command": command.command,
            "aggregated_output": command.aggregated_output.as_deref().unwrap_or_default(),
            "exit_code": command.exit_code,
            "status": status(command.status),
        }),
        Detail::McpToolCall(call) => json!({
            "type": "mcp_tool_call",
            "server": call.server,
            "tool": call.tool,
            "arguments": call.arguments,
            "result": call.result.as_ref().map(|it| json!({"content": it.content, "structured_content": it.structured_content})),
            "error": call.error,
            "status": status(call.status),
        }),
        Detail::FileChange(patch) => {
            let mut changes: Vec<_> = patch.changes.iter().collect();
            changes.sort_by_key(|change| &change.path);
            let changes: Value = changes.into_iter().map(change).collect();
            json!({"type": "file_change", "changes": changes, "status": status(patch.status)})
        }
        Detail::WebSearch(search) => {
            let action = match &search.action {
                WebAction::OpenPage { url } => json!({"type": "open_page", "url": url}),
                WebAction::FindInPage { url, pattern } => {
                    json!({"type": "find_in_page", "url": url, "pattern": pattern})
                }
                action => json!(action),
            };
            json!({"type": "web_search", "call_id": item.id, "query": search.query, "action": action})
        }
        Detail::UserMessage { .. }
        | Detail::ImageView { .. }
        | Detail::EnteredReviewMode { .. }
        | Detail::ExitedReviewMode { .. }
        | Detail::AgentMessage(_)
        | Detail::Reasoning { .. }
        | Detail::DynamicToolCall(_)
        | Detail::ContextCompaction {} => return None,
    })
}

fn change(change: &PathChange) -> Value {
    let kind = match change.kind {
        ChangeKind::Add => "add",
        ChangeKind::Delete => "delete",
        ChangeKind::Update { .. } => "update",
    };
    json!({"path": change.path.to_string_lossy(), "kind": kind})
}

fn status(status: ItemStatus) -> &'static str {
    match status {
        ItemStatus::InProgress => "in_progress",
        ItemStatus::Completed => "completed",
        ItemStatus::Failed => "failed",
        ItemStatus::Declined => "declined",
    }
}

fn print_item(console: &mut Console, kind: &str, number: usize, mut fields: Value) {
    if let Some(fields) = fields.as_object_mut() {
        fields.shift_insert(0, "id".into(), format!("item_{number}").into());
    }
    print(console, Value::from_iter([("type", kind.into()), ("item", fields)]));
}

fn print(console: &mut Console, event: Value) {
    console.out(json_line(event.to_string()));
}

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::Tool;
use crate::wire::{Encoder, Piece, PlainCall, Step, without_nulls};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    settings: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    messages: Vec<Piece<'a, Text<'a>>>,
}

#[derive(Serialize)]
struct Text<'a> {
    role: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
    content: Cow<'a, str>,
}

pub(in crate::wire) fn encode(encoder: &Encoder) -> serde_json::Result<Vec<u8>> {
    let Encoder { model, request, .. } = encoder;
    let cap = if model.is_recent_gpt() { "max_completion_tokens" } else { "max_tokens" };
    let settings = without_nulls(json!({
        "model": model.name,
        "stream": true,
        "stream_options": {"include_usage": true},
        "reasoning_effort": model.reasoning_effort,
        cap: model.max_output_tokens,
    }));
    let text = |role, tool_call_id, content| Piece::Ours(Text { role, tool_call_id, content: Cow::Borrowed(content) });
    let mut messages = vec![text("system", None, request.instructions)];
    for step in encoder.steps() {
        match (step, messages.last_mut()) {
            // Many chat templates reject two user messages in a row.
            (Step::User(more), Some(Piece::Ours(Text { role: "user", content, .. }))) => {
                content.to_mut().extend(["\n\n", more]);
            }
            (Step::User(content), _) => messages.push(text("user", None, content)),
            (Step::Echoed(items), _) => messages.extend(items.iter().map(|item| Piece::Verbatim(item))),
            (Step::Rebuilt { texts, calls }, _) => messages.push(Piece::Built(rebuild(&model.name, &texts, calls))),
            (Step::Result { call_id, text: content, .. }, _) => messages.push(text("tool", Some(call_id), content)),
        }
    }
    if model.is_claude() {
        // Behind a gateway, Claude still caches only where it is asked to.
        for index in [0, messages.len() - 1] {
            if let Piece::Ours(message) = &messages[index] {
                let mut marked = serde_json::to_value(message)?;
                marked["content"] =
                    json!([{"type": "text", "text": message.content, "cache_control": {"type": "ephemeral"}}]);
                messages[index] = Piece::Built(marked);
            }
        }
    }
    serde_json::to_vec(&Body { settings, tools: request.tools.iter().map(declare).collect(), messages })
}

fn rebuild(model: &str, texts: &[&str], calls: Vec<PlainCall>) -> Value {
    let mut message = json!({"role": "assistant", "content": texts.join("\n\n")});
    if !calls.is_empty() {
        let function = |call: &PlainCall| json!({"name": call.name, "arguments": call.arguments.to_string()});
        let calls = calls.iter().map(|call| json!({"id": call.id, "type": "function", "function": function(call)}));
        message["tool_calls"] = calls.collect();
        if model.contains("gemini") {
            let signature = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
            message["tool_calls"][0]["extra_content"] = signature;
        }
    }
    if model.contains("deepseek") {
        message["reasoning_content"] = "".into();
    }
    message
}

fn declare(Tool { name, description, parameters, .. }: &Tool) -> Value {
    json!({"type": "function", "function": {"name": name, "description": description, "parameters": parameters}})
}

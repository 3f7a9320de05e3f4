use serde_json::{Value, json};

use super::{halves, new_id};
use crate::Reply;
use crate::model::reply::{Ending, Reasoning, Usage};

pub(super) fn events(reply: &Reply) -> Vec<Value> {
    let Usage { input, cached, output } = reply.usage;
    let message = json!({
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": [],
        "usage": {"input_tokens": input - cached, "cache_read_input_tokens": cached, "output_tokens": 1},
    });
    let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, (block, deltas)) in blocks(reply).into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = match &reply.ending {
        Ending::Finished if reply.calls.is_empty() => "end_turn",
        Ending::Finished => "tool_use",
        Ending::Length => "max_tokens",
        Ending::Refusal => "refusal",
        Ending::Error(error) => return [events, vec![json!({"type": "error", "error": error})]].concat(),
        Ending::Cut => return events,
    };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": output}}));
    events.push(json!({"type": "message_stop"}));
    events
}

/// Each block as it starts, and its deltas.
fn blocks(reply: &Reply) -> Vec<(Value, Vec<Value>)> {
    let mut blocks = Vec::new();
    if let Some(Reasoning { text, seal }) = &reply.reasoning {
        let thinking = json!({"type": "thinking_delta", "thinking": text});
        let signature = json!({"type": "signature_delta", "signature": seal});
        blocks.push((json!({"type": "thinking", "thinking": "", "signature": ""}), vec![thinking, signature]));
    }
    if !reply.deltas.is_empty() {
        let deltas = reply.deltas.iter().map(|text| json!({"type": "text_delta", "text": text}));
        blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
    }
    for call in &reply.calls {
        let deltas = halves(&call.arguments).map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
        blocks
            .push((json!({"type": "tool_use", "id": new_id("toolu"), "name": call.name, "input": {}}), deltas.into()));
    }
    blocks
}

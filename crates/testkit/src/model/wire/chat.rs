use serde_json::{Value, json};

use super::{halves, new_id, with};
use crate::model::reply::{Ending, Reasoning, Usage};
use crate::{Reply, Request};

pub(super) fn events(request: &Request, reply: &Reply) -> Vec<Value> {
    let head = json!({"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "created": 0, "model": "scripted"});
    let chunk = |delta: Value, finish: Option<&str>| {
        with(head.clone(), json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
    };
    let mut events: Vec<_> = deltas(reply).into_iter().map(|delta| chunk(delta, None)).collect();
    let finish = match &reply.ending {
        Ending::Finished if reply.calls.is_empty() => "stop",
        Ending::Finished => "tool_calls",
        Ending::Length => "length",
        Ending::Refusal => "content_filter",
        Ending::Error(error) => return [events, vec![json!({"error": error})]].concat(),
        Ending::Cut => return events,
    };
    events.push(chunk(json!({}), Some(finish)));
    if request.field("stream_options")["include_usage"] == true {
        events.push(with(head, json!({"choices": [], "usage": usage(reply.usage)})));
    }
    events
}

fn deltas(reply: &Reply) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant"})];
    if let Some(Reasoning { text, seal }) = &reply.reasoning {
        let detail = |more| [with(json!({"type": "reasoning.text", "index": 0}), more)];
        deltas.push(json!({"reasoning": text, "reasoning_details": detail(json!({"text": text}))}));
        deltas.push(json!({"reasoning_details": detail(json!({"signature": seal}))}));
    }
    deltas.extend(reply.deltas.iter().map(|text| json!({"content": text})));
    for (index, call) in reply.calls.iter().enumerate() {
        let fragment = |more| json!({"tool_calls": [with(json!({"index": index}), more)]});
        let function = json!({"name": call.name, "arguments": ""});
        deltas.push(fragment(json!({"id": new_id("call"), "type": "function", "function": function})));
        deltas.extend(halves(&call.arguments).map(|piece| fragment(json!({"function": {"arguments": piece}}))));
    }
    deltas
}

fn usage(Usage { input, cached, output }: Usage) -> Value {
    json!({
        "prompt_tokens": input,
        "prompt_tokens_details": {"cached_tokens": cached},
        "completion_tokens": output,
        "total_tokens": input + output,
    })
}

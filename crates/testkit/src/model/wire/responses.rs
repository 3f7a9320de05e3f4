use serde_json::{Value, json};

use super::{halves, new_id, with};
use crate::model::reply::{Call, Ending, Reasoning, Usage};
use crate::{Reply, Request};

pub(super) fn events(request: &Request, reply: &Reply) -> Vec<Value> {
    let head = json!({"id": new_id("resp"), "object": "response", "status": "in_progress", "output": []});
    let mut events = ["created", "in_progress"].map(|name| event(name, json!({"response": head}))).to_vec();

    let thought = reply.reasoning.iter().map(reasoning);
    let said = (!reply.deltas.is_empty()).then(|| message(&reply.deltas));
    let called = reply.calls.iter().map(|call| tool_call(call, request));
    let mut output = Vec::new();
    for (index, Item { start, progress, end }) in thought.chain(said).chain(called).enumerate() {
        let place = json!({"output_index": index, "item_id": start["id"]});
        events.push(event("output_item.added", json!({"output_index": index, "item": start})));
        events.extend(progress.into_iter().map(|event| with(event, place.clone())));
        let item = with(start, end);
        events.push(event("output_item.done", json!({"output_index": index, "item": item})));
        output.push(item);
    }

    let incomplete = |reason| ("incomplete", json!({"incomplete_details": {"reason": reason}}));
    let (status, details) = match &reply.ending {
        Ending::Finished => ("completed", json!({})),
        Ending::Length => incomplete("max_output_tokens"),
        Ending::Refusal => incomplete("content_filter"),
        Ending::Error(error) => ("failed", json!({"error": error})),
        Ending::Cut => return events,
    };
    let response = with(head, json!({"status": status, "output": output, "usage": usage(reply.usage)}));
    events.push(event(status, json!({"response": with(response, details)})));
    events
}

struct Item {
    start: Value,
    progress: Vec<Value>,
    /// The fields that have changed by the time that it is done.
    end: Value,
}

fn event(name: &str, fields: Value) -> Value {
    with(json!({"type": format!("response.{name}")}), fields)
}

fn reasoning(Reasoning { text, seal }: &Reasoning) -> Item {
    let part = |text| json!({"type": "summary_text", "text": text});
    Item {
        start: json!({"type": "reasoning", "id": new_id("rs"), "summary": []}),
        progress: vec![
            event("reasoning_summary_part.added", json!({"summary_index": 0, "part": part("")})),
            event("reasoning_summary_text.delta", json!({"summary_index": 0, "delta": text})),
        ],
        end: json!({"summary": [part(text)], "encrypted_content": seal}),
    }
}

fn message(deltas: &[String]) -> Item {
    let text = deltas.concat();
    let part = |text| json!({"type": "output_text", "text": text, "annotations": []});
    let mut progress = vec![event("content_part.added", json!({"content_index": 0, "part": part("")}))];
    progress.extend(deltas.iter().map(|delta| event("output_text.delta", json!({"content_index": 0, "delta": delta}))));
    progress.push(event("output_text.done", json!({"content_index": 0, "text": text})));
    progress.push(event("content_part.done", json!({"content_index": 0, "part": part(&text)})));
    Item {
        start: json!({"type": "message", "id": new_id("msg"), "role": "assistant", "content": []}),
        progress,
        end: json!({"status": "completed", "content": [part(&text)]}),
    }
}

fn tool_call(call: &Call, request: &Request) -> Item {
    let (kind, key, value) = match freeform_input(call, request) {
        Some(input) => ("custom_tool_call", "input", input),
        None => ("function_call", "arguments", call.arguments.clone()),
    };
    let deltas = halves(&value).map(|piece| event(&format!("{kind}_{key}.delta"), json!({"delta": piece})));
    Item {
        start: json!({"type": kind, "id": new_id("fc"), "call_id": new_id("call"), "name": call.name, key: ""}),
        progress: deltas.into_iter().chain([event(&format!("{kind}_{key}.done"), json!({key: value}))]).collect(),
        end: json!({"status": "completed", key: value}),
    }
}

/// The call's `input` argument, if the request offers its tool as a freeform one.
fn freeform_input(call: &Call, request: &Request) -> Option<String> {
    let input = call.arguments.parse::<Value>().ok()?["input"].as_str()?.to_owned();
    let is_freeform = |tool: &Value| tool["name"] == call.name && tool["type"] == "custom";
    request.field("tools").as_array()?.iter().any(is_freeform).then_some(input)
}

fn usage(Usage { input, cached, output }: Usage) -> Value {
    json!({
        "input_tokens": input,
        "input_tokens_details": {"cached_tokens": cached},
        "output_tokens": output,
        "total_tokens": input + output,
    })
}

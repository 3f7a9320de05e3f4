use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::{Encoder, Mixed, Piece, Step, parts, strict, without_nulls};
use crate::{Image, Model, Search, Tool, Wire};

const SMALLEST_BUDGET: u64 = 1024;

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    settings: Value,
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[Value; 1]>,
    messages: Vec<Turn<'a>>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'a str,
    content: Vec<Piece<'a, Content<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Content<'a> {
    Text { text: &'a str },
    Image { source: Source<'a> },
    ToolResult { tool_use_id: Cow<'a, str>, content: Mixed<'a, Content<'a>>, is_error: bool },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

pub(in crate::wire) fn encode(encoder: &Encoder) -> serde_json::Result<Vec<u8>> {
    let Encoder { model, request, .. } = encoder;
    let mut messages: Vec<Turn> = Vec::new();
    let mut add = |role, piece| match messages.last_mut() {
        Some(turn) if turn.role == role => turn.content.push(piece),
        _ => messages.push(Turn { role, content: vec![piece] }),
    };
    for step in encoder.steps() {
        match step {
            Step::User(text, images) => content(text, images).into_iter().for_each(|it| add("user", Piece::Ours(it))),
            Step::Echoed(items) => items.iter().for_each(|item| add("assistant", Piece::Verbatim(item))),
            Step::Rebuilt { texts, calls } => {
                texts.into_iter().for_each(|text| add("assistant", Piece::Ours(Content::Text { text })));
                for call in calls {
                    let block = json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments});
                    add("assistant", Piece::Built(block));
                }
            }
            Step::Result { call_id, text, images, failed, .. } => {
                // An error must hold text, and nothing else.
                let is_error = failed && images.is_empty();
                let content = if is_error && is_blank(text) {
                    Mixed::Text("failed")
                } else {
                    Mixed::of_result(text, images, content)
                };
                add("user", Piece::Ours(Content::ToolResult { tool_use_id: call_id, content, is_error }));
            }
        }
    }
    // A mark finds an earlier one only within 20 blocks, so the previous request's mark is set again too.
    for turn in messages.iter_mut().rev().filter(|turn| turn.role == "user").take(2) {
        if let Some(last) = turn.content.last_mut() {
            *last = Piece::Built(cache_mark(&last)?);
        }
    }
    let system = (!is_blank(request.instructions)).then(|| cache_mark(&Content::Text { text: request.instructions }));
    let system = system.transpose()?.map(|block| [block]);
    let search = request.search.filter(|it| it.works_on(Wire::Messages)).map(search);
    let tools = request.tools.iter().map(declare).chain(search).collect();
    let mut settings = settings(model);
    if let Some(format) = request.format.filter(|format| strict::suits_anthropic(format.schema)) {
        settings["output_config"]["format"] = json!({"type": "json_schema", "schema": format.schema});
    }
    serde_json::to_vec(&Body { settings, tools, system, messages })
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn content<'a>(text: &'a str, images: &'a [Image]) -> Vec<Content<'a>> {
    let image = |image: &'a Image| {
        let (media_type, data) = image.url.trim_start_matches("data:").split_once(";base64,").unwrap_or_default();
        Content::Image { source: Source { media_type, data } }
    };
    parts(text, images, |text| Content::Text { text }, image)
}

fn search(Search { allowed_domains, .. }: &Search) -> Value {
    without_nulls(json!({"type": "web_search_20250305", "name": "web_search", "allowed_domains": allowed_domains}))
}

fn cache_mark(block: &impl Serialize) -> serde_json::Result<Value> {
    let mut block = serde_json::to_value(block)?;
    block["cache_control"] = json!({"type": "ephemeral"});
    Ok(block)
}

fn settings(model: &Model) -> Value {
    let max_tokens = model.max_output_tokens.unwrap_or(if model.is_claude() { 64_000 } else { 8192 });
    let effort = match model.reasoning_effort.as_deref() {
        Some("none") => None,
        Some("minimal") => Some("low"),
        effort => effort,
    };
    let (thinking, effort) = match effort {
        // The smallest budget would leave no room for an answer.
        Some(_) if model.name.contains("-4-5") && max_tokens <= SMALLEST_BUDGET => (Value::Null, None),
        // Adaptive thinking and effort came with 4.6.
        Some(effort) if model.name.contains("-4-5") => {
            let budget = [("low", 2048), ("medium", 8192)].iter().find(|(name, _)| *name == effort);
            let budget = budget.map_or(32_000, |(_, tokens)| *tokens).min(max_tokens / 2).max(SMALLEST_BUDGET);
            (json!({"type": "enabled", "budget_tokens": budget}), None)
        }
        Some(effort) => (json!({"type": "adaptive", "display": "summarized"}), Some(effort)),
        None => (Value::Null, None),
    };
    without_nulls(json!({
        "model": model.name,
        "stream": true,
        "max_tokens": max_tokens,
        "thinking": thinking,
        "output_config": {"effort": effort},
    }))
}

fn declare(Tool { name, description, parameters, .. }: &Tool) -> Value {
    json!({"name": name, "description": description, "input_schema": parameters})
}

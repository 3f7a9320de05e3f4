use std::borrow::Cow;

use protocol::ImageDetail;
use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::{Encoder, Mixed, Piece, Step, parts, strict, without_nulls};
use crate::{Format, Image, Search, Tool};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    settings: Value,
    instructions: &'a str,
    tools: Vec<Value>,
    input: Vec<Piece<'a, Item<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message { role: &'a str, content: Vec<Part<'a>> },
    FunctionCallOutput { call_id: Cow<'a, str>, output: Mixed<'a, Part<'a>> },
    CustomToolCallOutput { call_id: Cow<'a, str>, output: Mixed<'a, Part<'a>> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: &'a str, detail: ImageDetail },
}

pub(in crate::wire) fn encode(encoder: &Encoder) -> serde_json::Result<Vec<u8>> {
    let Encoder { model, request, .. } = encoder;
    // Some of these models do not reason unless they are told to.
    let effort = model.reasoning_effort.as_deref().or(model.is_recent_gpt().then_some("medium"));
    let mut settings = without_nulls(json!({
        "model": model.name,
        "stream": true,
        "store": false,
        "prompt_cache_key": request.cache_key,
        "include": (!model.is_plain_gpt()).then_some(["reasoning.encrypted_content"]),
        "reasoning": {"effort": effort, "summary": model.reasoning_summary},
        "text": {"verbosity": model.verbosity},
        "max_output_tokens": model.max_output_tokens,
    }));
    if let Some(Format { schema, .. }) = request.format.filter(|format| strict::is_for_object(format.schema)) {
        settings["text"]["format"] =
            json!({"type": "json_schema", "name": "answer", "strict": strict::suits_openai(schema), "schema": schema});
    }
    let mut input = Vec::new();
    for step in encoder.steps() {
        match step {
            Step::User(text, images) => {
                input.push(Piece::Ours(Item::Message { role: "user", content: content(text, images) }))
            }
            Step::Echoed(items) => input.extend(items.iter().map(|item| Piece::Verbatim(item))),
            Step::Rebuilt { texts, calls } => {
                for text in texts {
                    input.push(Piece::Built(said(text, input.len())));
                }
                input.extend(calls.into_iter().map(|call| {
                    let arguments = call.arguments.to_string();
                    Piece::Built(
                        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}),
                    )
                }));
            }
            Step::Result { call_id, text, images, freeform, .. } => {
                let output = Mixed::of_result(text, images, content);
                input.push(Piece::Ours(match freeform {
                    true => Item::CustomToolCallOutput { call_id, output },
                    false => Item::FunctionCallOutput { call_id, output },
                }));
            }
        }
    }
    let tools =
        request.tools.iter().map(|tool| declare(tool, encoder.freeform)).chain(request.search.map(search)).collect();
    serde_json::to_vec(&Body { settings, instructions: request.instructions, tools, input })
}

fn content<'a>(text: &'a str, images: &'a [Image]) -> Vec<Part<'a>> {
    let image = |it: &'a Image| Part::InputImage { image_url: &it.url, detail: it.detail.unwrap_or(ImageDetail::Auto) };
    parts(text, images, |text| Part::InputText { text }, image)
}

/// Servers that check requests against OpenAI's types want every one of these fields.
fn said(text: &str, place: usize) -> Value {
    let (id, content) = (format!("msg_{place}"), json!([{"type": "output_text", "text": text, "annotations": []}]));
    json!({"type": "message", "id": id, "status": "completed", "role": "assistant", "content": content})
}

fn search(Search { is_live, allowed_domains }: &Search) -> Value {
    let filters = json!({"allowed_domains": allowed_domains});
    without_nulls(json!({"type": "web_search", "external_web_access": is_live, "filters": filters}))
}

fn declare(Tool { name, description, parameters, grammar }: &Tool, freeform: bool) -> Value {
    match grammar {
        Some(grammar) if freeform => {
            let format = json!({"type": "grammar", "syntax": "lark", "definition": grammar});
            json!({"type": "custom", "name": name, "description": description, "format": format})
        }
        _ => {
            json!({"type": "function", "name": name, "description": description, "strict": false, "parameters": parameters})
        }
    }
}

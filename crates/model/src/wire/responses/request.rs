use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::Tool;
use crate::wire::{Encoder, Piece, Step, without_nulls};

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
    Message { role: &'a str, content: [Part<'a>; 1] },
    FunctionCallOutput { call_id: Cow<'a, str>, output: &'a str },
    CustomToolCallOutput { call_id: Cow<'a, str>, output: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    OutputText { text: &'a str },
}

pub(in crate::wire) fn encode(encoder: &Encoder) -> serde_json::Result<Vec<u8>> {
    let Encoder { model, request, .. } = encoder;
    // Some of these models do not reason unless they are told to.
    let effort = model.reasoning_effort.as_deref().or(model.is_recent_gpt().then_some("medium"));
    let settings = without_nulls(json!({
        "model": model.name,
        "stream": true,
        "store": false,
        "prompt_cache_key": request.cache_key,
        "include": ["reasoning.encrypted_content"],
        "reasoning": {"effort": effort, "summary": model.reasoning_summary},
        "text": {"verbosity": model.verbosity},
        "max_output_tokens": model.max_output_tokens,
    }));
    let message = |role, part| Piece::Ours(Item::Message { role, content: [part] });
    let mut input = Vec::new();
    for step in encoder.steps() {
        match step {
            Step::User(text) => input.push(message("user", Part::InputText { text })),
            Step::Echoed(items) => input.extend(items.iter().map(|item| Piece::Verbatim(item))),
            Step::Rebuilt { texts, calls } => {
                input.extend(texts.into_iter().map(|text| message("assistant", Part::OutputText { text })));
                input.extend(calls.into_iter().map(|call| {
                    let arguments = call.arguments.to_string();
                    Piece::Built(
                        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}),
                    )
                }));
            }
            Step::Result { call_id, text: output, freeform, .. } => input.push(Piece::Ours(match freeform {
                true => Item::CustomToolCallOutput { call_id, output },
                false => Item::FunctionCallOutput { call_id, output },
            })),
        }
    }
    let tools = request.tools.iter().map(|tool| declare(tool, encoder.freeform)).collect();
    serde_json::to_vec(&Body { settings, instructions: request.instructions, tools, input })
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

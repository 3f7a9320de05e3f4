use std::borrow::Cow;

use protocol::ImageDetail;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::wire::{Encoder, Mixed, Piece, PlainCall, Step, parts, strict, without_nulls};
use crate::{Entry, Format, Image, Quoted, Tool};

#[derive(Serialize)]
struct Body<'a> {
    #[serde(flatten)]
    settings: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    messages: Vec<Piece<'a, Message<'a>>>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Cow<'a, str>>,
    content: Content<'a>,
}

enum Content<'a> {
    Said { text: Cow<'a, str>, images: Vec<Image> },
    Result(&'a Quoted),
}

impl Content<'_> {
    fn text_and_images(&self) -> (&str, &[Image]) {
        match self {
            Self::Said { text, images } => (text, images),
            Self::Result(text) => (text, &[]),
        }
    }
}

impl Serialize for Content<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Said { text, images } if images.is_empty() => Mixed::Text(text),
            Self::Said { text, images } => Mixed::Parts(content(text, images)),
            Self::Result(text) => Mixed::Quoted(text),
        }
        .serialize(serializer)
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: Image },
}

pub(in crate::wire) fn encode(encoder: &Encoder) -> serde_json::Result<Vec<u8>> {
    let Encoder { model, request, .. } = encoder;
    let cap = if model.is_recent_gpt() { "max_completion_tokens" } else { "max_tokens" };
    let mut settings = without_nulls(json!({
        "model": model.name,
        "stream": true,
        "stream_options": {"include_usage": true},
        "reasoning_effort": model.reasoning_effort,
        cap: model.max_output_tokens,
    }));
    // Local servers enforce a schema as a grammar over the whole reply, which would block every call.
    if let Some(Format { schema, .. }) = request.format.filter(|format| format.is_answer_due) {
        let format = json!({"name": "answer", "strict": strict::suits_openai(schema), "schema": schema});
        settings["response_format"] = json!({"type": "json_schema", "json_schema": format});
        if !request.tools.is_empty() {
            settings["tool_choice"] = "none".into();
        }
    }
    let mut messages = messages(encoder);
    if model.is_mistral() {
        messages = bridged(messages);
    }
    if model.is_claude() {
        // Behind a gateway, Claude still caches only where it is asked to.
        for index in [0, messages.len() - 1] {
            if let Piece::Ours(message) = &messages[index]
                && let (text, images) = message.content.text_and_images()
                && !text.trim().is_empty()
            {
                let mut marked = serde_json::to_value(message)?;
                marked["content"] = serde_json::to_value(content(text, images))?;
                marked["content"][0]["cache_control"] = json!({"type": "ephemeral"});
                messages[index] = Piece::Built(marked);
            }
        }
    }
    serde_json::to_vec(&Body { settings, tools: request.tools.iter().map(declare).collect(), messages })
}

fn messages<'a>(encoder: &Encoder<'a>) -> Vec<Piece<'a, Message<'a>>> {
    let message = |role, text: &'a str, images| {
        Piece::Ours(Message { role, tool_call_id: None, content: Content::Said { text: text.into(), images } })
    };
    let mut messages = vec![message("system", encoder.request.instructions, Vec::new())];
    // Many servers refuse an assistant's message with neither text nor calls.
    let is_silence = |entry: &Entry| matches!(entry, Entry::Assistant(message) if message.is_empty());
    let steps = encoder.steps().zip(encoder.request.history).filter(|(_, entry)| !is_silence(entry));
    let (mut steps, mut returned) = (steps.map(|(step, _)| step).peekable(), Vec::new());
    while let Some(step) = steps.next() {
        match (step, messages.last_mut()) {
            // Many chat templates reject two user messages in a row.
            (
                Step::User(text, images),
                Some(Piece::Ours(Message {
                    role: "user",
                    content: Content::Said { text: earlier, images: shown },
                    ..
                })),
            ) => {
                earlier.to_mut().extend(["\n\n", text]);
                shown.extend_from_slice(images);
            }
            (Step::User(text, images), _) => messages.push(message("user", text, images.into())),
            (Step::Echoed(items), _) => messages.extend(items.iter().map(|item| Piece::Verbatim(item))),
            (Step::Rebuilt { texts, calls }, _) => {
                messages.push(Piece::Built(rebuild(&encoder.model.name, &texts, calls)))
            }
            (Step::Result { call_id, text, images, .. }, _) => {
                messages.push(Piece::Ours(Message {
                    role: "tool",
                    tool_call_id: Some(call_id),
                    content: Content::Result(text),
                }));
                returned.extend_from_slice(images);
            }
        }
        // A result takes only text, and nothing may come between the results of one reply.
        if !returned.is_empty() && !matches!(steps.peek(), Some(Step::Result { .. })) {
            messages.push(message("user", "The images that your calls returned.", std::mem::take(&mut returned)));
        }
    }
    messages
}

/// Mistral's API and templates refuse a user's message straight after a result.
fn bridged<'a>(messages: Vec<Piece<'a, Message<'a>>>) -> Vec<Piece<'a, Message<'a>>> {
    let mut bridged = Vec::new();
    for message in messages {
        if let (Some(Piece::Ours(Message { role: "tool", .. })), Piece::Ours(Message { role: "user", .. })) =
            (bridged.last(), &message)
        {
            bridged.push(Piece::Built(json!({"role": "assistant", "content": "Noted."})));
        }
        bridged.push(message);
    }
    bridged
}

fn content<'a>(text: &'a str, images: &'a [Image]) -> Vec<Part<'a>> {
    let image = |image: &Image| {
        let detail = image.detail.map(|it| if it == ImageDetail::Original { ImageDetail::High } else { it });
        Part::ImageUrl { image_url: Image { detail, ..image.clone() } }
    };
    parts(text, images, |text| Part::Text { text }, image)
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

use std::collections::VecDeque;

use serde_json::{Map, Value, json};

use crate::wire::{Assembler, Flow, call_id, check_parts, count, is_object, parse, string, verbatim};
use crate::{Block, Call, Delta, Ending, Error, ErrorKind, Message, Origin, Reply, Usage, Verbatim};

const REASONING_KEYS: [&str; 2] = ["reasoning_content", "reasoning"];

#[derive(Default)]
pub(in crate::wire) struct Assembly {
    text: String,
    refusal: String,
    reasoning: String,
    /// The key under which the reasoning came, and must go back.
    reasoning_key: Option<&'static str>,
    reasoning_details: Vec<Map<String, Value>>,
    calls: Vec<PartialCall>,
    finish_reason: String,
    usage: Value,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: Value,
    name: String,
    arguments: String,
    /// Gemini's signature.
    extra_content: Option<Value>,
}

impl Assembler for Assembly {
    fn accept(&mut self, event: &str, deltas: &mut VecDeque<Delta>) -> Result<Flow, Error> {
        if event.trim() == "[DONE]" {
            return Ok(if self.finish_reason.is_empty() { Flow::Open } else { Flow::Closed });
        }
        let chunk: Value = parse(event)?;
        if !chunk["error"].is_null() {
            return Err(Error::from_event(event));
        }
        if chunk["usage"].is_object() {
            self.usage = chunk["usage"].clone();
        }
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        let mut grow = |index, whole: &mut String, more: &Value| {
            if let Some(text) = more.as_str().filter(|text| !text.is_empty()) {
                whole.push_str(text);
                deltas.push_back(Delta { index, is_reasoning: index == 0, text: text.to_owned() });
            }
        };
        // Where both keys come, they hold the same text.
        if let Some(key) = REASONING_KEYS
            .into_iter()
            .rev()
            .filter(|key| delta[key].is_string())
            .max_by_key(|key| string(&delta[key]).len())
        {
            self.reasoning_key = Some(key);
            grow(0, &mut self.reasoning, &delta[key]);
        }
        grow(1, &mut self.text, &delta["content"]);
        // Mistral's reasoning models send a list of parts.
        for part in delta["content"].as_array().into_iter().flatten() {
            for thought in part["thinking"].as_array().into_iter().flatten() {
                grow(0, &mut self.reasoning, &thought["text"]);
            }
            grow(1, &mut self.text, &part["text"]);
        }
        self.refusal += string(&delta["refusal"]);
        for detail in delta["reasoning_details"].as_array().into_iter().flatten().filter_map(Value::as_object) {
            self.add_reasoning_detail(detail);
        }
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            self.add_call_fragment(fragment);
            check_parts(self.calls.len())?;
        }
        if self.finish_reason.is_empty() {
            self.finish_reason = string(&choice["finish_reason"]).to_owned();
        }
        Ok(if self.finish_reason.is_empty() { Flow::Open } else { Flow::Complete })
    }

    fn finish(self: Box<Self>, origin: Origin) -> Result<Reply, Error> {
        let ending = match self.finish_reason.as_str() {
            _ if !self.refusal.is_empty() => return Err(Error::refused(&self.refusal)),
            "stop" | "tool_calls" | "function_call" | "eos" | "end_turn" => Ending::Finished,
            "length" | "model_length" => Ending::Cut,
            "content_filter" => return Err(Error::refused("a content filter stopped the reply")),
            reason => return Err(Error { kind: ErrorKind::Transient, ..Error::unknown_ending(reason) }),
        };
        let mut message = json!({"role": "assistant", "content": self.text});
        // DeepSeek wants its key on every message, even one that came without.
        if let Some(key) = self.reasoning_key.or(origin.model.contains("deepseek").then_some(REASONING_KEYS[0])) {
            message[key] = self.reasoning.as_str().into();
        }
        if !self.reasoning_details.is_empty() {
            message["reasoning_details"] = self.reasoning_details.into();
        }
        let mut blocks = vec![Block::Reasoning(self.reasoning), Block::Text(self.text)];
        let mut calls = Vec::new();
        for PartialCall { id, name, arguments: input, extra_content, .. } in self.calls {
            let (id, arguments) = (call_id(&id), if is_object(&input) { &input } else { "{}" });
            let mut call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
            if let Some(extra_content) = extra_content {
                call["extra_content"] = extra_content;
            }
            calls.push(call);
            blocks.push(Block::Call(Call { id, name, input, freeform: false }));
        }
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        let prompt_details = &self.usage["prompt_tokens_details"];
        let usage = Usage {
            input: count(&self.usage["prompt_tokens"]),
            cache_read: count(&prompt_details["cached_tokens"]).max(count(&self.usage["prompt_cache_hit_tokens"])),
            cache_write: count(&prompt_details["cache_write_tokens"]),
            output: count(&self.usage["completion_tokens"]),
            reasoning: count(&self.usage["completion_tokens_details"]["reasoning_tokens"]),
        };
        let items = vec![verbatim(&message.to_string())?];
        Ok(Reply { message: Message { blocks, verbatim: Some(Verbatim { origin, items }) }, ending, usage })
    }
}

impl Assembly {
    /// Servers differ in whether fragments have an index, an id, both or neither, and some give every call index 0.
    fn add_call_fragment(&mut self, fragment: &Value) {
        let (index, id) = (fragment["index"].as_u64(), string(&fragment["id"]));
        let (name, arguments) = (string(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
        let continued = self.calls.iter().rposition(|call| index.is_none() || call.index == index).filter(|&at| {
            let call = &self.calls[at];
            let is_another = !id.is_empty() && !call.id.is_null() && call.id != id;
            let follows_a_whole_one =
                !name.is_empty() && string(arguments).starts_with('{') && is_object(&call.arguments);
            !is_another && !follows_a_whole_one
        });
        let position = continued.unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        if !id.is_empty() {
            call.id = id.into();
        }
        if call.name.is_empty() {
            call.name = name.to_owned();
        }
        match arguments {
            Value::Object(_) => call.arguments = arguments.to_string(),
            piece => call.arguments += string(piece),
        }
        if fragment["extra_content"].is_object() {
            call.extra_content = Some(fragment["extra_content"].clone());
        }
    }

    /// OpenRouter streams each text in fragments, and its signature in the last.
    fn add_reasoning_detail(&mut self, detail: &Map<String, Value>) {
        let continued = self.reasoning_details.last_mut().filter(|last| {
            !detail.contains_key("data") && ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
        });
        let Some(last) = continued else { return self.reasoning_details.push(detail.clone()) };
        for (key, value) in detail {
            match (key.as_str(), last.get_mut(key)) {
                ("text" | "summary", Some(Value::String(text))) => text.push_str(string(value)),
                _ if value.is_null() || value == "" => {}
                _ => drop(last.insert(key.clone(), value.clone())),
            }
        }
    }
}

use std::collections::VecDeque;

use protocol::WebAction;
use serde_json::{Map, Value, json};

use crate::wire::{Assembler, Flow, call_id, check_parts, count, object, parse, string, verbatim};
use crate::{Block, Call, Delta, Ending, Error, ErrorKind, Message, Origin, Reply, Usage, Verbatim};

#[derive(Default)]
pub(in crate::wire) struct Assembly {
    blocks: Vec<PartialBlock>,
    stop: Value,
    usage: Map<String, Value>,
}

/// A block as it started, with its deltas applied. Fields that we do not know stay as they came.
struct PartialBlock {
    index: Value,
    /// Among the reply's blocks. Texts in a row share one, for citations cut a message into many.
    place: usize,
    content: Value,
    input: String,
}

impl Assembler for Assembly {
    fn accept(&mut self, text: &str, deltas: &mut VecDeque<Delta>) -> Result<Flow, Error> {
        let event: Value = parse(text)?;
        match string(&event["type"]) {
            "message_start" => self.update_usage(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                let (index, content) = (event["index"].clone(), event["content_block"].clone());
                let is_text = |content: &Value| content["type"] == "text";
                let after =
                    |last: &PartialBlock| last.place + usize::from(!is_text(&last.content) || !is_text(&content));
                let place = self.blocks.last().map_or(0, after);
                self.blocks.push(PartialBlock { index, place, content, input: String::new() });
                check_parts(self.blocks.len())?;
            }
            "content_block_delta" => {
                let index = self.blocks.iter().rposition(|block| block.index == event["index"]);
                let index =
                    index.ok_or_else(|| Error::transient("the reply has a delta for a block that never began"))?;
                deltas.extend(self.blocks[index].grow(&event["delta"]));
            }
            "message_delta" => {
                self.stop = event["delta"].clone();
                self.update_usage(&event["usage"]);
            }
            "message_stop" => return Ok(Flow::Closed),
            "error" => return Err(Error::from_event(text)),
            _ => {}
        }
        Ok(Flow::Open)
    }

    fn finish(self: Box<Self>, origin: Origin) -> Result<Reply, Error> {
        let ending = match string(&self.stop["stop_reason"]) {
            "end_turn" | "stop_sequence" | "tool_use" => Ending::Finished,
            "pause_turn" => Ending::Paused,
            "max_tokens" => Ending::Cut,
            "refusal" => return Err(Error::refused(string(&self.stop["stop_details"]["explanation"]))),
            "model_context_window_exceeded" => {
                return Err(Error::new(ErrorKind::Overflow, "the model's context filled up during its reply"));
            }
            reason @ ("" | "schema_enforcement_failed") => {
                return Err(Error { kind: ErrorKind::Transient, ..Error::unknown_ending(reason) });
            }
            reason => return Err(Error::unknown_ending(reason)),
        };
        let (mut blocks, mut items) = (Vec::new(), Vec::new());
        for PartialBlock { mut content, mut input, .. } in self.blocks {
            let block = match string(&content["type"]) {
                "text" => Block::Text(string(&content["text"]).to_owned()),
                "tool_use" => {
                    if input.is_empty() && content["input"].is_object() {
                        input = content["input"].to_string();
                    }
                    let id = call_id(&content["id"]);
                    (content["id"], content["input"]) = (json!(id), object(&input));
                    Block::Call(Call { id, name: string(&content["name"]).to_owned(), input, freeform: false })
                }
                "server_tool_use" => {
                    if !input.is_empty() {
                        content["input"] = object(&input);
                    }
                    Block::Search(WebAction::Search { query: string(&content["input"]["query"]).to_owned() }.into())
                }
                // Redacted thinking and unknown blocks have nothing to show, but keep their place.
                _ => Block::Reasoning(string(&content["thinking"]).to_owned()),
            };
            // The API sends blank text blocks, yet rejects them.
            if !matches!(&block, Block::Text(text) if text.trim().is_empty()) {
                items.push(verbatim(&content.to_string())?);
            }
            match (blocks.last_mut(), block) {
                (Some(Block::Text(text)), Block::Text(more)) => text.push_str(&more),
                (_, block) => blocks.push(block),
            }
        }
        let counts = Value::Object(self.usage);
        let cache_read = count(&counts["cache_read_input_tokens"]);
        let cache_write = count(&counts["cache_creation_input_tokens"]);
        let usage = Usage {
            input: count(&counts["input_tokens"]).saturating_add(cache_read).saturating_add(cache_write),
            cache_read,
            cache_write,
            output: count(&counts["output_tokens"]),
            reasoning: count(&counts["output_tokens_details"]["thinking_tokens"]),
        };
        Ok(Reply { message: Message { blocks, verbatim: Some(Verbatim { origin, items }) }, ending, usage })
    }
}

impl Assembly {
    /// Counts are cumulative, so a later one replaces an earlier one.
    fn update_usage(&mut self, counts: &Value) {
        let present = counts.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        self.usage.extend(present.map(|(key, value)| (key.clone(), value.clone())));
    }
}

impl PartialBlock {
    fn grow(&mut self, delta: &Value) -> Option<Delta> {
        match string(&delta["type"]).strip_suffix("_delta")? {
            "input_json" => self.input += string(&delta["partial_json"]),
            "signature" => self.content["signature"] = delta["signature"].clone(),
            "citations" => match &mut self.content["citations"] {
                Value::Array(citations) => citations.push(delta["citation"].clone()),
                absent => *absent = json!([delta["citation"]]),
            },
            key @ ("text" | "thinking") => {
                let text = string(&delta[key]).to_owned();
                match &mut self.content[key] {
                    Value::String(whole) => whole.push_str(&text),
                    absent => *absent = text.as_str().into(),
                }
                return Some(Delta { index: self.place, is_reasoning: key == "thinking", text });
            }
            _ => {}
        }
        None
    }
}

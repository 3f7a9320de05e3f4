use std::borrow::Cow;
use std::collections::VecDeque;

use protocol::{WebAction, WebSearch};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::wire::{Assembler, Flow, call_id, check_parts, count, is_object, parse, string, verbatim};
use crate::{Block, Call, Delta, Ending, Error, Message, Origin, Reply, Usage, Verbatim};

/// Deltas are only for display. The reply is made of whole items, as `output_item.done` delivers them.
#[derive(Default)]
pub(in crate::wire) struct Assembly {
    /// How many items that become blocks have begun.
    begun: usize,
    items: Vec<Box<RawValue>>,
    response: Response,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Cow<'a, str>,
    #[serde(default)]
    delta: Value,
    #[serde(default)]
    summary_index: Value,
    #[serde(borrow)]
    item: Option<&'a RawValue>,
    #[serde(borrow)]
    response: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    output: Option<Vec<Box<RawValue>>>,
    status: Value,
    incomplete_details: Value,
    end_turn: Value,
    usage: Value,
    error: Value,
}

impl Assembler for Assembly {
    fn accept(&mut self, text: &str, deltas: &mut VecDeque<Delta>) -> Result<Flow, Error> {
        if text == "[DONE]" {
            return Ok(Flow::Open);
        }
        let event: Event = parse(text)?;
        let index = self.begun.saturating_sub(1);
        let mut show = |is_reasoning, delta: Value| {
            if let Value::String(text) = delta {
                deltas.push_back(Delta { index, is_reasoning, text });
            }
        };
        match (event.kind.strip_prefix("response.").unwrap_or(&event.kind), event.item) {
            ("output_text.delta", _) => show(false, event.delta),
            ("reasoning_summary_text.delta" | "reasoning_text.delta", _) => show(true, event.delta),
            ("reasoning_summary_part.added", _) if count(&event.summary_index) > 0 => show(true, "\n".into()),
            ("output_item.added", Some(item)) => self.begun += usize::from(block(&parse(item.get())?).is_some()),
            ("output_item.done", Some(item)) => self.items.push(item.to_owned()),
            (ending @ ("completed" | "incomplete" | "failed"), _) => {
                self.response = parse(event.response.map_or("{}", RawValue::get))?;
                if ending == "failed" || self.response.status == "failed" {
                    return Err(Error::from_event(&self.response.error.to_string()));
                }
                if ending == "incomplete" {
                    self.response.status = ending.into();
                }
                return check_parts(self.response.output.as_ref().map_or(0, Vec::len)).map(|()| Flow::Closed);
            }
            (kind, _) if kind == "error" || event.error.is_some() => return Err(Error::from_event(text)),
            _ => {}
        }
        check_parts(self.begun.max(self.items.len())).map(|()| Flow::Open)
    }

    fn finish(self: Box<Self>, origin: Origin) -> Result<Reply, Error> {
        let Self { items: streamed, response, .. } = *self;
        let ending = match string(&response.incomplete_details["reason"]) {
            "max_output_tokens" => Ending::Cut,
            "content_filter" => return Err(Error::refused("a content filter stopped the reply")),
            reason if response.status == "incomplete" => return Err(Error::unknown_ending(reason)),
            _ if response.end_turn == false => Ending::Paused,
            _ => Ending::Finished,
        };
        let (mut blocks, mut items) = (Vec::new(), Vec::new());
        for raw in if streamed.is_empty() { response.output.unwrap_or_default() } else { streamed } {
            let mut item: Value = parse(raw.get())?;
            if let Some(refusal) = parts(&item["content"]).find(|part| part["type"] == "refusal") {
                return Err(Error::refused(string(&refusal["refusal"])));
            }
            let block = block(&item);
            items.push(match &block {
                Some(Block::Call(call)) if item["call_id"] != call.id || !(call.freeform || is_object(&call.input)) => {
                    item["call_id"] = call.id.as_str().into();
                    if !call.freeform && !is_object(&call.input) {
                        item["arguments"] = "{}".into();
                    }
                    verbatim(&item.to_string())?
                }
                _ => verbatim(raw.get())?,
            });
            blocks.extend(block);
        }
        let usage = Usage {
            input: count(&response.usage["input_tokens"]),
            cache_read: count(&response.usage["input_tokens_details"]["cached_tokens"]),
            cache_write: count(&response.usage["input_tokens_details"]["cache_write_tokens"]),
            output: count(&response.usage["output_tokens"]),
            reasoning: count(&response.usage["output_tokens_details"]["reasoning_tokens"]),
        };
        Ok(Reply { message: Message { blocks, verbatim: Some(Verbatim { origin, items }) }, ending, usage })
    }
}

fn parts(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn block(item: &Value) -> Option<Block> {
    let texts = |list| parts(list).map(|part| string(&part["text"])).collect::<Vec<_>>();
    let call = |input: &Value, freeform| {
        let name = string(&item["name"]).to_owned();
        Block::Call(Call { id: call_id(&item["call_id"]), name, input: string(input).to_owned(), freeform })
    };
    Some(match string(&item["type"]) {
        "message" => Block::Text(texts(&item["content"]).concat()),
        "reasoning" => Block::Reasoning([texts(&item["summary"]), texts(&item["content"])].concat().join("\n")),
        "function_call" => call(&item["arguments"], false),
        "custom_tool_call" => call(&item["input"], true),
        "web_search_call" => Block::Search(search(&item["action"])),
        _ => return None,
    })
}

fn search(action: &Value) -> WebSearch {
    let field = |name| string(&action[name]).to_owned();
    WebSearch::from(match string(&action["type"]) {
        "search" => {
            WebAction::Search { query: action["query"].as_str().unwrap_or(string(&action["queries"][0])).into() }
        }
        "open_page" => WebAction::OpenPage { url: field("url") },
        "find_in_page" => WebAction::FindInPage { url: field("url"), pattern: field("pattern") },
        _ => WebAction::Other,
    })
}

//! One request from the agent. Its body is parsed only when, and as far as, it is asked for.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Instant;

use serde_json::Value;
use serde_json::value::RawValue;

pub struct Request {
    /// Its place among the requests of the current script, from 0.
    pub index: usize,
    /// With the query.
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    /// When its last byte came.
    pub at: Instant,
    /// The same for requests that shared a connection.
    pub connection: usize,
    /// The length of the body, even if that was forgotten.
    pub size: usize,
    text: String,
    body: OnceLock<Value>,
}

impl Request {
    pub(super) fn new(path: String, headers: BTreeMap<String, String>, body: Vec<u8>, connection: usize) -> Self {
        let (at, text) = (Instant::now(), String::from_utf8(body).expect("a request is UTF-8"));
        Self { index: 0, path, headers, at, connection, size: text.len(), text, body: OnceLock::new() }
    }

    pub(super) fn without_body(&self) -> Self {
        let (path, headers) = (self.path.clone(), self.headers.clone());
        Self { path, headers, text: String::new(), body: OnceLock::new(), ..*self }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The body as it was sent.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn body(&self) -> &Value {
        self.body.get_or_init(|| parse(&self.text))
    }

    /// The text of each tool result in the history.
    pub fn results(&self) -> Vec<String> {
        self.history().flat_map(|item| results(&item)).map(|result| result.text).collect()
    }

    /// The most recent tool result.
    #[track_caller]
    pub fn last(&self) -> String {
        self.results_from_the_end().next().expect("the history has a tool result")
    }

    /// The most recent process that a tool result reported as still running.
    #[track_caller]
    pub fn process_id(&self) -> u64 {
        let id =
            |text: String| text.rsplit_once("session ID ")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        let found = self.results_from_the_end().find_map(id);
        found.unwrap_or_else(|| panic!("no running process was reported: {}", self.last()))
    }

    /// Whether every call is followed by exactly one result, as the real services demand.
    pub fn well_formed(&self) -> bool {
        let mut open = Vec::new();
        for item in self.history() {
            open.extend(call_ids(&item).cloned());
            for result in results(&item) {
                let Some(position) = open.iter().position(|id| *id == result.call_id) else { return false };
                open.remove(position);
            }
        }
        open.is_empty()
    }

    pub(super) fn endpoint(&self) -> &str {
        self.path.split_once('?').map_or(&self.path, |(endpoint, _)| endpoint)
    }

    /// One field of the body, at far less cost than all of it.
    pub(super) fn field(&self, name: &str) -> Value {
        self.fields().get(name).map_or(Value::Null, |field| parse(field.get()))
    }

    fn fields(&self) -> BTreeMap<&str, &RawValue> {
        serde_json::from_str(&self.text).expect("the body is a JSON object, and was not forgotten")
    }

    fn history(&self) -> impl DoubleEndedIterator<Item = Value> {
        let fields = self.fields();
        let history = fields.get("input").or(fields.get("messages")).expect("the request has a history");
        serde_json::from_str::<Vec<&RawValue>>(history.get()).unwrap().into_iter().map(|item| parse(item.get()))
    }

    fn results_from_the_end(&self) -> impl Iterator<Item = String> {
        self.history().rev().flat_map(|item| results(&item).into_iter().rev()).map(|result| result.text)
    }
}

struct ToolResult {
    call_id: Value,
    text: String,
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("the body is JSON, and was not forgotten")
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// An item of the history, and what it holds: each wire keeps calls and results at one of these levels.
fn parts(item: &Value) -> impl Iterator<Item = &Value> {
    [item].into_iter().chain(elements(&item["content"])).chain(elements(&item["tool_calls"]))
}

fn call_ids(item: &Value) -> impl Iterator<Item = &Value> {
    parts(item).filter_map(|part| match part["type"].as_str()? {
        "function_call" | "custom_tool_call" => Some(&part["call_id"]),
        "function" | "tool_use" => Some(&part["id"]),
        _ => None,
    })
}

fn results(item: &Value) -> Vec<ToolResult> {
    let result = |part: &Value| {
        let (id, content) = match part["type"].as_str().or(part["role"].as_str())? {
            "function_call_output" | "custom_tool_call_output" => ("call_id", &part["output"]),
            "tool" => ("tool_call_id", &part["content"]),
            "tool_result" => ("tool_use_id", &part["content"]),
            _ => return None,
        };
        let texts = content.as_str().into_iter().chain(elements(content).filter_map(|piece| piece["text"].as_str()));
        Some(ToolResult { call_id: part[id].clone(), text: texts.collect() })
    };
    parts(item).filter_map(result).collect()
}

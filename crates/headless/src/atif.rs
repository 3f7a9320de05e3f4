//! A thread in the Agent Trajectory Interchange Format, which Harbor reads: one step for each message or reply.

use jiff::Timestamp;
use protocol::{HistoryDetail, HistoryEntry, ModelCall, ModelReply, OfferedTool, Thread, TokenCounts};
use serde_json::{Value, json};

use crate::Error;

const VERSION: &str = "ATIF-v1.8";

#[derive(Default)]
struct Trajectory {
    steps: Vec<Value>,
    /// Those of the first prompt.
    tools: Option<Vec<Value>>,
    turns: Vec<Value>,
    /// The step that images would belong to.
    latest: usize,
    /// The reply whose usage is yet to come.
    unmeasured: Option<usize>,
    tokens: TokenCounts,
    cost: Option<f64>,
    has_unpriced: bool,
}

pub(crate) fn trajectory(thread: &Thread, history: Vec<HistoryEntry>) -> Result<Value, Error> {
    let mut all = Trajectory::default();
    history.into_iter().for_each(|entry| all.add(entry));
    if all.steps.is_empty() {
        return Err(Error::Other(format!("thread {} has had no turn, and a trajectory needs a step", thread.id)));
    }
    let model = all.steps.iter().find_map(|step| step.get("model_name"));
    Ok(json!({
        "schema_version": VERSION,
        "session_id": thread.id,
        "agent": {"name": "windlass", "version": thread.cli_version, "model_name": model, "tool_definitions": all.tools},
        "steps": all.steps,
        "final_metrics": {
            "total_prompt_tokens": all.tokens.input_tokens,
            "total_completion_tokens": all.tokens.output_tokens,
            "total_cached_tokens": all.tokens.cached_input_tokens,
            "total_cost_usd": all.cost.filter(|_| !all.has_unpriced),
            "total_steps": all.steps.len(),
            "extra": other_counts(&all.tokens),
        },
        "extra": {"cwd": thread.cwd.to_string_lossy(), "forked_from": thread.forked_from_id, "turns": all.turns},
    }))
}

impl Trajectory {
    fn add(&mut self, HistoryEntry { at_ms, detail }: HistoryEntry) {
        let system = |message: String, extra: Value| json!({"source": "system", "message": message, "extra": extra});
        let mut step = match detail {
            HistoryDetail::Prompt { instructions, tools } => {
                self.tools.get_or_insert_with(|| tools.iter().map(definition).collect());
                json!({"source": "system", "message": instructions})
            }
            HistoryDetail::Request { text } => json!({"source": "user", "message": text}),
            HistoryDetail::Note { text } => json!({"source": "system", "message": text}),
            HistoryDetail::Reply(reply) => {
                self.unmeasured = Some(self.steps.len());
                agent_step(reply)
            }
            HistoryDetail::Compacted { summary } => {
                system(summary, json!({"context_management": {"type": "compaction", "boundary": "replace"}}))
            }
            HistoryDetail::Dropped { turns } => system(String::new(), json!({"dropped_turns": turns})),
            HistoryDetail::Restored { turns } => system(String::new(), json!({"restored_turns": turns})),
            HistoryDetail::Result { call_id, text, failed } => return self.observe(&call_id, text, failed),
            HistoryDetail::Usage { tokens, cost } => return self.measure(tokens, cost),
            HistoryDetail::Images { count } => return self.count_images(count),
            HistoryDetail::TurnEnded { turn } => {
                let (error, last) = (turn.error.map(|error| error.message), self.steps.len());
                self.unmeasured = None;
                return self
                    .turns
                    .push(json!({"id": turn.id, "status": turn.status, "error": error, "last_step": last}));
            }
        };
        self.latest = self.steps.len();
        step["step_id"] = json!(self.latest + 1);
        step["timestamp"] = json!(Timestamp::from_millisecond(at_ms).ok().map(|time| time.to_string()));
        self.steps.push(step);
    }

    /// A result belongs to the step of its call. Where damage took the call, the format has no place for it.
    fn observe(&mut self, call_id: &str, text: String, failed: bool) {
        let is_caller = |step: &Value| {
            step["tool_calls"].as_array().is_some_and(|calls| calls.iter().any(|call| call["tool_call_id"] == call_id))
        };
        let Some((place, step)) = self.steps.iter_mut().enumerate().rfind(|(_, step)| is_caller(step)) else { return };
        self.latest = place;
        let result = json!({"source_call_id": call_id, "content": text, "extra": {"failed": failed}});
        match step["observation"]["results"].as_array_mut() {
            Some(results) => results.push(result),
            None => step["observation"]["results"] = json!([result]),
        }
    }

    fn measure(&mut self, tokens: TokenCounts, cost: Option<f64>) {
        self.tokens.add(tokens);
        self.cost = cost.map(|cost| cost + self.cost.unwrap_or_default()).or(self.cost);
        self.has_unpriced |= cost.is_none();
        if let Some(step) = self.unmeasured.take().and_then(|place| self.steps.get_mut(place)) {
            step["metrics"] = json!({
                "prompt_tokens": tokens.input_tokens,
                "completion_tokens": tokens.output_tokens,
                "cached_tokens": tokens.cached_input_tokens,
                "cost_usd": cost,
                "extra": other_counts(&tokens),
            });
        }
    }

    /// The format keeps images in files beside it, and this is one document.
    fn count_images(&mut self, count: usize) {
        if let Some(total) = self.steps.get_mut(self.latest).map(|step| &mut step["extra"]["images"]) {
            *total = json!(total.as_u64().unwrap_or_default() + count as u64);
        }
    }
}

fn agent_step(reply: ModelReply) -> Value {
    let calls: Vec<_> = reply.calls.into_iter().map(tool_call).collect();
    json!({
        "source": "agent",
        "model_name": reply.model,
        "reasoning_effort": reply.effort,
        "message": reply.text.join("\n\n"),
        "reasoning_content": Some(reply.reasoning.join("\n\n")).filter(|text| !text.is_empty()),
        "tool_calls": Some(calls).filter(|calls| !calls.is_empty()),
        "llm_call_count": 1,
        "extra": (!reply.searches.is_empty()).then(|| json!({"web_searches": reply.searches})),
    })
}

/// Arguments have to be an object, which a freeform patch is not.
fn tool_call(ModelCall { id, name, input }: ModelCall) -> Value {
    let arguments =
        serde_json::from_str(&input).ok().filter(Value::is_object).unwrap_or_else(|| json!({"input": input}));
    json!({"tool_call_id": id, "function_name": name, "arguments": arguments})
}

fn definition(tool: &OfferedTool) -> Value {
    json!({"type": "function", "function": tool})
}

fn other_counts(tokens: &TokenCounts) -> Value {
    json!({"cache_write_tokens": tokens.cache_write_input_tokens, "reasoning_tokens": tokens.reasoning_output_tokens})
}

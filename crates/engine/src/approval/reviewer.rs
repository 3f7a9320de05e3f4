//! `auto_review`: a separate request to the model decides, and any doubt declines.

use std::sync::Arc;
use std::time::Duration;

use model::{Client, Entry, Model, Reply, Request};
use protocol::{Decision, ServerRequest};
use serde::Deserialize;
use serde_json::json;
use text::Excerpt;

use super::Ruling;
use crate::thread::setup::Setup;

const DEADLINE: Duration = Duration::from_secs(90);
const RECENT_REQUESTS: usize = 8;
const REQUEST_LIMIT: usize = 8 << 10;
/// An action is shown whole or not at all, since its danger could be in the part left out.
const ACTION_LIMIT: usize = 64 << 10;

pub(super) struct AutoReviewer {
    client: Arc<Client>,
    model: Model,
    requests: Vec<String>,
}

#[derive(Deserialize)]
struct Verdict {
    outcome: String,
    #[serde(default)]
    rationale: String,
}

impl AutoReviewer {
    pub(super) fn new(setup: &Setup, requests: &[String]) -> Self {
        let recent = &requests[requests.len().saturating_sub(RECENT_REQUESTS)..];
        let requests =
            recent.iter().map(|text| Excerpt::from(text.clone()).within(REQUEST_LIMIT).to_string()).collect();
        Self { client: Arc::clone(&setup.client), model: setup.model.clone(), requests }
    }

    pub(super) async fn judge(&self, request: &ServerRequest, patch: Option<&str>) -> Ruling {
        let action = match request {
            ServerRequest::CommandApproval(it) => json!({"command": it.command, "cwd": it.cwd, "reason": it.reason}),
            ServerRequest::FileApproval(it) => json!({"patch": patch, "reason": it.reason}),
            ServerRequest::Elicitation(it) => json!({"mcp_server": it.server_name, "call": it.approval}),
            ServerRequest::UserInput(_) | ServerRequest::ToolCall(_) => return Ruling::decline("it is no approval"),
        };
        if action.to_string().len() > ACTION_LIMIT {
            return Ruling::decline("at over 64 KiB it is too long for the reviewer");
        }
        let question = json!({"requests": self.requests, "action": action}).to_string();
        let reply = match tokio::time::timeout(DEADLINE, self.ask(question)).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(error)) => return Ruling::decline(format!("the reviewer could not be asked: {error}")),
            Err(_) => return Ruling::decline("the reviewer did not answer in 90 s"),
        };
        let answer: String = reply.message.texts().collect();
        let ruling = match serde_json::from_str(text::unfenced(&answer)) {
            Ok(Verdict { outcome, .. }) if outcome == "allow" => {
                Ruling { decision: Decision::Accept, ..Ruling::decline("") }
            }
            Ok(Verdict { rationale, .. }) => {
                Ruling::decline(format!("the reviewer denied it: {}", rationale.trim_end_matches('.')))
            }
            Err(_) => Ruling::decline("the reviewer gave no clear answer"),
        };
        Ruling { usage: Some(reply.usage), ..ruling }
    }

    async fn ask(&self, text: String) -> Result<Reply, model::Error> {
        let request = Request {
            instructions: include_str!("../prompts/reviewer.md"),
            tools: &[],
            history: &[Entry::user(text)],
            cache_key: "windlass-reviewer",
            may_be_empty: true,
            ..Request::default()
        };
        self.client.ask(&self.model, &request)?.reply().await
    }
}

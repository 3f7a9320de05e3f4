//! One call, from its item's start to its end. It is sent once, whatever becomes of the server.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mcp::Reply;
use protocol::{
    Concern, Detail, Elicitation, ElicitationAction, ElicitationAnswer, ItemStatus, McpError, McpQuestion, McpToolCall,
    Reviewer, ServerRequest,
};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::permit::Wish;
use super::result;
use crate::thread::Thread;
use crate::tools::Outcome;

const STOPPED: &str = "the turn was stopped, so the call was cancelled";
const NEEDS_A_PERSON: &str = "a client with a person to answer, whom the approval policy and reviewer let be asked";

pub(super) struct Request {
    pub server: String,
    pub method: &'static str,
    pub params: Value,
}

impl Thread {
    pub(super) async fn call_mcp_tool(&mut self, call_id: &str, name: &str, arguments: Map<String, Value>) -> Outcome {
        let function = self.mcp.functions.iter().find(|function| function.definition.name == name);
        let function = function.ok_or("no MCP server has such a tool now")?;
        let (server, tool) = (function.server.clone(), function.tool.clone());
        let id = self.start_mcp_item(call_id, &server, &tool, arguments.clone());
        let prepared = async {
            self.permit_mcp_call(Wish { item_id: &id, server: &server, tool: &tool, arguments: &arguments }).await?;
            // No sandbox holds a server, so undo and protection must be ready for anything.
            self.prepare_to_act().await.map_err(|stop| {
                self.stop(stop);
                STOPPED.to_owned()
            })
        };
        if let Err(why) = prepared.await {
            return self.fail_mcp_item(&id, why);
        }
        self.note_escalation();
        let params = json!({"name": tool, "arguments": arguments});
        self.ask_mcp_server(&id, Request { server, method: "tools/call", params }).await
    }

    pub(super) fn start_mcp_item(
        &mut self,
        call_id: &str,
        server: &str,
        tool: &str,
        given: Map<String, Value>,
    ) -> String {
        let id = self.log.memory().item_id(call_id);
        let item = McpToolCall {
            server: server.into(),
            tool: tool.into(),
            arguments: given.into(),
            status: ItemStatus::InProgress,
            result: None,
            error: None,
            duration_ms: None,
        };
        self.log.start_item(&self.scope, &id, Detail::McpToolCall(item));
        id
    }

    /// Completes the item `id`.
    pub(super) async fn ask_mcp_server(&mut self, id: &str, request: Request) -> Outcome {
        let (began, server, method) = (Instant::now(), request.server.clone(), request.method);
        let Reply { result, answers } = match self.send_mcp_request(request).await {
            Ok(reply) => reply,
            Err(why) => return self.fail_mcp_item(id, why),
        };
        let duration_ms = Some(began.elapsed().as_millis() as u64);
        for (question, _) in answers.iter().filter(|(_, answer)| answer.action != ElicitationAction::Accept) {
            let question = text::Excerpt::from(question.clone()).within(1 << 10);
            let message = format!("The MCP server {server} asked a question, which was declined: {question}");
            self.log.refused(&self.scope, id, message, NEEDS_A_PERSON.into());
        }
        let is_private = result::repeats_an_answer(&result, &answers);
        self.turn.iter_mut().for_each(|turn| turn.call.is_secret = is_private);
        let (result, is_error) = match result {
            Ok(result) => result::read(method, result),
            Err(why) => {
                let why = format!("the MCP server {server} gave no result: {why}");
                return self
                    .fail_mcp_item(id, if is_private { result::PRIVATE.into() } else { why.clone() })
                    .or(Err(why));
            }
        };
        let text = text::Excerpt::from(self.tell_result(&result).await);
        let text = text.within(self.output_bytes()).to_string();
        self.log.complete_item(id, |detail| {
            let Detail::McpToolCall(it) = detail else { return };
            it.status = if is_error { ItemStatus::Failed } else { ItemStatus::Completed };
            (it.result, it.duration_ms) = (Some(result::for_item(result, &text, is_private)), duration_ms);
        });
        if is_error { Err(text) } else { Ok(text) }
    }

    async fn send_mcp_request(&mut self, Request { server, method, params }: Request) -> Result<Reply, String> {
        let session = self.mcp.servers.named(&server).ok_or("its server is not configured any more")?.session();
        let session = self.attend(session).await.map_err(|_| STOPPED)?;
        let session = session.map_err(|why| format!("the MCP server {server} did not start: {why}"))?;
        let ask = self.asker(server);
        self.attend(session.request(method, params, ask)).await.map_err(|_| STOPPED.into())
    }

    /// A reviewer cannot answer for a person, and the client that chose one must not be asked.
    fn asker(&self, server_name: String) -> impl Fn(McpQuestion) -> BoxFuture<'static, ElicitationAnswer> + use<> {
        let settings = &self.setup.settings;
        let may_ask = settings.reviewer == Reviewer::User && settings.approval_policy.asks_about(Concern::Elicitation);
        let (listener, scope) = (Arc::clone(&self.log.listener), self.scope.clone());
        move |question| {
            let request =
                Elicitation { scope: scope.clone(), server_name: server_name.clone(), question, approval: None };
            let asked = may_ask.then(|| listener.ask(ServerRequest::Elicitation(request)));
            async { serde_json::from_value(asked?.await?).ok() }.map(Option::unwrap_or_default).boxed()
        }
    }

    fn fail_mcp_item(&mut self, id: &str, why: String) -> Outcome {
        self.log.complete_item(id, |detail| {
            let Detail::McpToolCall(it) = detail else { return };
            (it.status, it.error) = (ItemStatus::Failed, Some(McpError { message: why.clone() }));
        });
        Err(why)
    }
}

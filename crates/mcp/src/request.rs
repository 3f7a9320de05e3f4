//! One request, with the questions that the server asks on the way.

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::BoxFuture;
use protocol::{ElicitationAnswer, McpQuestion};
use rmcp::model::{CancelledNotificationParam, ClientRequest, CustomRequest, RequestId};
use rmcp::service::PeerRequestOptions;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::connection::{Connection, too_slow};
use crate::handler::{Asked, mask};

/// Answers take no time from a request, so their number must end it.
const MOST_QUESTIONS: usize = 64;

/// Dropping the future withdraws the question.
pub(crate) type Asker<'a> = &'a (dyn Fn(McpQuestion) -> BoxFuture<'static, ElicitationAnswer> + Sync);

pub struct Reply {
    pub result: Result<Value, String>,
    /// Each question's message, with its answer.
    pub answers: Vec<(String, ElicitationAnswer)>,
}

/// Tells the server to stop, unless the request has ended by the time that this is dropped.
struct Outstanding<'a> {
    connection: &'a Connection,
    id: Option<RequestId>,
}

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current()) else { return };
        self.connection.is_suspect.store(true, Ordering::Relaxed);
        let peer = self.connection.peer.clone();
        runtime.spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
    }
}

impl Connection {
    /// It has no deadline. Dropping it cancels it.
    pub(crate) async fn request(&self, method: &str, params: Value) -> Result<Value, String> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let exchange = async {
            let handle = self.peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
            let mut outstanding = Outstanding { connection: self, id: Some(handle.id.clone()) };
            let response = handle.await_response().await;
            outstanding.id = None;
            response
        };
        let mut result = match exchange.await {
            Ok(result) => serde_json::to_value(result).map_err(|error| error.to_string())?,
            Err(error) => return Err(self.fail(error).await),
        };
        // Over HTTP, nothing has checked it yet.
        text::check_json(result.to_string().as_bytes())?;
        mask(&mut result, &self.handler.secrets);
        Ok(result)
    }

    /// The time that `ask` takes is not counted against `patience`.
    pub(crate) async fn converse(&self, method: &str, params: Value, patience: Duration, ask: Asker<'_>) -> Reply {
        let (sender, mut questions) = mpsc::channel::<Asked>(1);
        self.handler.questions.send_replace(Some(sender));
        let mut response = pin!(self.request(method, params));
        let (mut left, mut answers) = (patience, Vec::new());
        let result = loop {
            let began = Instant::now();
            let (question, mut server) = tokio::select! {
                result = &mut response => break result,
                () = sleep(left) => break Err(self.report(too_slow(patience, "tool_timeout_sec"))),
                Some(asked) = questions.recv() => asked,
            };
            if answers.len() == MOST_QUESTIONS {
                break Err(format!("it asked more than {MOST_QUESTIONS} questions"));
            }
            left = left.saturating_sub(began.elapsed());
            let message = question.message.clone();
            tokio::select! {
                result = &mut response => break result,
                () = server.closed() => {}
                answer = ask(question) => {
                    let _ = server.send(answer.clone());
                    answers.push((message, answer));
                }
            }
        };
        Reply { result, answers }
    }
}

//! The real client against a scripted model, on every wire.

#![allow(clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod dialects;
mod failures;
mod replies;
mod transport;

use std::time::Duration;

use testkit::json;
use windlass_model::{Client, Delta, Entry, Error, Exchange, Model, Progress, Provider, Reply, Request, Tool, Wire};

const WIRES: [Wire; 3] = [Wire::Responses, Wire::Chat, Wire::Messages];
const KEY: &str = "sk-dummy-key";

/// A scripted model, and a conversation with it.
struct Talk {
    scripted: testkit::Model,
    provider: Provider,
    history: Vec<Entry>,
    may_be_empty: bool,
}

struct Outcome {
    /// Those of the last attempt.
    deltas: Vec<Delta>,
    /// Each failure that was retried, and the pause after it.
    retried: Vec<(Error, Duration)>,
    end: Result<Reply, Error>,
}

fn provider(wire: Wire, base_url: &str) -> Provider {
    Provider {
        id: "scripted".into(),
        wire,
        base_url: base_url.into(),
        key: Some(KEY.into()),
        headers: vec![],
        query: vec![],
        request_retries: 2,
        stream_retries: 1,
        idle_timeout: testkit::PATIENCE,
        freeform_tools: None,
    }
}

impl Talk {
    fn new(wire: Wire, replies: impl IntoIterator<Item = testkit::Reply>) -> Self {
        let scripted = testkit::Model::http();
        scripted.play(replies);
        let history = vec![Entry::user("go")];
        Self { provider: provider(wire, &scripted.url), scripted, history, may_be_empty: false }
    }

    fn client(&self) -> Client {
        Client::new(self.provider.clone()).unwrap()
    }

    fn exchange(&self, client: &Client) -> Exchange {
        let tool =
            |name: &str, grammar| Tool { name: name.into(), description: "d".into(), parameters: json!({}), grammar };
        let tools = &[tool("exec_command", None), tool("apply_patch", Some("start: /.*/".into()))];
        let Self { ref history, may_be_empty, .. } = *self;
        let request = Request {
            instructions: "Be brief.",
            tools,
            history,
            cache_key: "thread",
            may_be_empty,
            ..Request::default()
        };
        client.ask(&Model { name: "gpt-5.5".into(), ..Model::default() }, &request).unwrap()
    }

    async fn ask(&self) -> Outcome {
        Outcome::of(self.exchange(&self.client())).await
    }

    fn attempts(&self) -> usize {
        self.scripted.requests().len()
    }
}

impl Outcome {
    async fn of(mut exchange: Exchange) -> Self {
        let (mut deltas, mut retried) = (vec![], vec![]);
        loop {
            match exchange.next().await {
                Ok(Progress::Delta(delta)) => deltas.push(delta),
                Ok(Progress::Retrying { error, after, .. }) => {
                    deltas.clear();
                    retried.push((error, after));
                }
                Ok(Progress::Done(reply)) => return Self { deltas, retried, end: Ok(reply) },
                Err(error) => return Self { deltas, retried, end: Err(error) },
            }
        }
    }

    fn text(&self) -> String {
        self.end.as_ref().unwrap().message.texts().collect()
    }
}

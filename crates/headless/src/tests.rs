//! A scripted peer stands in for the server, to do what the real one cannot be made to do.

use std::fs;

use protocol::{ClientMessage, RequestId};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::*;

struct Peer {
    sender: Sender<protocol::ServerMessage>,
    receiver: Receiver<ClientMessage>,
}

impl Peer {
    async fn send(&self, message: Value) {
        self.sender.send(serde_json::from_value(message).unwrap()).await.unwrap();
    }

    async fn expect(&mut self, wanted: &str) -> RequestId {
        match self.receiver.recv().await {
            Some(ClientMessage::Request { id, method, .. }) if method == wanted => id,
            other => panic!("expected {wanted}, found {other:?}"),
        }
    }

    async fn reply(&mut self, method: &str, result: Value) {
        let id = self.expect(method).await;
        self.send(json!({"id": id, "result": result})).await;
    }

    /// About our own thread and turn, unless the parameters name another.
    async fn notify(&self, method: &str, mut params: Value) {
        for (key, ours) in [("threadId", "ours"), ("turnId", "first")] {
            params.as_object_mut().unwrap().entry(key).or_insert(ours.into());
        }
        self.send(json!({"method": method, "params": params, "emittedAtMs": 0})).await;
    }

    async fn begin(&mut self) {
        let thread = json!({
            "id": "ours", "sessionId": "ours", "preview": "", "ephemeral": true, "modelProvider": "p", "createdAt": 0,
            "updatedAt": 0, "cwd": "/", "cliVersion": "0", "source": "exec", "status": {"type": "idle"}, "turns": [],
        });
        let opened = json!({
            "thread": thread, "model": "m", "modelProvider": "p", "cwd": "/", "approvalPolicy": "on-request",
            "approvalsReviewer": "user", "sandbox": {"type": "readOnly"}, "instructionSources": [],
        });
        self.reply("thread/start", opened).await;
        self.reply("turn/start", json!({"turn": turn("first", "inProgress")})).await;
        self.notify("turn/started", json!({"turn": turn("first", "inProgress")})).await;
    }

    async fn end(mut self, status: &str) {
        self.notify("turn/completed", json!({"turn": turn("first", status)})).await;
        self.reply("thread/processes/stop", json!({})).await;
        self.reply("thread/unsubscribe", json!({"status": "unsubscribed"})).await;
        assert!(self.receiver.recv().await.is_none(), "the client hangs up");
    }
}

fn turn(id: &str, status: &str) -> Value {
    json!({"id": id, "status": status, "items": [], "itemsView": "notLoaded"})
}

fn error(message: &str) -> Value {
    json!({"message": message, "codexErrorInfo": "other"})
}

/// The exit code of `exec --json`, and its events after `turn.started`.
async fn run(script: impl AsyncFnOnce(Peer)) -> (u8, Vec<Value>) {
    let ((to_peer, receiver), (sender, from_peer)) = (channel(8), channel(8));
    let out = NamedTempFile::new().unwrap();
    let console = Console::open(out.reopen().unwrap(), tempfile::tempfile().unwrap()).unwrap();
    let session = Session::new(Client::new(to_peer, from_peer), console, view::new(Format::Json), None).unwrap();
    let task = Task { operation: Some(Operation::Turn(Box::<TurnStartParams>::default())), ..Task::default() };
    let ((_, tally), ()) = tokio::join!(session.run(task, None), script(Peer { sender, receiver }));
    let code = tally.exit_code();
    (code, fs::read_to_string(&out).unwrap().lines().skip(2).map(|line| line.parse().unwrap()).collect())
}

fn failure(events: &[Value]) -> &str {
    let [.., error, last] = events else { panic!("too few events: {events:?}") };
    assert_eq!(*last, json!({"type": "turn.failed", "error": {"message": error["message"]}}));
    error["message"].as_str().unwrap()
}

#[tokio::test]
async fn other_threads_other_turns_and_lag_change_nothing() {
    let (code, events) = run(async |mut peer| {
        peer.begin().await;
        peer.notify("error", json!({"threadId": "theirs", "error": error("no"), "willRetry": false})).await;
        peer.notify("error", json!({"turnId": "earlier", "error": error("no"), "willRetry": false})).await;
        peer.notify("turn/completed", json!({"threadId": "theirs", "turn": turn("first", "failed")})).await;
        peer.notify("turn/completed", json!({"turn": turn("earlier", "failed")})).await;
        peer.notify("thread/closed", json!({"threadId": "theirs"})).await;
        peer.notify("lagged", json!({"skipped": 7})).await;
        peer.end("completed").await;
    })
    .await;
    assert_eq!((code, events.len(), &events[0]["type"]), (0, 1, &json!("turn.completed")));
}

#[tokio::test]
async fn each_kind_of_request_gets_its_own_kind_of_refusal() {
    let params = json!({
        "threadId": "ours", "turnId": "first", "itemId": "i", "startedAtMs": 0, "command": "c", "cwd": "/",
        "reason": "", "commandActions": [], "isBlocking": true, "questions": [], "callId": "i", "tool": "t",
        "arguments": {},
    });
    let (code, _) = run(async |mut peer| {
        peer.begin().await;
        for (method, key, value) in [
            ("item/commandExecution/requestApproval", "decision", json!("decline")),
            ("item/fileChange/requestApproval", "decision", json!("decline")),
            ("item/tool/requestUserInput", "answers", json!({})),
            ("item/tool/call", "success", json!(false)),
        ] {
            peer.send(json!({"id": 1, "method": method, "params": params})).await;
            let Some(ClientMessage::Response(answer)) = peer.receiver.recv().await else { panic!("no answer") };
            let answer = serde_json::to_value(answer).unwrap();
            assert_eq!(answer["result"][key], value, "{method}");
        }
        peer.end("completed").await;
    })
    .await;
    assert_eq!(code, 0);
}

#[tokio::test]
async fn a_final_error_fails_even_a_turn_that_completes() {
    let (code, events) = run(async |mut peer| {
        peer.begin().await;
        peer.notify("error", json!({"error": error("again"), "willRetry": true})).await;
        peer.notify("error", json!({"error": error("for good"), "willRetry": false})).await;
        peer.end("completed").await;
    })
    .await;
    assert_eq!((code, events.len(), failure(&events)), (1, 3, "for good"));
}

#[tokio::test]
async fn a_turn_that_another_interrupts_is_a_failure() {
    let (code, events) = run(async |mut peer| {
        peer.begin().await;
        peer.end("interrupted").await;
    })
    .await;
    assert_eq!((code, failure(&events)), (1, "the turn was interrupted"));
}

#[tokio::test]
async fn a_server_that_ends_early_fails_the_turn_and_its_items() {
    let (code, events) = run(async |mut peer| {
        peer.begin().await;
        let item = json!({
            "id": "call", "type": "commandExecution", "command": "make", "cwd": "/", "status": "inProgress",
            "commandActions": [],
        });
        peer.notify("item/started", json!({"item": item, "startedAtMs": 0})).await;
    })
    .await;
    assert_eq!((code, failure(&events)), (1, "the server ended before its work was done"));
    assert_eq!((&events[1]["type"], &events[1]["item"]["status"]), (&json!("item.completed"), &json!("failed")));
    assert_eq!(events[0]["item"]["id"], events[1]["item"]["id"]);
}

#[tokio::test]
async fn a_thread_that_closes_early_fails_the_turn() {
    let (code, events) = run(async |mut peer| {
        peer.begin().await;
        peer.notify("thread/closed", json!({})).await;
        let id = peer.expect("thread/processes/stop").await;
        peer.send(json!({"id": id, "error": {"code": -32600, "message": "no such thread"}})).await;
    })
    .await;
    assert_eq!((code, failure(&events)), (1, "the thread was closed before its turn ended"));
}

#[tokio::test(start_paused = true)]
async fn a_server_that_hangs_at_the_end_is_given_up() {
    let (code, events) = run(async |mut peer| {
        peer.begin().await;
        peer.notify("turn/completed", json!({"turn": turn("first", "completed")})).await;
        peer.expect("thread/processes/stop").await;
        peer.sender.closed().await;
    })
    .await;
    assert_eq!((code, failure(&events)), (1, "the server stopped answering"));
}

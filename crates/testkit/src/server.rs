//! A JSON-RPC client of `app-server`, over stdio.

use std::fmt::Display;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};

use crate::{Agent, Rig, Run};

/// It reads only while a test waits for a message, and is a stalled client otherwise.
pub struct Server {
    pub agent: Agent,
    /// The notifications and requests that the server has sent, in order.
    pub seen: Vec<Value>,
    /// The positions in `seen` that `expect` has not returned.
    unclaimed: Vec<usize>,
    lines: Receiver<String>,
    requests_sent: u64,
    workspace: PathBuf,
}

impl Server {
    /// Starts one and shakes hands with it.
    pub fn new(rig: &Rig) -> Self {
        let mut server = Self::uninitialized(rig);
        let client = json!({"name": "rig", "version": "1"});
        server.request("initialize", json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}));
        server.send(json!({"method": "initialized"}));
        server
    }

    pub fn uninitialized(rig: &Rig) -> Self {
        let mut agent = rig.spawn(rig.command(&["app-server"]).stdin(Stdio::piped()));
        let stdout = BufReader::new(agent.child.stdout.take().unwrap());
        agent.listen();
        let (sender, lines) = sync_channel(64);
        thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { agent, seen: vec![], unclaimed: vec![], lines, requests_sent: 0, workspace: rig.workspace.clone() }
    }

    /// Sends one line, which need not be JSON.
    pub fn send(&mut self, message: impl Display) {
        let sent = self.agent.child.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes());
        sent.unwrap_or_else(|error| panic!("cannot write to the server: {error}\n{}", self.agent.err()));
    }

    /// Fills every buffer between the server and the test, until the test next waits for a message.
    pub fn stall(&mut self) {
        (0..2000).for_each(|id| self.send(json!({"id": id, "method": "x".repeat(200)})));
    }

    /// Reads on to the first message that is wanted.
    #[track_caller]
    pub fn wait(&mut self, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        let deadline = Instant::now() + self.agent.patience;
        loop {
            let line = match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => line,
                Err(why) => panic!("no such message ({why}) after {}\n{}", json!(self.seen.last()), self.agent.err()),
            };
            let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("{line:?} is no JSON"));
            let found = wanted(&message).then(|| message.clone());
            if message["method"].is_string() {
                self.unclaimed.push(self.seen.len());
                self.seen.push(message);
            }
            if let Some(message) = found {
                return message;
            }
        }
    }

    /// The next message of a method, even if it came while the test waited for something else.
    #[track_caller]
    pub fn expect(&mut self, method: &str) -> Value {
        loop {
            match self.unclaimed.iter().position(|&at| self.seen[at]["method"] == method) {
                Some(position) => return self.seen[self.unclaimed.remove(position)].clone(),
                None => drop(self.wait(|message| message["method"] == method)),
            }
        }
    }

    /// Answers the server's next request of a method, and returns its parameters.
    #[track_caller]
    pub fn answer(&mut self, method: &str, result: Value) -> Value {
        let mut request = self.expect(method);
        self.send(json!({"id": request["id"], "result": result}));
        request["params"].take()
    }

    /// The whole reply to a request, which may be an error.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests_sent += 1;
        let id = format!("rig-{}", self.requests_sent);
        self.send(json!({"id": id, "method": method, "params": params}));
        self.wait(|message| message["id"] == id && message["method"].is_null())
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.ask(method, params);
        assert!(reply.get("result").is_some(), "{method} failed: {reply}");
        reply["result"].take()
    }

    /// Starts a thread that may write the workspace and never asks, unless `overrides` say otherwise.
    #[track_caller]
    pub fn thread(&mut self, overrides: Value) -> String {
        let mut params = json!({"cwd": self.workspace, "sandbox": "workspace-write", "approvalPolicy": "never"});
        params.as_object_mut().unwrap().extend(overrides.as_object().cloned().unwrap());
        self.request("thread/start", params)["thread"]["id"].as_str().unwrap().to_owned()
    }

    /// Starts a turn, and returns its id.
    #[track_caller]
    pub fn turn(&mut self, thread: &str, text: &str) -> String {
        let params = json!({"threadId": thread, "input": [{"type": "text", "text": text}]});
        self.request("turn/start", params)["turn"]["id"].as_str().unwrap().to_owned()
    }

    /// The parameters of each message of a method seen so far.
    pub fn params(&self, method: &str) -> Vec<&Value> {
        self.seen.iter().filter(|message| message["method"] == method).map(|message| &message["params"]).collect()
    }

    /// The completed items of one type seen so far, such as `commandExecution`.
    pub fn items(&self, kind: &str) -> Vec<&Value> {
        let items = self.params("item/completed").into_iter().map(|params| &params["item"]);
        items.filter(|item| item["type"] == kind).collect()
    }

    /// Closes its stdin and waits for it to exit.
    #[track_caller]
    pub fn close(self) -> Run {
        let Self { mut agent, lines, .. } = self;
        drop(agent.child.stdin.take());
        thread::spawn(move || lines.into_iter().for_each(drop));
        agent.finish()
    }
}

//! MCP servers: the reference one over both transports, and one of our own that misbehaves.

#![allow(clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod approvals;
mod calls;
mod command;
mod http;
mod lifetime;
mod listing;
mod questions;
mod reference;
mod starting;
mod wires;

use std::fs;
use std::process::Command;

use testkit::{Agent, Reply, Rig, Value, call, json, until};

const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.py");
const ELICITATION: &str = "mcpServer/elicitation/request";

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

/// Our own server as a table, with more of its keys.
fn table(rig: &Rig, name: &str, arguments: &[&str], keys: &str) -> String {
    let (arguments, log) = (json!([&[SERVER], arguments].concat()), rig.root.join("log"));
    format!("[mcp_servers.{name}]\ncommand = 'python3'\nargs = {arguments}\nenv.LOG = {log:?}\n{keys}\n")
}

/// A machine with our own server as `demo`.
fn demo(arguments: &[&str], keys: &str) -> Rig {
    let rig = rig();
    rig.configure(&table(&rig, "demo", arguments, keys));
    rig
}

fn tool(name: &str) -> Reply {
    call(&format!("mcp__demo__{name}"), "{}")
}

/// The parameters of each message of this method that our own server has got.
fn received(rig: &Rig, method: &str) -> Vec<Value> {
    let log = fs::read_to_string(rig.root.join("log")).unwrap_or_default();
    let messages = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.filter(|message| message["method"] == method).map(|mut message| message["params"].take()).collect()
}

fn called(rig: &Rig) -> Vec<Value> {
    received(rig, "tools/call").into_iter().map(|mut params| params["name"].take()).collect()
}

fn statuses(items: &[impl std::borrow::Borrow<Value>]) -> Vec<String> {
    items.iter().map(|item| item.borrow()["status"].as_str().unwrap().into()).collect()
}

/// The names of the tools in the model's latest request.
fn listed(rig: &Rig) -> Vec<String> {
    let request = rig.model.latest();
    request.body()["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

fn journals(rig: &Rig) -> String {
    let text = rig.spawn(rig.program("find").arg(&rig.state).args(["-name", "*.jsonl", "-exec", "cat", "{}", "+"]));
    let text = text.finish().exits(0).out;
    assert!(text.contains("mcpToolCall"), "{text}");
    text
}

/// Starts a server that prints its port, and returns its URL too.
fn listen(rig: &Rig, command: &mut Command) -> (Agent, String) {
    let (mut server, mut port) = (rig.spawn(command), None);
    until("the server listens", || {
        port = server.out().split_once("port ").and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
        port.is_some()
    });
    (server, format!("http://127.0.0.1:{}/mcp", port.unwrap()))
}

#[track_caller]
fn assert_has(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in {text}"));
}

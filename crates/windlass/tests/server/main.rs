//! `app-server`, over its real stdio.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod events;
mod requests;
mod sdk;
mod threads;
mod transport;
mod turns;

use testkit::{Rig, Server, Value, json};

const BINARY: &str = env!("CARGO_BIN_EXE_windlass");
/// Longer than the kit waits, so a call that waited it out would fail the test.
const FOR_EVER: u64 = 300_000;

fn rig() -> Rig {
    Rig::new(BINARY)
}

/// A server and a new thread's id.
#[track_caller]
fn served(rig: &Rig, settings: Value) -> (Server, String) {
    let mut server = Server::new(rig);
    let thread = server.thread(settings);
    (server, thread)
}

/// The turn as it ended.
#[track_caller]
fn run_turn(server: &mut Server, thread: &str, prompt: &str) -> Value {
    server.turn(thread, prompt);
    server.expect("turn/completed")["params"]["turn"].take()
}

#[track_caller]
fn turns(server: &mut Server, thread: &str) -> Vec<Value> {
    let read = server.request("thread/read", json!({"threadId": thread, "includeTurns": true}));
    read["thread"]["turns"].as_array().cloned().unwrap()
}

/// The message of the error that a request must get.
#[track_caller]
fn refusal(server: &mut Server, method: &str, params: Value) -> String {
    let reply = server.ask(method, params);
    reply["error"]["message"].as_str().unwrap_or_else(|| panic!("{method} was not refused: {reply}")).into()
}

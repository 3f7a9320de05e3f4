//! What is asked about, who is asked, and what an answer gives.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod commands;
mod files;
mod git;
mod hosts;
mod reviewer;
mod rules;

use testkit::{Reply, Rig, Server, Value, json, sh};

const COMMAND: &str = "item/commandExecution/requestApproval";
const FILE: &str = "item/fileChange/requestApproval";

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

fn escalated(script: &str) -> Reply {
    sh(script).arg("sandbox_permissions", "require_escalated").arg("justification", "the-reason")
}

/// Starts a turn in a thread that asks on request, unless `settings` say otherwise.
fn asking(rig: &Rig, mut settings: Value, replies: impl IntoIterator<Item = Reply>) -> Server {
    rig.model.play(replies);
    settings.as_object_mut().unwrap().entry("approvalPolicy").or_insert("on-request".into());
    let mut server = Server::new(rig);
    let thread = server.thread(settings);
    server.turn(&thread, "the-task");
    server
}

fn decide(server: &mut Server, method: &str, decision: &str) -> Value {
    server.answer(method, json!({"decision": decision}))
}

/// Waits for the turn's end, and returns the status of each item of a type.
fn statuses(server: &mut Server, kind: &str) -> Vec<String> {
    server.expect("turn/completed");
    server.items(kind).iter().map(|item| item["status"].as_str().unwrap().into()).collect()
}

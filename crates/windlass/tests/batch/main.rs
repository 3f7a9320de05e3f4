//! `windlass batch`.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod recovery;
mod results;

use std::path::PathBuf;

use testkit::{Agent, Reply, Request, Rig, Value, json, say, sh, then};

/// A rig whose workspace has two commits, of which the first is tagged `v1`.
fn rig() -> Rig {
    let rig = Rig::new(env!("CARGO_BIN_EXE_windlass"));
    rig.shell("echo 1 > f; git add f; git commit -qm one; git tag v1; echo 2 > f; git commit -qam two").exits(0);
    rig.model.play([obedient()]);
    rig
}

fn prompt(request: &Request) -> String {
    request.text().split("run: ").nth(1).unwrap().split('"').next().unwrap().into()
}

/// Runs the command in the prompt, and then answers with that command.
fn obedient() -> Reply {
    then(|request| if request.results().is_empty() { sh(prompt(request)) } else { say(prompt(request)) })
}

fn task(id: impl ToString, command: &str, more: Value) -> Value {
    let mut task = json!({"id": id.to_string(), "prompt": format!("run: {command}"), "repo": "workspace"});
    task.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    task
}

fn write_tasks(rig: &Rig, tasks: impl IntoIterator<Item = Value>) {
    rig.write("../tasks.jsonl", tasks.into_iter().map(|task| format!("{task}\n")).collect::<String>());
}

fn start(rig: &Rig, flags: &[&str]) -> Agent {
    rig.start(&[&["batch", "../tasks.jsonl"], flags].concat())
}

fn folder(rig: &Rig, id: impl ToString) -> PathBuf {
    rig.root.join("tasks.results").join(id.to_string())
}

fn result(rig: &Rig, id: impl ToString) -> Option<Value> {
    Some(serde_json::from_slice(&std::fs::read(folder(rig, id).join("result.json")).ok()?).unwrap())
}

//! Threads on disk: resuming, damage, compaction, and the limits of a run.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod commands;
mod compaction;
mod damage;
mod limits;
mod resume;
mod retry;

use std::path::PathBuf;

use testkit::{Reply, Rig, Run, Value, Wire, sh};

const ID: &str = "01900000-0000-7000-8000-0000000000aa";
const SUMMARY: &str = "../summary.json";
const WIRES: [Wire; 3] = [Wire::Responses, Wire::Chat, Wire::Messages];

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

fn journal(rig: &Rig, thread: &str) -> PathBuf {
    rig.state.join(format!("threads/{thread}.jsonl"))
}

fn summary(rig: &Rig) -> Value {
    rig.read(SUMMARY).parse().unwrap()
}

/// A call that does not return.
fn endless(rig: &Rig) -> Reply {
    sh(rig.sleep()).arg("yield_time_ms", 30_000)
}

#[track_caller]
fn resume(rig: &Rig, thread: &str, replies: impl IntoIterator<Item = Reply>) -> Run {
    rig.model.play(replies);
    rig.run(&["exec", "--json", "resume", thread, "go on"])
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// The message of the last event, which has to be `turn.failed`.
#[track_caller]
fn failure(run: &Run) -> String {
    let last = run.events().pop().unwrap_or_default();
    assert_eq!(last["type"], "turn.failed", "{run}");
    last["error"]["message"].as_str().unwrap().to_owned()
}

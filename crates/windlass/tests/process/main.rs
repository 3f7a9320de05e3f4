//! Commands through the whole agent, with real processes.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod ends;
mod orphans;
mod output;
mod soak;
mod terminals;

use std::path::PathBuf;

use testkit::{Reply, Rig, Run, say, sh};

const BINARY: &str = env!("CARGO_BIN_EXE_windlass");
/// Longer than the kit waits for a run, so a call that waited it out would fail the test.
const FOR_EVER: u64 = 300_000;

fn rig() -> Rig {
    Rig::new(BINARY)
}

/// Returns at the exit or a prompt, and at nothing else.
fn patient(call: Reply) -> Reply {
    call.arg("yield_time_ms", FOR_EVER)
}

fn in_terminal(script: impl AsRef<str>) -> Reply {
    patient(sh(script).arg("tty", true))
}

fn in_background(script: impl AsRef<str>) -> Reply {
    sh(script).arg("yield_time_ms", 250)
}

/// A script that waits until the test creates the file.
fn gate(rig: &Rig) -> (&'static str, PathBuf) {
    ("until [ -e open ]; do sleep 0.01; done", rig.path("open"))
}

/// Runs a turn of these calls, and returns the run and their results.
#[track_caller]
fn play<const N: usize>(rig: &Rig, calls: [Reply; N]) -> (Run, [String; N]) {
    let run = rig.turn(calls.into_iter().chain([say("done")])).exits(0);
    assert_each_ends_once(&run);
    (run, rig.results().try_into().unwrap())
}

#[track_caller]
fn assert_each_ends_once(run: &Run) {
    let ids = |kind: &str| {
        let events = run.events().into_iter().filter(|it| it["type"] == kind);
        let commands = events.filter(|it| it["item"]["type"] == "command_execution");
        let mut ids: Vec<_> = commands.map(|it| it["item"]["id"].to_string()).collect();
        ids.sort();
        ids
    };
    assert_eq!(ids("item.started"), ids("item.completed"), "{run}");
}

#[track_caller]
fn assert_has(result: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| result.contains(part)), "not all of {parts:?} are in:\n{result}");
}

#[track_caller]
fn output(result: &str) -> &str {
    result.split_once("\nOutput:\n").unwrap_or_else(|| panic!("no output in:\n{result}")).1
}

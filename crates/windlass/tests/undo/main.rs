//! Checkpoints, `windlass undo`, `windlass diff` and `--protect`.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod diff;
mod files;
mod history;
mod protect;
mod refusals;
mod repositories;
mod store;

use testkit::{Rig, Run, say, sh};

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

/// Runs `setup`, and commits all that it makes.
fn commit(rig: &Rig, setup: &str) {
    rig.shell(&format!("set -e; {setup}; git add -A; git commit -qm start")).exits(0);
}

/// A turn of one command, which has to succeed. Returns its thread.
#[track_caller]
fn work(rig: &Rig, command: &str) -> String {
    succeeded(rig.turn([sh(format!("set -e; {command}")), say("done")]))
}

#[track_caller]
fn work_on(rig: &Rig, thread: &str, prompt: &str, command: &str) {
    succeeded(rig.turn_with(&["resume", thread, prompt], [sh(command), say("done")]));
}

#[track_caller]
fn succeeded(run: Run) -> String {
    let run = run.exits(0);
    assert!(run.items("command_execution").iter().all(|item| item["exit_code"] == 0), "{run}");
    assert!(!run.out.contains("checkpoint") && !run.err.contains("checkpoint"), "{run}");
    run.thread()
}

/// Each name, kind, mode, link and content in the workspace, but for `.git`.
fn tree(rig: &Rig) -> String {
    let find = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} +";
    rig.shell(&format!("{find} | LC_ALL=C sort | cat -v")).exits(0).out
}

/// Asserts that undo, with the turn between, gives the tree from before it, and a second undo the one from after it.
#[track_caller]
fn assert_round_trip(rig: &Rig, turn: impl FnOnce() -> String) {
    let before = tree(rig);
    let thread = turn();
    let after = tree(rig);
    assert_ne!(before, after);
    for expected in [&before, &after, &before] {
        let run = rig.run(&["undo", &thread]).exits(0);
        assert_eq!(&tree(rig), expected, "{run}");
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

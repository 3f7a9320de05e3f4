//! Input just past a limit and far past it, under a cap on memory and time. `docs/limits.md` lists the limits.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod calls;
mod clients;
mod replies;
mod servers;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use testkit::{Rig, Run, binary_under_test, say};

const DEEPEST: usize = 100;
const MOST_VALUES: usize = 1_000_000;
const TOO_DEEP: &str = "nested more than 100 deep";
const TOO_MANY: &str = "more than 1,000,000 values";

fn rig() -> Rig {
    rig_with_mebibytes(512)
}

/// Each process of its agent may have this much memory, and 30 s of processor time.
fn rig_with_mebibytes(memory: u32) -> Rig {
    let mut rig = Rig::new(binary_under_test(env!("CARGO_BIN_EXE_windlass")));
    let script = format!("#!/bin/bash\nulimit -c 0 -d {} -t 30\nexec {:?} \"$@\"\n", memory << 10, rig.binary);
    let draft = rig.write(rig.root.join("draft"), script);
    fs::set_permissions(&draft, Permissions::from_mode(0o755)).unwrap();
    // Were we to write the program itself, a fork on another thread could hold it open, and it would not run.
    rig.shell("cp ../draft ../capped").exits(0);
    rig.binary = rig.root.join("capped");
    rig
}

/// Lists within lists.
fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

/// JSON that takes 36 times its size once it is parsed.
fn zeros(count: usize) -> String {
    format!("[{}0]", "0,".repeat(count - 1))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{}", &text[..text.floor_char_boundary(2000)]);
}

/// The thread goes on, with no line of its journal unreadable.
#[track_caller]
fn assert_resumes(rig: &Rig, thread: &str) -> Run {
    rig.model.play([say("done")]);
    let run = rig.run(&["exec", "--json", "resume", thread, "go on"]).exits(0);
    assert!(!run.out.contains("damaged") && rig.model.latest().well_formed(), "{run}");
    run
}

//! A workspace on another machine. `scripts/test` also runs the process and patch suites over a link.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod link;
mod ssh;

use testkit::Rig;

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

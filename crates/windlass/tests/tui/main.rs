//! The terminal interface, through the real binary. How its screens look is tested in its own crate.

#![allow(clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod commands;
mod manners;
mod talk;
mod terminal;

use testkit::Rig;

fn unknown_folder() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass")).env("TERM", "xterm-256color")
}

fn rig() -> Rig {
    let rig = unknown_folder();
    rig.configure(&format!("projects.{:?}.trust_level = 'trusted'", rig.workspace));
    rig
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

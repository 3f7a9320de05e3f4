//! `windlass exec`, from its flags and stdin to its output and exit code.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod answer_file;
mod flags;
mod human;
mod json;
mod local_models;
mod prompt;
mod providers;
mod signals;
mod terminal;

use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::OwnedFd;

use rustix::net::{AddressFamily, SocketFlags, SocketType, bind, getsockname, socket_with};
use testkit::{Rig, Run};

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that the run was turned away for this reason, before it printed or asked anything.
#[track_caller]
fn assert_turned_away(rig: &Rig, run: Run, code: i32, reason: &str) {
    let run = run.exits(code);
    assert_has(&run.err, reason);
    assert_eq!((run.out.as_str(), rig.requests().len()), ("", 0));
}

/// The message of the last event, which has to be `turn.failed`.
#[track_caller]
fn failure(run: &Run) -> String {
    let last = run.events().pop().unwrap_or_default();
    assert_eq!(last["type"], "turn.failed", "{run}");
    last["error"]["message"].as_str().unwrap().to_owned()
}

/// A URL that refuses connections for as long as the socket, which reserves its port, is held.
fn dead_url() -> (String, OwnedFd) {
    let socket = socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None).unwrap();
    bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0)).unwrap();
    (format!("http://{}/v1", SocketAddrV4::try_from(getsockname(&socket).unwrap()).unwrap()), socket)
}

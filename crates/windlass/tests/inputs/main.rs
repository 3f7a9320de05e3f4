//! Images, output schemas, reviews and web search.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod images;
mod review;
mod schemas;
mod search;

use testkit::{Rig, Server, Value, Wire};

const WIRES: [Wire; 3] = [Wire::Responses, Wire::Chat, Wire::Messages];

fn rig() -> Rig {
    Rig::new(env!("CARGO_BIN_EXE_windlass"))
}

/// Why a request is refused.
fn refusal(server: &mut Server, method: &str, params: Value) -> String {
    server.ask(method, params)["error"]["message"].as_str().expect("it is refused").to_owned()
}

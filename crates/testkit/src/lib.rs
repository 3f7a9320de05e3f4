//! A scripted model and a user's machine, for tests and benchmarks.

#![allow(clippy::expect_used, clippy::unwrap_used, reason = "a panic here is how a test fails")]

mod agent;
mod fuzz;
mod host;
mod model;
mod processes;
mod rig;
mod run;
mod seeds;
mod server;
mod waiting;

pub use agent::Agent;
pub use fuzz::fuzz;
pub use host::Host;
pub use model::*;
pub use processes::{family, heap_megabytes, is_alive, peak_megabytes, resident_megabytes, status_megabytes};
pub use rig::{API_KEY, KEY_VARIABLE, Rig, binary_under_test};
pub use run::Run;
pub use rustix::process::Signal;
pub use seeds::seeds;
pub use serde_json::{Value, json};
pub use server::Server;
pub use waiting::{Gate, PATIENCE, until};

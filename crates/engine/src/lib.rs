//! A thread is one task: it asks the model, runs the model's calls, and records both.

mod approval;
mod commands;
mod context;
mod error;
mod journal;
mod order;
mod reply;
mod setup;
mod thread;
mod tools;
mod turn;
mod workspace;

pub use error::Error;
pub use order::{Handle, Listener, Order, Reply};
use protocol::now_ms;
pub use thread::start;

/// Sorts by time, as Codex's ids do.
fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

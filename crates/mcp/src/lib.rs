//! MCP servers as tools: starting them, keeping them up, and asking them within a deadline.
//!
//! All that leaves this crate is masked, results and errors alike.

mod catalog;
mod connection;
mod endpoint;
mod gauged;
mod handler;
mod names;
mod program;
mod request;
mod schema;
mod server;
mod servers;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use catalog::{Catalog, Tool};
pub use names::function_names;
pub use program::KEEPER_ROLE;
pub use request::Reply;
pub use sandbox::keep;
pub use server::{Server, Session};
pub use servers::Servers;
use text::Secrets;
use tokio::sync::mpsc;

/// What the servers of one thread share.
#[derive(Clone)]
struct Surroundings {
    /// The agent's own.
    environment: Arc<BTreeMap<String, String>>,
    secrets: Secrets,
    /// Held by each task that closing must wait for. Nothing is ever sent.
    presence: mpsc::Sender<()>,
}

/// An error and its causes, each said once.
fn explain(error: &dyn std::error::Error) -> String {
    std::iter::successors(error.source(), |cause| cause.source()).fold(error.to_string(), |said, cause| {
        let cause = cause.to_string();
        if said.contains(&cause) { said } else { format!("{said}: {cause}") }
    })
}

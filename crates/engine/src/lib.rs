//! A thread is one task: it asks the model, runs the model's calls, and records both.

mod approval;
mod error;
mod extensions;
mod journal;
mod thread;
mod tools;
mod turn;
mod workspace;

pub use error::Error;
pub use journal::Saved;
use protocol::now_ms;
pub use thread::open::{Host, Opening, open};
pub use thread::order::{Handle, Listener, Order, Reply};
pub use thread::setup::hello;
pub use workspace::undo::{diff_saved, undo_saved};

/// Sorts by time, as Codex's ids do.
fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// Reads or writes much without holding up other threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Refused(format!("windlass has a bug: {error}")))?
}

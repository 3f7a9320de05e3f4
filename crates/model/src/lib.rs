//! Three model wires behind one stream of progress, with deadlines and retries.

mod client;
mod conversation;
mod error;
mod exchange;
mod pause;
mod provider;
mod quoted;
mod retry;
mod sse;
mod tls;
mod wire;

pub use client::{Client, http_client};
pub use conversation::*;
pub use error::{Error, ErrorKind};
pub use exchange::{Exchange, Progress};
pub use provider::{Model, Provider, Wire};
pub use quoted::Quoted;

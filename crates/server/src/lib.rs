//! The protocol's methods, subscriptions and requests to the client.

mod connection;
mod delivery;
mod mail;
mod methods;
mod outbox;
mod stdio;

use std::io;

use config::Sources;
use protocol::{ClientMessage, ServerMessage, Source};
pub use stdio::serve_stdio;
use tokio::sync::mpsc::{Receiver, Sender, channel};

/// Small, so that what a slow client has not read waits where it can be merged and bounded.
const CHANNEL_CAPACITY: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run the server: {0}")]
    Start(io::Error),
    #[error("cannot read stdin: {0}")]
    Read(io::Error),
    #[error("cannot write to stdout: {0}")]
    Write(io::Error),
    #[error(
        "cannot store what the client has not read yet: {0}. Make room in TMPDIR or /var/tmp, and read faster. \
         `thread/events` has the events that were missed"
    )]
    Spill(io::Error),
}

/// Starts a server for one client. Once the sender is dropped it closes its threads, and then the receiver.
pub fn spawn(sources: Sources, source: Source) -> (Sender<ClientMessage>, Receiver<ServerMessage>) {
    let ((to_server, incoming), (outgoing, from_server)) = (channel(CHANNEL_CAPACITY), channel(CHANNEL_CAPACITY));
    tokio::spawn(async move {
        if let Err(error) = connection::Connection::new(sources, source).run(incoming, outgoing).await {
            tracing::error!("{}", Error::Spill(error));
        }
    });
    (to_server, from_server)
}

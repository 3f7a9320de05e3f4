//! The protocol's methods, subscriptions and requests to the client.

mod connection;
mod delivery;
mod mail;
mod methods;
mod outbox;

use config::Sources;
use protocol::{ClientMessage, ServerMessage, Source};
use tokio::sync::mpsc::{Receiver, Sender, channel};

/// Small, so that what a slow client has not read waits where it can be merged and bounded.
const CHANNEL_CAPACITY: usize = 8;

/// Starts a server for one client. Once the sender is dropped it closes its threads, and then the receiver.
pub fn spawn(sources: Sources, source: Source) -> (Sender<ClientMessage>, Receiver<ServerMessage>) {
    let ((to_server, incoming), (outgoing, from_server)) = (channel(CHANNEL_CAPACITY), channel(CHANNEL_CAPACITY));
    tokio::spawn(async move {
        if let Err(error) = connection::Connection::new(sources, source).run(incoming, outgoing).await {
            tracing::error!(%error, "there is no room for what the client has not read");
        }
    });
    (to_server, from_server)
}

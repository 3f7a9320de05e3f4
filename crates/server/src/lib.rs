//! The protocol's methods, subscriptions and requests to the client.

mod connection;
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
    tokio::spawn(connection::Connection::new(sources, source).run(incoming, outgoing));
    (to_server, from_server)
}

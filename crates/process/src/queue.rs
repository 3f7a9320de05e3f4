//! The events of all of a table's processes, in order, and in bounded memory even if nobody takes them.

use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::Event;

/// Bytes of output that may wait.
const ROOM: usize = 2 << 20;
/// Charged for each piece, so that many small ones are bounded too.
const OVERHEAD: usize = 128;

pub(crate) struct Queued {
    pub(crate) id: u64,
    pub(crate) event: Event,
    _room: Option<OwnedSemaphorePermit>,
}

#[derive(Clone)]
pub(crate) struct Queue {
    sender: UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

impl Queue {
    pub(crate) fn new() -> (Self, UnboundedReceiver<Queued>) {
        let (sender, receiver) = unbounded_channel();
        (Self { sender, room: Arc::new(Semaphore::new(ROOM)) }, receiver)
    }

    pub(crate) fn push(&self, id: u64, event: Event) {
        let _ = self.sender.send(Queued { id, event, _room: None });
    }

    /// Returns whether there was room.
    pub(crate) fn offer_output(&self, id: u64, text: String) -> bool {
        let size = u32::try_from(text.capacity() + OVERHEAD).unwrap_or(u32::MAX);
        let Ok(room) = Arc::clone(&self.room).try_acquire_many_owned(size) else { return false };
        let _ = self.sender.send(Queued { id, event: Event::Output(text), _room: Some(room) });
        true
    }
}

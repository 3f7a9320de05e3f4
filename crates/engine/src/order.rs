//! How a thread is spoken to, and how it speaks.

use futures_util::future::BoxFuture;
use protocol::{Empty, Event, ServerRequest, TurnStartParams, TurnStartResponse};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;

use crate::Error;

/// Whoever follows a thread. No method may block.
pub trait Listener: Send + Sync {
    fn tell(&self, event: Event);
    /// The answer, or `None` if there will be none. Dropping the future withdraws the request.
    fn ask(&self, request: ServerRequest) -> BoxFuture<'static, Option<Value>>;
}

/// It is called before the events that the order causes are told.
pub type Reply<T> = Box<dyn FnOnce(Result<T, Error>) + Send>;

pub enum Order {
    StartTurn(TurnStartParams, Reply<TurnStartResponse>),
    Interrupt {
        turn_id: String,
        reply: Reply<Empty>,
    },
    /// Its reply follows the end of each process.
    StopProcesses {
        leave_running: bool,
        reply: Reply<Empty>,
    },
    /// Close as soon as no turn is running.
    Release,
}

/// Dropping it interrupts the thread's turn, and closes the thread.
pub type Handle = UnboundedSender<Order>;

//! How a thread is spoken to, and how it speaks.

use futures_util::future::BoxFuture;
use protocol::{
    CommandRunParams, Empty, Event, ProcessesListResponse, ProcessesStopParams, ServerRequest, ThreadOpened,
    ThreadResponse, ThreadResumeParams, ThreadUndoParams, ThreadUndoResponse, TurnStartParams, TurnStartResponse,
    TurnSteerParams, TurnSteerResponse,
};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::error::Stop;
use crate::thread::Thread;
use crate::thread::chore::Chore;
use crate::turn::Errand;
use crate::{Error, Saved};

/// Whoever follows a thread. No method may block.
pub trait Listener: Send + Sync {
    fn tell(&self, event: Event);
    /// The answer, or `None` if there will be none. Dropping the future withdraws the request.
    fn ask(&self, request: ServerRequest) -> BoxFuture<'static, Option<Value>>;
}

/// It is called before the events that the order causes are told.
pub type Reply<T> = Box<dyn FnOnce(Result<T, Error>) + Send>;

pub enum Order {
    StartTurn(Box<TurnStartParams>, Reply<TurnStartResponse>),
    Steer(TurnSteerParams, Reply<TurnSteerResponse>),
    Review(protocol::ReviewStartParams, Reply<protocol::ReviewStartResponse>),
    Interrupt {
        turn_id: String,
        reply: Reply<Empty>,
    },
    Compact(Reply<Empty>),
    RunCommand(CommandRunParams, Reply<TurnStartResponse>),
    ListMcpServers(Reply<protocol::McpStatusListResponse>),
    ListFiles(Reply<protocol::FilesListResponse>),
    ListProcesses(Reply<ProcessesListResponse>),
    ListExtensions(Reply<protocol::ExtensionsListResponse>),
    StopProcesses(ProcessesStopParams, Reply<Empty>),
    Revert {
        before_turn_id: String,
        reply: Reply<ThreadResponse>,
    },
    Undo(ThreadUndoParams, Reply<ThreadUndoResponse>),
    Reopen(Box<ThreadResumeParams>, Reply<ThreadOpened>),
    /// Asks for the journal as it is now.
    Lend(oneshot::Sender<Saved>),
    /// Close as soon as no turn is running.
    Release,
}

/// Dropping it interrupts the thread's turn, and closes the thread.
pub type Handle = UnboundedSender<Order>;

impl Thread {
    pub(crate) fn obey(&mut self, order: Order) {
        let Some(order) = self.shield_review(order) else { return };
        match order {
            // Work that comes too late for this turn is for the next.
            Order::StartTurn(..) | Order::Review(..) | Order::Compact(_) | Order::RunCommand(..)
                if self.is_turn_ending() =>
            {
                self.deferred.push_back(order)
            }
            order if order.input().iter().any(protocol::UserInput::is_image) => self.read_images(order),
            Order::StartTurn(params, reply) => reply(self.accept_turn(*params, Vec::new())),
            Order::Steer(params, reply) => reply(self.steer(params, Vec::new())),
            Order::Review(params, reply) => reply(self.accept_review(params)),
            Order::Interrupt { turn_id, reply } => {
                reply(
                    self.expect_turn(&turn_id, "interrupt").map(|()| self.stop(Stop::Interrupted)).map(|()| Empty {}),
                );
            }
            Order::Compact(reply) => {
                self.accept_errand(Errand::Compact);
                reply(Ok(Empty {}));
            }
            Order::RunCommand(params, reply) => reply(Ok(self.accept_errand(Errand::Command(params)))),
            Order::ListMcpServers(reply) => reply(Ok(self.mcp.status())),
            Order::ListFiles(reply) => self.list_files(reply),
            Order::ListProcesses(reply) => reply(Ok(self.list_processes())),
            Order::ListExtensions(reply) => reply(Ok(self.list_extensions())),
            Order::StopProcesses(params, reply) => self.stop_processes(params, reply),
            Order::Revert { before_turn_id, reply } => self.queue_chore(Chore::Revert { before_turn_id, reply }),
            Order::Undo(params, reply) => self.queue_chore(Chore::Undo(params, reply)),
            Order::Reopen(params, reply) => {
                self.is_released = false;
                self.reopen(&params, reply);
            }
            Order::Lend(sender) => drop(sender.send(self.saved())),
            Order::Release => self.is_released = true,
        }
    }
}

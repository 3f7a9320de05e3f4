//! The task between one client and its threads.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use config::Sources;
use engine::{Handle, Host, Order};
use protocol::{ClientMessage, ServerMessage, Source, ThreadStatus};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::error::SendError;
use tokio::sync::mpsc::{Receiver, Sender, UnboundedReceiver, unbounded_channel};
use tokio::task::{self, JoinSet};

use crate::delivery::Asked;
use crate::mail::{Later, Mail, Post};
use crate::outbox::Outbox;

/// Requests that read journals at the same time.
const READERS: usize = 4;

pub(crate) struct Connection {
    pub host: Host,
    pub post: Arc<Post>,
    pub threads: HashMap<String, Loaded>,
    /// Threads, and other work that has a reply to give.
    pub tasks: JoinSet<()>,
    pub thread_of_task: HashMap<task::Id, String>,
    pub readers: Arc<Semaphore>,
    pub is_initialized: bool,
    /// False once the client has gone.
    pub is_heard: bool,
    /// The notifications that the client does not want.
    pub opted_out: Vec<String>,
    pub outbox: Outbox,
    /// Requests to the client that have not been resolved.
    pub asked: Vec<Asked>,
    mail: UnboundedReceiver<Mail>,
}

pub(crate) struct Loaded {
    /// None once the thread has been told to close.
    pub handle: Option<Handle>,
    pub is_subscribed: bool,
    pub status: ThreadStatus,
    pub after_close: Vec<Later>,
}

impl Loaded {
    pub(crate) fn new(handle: Handle) -> Self {
        Self { handle: Some(handle), is_subscribed: true, status: ThreadStatus::Idle, after_close: Vec::new() }
    }

    pub(crate) fn send(&self, order: Order) -> Result<(), SendError<Order>> {
        match &self.handle {
            Some(handle) => handle.send(order),
            None => Err(SendError(order)),
        }
    }
}

impl Connection {
    pub(crate) fn new(sources: Sources, source: Source) -> Self {
        let (sender, mail) = unbounded_channel();
        let post = Arc::new(Post::new(sender));
        Self {
            host: Host { sources: Arc::new(sources), source, listener: post.clone() },
            threads: HashMap::new(),
            tasks: JoinSet::new(),
            thread_of_task: HashMap::new(),
            readers: Arc::new(Semaphore::new(READERS)),
            // The front ends in this process have nothing to agree on.
            is_initialized: source != Source::AppServer,
            is_heard: true,
            opted_out: Vec::new(),
            outbox: Outbox::default(),
            asked: Vec::new(),
            post,
            mail,
        }
    }

    pub(crate) async fn run(
        mut self,
        incoming: Receiver<ClientMessage>,
        outgoing: Sender<ServerMessage>,
    ) -> io::Result<()> {
        // To go on without room for what the client has not read would be to lose events in silence.
        let outcome = self.serve(incoming, &outgoing).await;
        self.part();
        while self.tasks.join_next().await.is_some() {}
        outcome
    }

    async fn serve(
        &mut self,
        mut incoming: Receiver<ClientMessage>,
        outgoing: &Sender<ServerMessage>,
    ) -> io::Result<()> {
        loop {
            if outgoing.is_closed() {
                self.outbox = Outbox::default();
            }
            if !self.is_heard && self.tasks.is_empty() && self.mail.is_empty() && self.outbox.is_empty() {
                return Ok(());
            }
            tokio::select! {
                // Mail first, so that a burst of deltas is merged before any of it is sent.
                biased;
                Some(mail) = self.mail.recv() => self.deliver(mail)?,
                Some(ended) = self.tasks.join_next_with_id() => self.on_task_end(ended.map_or_else(|error| error.id(), |(id, ())| id)),
                Ok(permit) = outgoing.reserve(), if !self.outbox.is_empty() => {
                    if let Some(message) = self.outbox.pop()? {
                        permit.send(message);
                    }
                }
                message = incoming.recv(), if self.is_heard => match message {
                    Some(ClientMessage::Request { id, method, params }) => self.dispatch(&method, params, self.post.responder(id)),
                    Some(ClientMessage::Response(response)) => self.answer(response),
                    None => self.part(),
                },
                () = outgoing.closed(), if self.is_heard || !self.outbox.is_empty() => self.part(),
            }
        }
    }

    fn on_task_end(&mut self, task: task::Id) {
        if let Some(loaded) = self.thread_of_task.remove(&task).and_then(|id| self.threads.remove(&id)) {
            loaded.after_close.into_iter().for_each(|later| later(self));
        }
    }

    /// The client has gone, so each thread interrupts its turn and closes.
    fn part(&mut self) {
        self.is_heard = false;
        self.threads.values_mut().for_each(|loaded| loaded.handle = None);
    }
}

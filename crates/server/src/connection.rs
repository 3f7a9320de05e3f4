//! The task between one client and its threads.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use config::Sources;
use engine::{Handle, Host, Order};
use protocol::{ClientMessage, Outcome, RequestId, Response, RpcError, ServerMessage, Source, ThreadStatus};
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::sync::mpsc::error::SendError;
use tokio::sync::mpsc::{Receiver, Sender, UnboundedReceiver, unbounded_channel};
use tokio::task::{self, JoinError, JoinSet};

use crate::delivery::{Asked, OptedOut};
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
    pub opted_out: OptedOut,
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
    /// The latest that has started.
    pub turn_id: String,
    pub after_close: Vec<Later>,
}

impl Loaded {
    pub(crate) fn new(handle: Handle) -> Self {
        Self {
            handle: Some(handle),
            is_subscribed: true,
            status: ThreadStatus::Idle,
            turn_id: String::new(),
            after_close: Vec::new(),
        }
    }

    /// Gives the order back if the thread is closing.
    pub(crate) fn send(&self, order: Order) -> Result<(), Box<Order>> {
        match &self.handle {
            Some(handle) => handle.send(order).map_err(|SendError(order)| order.into()),
            None => Err(order.into()),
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
            opted_out: OptedOut::default(),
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
            self.deliver_all()?;
            if outgoing.is_closed() {
                self.outbox = Outbox::default();
            }
            while let Ok(permit) = outgoing.try_reserve()
                && let Some(message) = self.outbox.pop()?
            {
                permit.send(message);
            }
            if !self.is_heard && self.tasks.is_empty() && self.mail.is_empty() && self.outbox.is_empty() {
                return Ok(());
            }
            tokio::select! {
                // In no fixed order, so that no flood of events keeps an interrupt from being heard.
                Some(mail) = self.mail.recv() => self.deliver(mail)?,
                Some(ended) = self.tasks.join_next_with_id() => self.on_task_end(ended.map(|(task, ())| task))?,
                _ = outgoing.reserve(), if !self.outbox.is_empty() => {}
                message = incoming.recv(), if self.is_heard => {
                    self.deliver_all()?;
                    self.receive(message);
                }
                () = outgoing.closed(), if self.is_heard => self.part(),
            }
        }
    }

    /// At one go, so that a burst of deltas is merged, and many threads cannot fill the queue faster than it empties.
    pub(crate) fn deliver_all(&mut self) -> io::Result<()> {
        while let Ok(mail) = self.mail.try_recv() {
            self.deliver(mail)?;
        }
        Ok(())
    }

    fn receive(&mut self, message: Option<ClientMessage>) {
        match message {
            Some(ClientMessage::Request { id, method, params }) => {
                self.dispatch(&method, params, self.post.responder(id))
            }
            Some(ClientMessage::Response(Response { id, .. })) if !self.post.has_asked(&id) => {
                let why = format!("Invalid answer: no request had the id {}", json!(id));
                self.post.responder(RequestId::Unknown).refuse(why);
            }
            Some(ClientMessage::Response(response)) => self.answer(response),
            Some(ClientMessage::Malformed { id, is_answer: true, why }) => {
                self.post.responder(RequestId::Unknown).refuse(format!("Invalid answer: {why}"));
                self.answer(Response { id, outcome: Outcome::Error(RpcError::invalid(why)) });
            }
            Some(ClientMessage::Malformed { id, why, .. }) => {
                self.post.responder(id).refuse(format!("Invalid request: {why}"))
            }
            None => self.part(),
        }
    }

    fn on_task_end(&mut self, ended: Result<task::Id, JoinError>) -> io::Result<()> {
        let task = ended.as_ref().map_or_else(JoinError::id, |task| *task);
        let Some(thread_id) = self.thread_of_task.remove(&task) else { return Ok(()) };
        // Its last words depend on whether it is subscribed.
        self.deliver_all()?;
        if ended.is_err() {
            self.report_crash(&thread_id)?;
        }
        let loaded = self.threads.remove(&thread_id);
        loaded.into_iter().flat_map(|loaded| loaded.after_close).for_each(|later| later(self));
        Ok(())
    }

    /// The client has gone, so each thread interrupts its turn and closes.
    fn part(&mut self) {
        self.is_heard = false;
        self.threads.values_mut().for_each(|loaded| loaded.handle = None);
    }
}

#[cfg(test)]
mod tests {
    use engine::Listener;
    use protocol::{Event, Notification, Turn};
    use tokio::sync::mpsc::channel;

    use super::*;

    #[tokio::test]
    async fn a_thread_whose_task_dies_still_ends_its_turn() {
        let mut connection = Connection::new(Sources::from_environment().unwrap(), Source::Cli);
        let post = Arc::clone(&connection.post);
        let task = connection.tasks.spawn(async move {
            let turn = Turn { id: "turn".into(), ..Turn::default() };
            post.tell(Event::now(Notification::TurnStarted { thread_id: "thread".into(), turn }));
            std::panic::resume_unwind(Box::new(()));
        });
        connection.thread_of_task.insert(task.id(), "thread".into());
        connection.threads.insert("thread".into(), Loaded::new(unbounded_channel().0));
        let (outgoing, mut told) = channel(8);
        let (_, incoming) = channel(1);
        connection.run(incoming, outgoing).await.unwrap();

        let told: Vec<_> = std::iter::from_fn(|| told.try_recv().ok()).map(|message| json!(message)).collect();
        let [.., end, closed] = &told[..] else { panic!("{told:?}") };
        assert_eq!([&end["params"]["turn"]["id"], &end["params"]["turn"]["status"]], ["turn", "failed"]);
        assert_eq!(closed["method"], "thread/closed");
    }
}

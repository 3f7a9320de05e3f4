//! The task between one client and its threads.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use config::Sources;
use protocol::{ClientMessage, Event, Notification, Outcome, RequestId, Response, ServerMessage, Source};
use serde_json::Value;
use tokio::sync::mpsc::{Receiver, Sender, UnboundedReceiver, unbounded_channel};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use crate::mail::{Mail, Post};
use crate::outbox::Outbox;

pub(crate) struct Connection {
    pub sources: Arc<Sources>,
    pub source: Source,
    pub post: Arc<Post>,
    pub threads: HashMap<String, Loaded>,
    /// Threads, and other work that has a reply to give.
    pub tasks: JoinSet<()>,
    mail: UnboundedReceiver<Mail>,
    outbox: Outbox,
    /// Requests to the client that have not been resolved.
    asked: HashMap<RequestId, Asked>,
}

pub(crate) struct Loaded {
    pub handle: engine::Handle,
    pub is_subscribed: bool,
    pub task: tokio::task::Id,
}

struct Asked {
    thread_id: String,
    answer: Option<oneshot::Sender<Value>>,
}

impl Connection {
    pub(crate) fn new(sources: Sources, source: Source) -> Self {
        let (sender, mail) = unbounded_channel();
        let (threads, tasks, outbox, asked) = Default::default();
        Self {
            sources: Arc::new(sources),
            source,
            post: Arc::new(Post::new(sender)),
            threads,
            tasks,
            mail,
            outbox,
            asked,
        }
    }

    pub(crate) async fn run(mut self, incoming: Receiver<ClientMessage>, outgoing: Sender<ServerMessage>) {
        if let Err(error) = self.serve(incoming, &outgoing).await {
            // To go on would be to lose events in silence.
            tracing::error!(%error, "cannot keep what the client has not read");
            self.part();
            while self.tasks.join_next().await.is_some() {}
        }
    }

    async fn serve(
        &mut self,
        mut incoming: Receiver<ClientMessage>,
        outgoing: &Sender<ServerMessage>,
    ) -> io::Result<()> {
        let mut is_heard = true;
        loop {
            if outgoing.is_closed() {
                self.outbox = Outbox::default();
            }
            if !is_heard && self.tasks.is_empty() && self.mail.is_empty() && self.outbox.is_empty() {
                return Ok(());
            }
            tokio::select! {
                // Mail first, so that a burst of deltas is merged before any of it is sent.
                biased;
                Some(mail) = self.mail.recv() => self.sort(mail)?,
                Some(ended) = self.tasks.join_next_with_id() => {
                    let task = ended.map_or_else(|error| error.id(), |(task, ())| task);
                    self.threads.retain(|_, loaded| loaded.task != task);
                }
                Ok(permit) = outgoing.reserve(), if !self.outbox.is_empty() => {
                    self.outbox.pop()?.into_iter().zip([permit]).for_each(|(message, permit)| permit.send(message));
                }
                message = incoming.recv(), if is_heard => match message {
                    Some(ClientMessage::Request { id, method, params }) => self.dispatch(&method, params, self.post.responder(id)),
                    Some(ClientMessage::Response(response)) => self.answer(response),
                    None => {
                        is_heard = false;
                        self.part();
                    }
                },
                () = outgoing.closed(), if is_heard || !self.outbox.is_empty() => {
                    is_heard = false;
                    self.part();
                }
            }
        }
    }

    fn sort(&mut self, mail: Mail) -> io::Result<()> {
        let is_muted = |thread_id: &str| self.threads.get(thread_id).is_some_and(|loaded| !loaded.is_subscribed);
        let message = match mail {
            Mail::Response(response) => ServerMessage::Response(response),
            Mail::Event(event) => match (&event.notification, event.notification.subject().0) {
                (Notification::ThreadClosed { .. }, _) => ServerMessage::Event(event),
                (_, Some(thread_id)) if is_muted(thread_id) => return Ok(()),
                _ => ServerMessage::Event(event),
            },
            Mail::Request { id, request, answer } => {
                let thread_id = request.thread_id().to_owned();
                if !self.threads.get(&thread_id).is_some_and(|loaded| loaded.is_subscribed) {
                    return Ok(());
                }
                self.asked.insert(id.clone(), Asked { thread_id, answer: Some(answer) });
                ServerMessage::Request { id, request }
            }
            Mail::Resolved(request_id) => {
                let Some(Asked { thread_id, .. }) = self.asked.remove(&request_id) else { return Ok(()) };
                ServerMessage::Event(Box::new(Event::now(Notification::RequestResolved { thread_id, request_id })))
            }
        };
        self.outbox.push(message)
    }

    /// An error refuses, as does any request whose answer is dropped.
    fn answer(&mut self, Response { id, outcome }: Response) {
        let answer = self.asked.get_mut(&id).and_then(|asked| asked.answer.take());
        if let (Some(answer), Outcome::Result(value)) = (answer, outcome) {
            let _ = answer.send(value);
        }
    }

    pub(crate) fn refuse_requests_of(&mut self, thread_id: &str) {
        self.asked.values_mut().filter(|asked| asked.thread_id == thread_id).for_each(|asked| asked.answer = None);
    }

    /// The client has gone, so each thread interrupts its turn and closes.
    fn part(&mut self) {
        self.threads.clear();
    }
}

//! From the threads' mail to the client's outbox, and from its answers back. A thread's status follows from both.

use std::io;

use protocol::{
    Event, Notification, Outcome, RequestId, Response, ServerMessage, ServerRequest, ThreadStatus, TurnStatus, Waiting,
};
use serde_json::Value;
use tokio::sync::oneshot;

use crate::connection::Connection;
use crate::mail::Mail;

pub(crate) struct Asked {
    id: RequestId,
    thread_id: String,
    /// None where it is a program that answers.
    waiting: Option<Waiting>,
    answer: Option<oneshot::Sender<Value>>,
}

impl Connection {
    pub(crate) fn deliver(&mut self, mail: Mail) -> io::Result<()> {
        match mail {
            Mail::Response(response) => self.outbox.push(ServerMessage::Response(response)),
            Mail::Event(event) => {
                match &event.notification {
                    Notification::TurnStarted { thread_id, .. } => {
                        self.set_status(thread_id, self.active(thread_id))?
                    }
                    Notification::TurnCompleted { thread_id, turn } if turn.status == TurnStatus::Failed => {
                        self.set_status(thread_id, ThreadStatus::SystemError)?;
                    }
                    Notification::TurnCompleted { thread_id, .. } => self.set_status(thread_id, ThreadStatus::Idle)?,
                    _ => {}
                }
                self.notify(event)
            }
            Mail::Request { id, request, answer } => self.ask(id, request, answer),
            Mail::Resolved(id) => self.resolve(id),
            Mail::Later(later) => {
                later(self);
                Ok(())
            }
        }
    }

    /// An error refuses, as does any request whose answer is dropped.
    pub(crate) fn answer(&mut self, Response { id, outcome }: Response) {
        let answer = self.asked.iter_mut().find(|asked| asked.id == id).and_then(|asked| asked.answer.take());
        if let (Some(answer), Outcome::Result(value)) = (answer, outcome) {
            let _ = answer.send(value);
        }
    }

    pub(crate) fn refuse_requests_of(&mut self, thread_id: &str) {
        self.asked.iter_mut().filter(|asked| asked.thread_id == thread_id).for_each(|asked| asked.answer = None);
    }

    fn ask(&mut self, id: RequestId, request: Box<ServerRequest>, answer: oneshot::Sender<Value>) -> io::Result<()> {
        let thread_id = request.thread_id().to_owned();
        if self.is_muted(&thread_id) {
            return Ok(());
        }
        let waiting = match *request {
            ServerRequest::CommandApproval(_) | ServerRequest::FileApproval(_) => Some(Waiting::OnApproval),
            ServerRequest::UserInput(_) => Some(Waiting::OnUserInput),
            ServerRequest::ToolCall(_) => None,
        };
        self.asked.push(Asked { id: id.clone(), thread_id: thread_id.clone(), waiting, answer: Some(answer) });
        self.refresh_flags(&thread_id)?;
        self.outbox.push(ServerMessage::Request { id, request })
    }

    fn resolve(&mut self, request_id: RequestId) -> io::Result<()> {
        let asked = self.asked.extract_if(.., |asked| asked.id == request_id).next();
        let Some(Asked { thread_id, waiting: Some(_), .. }) = asked else { return Ok(()) };
        self.notify(Box::new(Event::now(Notification::RequestResolved { thread_id: thread_id.clone(), request_id })))?;
        self.refresh_flags(&thread_id)
    }

    fn notify(&mut self, event: Box<Event>) -> io::Result<()> {
        let is_muted = match (&event.notification, event.notification.subject().0) {
            (Notification::ThreadClosed { .. } | Notification::NameUpdated { .. }, _) | (_, None) => false,
            (_, Some(thread_id)) => self.is_muted(thread_id),
        };
        let is_unwanted = !self.opted_out.is_empty()
            && serde_json::to_value(&event.notification)
                .is_ok_and(|it| self.opted_out.iter().any(|name| it["method"] == **name));
        if is_muted || is_unwanted { Ok(()) } else { self.outbox.push(ServerMessage::Event(event)) }
    }

    fn is_muted(&self, thread_id: &str) -> bool {
        self.threads.get(thread_id).is_some_and(|loaded| !loaded.is_subscribed)
    }

    fn active(&self, thread_id: &str) -> ThreadStatus {
        let is_raised =
            |flag: &Waiting| self.asked.iter().any(|it| it.thread_id == thread_id && it.waiting == Some(*flag));
        ThreadStatus::Active {
            active_flags: [Waiting::OnApproval, Waiting::OnUserInput].into_iter().filter(is_raised).collect(),
        }
    }

    fn refresh_flags(&mut self, thread_id: &str) -> io::Result<()> {
        match self.threads.get(thread_id).map(|loaded| &loaded.status) {
            Some(ThreadStatus::Active { .. }) => self.set_status(thread_id, self.active(thread_id)),
            _ => Ok(()),
        }
    }

    fn set_status(&mut self, thread_id: &str, status: ThreadStatus) -> io::Result<()> {
        let Some(loaded) = self.threads.get_mut(thread_id).filter(|loaded| loaded.status != status) else {
            return Ok(());
        };
        loaded.status = status.clone();
        self.notify(Box::new(Event::now(Notification::StatusChanged { thread_id: thread_id.into(), status })))
    }
}

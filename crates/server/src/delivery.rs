//! From the threads' mail to the client's outbox, and from its answers back. A thread's status follows from both.

use std::collections::HashMap;
use std::io;
use std::mem::{Discriminant, discriminant};

use protocol::{
    ErrorKind, Event, Notification, Outcome, RequestId, Response, ServerMessage, ServerRequest, ThreadStatus, Turn,
    TurnError, TurnStatus, Waiting,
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

/// The notifications that the client does not want.
#[derive(Default)]
pub(crate) struct OptedOut {
    pub methods: Vec<String>,
    /// Only serde knows the method of a notification, so it is asked once for each kind.
    known: HashMap<Discriminant<Notification>, bool>,
}

impl OptedOut {
    fn contains(&mut self, notification: &Notification) -> bool {
        let is_named = |json: Value| self.methods.iter().any(|method| json["method"] == **method);
        let judge = || serde_json::to_value(notification).is_ok_and(is_named);
        !self.methods.is_empty() && *self.known.entry(discriminant(notification)).or_insert_with(judge)
    }
}

impl Connection {
    pub(crate) fn deliver(&mut self, mail: Mail) -> io::Result<()> {
        match mail {
            Mail::Response(response) => self.outbox.push(ServerMessage::Response(response)),
            Mail::Event(event) => {
                match &event.notification {
                    Notification::TurnStarted { thread_id, turn } => {
                        self.threads.get_mut(thread_id).into_iter().for_each(|it| it.turn_id.clone_from(&turn.id));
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

    /// For a thread whose task has panicked, and so cannot end its own turn.
    pub(crate) fn report_crash(&mut self, thread_id: &str) -> io::Result<()> {
        let running = self.threads.get(thread_id).filter(|it| matches!(it.status, ThreadStatus::Active { .. }));
        if let Some(id) = running.map(|loaded| loaded.turn_id.clone()) {
            let message = "windlass has a bug, which it has printed on stderr. Resume the thread to go on".into();
            let error = Some(TurnError { message, codex_error_info: ErrorKind::Other });
            let turn = Turn { id, status: TurnStatus::Failed, error, ..Turn::default() };
            self.post.announce(Notification::TurnCompleted { thread_id: thread_id.into(), turn });
        }
        self.post.announce(Notification::ThreadClosed { thread_id: thread_id.into() });
        self.deliver_all()
    }

    /// An error refuses, as does any request whose answer is dropped.
    pub(crate) fn answer(&mut self, Response { id, outcome }: Response) {
        let answer = self.asked.iter_mut().find(|asked| asked.id == id).and_then(|asked| asked.answer.take());
        if let (Some(answer), Outcome::Result(json)) = (answer, outcome)
            && let Ok(value) = json.read()
        {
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
            ServerRequest::Elicitation(ref it) if it.approval.is_some() => Some(Waiting::OnApproval),
            ServerRequest::UserInput(_) | ServerRequest::Elicitation(_) => Some(Waiting::OnUserInput),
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
        if is_muted || self.opted_out.contains(&event.notification) {
            return Ok(());
        }
        self.outbox.push(ServerMessage::Event(event))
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

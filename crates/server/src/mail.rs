//! How threads reach the client: all through one queue, so that the client sees things in the order in which they were said.

use std::sync::atomic::{AtomicI64, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use protocol::{Event, Notification, RequestId, Response, RpcError, ServerRequest};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use crate::connection::Connection;

pub(crate) enum Mail {
    Event(Box<Event>),
    Response(Response),
    Request {
        id: RequestId,
        request: Box<ServerRequest>,
        answer: oneshot::Sender<Value>,
    },
    /// The thread that asked has its answer, or wants it no longer.
    Resolved(RequestId),
    Later(Later),
}

/// The rest of a request's work, for when something that it waited for is there.
pub(crate) type Later = Box<dyn FnOnce(&mut Connection) + Send>;

pub(crate) struct Post {
    mail: UnboundedSender<Mail>,
    requests: AtomicI64,
}

impl Post {
    pub(crate) fn new(mail: UnboundedSender<Mail>) -> Self {
        Self { mail, requests: AtomicI64::new(0) }
    }

    pub(crate) fn announce(&self, notification: Notification) {
        engine::Listener::tell(self, Event::now(notification));
    }

    pub(crate) fn later(&self, work: impl FnOnce(&mut Connection) + Send + 'static) {
        let _ = self.mail.send(Mail::Later(Box::new(work)));
    }

    pub(crate) fn has_asked(&self, id: &RequestId) -> bool {
        matches!(id, RequestId::Number(number) if (0..self.requests.load(Ordering::Relaxed)).contains(number))
    }

    pub(crate) fn responder(&self, id: RequestId) -> Responder {
        Responder { id: Some(id), mail: self.mail.clone() }
    }
}

impl engine::Listener for Post {
    fn tell(&self, event: Event) {
        let _ = self.mail.send(Mail::Event(Box::new(event)));
    }

    fn ask(&self, request: ServerRequest) -> BoxFuture<'static, Option<Value>> {
        let id = RequestId::Number(self.requests.fetch_add(1, Ordering::Relaxed));
        let (answer, answered) = oneshot::channel();
        let _ = self.mail.send(Mail::Request { id: id.clone(), request: Box::new(request), answer });
        let asked = Asked { id, mail: self.mail.clone() };
        async move {
            let _asked = asked;
            answered.await.ok()
        }
        .boxed()
    }
}

struct Asked {
    id: RequestId,
    mail: UnboundedSender<Mail>,
}

impl Drop for Asked {
    fn drop(&mut self) {
        let _ = self.mail.send(Mail::Resolved(self.id.clone()));
    }
}

/// The duty to reply to one request. If it is dropped, the reply is an error, so there is always exactly one.
pub(crate) struct Responder {
    id: Option<RequestId>,
    mail: UnboundedSender<Mail>,
}

impl Responder {
    pub(crate) fn send(mut self, result: Result<impl Serialize, RpcError>) {
        self.post(result);
    }

    pub(crate) fn refuse(self, why: impl std::fmt::Display) {
        self.send(Err::<(), _>(RpcError::invalid(why)));
    }

    pub(crate) fn into_reply<T: Serialize>(self) -> engine::Reply<T> {
        Box::new(|result| self.send(result.map_err(RpcError::invalid)))
    }

    fn post(&mut self, result: Result<impl Serialize, RpcError>) {
        if let Some(id) = self.id.take() {
            let _ = self.mail.send(Mail::Response(Response::new(id, result)));
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        self.post(Err::<(), _>(RpcError::internal("the thread closed before it could answer")));
    }
}

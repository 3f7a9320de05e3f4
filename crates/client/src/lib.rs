//! A typed client of the protocol, over a pair of channels.
//!
//! It holds nothing back: replies come in one stream with the events, so a slow front end slows only its own cursor.

mod lookup;
pub mod screen;
pub mod words;

use std::marker::PhantomData;

pub use lookup::{Which, every_thread, thread_id};
use protocol::{ClientMessage, Method, Outcome, RequestId, Response, RpcError, ServerMessage};
use serde::Serialize;
use tokio::sync::mpsc::{Receiver, Sender};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the server ended before its work was done")]
    Closed,
    #[error(transparent)]
    Refused(#[from] RpcError),
    #[error("{0}")]
    NotFound(String),
    #[error("cannot send `{0}`: {1}")]
    Unsendable(&'static str, serde_json::Error),
    #[error("cannot read the reply to `{0}`: {1}")]
    Unreadable(&'static str, serde_json::Error),
}

pub struct Client {
    sender: Option<Sender<ClientMessage>>,
    receiver: Receiver<ServerMessage>,
    requests_sent: i64,
}

impl Client {
    pub fn new(sender: Sender<ClientMessage>, receiver: Receiver<ServerMessage>) -> Self {
        Self { sender: Some(sender), receiver, requests_sent: 0 }
    }

    /// Sends a request, whose reply will come from [`Self::next`].
    pub async fn request<M: Method>(&mut self, params: M) -> Result<Pending<M>, Error> {
        self.requests_sent += 1;
        let (pending, message) = Pending::new(RequestId::Number(self.requests_sent), params)?;
        self.send(message).await?;
        Ok(pending)
    }

    /// Answers a request of the server's.
    pub async fn answer(&self, id: RequestId, answer: impl Serialize) -> Result<(), Error> {
        self.send(ClientMessage::Response(Response::new(id, Ok(answer)))).await
    }

    /// Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<ServerMessage, Error> {
        self.receiver.recv().await.ok_or(Error::Closed)
    }

    /// Tells the server to shut down. It has done so when [`Self::next`] fails.
    pub fn hang_up(&mut self) {
        self.sender = None;
    }

    /// For a front end that numbers its own requests.
    pub async fn send(&self, message: ClientMessage) -> Result<(), Error> {
        self.sender.as_ref().ok_or(Error::Closed)?.send(message).await.or(Err(Error::Closed))
    }
}

/// A request that awaits its reply.
pub struct Pending<M> {
    id: RequestId,
    method: PhantomData<M>,
}

impl<M: Method> Pending<M> {
    /// Also the message that is to be sent.
    pub fn new(id: RequestId, params: M) -> Result<(Self, ClientMessage), Error> {
        let params = serde_json::to_value(params).map_err(|error| Error::Unsendable(M::NAME, error))?;
        Ok((
            Self { id: id.clone(), method: PhantomData },
            ClientMessage::Request { id, method: M::NAME.into(), params },
        ))
    }

    pub fn is_answered_by(&self, reply: &Response) -> bool {
        reply.id == self.id
    }

    pub fn read(self, reply: Response) -> Result<M::Response, Error> {
        match reply.outcome {
            Outcome::Result(json) => json.read().map_err(|error| Error::Unreadable(M::NAME, error)),
            Outcome::Error(error) => Err(error.into()),
        }
    }
}

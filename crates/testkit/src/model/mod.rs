//! A scripted model on loopback that speaks Responses, Chat Completions and Messages.

mod http;
mod reply;
mod request;
mod script;
mod tls;
mod wire;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::Arc;
use std::thread;

pub use reply::*;
pub use request::Request;
pub(crate) use script::Faults;
use script::Script;
use tls::Tls;
pub use wire::Wire;

use crate::until;

/// Until it is given a script, it answers "done".
pub struct Model {
    /// The provider's `base_url`.
    pub url: String,
    address: SocketAddr,
    script: Arc<Script>,
    tls: Option<Tls>,
}

impl Model {
    pub fn http() -> Self {
        Self::listen(None)
    }

    pub fn https() -> Self {
        Self::listen(Some(Tls::new()))
    }

    fn listen(tls: Option<Tls>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        // std's backlog is too short for a thousand agents that start at once.
        rustix::net::listen(&listener, 4096).unwrap();
        let address = listener.local_addr().unwrap();
        let script = Arc::new(Script::new());
        let (shared, config) = (script.clone(), tls.as_ref().map(|tls| tls.config.clone()));
        thread::spawn(move || http::accept(&listener, config.as_ref(), &shared));
        let scheme = if tls.is_some() { "https" } else { "http" };
        Self { url: format!("{scheme}://{address}/v1"), address, script, tls }
    }

    /// The root certificate of an HTTPS model, for `SSL_CERT_FILE`.
    pub fn authority(&self) -> &Path {
        self.tls.as_ref().expect("the model speaks HTTPS").authority.path()
    }

    /// Forgets the requests so far, and plays these replies in order. The last answers every later request too.
    pub fn play(&self, replies: impl IntoIterator<Item = Reply>) {
        let mut state = self.script.state();
        state.replies = replies.into_iter().map(Arc::new).collect();
        state.requests.clear();
    }

    /// Sets the names that `GET /v1/models` lists, in place of "scripted".
    pub fn offer(&self, names: &[&str]) {
        self.script.state().names = names.iter().map(ToString::to_string).collect();
    }

    /// From now on keeps the body of the latest request only, for runs whose requests would not fit in memory.
    pub fn forget_bodies(&self) {
        self.script.state().forgets_bodies = true;
    }

    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.script.state().requests.clone()
    }

    /// The request at `index`, counted from 0, as soon as it has come.
    #[track_caller]
    pub fn request(&self, index: usize) -> Arc<Request> {
        until(&format!("request {index} came"), || self.script.state().requests.len() > index);
        self.script.state().requests[index].clone()
    }

    #[track_caller]
    pub fn latest(&self) -> Arc<Request> {
        let latest = self.script.state().requests.last().cloned();
        latest.expect("the model has had a request")
    }

    pub(crate) fn faults(&self) -> Faults {
        self.script.faults.clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.script.state().is_over = true;
        // Wakes the listener, so that it notices.
        let _ = TcpStream::connect(self.address);
        if !thread::panicking() {
            self.script.faults.raise();
        }
    }
}

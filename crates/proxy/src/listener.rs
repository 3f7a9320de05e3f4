//! Accepts one command's connections and reports those that are refused.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use rustix::net::{SocketFlags, accept_with};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::client::Client;
use crate::gate::Gate;
use crate::{Proxy, Refusal, connection};

/// Any more wait in the socket's backlog.
pub const MOST_CONNECTIONS: usize = 256;
/// The pause after a failed `accept`, which is mostly for want of descriptors.
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// Dropping it closes the socket and all its connections.
pub struct Listener {
    socket: TcpListener,
    gate: Arc<Gate>,
    refusals: mpsc::UnboundedReceiver<Refusal>,
    connections: JoinSet<io::Result<()>>,
    clients: Vec<Weak<Client>>,
    progress: Arc<Notify>,
}

impl Listener {
    pub(crate) fn new(proxy: Proxy, socket: std::net::TcpListener, token: &str) -> io::Result<Listener> {
        socket.set_nonblocking(true)?;
        let (sender, refusals) = mpsc::unbounded_channel();
        Ok(Listener {
            socket: TcpListener::from_std(socket)?,
            gate: Arc::new(Gate::new(proxy, token, sender)),
            refusals,
            connections: JoinSet::new(),
            clients: Vec::new(),
            progress: Arc::default(),
        })
    }

    /// Allows one host, on any port, for this command. A deny entry still wins.
    pub fn grant(&self, host: &str) {
        self.gate.grants.add(host);
    }

    /// Accepts connections until a request is refused. Cancel-safe.
    pub async fn next(&mut self) -> Refusal {
        loop {
            let has_room = self.has_room();
            tokio::select! {
                Some(refusal) = self.refusals.recv() => return refusal,
                Some(_) = self.connections.join_next() => {}
                accepted = self.socket.accept(), if has_room => match accepted {
                    Ok((stream, _)) => self.serve(stream),
                    Err(_) => sleep(RETRY_AFTER).await,
                },
            }
        }
    }

    /// Like [`next`](Self::next), but `None` once all that was already sent has been judged, or at the deadline.
    pub async fn next_queued(&mut self, deadline: Instant) -> Option<Refusal> {
        loop {
            if let Ok(refusal) = self.refusals.try_recv() {
                return Some(refusal);
            }
            // Straight from the kernel: the runtime may not have heard of these yet.
            while self.has_room()
                && let Ok(socket) = accept_with(&self.socket, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK)
                && let Ok(stream) = TcpStream::from_std(socket.into())
            {
                self.serve(stream);
            }
            let is_judging = !self.gate.judging.is_closed();
            let has_unread = self.clients.iter().filter_map(Weak::upgrade).any(|client| client.has_unread_request());
            if !is_judging && !has_unread && self.has_room() || Instant::now() >= deadline {
                return None;
            }
            tokio::select! {
                refusal = self.refusals.recv() => return refusal,
                Some(_) = self.connections.join_next() => {}
                () = self.gate.judging.closed(), if is_judging => {}
                () = self.progress.notified() => {}
                () = sleep_until(deadline) => {}
            }
        }
    }

    fn has_room(&self) -> bool {
        self.connections.len() < MOST_CONNECTIONS
    }

    fn serve(&mut self, stream: TcpStream) {
        // Without it the connection is only slower.
        let _ = stream.set_nodelay(true);
        let (reader, writer) = stream.into_split();
        let client = Arc::new(Client::new(reader, self.progress.clone()));
        self.clients.retain(|client| client.strong_count() > 0);
        self.clients.push(Arc::downgrade(&client));
        self.connections.spawn(connection::serve(self.gate.clone(), client, writer));
    }
}

//! The reading side of a command's connection, which can tell whether a request waits in it.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::OwnedReadHalf;
use tokio::sync::Notify;

const END_OF_HEAD: &[u8] = b"\n\r\n";

pub struct Client {
    socket: OwnedReadHalf,
    is_tunnel: AtomicBool,
    /// Told whenever `has_unread_request` may have become false.
    progress: Arc<Notify>,
}

impl Client {
    pub fn new(socket: OwnedReadHalf, progress: Arc<Notify>) -> Client {
        Client { socket, is_tunnel: AtomicBool::new(false), progress }
    }

    /// Asks the kernel, because the runtime may not have heard yet of what a command sent just before it exited.
    pub fn has_unread_request(&self) -> bool {
        !self.is_tunnel.load(Ordering::Relaxed)
            && rustix::io::ioctl_fionread(self.socket.as_ref()).is_ok_and(|unread| unread > 0)
    }

    /// From now on its bytes are no requests.
    pub fn become_tunnel(&self) {
        self.is_tunnel.store(true, Ordering::Relaxed);
        self.progress.notify_one();
    }
}

/// Never reads past the end of a request's head, so that a pipelined request stays where it can be seen.
pub struct Reader(pub Arc<Client>);

impl AsyncRead for Reader {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let socket = self.0.socket.as_ref();
        loop {
            ready!(socket.poll_read_ready(cx))?;
            let mut room = buffer.initialize_unfilled();
            if !self.0.is_tunnel.load(Ordering::Relaxed) {
                let seen = ready!(socket.poll_peek(cx, &mut ReadBuf::new(room)))?;
                let end = memchr::memmem::find(&room[..seen], END_OF_HEAD).map_or(seen, |at| at + END_OF_HEAD.len());
                room = &mut room[..end];
                self.0.progress.notify_one();
            }
            match socket.try_read(room) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                read => return Poll::Ready(read.map(|count| buffer.advance(count))),
            }
        }
    }
}

//! Small typed messages, with descriptors, between two of our processes.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, SocketFlags, SocketType,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MESSAGE_LIMIT: usize = 64 << 10;

#[derive(Debug)]
pub struct Channel(pub(crate) OwnedFd);

/// A message and its descriptors, or nothing once the other side has hung up.
pub(crate) type Received<T> = io::Result<Option<(T, Vec<OwnedFd>)>>;

impl Channel {
    pub(crate) fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        Ok((Self(one), Self(other)))
    }

    pub fn send(&self, message: &impl Serialize, descriptors: &[BorrowedFd]) -> io::Result<()> {
        let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        retry_on_intr(|| net::sendmsg(self, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL))?;
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&self) -> Received<T> {
        self.receive_with(RecvFlags::empty())
    }

    /// Fails with `WouldBlock` rather than wait.
    pub fn try_receive<T: DeserializeOwned>(&self) -> Received<T> {
        self.receive_with(RecvFlags::DONTWAIT)
    }

    /// Says that we will send no more. Messages to us still arrive.
    pub fn hang_up(&self) {
        // It fails only if the other side has gone already.
        let _ = net::shutdown(self, Shutdown::Write);
    }

    fn receive_with<T: DeserializeOwned>(&self, flags: RecvFlags) -> Received<T> {
        let size = loop {
            match net::recv(self, &mut [0u8; 0], flags | RecvFlags::PEEK | RecvFlags::TRUNC) {
                // A reset says only that the other side left one of our messages unread. Its own are still queued.
                Err(Errno::INTR | Errno::CONNRESET) => {}
                peeked => break peeked?.1,
            }
        };
        if size == 0 {
            return Ok(None);
        }
        let mut bytes = vec![0; size.min(MESSAGE_LIMIT)];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let mut read = || net::recvmsg(self, &mut [IoSliceMut::new(&mut bytes)], &mut control, RecvFlags::CMSG_CLOEXEC);
        read().or_else(|error| if error == Errno::CONNRESET { read() } else { Err(error) })?;
        let mut descriptors = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                descriptors.extend(rights);
            }
        }
        Ok(Some((postcard::from_bytes(&bytes).map_err(io::Error::other)?, descriptors)))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl AsRawFd for Channel {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

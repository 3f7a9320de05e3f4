//! A running command's input and output.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;
use std::time::Duration;

use sandbox::Order;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::{INPUT_LIMIT, READ_SIZE, Running};
use crate::wire::Report;
use crate::{CommandEvent, WriteError};

const FLOOD_PIPE_SIZE: usize = 1 << 20;
const FLOOD_PAUSE: Duration = Duration::from_micros(300);
/// More than a pipe holds, yet not endless when a background job keeps writing.
const DRAIN_LIMIT: usize = 2 << 20;
/// What programs ask a terminal and then wait for: the cursor's position, and what kind it is.
const QUERIES: [(&[u8], &[u8]); 2] = [(b"\x1b[6n", b"\x1b[1;1R"), (b"\x1b[c", b"\x1b[?1;2c")];

impl Running<'_> {
    /// Any report of an earlier watch is out of date from here on.
    pub(super) fn watch_for_prompt(&mut self) {
        self.watch += 1;
        if self.spawn.terminal && self.input.is_empty() {
            self.shepherd.order(&Order::Watch(self.watch));
        }
    }

    pub(super) fn note_written(&mut self, written: io::Result<usize>) {
        let count = written.unwrap_or_else(|error| {
            self.tell(CommandEvent::WriteFailed(WriteError::Failed(error.to_string())));
            self.input.len()
        });
        self.input.drain(..count);
        self.watch_for_prompt();
    }

    pub(super) fn note_read(&mut self, read: io::Result<Vec<u8>>) {
        let Some(bytes) = read.ok().filter(|bytes| !bytes.is_empty()) else { return self.stream = None };
        for (query, answer) in QUERIES.into_iter().filter(|_| self.spawn.terminal) {
            if memchr::memmem::find(&bytes, query).is_some() && self.input.len() < INPUT_LIMIT {
                self.input.extend(answer);
                self.watch_for_prompt();
            }
        }
        self.output.iter_mut().for_each(|output| output.push(&bytes));
    }

    /// Waking us for each small write is most of what a flood costs its writer. The pause blocks, because a waiting
    /// runtime would be woken all the same.
    pub(super) fn let_flood_gather(&self) {
        if let (Some(output), Some(stream)) = (&self.output, &self.stream)
            && !output.is_at_start()
            && rustix::pipe::fcntl_setpipe_size(stream, FLOOD_PIPE_SIZE).is_ok()
        {
            std::thread::sleep(FLOOD_PAUSE);
        }
    }

    /// Reads and sends all that has been written so far.
    pub(super) fn drain(&mut self) {
        let mut total = 0;
        while let Some(result) = self.stream.as_ref().map(|stream| read(stream.get_ref()))
            && !result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
        {
            total += result.as_ref().map_or(0, Vec::len);
            self.note_read(result);
            self.send_output(false);
            if total > DRAIN_LIMIT {
                break;
            }
        }
        self.send_output(true);
    }

    pub(super) fn send_output(&mut self, is_urgent: bool) {
        let Some(output) = self.output.as_mut().filter(|output| output.has_unsent()) else { return };
        let must_send = is_urgent || output.is_at_start() || self.front.keeps_all_output.get();
        if must_send || (output.is_within_rate() && Rc::strong_count(&self.in_flight) == 1) {
            let (mut omitted, bytes) = output.take_unsent();
            // In pieces, since each is copied several times on its way.
            for piece in bytes.chunks(READ_SIZE) {
                let event = CommandEvent::Output { omitted: std::mem::take(&mut omitted), bytes: piece.into() };
                let _ = self.front.reports.send((Report::Command(self.id, event), Some(Rc::clone(&self.in_flight))));
            }
        }
    }
}

pub(super) fn read(stream: &OwnedFd) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(READ_SIZE);
    rustix::io::read(stream, rustix::buffer::spare_capacity(&mut bytes))?;
    Ok(bytes)
}

pub(super) async fn write(stream: &AsyncFd<OwnedFd>, input: &VecDeque<u8>) -> io::Result<usize> {
    stream.async_io(Interest::WRITABLE, |stream| Ok(rustix::io::write(stream, input.as_slices().0)?)).await
}

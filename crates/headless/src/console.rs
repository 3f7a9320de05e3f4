//! stdout and stderr, written by a thread of their own, so that a stalled reader blocks neither signals nor the turn.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::thread;

use text::write_all;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

/// With this many bytes unwritten, nothing more is taken from the server.
const BACKLOG_LIMIT: usize = 256 << 10;

enum Stream {
    Out,
    Err,
}

pub(crate) struct Console {
    texts: mpsc::Sender<(Stream, String)>,
    /// The length of each text that has been dealt with, and how that went.
    receipts: UnboundedReceiver<(usize, io::Result<()>)>,
    unwritten: usize,
}

impl Console {
    pub fn open(out: impl AsFd + Send + 'static, err: impl AsFd + Send + 'static) -> io::Result<Self> {
        let (texts, queue) = mpsc::channel::<(Stream, String)>();
        let (receipt, receipts) = unbounded_channel();
        thread::Builder::new().spawn(move || {
            for (stream, text) in queue {
                let outcome = match stream {
                    Stream::Out => write_all(out.as_fd(), text.as_bytes()),
                    // The work is worth doing even if nobody watches it.
                    Stream::Err => write_all(err.as_fd(), text.as_bytes()).or(Ok(())),
                };
                let _ = receipt.send((text.len(), outcome));
            }
        })?;
        Ok(Self { texts, receipts, unwritten: 0 })
    }

    pub fn out(&mut self, text: String) {
        self.queue(Stream::Out, text);
    }

    pub fn err(&mut self, text: String) {
        self.queue(Stream::Err, text);
    }

    pub fn is_idle(&self) -> bool {
        self.unwritten == 0
    }

    pub fn has_room(&self) -> bool {
        self.unwritten < BACKLOG_LIMIT
    }

    /// Waits until one more text is written, and fails if stdout did not take it. Nothing is lost if this is cancelled.
    pub async fn progress(&mut self) -> io::Result<()> {
        let receipt = self.receipts.recv().await;
        let (length, outcome) = receipt.unwrap_or_else(|| (self.unwritten, Err(io::ErrorKind::BrokenPipe.into())));
        self.unwritten -= length;
        outcome
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        let mut outcome = Ok(());
        while !self.is_idle() {
            outcome = outcome.and(self.progress().await);
        }
        outcome
    }

    fn queue(&mut self, stream: Stream, text: String) {
        if !text.is_empty() {
            self.unwritten += text.len();
            // If the thread has gone, `progress` says so.
            let _ = self.texts.send((stream, text));
        }
    }
}

/// One line on stderr, for the time before there is a [`Console`].
pub(crate) fn notice(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

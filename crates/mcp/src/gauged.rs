//! A program's output, which ends at the first line that must not be parsed. Were that line merely skipped, its call
//! would wait out its timeout.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use text::JsonGauge;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::process::ChildStdout;

pub(crate) struct Gauged {
    output: ChildStdout,
    line: JsonGauge,
    pub(crate) refusal: Arc<OnceLock<&'static str>>,
}

impl Gauged {
    pub(crate) fn new(output: ChildStdout) -> Self {
        Self { output, line: JsonGauge::default(), refusal: Arc::default() }
    }
}

impl AsyncRead for Gauged {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let start = buffer.filled().len();
        ready!(Pin::new(&mut self.output).poll_read(context, buffer))?;
        let outcome = buffer.filled()[start..].split_inclusive(|byte| *byte == b'\n').try_for_each(|piece| {
            self.line.feed(piece)?;
            if piece.ends_with(b"\n") {
                self.line = JsonGauge::default();
            }
            Ok(())
        });
        Poll::Ready(outcome.map_err(|why| {
            buffer.set_filled(start);
            io::Error::other(*self.refusal.get_or_init(|| why))
        }))
    }
}

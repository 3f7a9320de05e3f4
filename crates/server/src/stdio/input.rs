//! Lines from stdin. They are read by a plain thread, since stdin may be a file, and a read cannot be cancelled.

use std::io::{self, BufRead, BufReader, Read};
use std::thread;

use protocol::ClientMessage;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use super::envelope;

const LINE_LIMIT: usize = 64 << 20;

pub(super) fn start() -> io::Result<Receiver<io::Result<ClientMessage>>> {
    let (sender, messages) = channel(16);
    thread::Builder::new().spawn(move || {
        if let Err(error) = read(&sender) {
            let _ = sender.blocking_send(Err(error));
        }
    })?;
    Ok(messages)
}

fn read(messages: &Sender<io::Result<ClientMessage>>) -> io::Result<()> {
    let mut stdin = BufReader::with_capacity(64 << 10, PatientStdin);
    loop {
        let mut line = Vec::new();
        if stdin.by_ref().take(LINE_LIMIT as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let message = if line.len() > LINE_LIMIT && !line.ends_with(b"\n") {
            let refusal = envelope::refuse(&std::mem::take(&mut line), "the line is over 64 MiB");
            stdin.skip_until(b'\n')?;
            Some(refusal)
        } else {
            envelope::parse(&line)
        };
        if message.is_some_and(|message| messages.blocking_send(Ok(message)).is_err()) {
            return Ok(());
        }
    }
}

/// Waits even if another program has made the descriptor non-blocking.
struct PatientStdin;

impl Read for PatientStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = rustix::stdio::stdin();
        loop {
            match rustix::io::read(stdin, &mut *buffer) {
                Err(Errno::AGAIN | Errno::INTR) => drop(poll(&mut [PollFd::new(&stdin, PollFlags::IN)], None)),
                outcome => return Ok(outcome?),
            }
        }
    }
}

//! What the client has not read yet. Pushing never waits, and memory stays bounded however slow the client is.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use protocol::{Class, Delta, Event, Notification, ServerMessage};

/// Past this much unread, best-effort events are dropped.
const LAG_LIMIT: usize = 1 << 20;
/// Past this much, the rest waits in a file.
const MEMORY_LIMIT: usize = 8 << 20;
/// A merged delta stops growing here.
const MERGE_LIMIT: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Outbox {
    /// The oldest messages, each with its size.
    head: VecDeque<(ServerMessage, usize)>,
    head_bytes: usize,
    /// Those that follow.
    spill: Option<Spill>,
    /// The newest, which the next delta may yet join.
    last: Option<ServerMessage>,
    skipped: u64,
}

impl Outbox {
    pub(crate) fn is_empty(&self) -> bool {
        self.head.is_empty() && self.spill.is_none() && self.last.is_none() && self.skipped == 0
    }

    pub(crate) fn push(&mut self, mut message: ServerMessage) -> io::Result<()> {
        let is_behind = self.head_bytes > LAG_LIMIT || self.spill.is_some();
        if is_behind && matches!(&message, ServerMessage::Event(it) if it.notification.class() == Class::BestEffort) {
            self.skipped += 1;
            return Ok(());
        }
        if let Some(lagged) = self.take_lagged() {
            self.append(lagged)?;
        }
        if let (Some((kind, earlier)), Some((same, later))) = (self.last.as_mut().and_then(delta), delta(&mut message))
            && (kind, &earlier.scope, &earlier.item_id) == (same, &later.scope, &later.item_id)
            && earlier.delta.len() < MERGE_LIMIT
        {
            earlier.delta.push_str(&later.delta);
            return Ok(());
        }
        self.append(message)
    }

    pub(crate) fn pop(&mut self) -> io::Result<Option<ServerMessage>> {
        if let Some((message, size)) = self.head.pop_front() {
            self.head_bytes -= size;
            return Ok(Some(message));
        }
        let Some(spill) = &mut self.spill else { return Ok(self.last.take().or_else(|| self.take_lagged())) };
        let message = spill.pop()?;
        self.spill.take_if(|spill| spill.count == 0);
        Ok(Some(message))
    }

    fn append(&mut self, message: ServerMessage) -> io::Result<()> {
        let Some(message) = self.last.replace(message) else { return Ok(()) };
        if self.spill.is_none() && self.head_bytes > MEMORY_LIMIT {
            self.spill = Some(Spill::new()?);
        }
        if let Some(spill) = &mut self.spill {
            return spill.push(&message);
        }
        let mut size = Counter(0);
        serde_json::to_writer(&mut size, &message)?;
        self.head_bytes += size.0;
        self.head.push_back((message, size.0));
        Ok(())
    }

    fn take_lagged(&mut self) -> Option<ServerMessage> {
        let skipped = Some(std::mem::take(&mut self.skipped)).filter(|count| *count > 0)?;
        Some(ServerMessage::Event(Box::new(Event::now(Notification::Lagged { skipped }))))
    }
}

fn delta(message: &mut ServerMessage) -> Option<(std::mem::Discriminant<Notification>, &mut Delta)> {
    let ServerMessage::Event(event) = message else { return None };
    let kind = std::mem::discriminant(&event.notification);
    match &mut event.notification {
        Notification::MessageDelta(delta)
        | Notification::OutputDelta(delta)
        | Notification::ReasoningDelta { delta, .. } => Some((kind, delta)),
        _ => None,
    }
}

/// A queue of JSON lines in a file that has no name.
struct Spill {
    reader: BufReader<File>,
    length: u64,
    count: usize,
}

impl Spill {
    fn new() -> io::Result<Self> {
        // /tmp is often in memory.
        let folder = std::env::var_os("TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or("/var/tmp".into());
        let file = tempfile::tempfile_in(folder).or_else(|_| tempfile::tempfile())?;
        Ok(Self { reader: BufReader::new(file), length: 0, count: 0 })
    }

    fn push(&mut self, message: &ServerMessage) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.reader.get_ref().write_all_at(&line, self.length)?;
        self.length += line.len() as u64;
        self.count += 1;
        Ok(())
    }

    fn pop(&mut self) -> io::Result<ServerMessage> {
        let mut line = Vec::new();
        self.reader.by_ref().read_until(b'\n', &mut line)?;
        self.count -= 1;
        Ok(serde_json::from_slice(&line)?)
    }
}

struct Counter(usize);

impl io::Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

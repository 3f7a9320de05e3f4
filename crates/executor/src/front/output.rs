//! A command's output on its way to the link and the spool, in bounded memory however fast it comes.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use text::Excerpt;
use tokio::time::Instant;

/// The first this many bytes are always sent, and so are the last.
const END: usize = 512 << 10;
/// Between them, what comes faster than this many bytes a second is thinned.
const RATE: f64 = (8 << 20) as f64;
const SPOOL_HEAD: u64 = (64 << 20) - END as u64;
const QUOTA_BYTES: u64 = 512 << 20;
const QUOTA_FILES: usize = 1000;
/// How soon to try again to send what had to wait.
pub(super) const PACE: Duration = Duration::from_millis(20);

/// The spool files of one executor. Past the quota, those of the commands that ended first are removed.
pub(super) struct Spools {
    folder: PathBuf,
    finished: RefCell<VecDeque<(PathBuf, u64)>>,
    bytes: Cell<u64>,
}

impl Spools {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, finished: RefCell::default(), bytes: Cell::new(0) }
    }

    /// Makes room for `more` bytes, and returns whether there is any.
    fn reserve(&self, more: u64) -> bool {
        let mut finished = self.finished.borrow_mut();
        while (self.bytes.get() + more > QUOTA_BYTES || finished.len() > QUOTA_FILES)
            && let Some((path, size)) = finished.pop_front()
        {
            let _ = fs::remove_file(path);
            self.bytes.update(|bytes| bytes - size);
        }
        let fits = self.bytes.get() + more <= QUOTA_BYTES;
        self.bytes.update(|bytes| bytes + if fits { more } else { 0 });
        fits
    }
}

pub(super) struct Output<'a> {
    spools: &'a Spools,
    pub(super) path: PathBuf,
    file: Option<File>,
    spooled: u64,
    /// The last bytes, at least `END` of them once there are that many.
    recent: VecDeque<u8>,
    total: u64,
    sent: u64,
    /// Bytes that may be sent, as of that moment.
    allowance: (f64, Instant),
}

impl<'a> Output<'a> {
    pub(super) fn new(spools: &'a Spools, id: u64) -> Self {
        let path = spools.folder.join(format!("output-{id}.log"));
        let allowance = (END as f64, Instant::now());
        Self { spools, path, file: None, spooled: 0, recent: VecDeque::new(), total: 0, sent: 0, allowance }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if self.spooled == self.total {
            let head = &bytes[..bytes.len().min((SPOOL_HEAD - self.spooled) as usize)];
            if !head.is_empty() && self.spools.reserve(head.len() as u64) {
                self.spool(head);
                self.spooled += head.len() as u64;
            }
        }
        self.recent.drain(..(self.recent.len() + bytes.len()).saturating_sub(END).min(self.recent.len()));
        self.recent.extend(bytes);
        self.recent.shrink_to(END);
        self.total += bytes.len() as u64;
    }

    pub(super) fn has_unsent(&self) -> bool {
        self.sent < self.total
    }

    pub(super) fn is_at_start(&self) -> bool {
        self.sent < END as u64
    }

    pub(super) fn is_within_rate(&self) -> bool {
        self.allowed() >= (self.total - self.sent).min(END as u64) as f64
    }

    /// How many bytes were passed over since the last call, and those that followed.
    pub(super) fn take_unsent(&mut self) -> (u64, Vec<u8>) {
        let (omitted, bytes) = self.since(self.sent);
        self.allowance = ((self.allowed() - bytes.len() as f64).max(0.0), Instant::now());
        self.sent = self.total;
        (omitted, bytes)
    }

    pub(super) fn last(&self, count: u64) -> Vec<u8> {
        self.since(self.total.saturating_sub(count)).1
    }

    /// Gives the spool its tail.
    pub(super) fn finish(mut self) {
        let (omitted, tail) = self.since(self.spooled);
        if omitted > 0 {
            self.spool(Excerpt::gap(omitted).as_bytes());
        }
        if !tail.is_empty() {
            self.spool(&tail);
        }
        if self.file.is_some() {
            self.spools.bytes.update(|bytes| bytes + tail.len() as u64);
            self.spools.finished.borrow_mut().push_back((self.path, self.spooled + tail.len() as u64));
        }
    }

    fn allowed(&self) -> f64 {
        (self.allowance.0 + self.allowance.1.elapsed().as_secs_f64() * RATE).min(END as f64)
    }

    fn since(&self, offset: u64) -> (u64, Vec<u8>) {
        let held = (self.total - offset).min(self.recent.len() as u64) as usize;
        (self.total - offset - held as u64, self.recent.range(self.recent.len() - held..).copied().collect())
    }

    /// On a full disk the command goes on, and its spool is short.
    fn spool(&mut self, bytes: &[u8]) {
        self.file = self.file.take().or_else(|| File::create_new(&self.path).ok());
        let _ = self.file.as_mut().map(|file| file.write_all(bytes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_keeps_both_ends_and_counts_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        let spools = Spools::new(folder.path().into());
        let mut output = Output::new(&spools, 7);
        output.push(b"first");
        assert_eq!(output.take_unsent(), (0, b"first".to_vec()));
        (0..1280).for_each(|_| output.push(&[b'x'; 64 << 10]));
        output.push(b"last");
        let (omitted, bytes) = output.take_unsent();
        assert_eq!((omitted + bytes.len() as u64, bytes.len()), ((80 << 20) + 4, END));
        output.finish();

        let spool = fs::read_to_string(folder.path().join("output-7.log")).unwrap();
        assert!(spool.starts_with("firstx") && spool.ends_with("xlast"));
        assert_eq!(spool.replace('x', ""), format!("first{}last", Excerpt::gap((16 << 20) + 9)));
    }
}

//! The writing end.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{MemfdFlags, OFlags};
use serde::Serialize;

use crate::{Error, FORMAT, Reader};

/// The only writer of one thread's journal, for as long as it lives.
pub struct Journal {
    file: Arc<File>,
    /// None if it is in memory.
    path: Option<PathBuf>,
    length: u64,
    /// The last line has no end, so the next record must not join it.
    is_torn: bool,
    /// Lines that could not be written. No later one may pass them, or the file would have a hole.
    unwritten: Vec<u8>,
}

#[derive(Serialize)]
struct Header {
    format: u32,
}

impl Journal {
    /// A journal that never reaches a disk.
    pub fn in_memory() -> Result<Self, Error> {
        let create = || -> io::Result<File> {
            let file = rustix::fs::memfd_create("journal", MemfdFlags::CLOEXEC)?;
            rustix::fs::fcntl_setfl(&file, OFlags::APPEND)?;
            Ok(file.into())
        };
        Self::of(create().map_err(Error::writing(label(None)))?, None)
    }

    /// `file` must be locked, and open for reading and appending.
    pub(crate) fn of(file: File, path: Option<PathBuf>) -> Result<Self, Error> {
        let length = file.metadata().map_err(Error::reading(label(path.as_deref())))?.len();
        let mut last = [b'\n'];
        file.read_at(&mut last, length.saturating_sub(1)).map_err(Error::reading(label(path.as_deref())))?;
        let mut journal = Self { file: Arc::new(file), path, length, is_torn: last != [b'\n'], unwritten: Vec::new() };
        if length == 0 {
            journal.append(&Header { format: FORMAT })?;
        }
        Ok(journal)
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Adds one record, whole or not at all. It survives the death of this process from here on.
    /// One that fails is tried again with the next.
    pub fn append(&mut self, record: &impl Serialize) -> Result<(), Error> {
        let path = label(self.path.as_deref());
        let mut line = if self.is_torn { vec![b'\n'] } else { Vec::new() };
        let start = line.len();
        line.extend_from_slice(&self.unwritten);
        serde_json::to_writer(&mut line, record).map_err(|cause| Error::writing(path)(cause.into()))?;
        line.push(b'\n');
        if let Err(cause) = (&*self.file).write_all(&line) {
            self.is_torn |= self.file.set_len(self.length).is_err();
            self.unwritten = line.split_off(start);
            return Err(Error::writing(path)(cause));
        }
        self.length += line.len() as u64;
        (self.is_torn, self.unwritten) = (false, Vec::new());
        Ok(())
    }

    /// As [`Self::append`], but a record that fails is forgotten.
    pub fn append_now_or_never(&mut self, record: &impl Serialize) -> Result<(), Error> {
        let waiting = self.unwritten.len();
        self.append(record).inspect_err(|_| self.unwritten.truncate(waiting))
    }

    /// Returns the blocking work that makes every record so far survive a loss of power.
    pub fn sync(&self) -> impl FnOnce() -> Result<(), Error> + Send + use<> {
        let (file, path) = (Arc::clone(&self.file), label(self.path()).to_owned());
        move || file.sync_data().map_err(Error::writing(&path))
    }

    /// Sees the records that are there now.
    pub fn reader(&self) -> Reader {
        Reader::new(Arc::clone(&self.file), label(self.path()).to_owned(), self.length)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Readers share the file, and would otherwise keep the lock.
        let _ = self.file.unlock();
    }
}

fn label(path: Option<&Path>) -> &Path {
    path.unwrap_or(Path::new("the journal in memory"))
}

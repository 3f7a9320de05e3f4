//! Where journals are kept: `threads/ID.jsonl`, with the thread's name, if it has one, in `ID.name` beside it.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::{Error, Journal, Reader};

/// A writer that has just been killed, or a child that it was starting, can hold the lock for a moment.
const LOCK_ATTEMPTS: u32 = 20;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Shelf {
    folder: PathBuf,
}

/// What is known of a thread without opening its journal.
#[derive(Clone, Debug)]
pub struct Listed {
    pub id: String,
    pub name: Option<String>,
    pub updated: SystemTime,
}

impl Shelf {
    pub fn in_home(home: &Path) -> Self {
        Self { folder: home.join("threads") }
    }

    /// The shelf of threads that have been put away.
    pub fn archive(&self) -> Self {
        Self { folder: self.folder.join("archived") }
    }

    /// The shelf of journals that are not whole yet.
    pub fn drafts(&self) -> Self {
        Self { folder: self.folder.join("drafts") }
    }

    /// Refuses an id that could name another file.
    pub fn path_of(&self, id: &str) -> Result<PathBuf, Error> {
        is_id(id).then(|| self.folder.join(format!("{id}.jsonl"))).ok_or_else(|| Error::Unknown(id.into()))
    }

    /// Starts a journal that only its owner can read.
    pub fn create(&self, id: &str) -> Result<Journal, Error> {
        let path = self.path_of(id)?;
        self.make_folder()?;
        let file = File::options().read(true).append(true).create_new(true).mode(0o600).open(&path);
        let file = file.map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => Error::Busy(id.into()),
            _ => Error::writing(&path)(cause),
        })?;
        let file = lock(file, id, &path)?;
        // Another run with the same id may have had the lock first.
        if file.metadata().map_err(Error::reading(&path))?.len() > 0 {
            return Err(Error::Busy(id.into()));
        }
        Journal::of(file, Some(path.clone())).inspect_err(|_| drop(fs::remove_file(&path)))
    }

    /// Becomes the writer of a journal that exists. This may block for a moment.
    pub fn open(&self, id: &str) -> Result<Journal, Error> {
        let path = self.path_of(id)?;
        Journal::of(self.locked(id)?, Some(path))
    }

    pub fn reader(&self, id: &str) -> Result<Reader, Error> {
        let path = self.path_of(id)?;
        let file = File::open(&path).map_err(unknown_or(id, Error::reading(&path)))?;
        let length = file.metadata().map_err(Error::reading(&path))?.len();
        Ok(Reader::new(Arc::new(file), path, length))
    }

    pub fn has_writer(&self, id: &str) -> bool {
        let file = self.path_of(id).ok().and_then(|path| File::open(path).ok());
        file.is_some_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// In no order.
    pub fn list(&self) -> Result<Vec<Listed>, Error> {
        let entries = match self.folder.read_dir() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::reading(&self.folder))?,
        };
        let (mut threads, mut named) = (Vec::new(), HashSet::new());
        for entry in entries.flatten() {
            match entry.file_name().to_str().and_then(|name| name.split_once('.')).filter(|(id, _)| is_id(id)) {
                Some((id, "name")) => drop(named.insert(id.to_owned())),
                Some((id, "jsonl")) => {
                    let updated = entry.metadata().and_then(|it| it.modified());
                    threads.extend(updated.map(|updated| Listed { id: id.into(), name: None, updated }));
                }
                _ => {}
            }
        }
        threads.iter_mut().filter(|it| named.contains(&it.id)).for_each(|it| it.name = self.name(&it.id));
        Ok(threads)
    }

    pub fn find(&self, id: &str) -> Result<Listed, Error> {
        let path = self.path_of(id)?;
        let updated = path.metadata().and_then(|it| it.modified()).map_err(unknown_or(id, Error::reading(&path)))?;
        Ok(Listed { id: id.into(), name: self.name(id), updated })
    }

    fn name(&self, id: &str) -> Option<String> {
        fs::read_to_string(self.path_of(id).ok()?.with_extension("name")).ok()
    }

    pub fn set_name(&self, id: &str, name: &str) -> Result<(), Error> {
        self.find(id)?;
        let path = self.path_of(id)?.with_extension("name");
        let draft = path.with_added_extension(std::process::id().to_string());
        let written = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft);
        let written = written.and_then(|mut file| file.write_all(name.as_bytes()));
        written.and_then(|()| fs::rename(&draft, &path)).map_err(Error::writing(&path))
    }

    /// Refuses a thread that has a writer.
    pub fn remove(&self, id: &str) -> Result<(), Error> {
        let (path, _lock) = (self.path_of(id)?, self.locked(id)?);
        let _ = fs::remove_file(path.with_extension("name"));
        fs::remove_file(&path).map_err(Error::writing(&path))
    }

    /// Refuses a thread that has a writer.
    pub fn move_to(&self, other: &Self, id: &str) -> Result<(), Error> {
        let (from, to, _lock) = (self.path_of(id)?, other.path_of(id)?, self.locked(id)?);
        other.make_folder()?;
        fs::hard_link(&from, &to).and_then(|()| fs::remove_file(&from)).map_err(Error::writing(&to))?;
        let _ = fs::rename(from.with_extension("name"), to.with_extension("name"));
        Ok(())
    }

    fn locked(&self, id: &str) -> Result<File, Error> {
        let path = self.path_of(id)?;
        let file =
            File::options().read(true).append(true).open(&path).map_err(unknown_or(id, Error::writing(&path)))?;
        let file = lock(file, id, &path)?;
        // It may have been removed while we waited.
        self.find(id).map(|_| file)
    }

    fn make_folder(&self) -> Result<(), Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).map_err(Error::writing(&self.folder))
    }
}

fn is_id(text: &str) -> bool {
    text.len() == 36 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f' | b'-'))
}

fn lock(file: File, id: &str, path: &Path) -> Result<File, Error> {
    for _ in 0..LOCK_ATTEMPTS {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            Err(TryLockError::Error(cause)) => return Err(Error::writing(path)(cause)),
        }
    }
    Err(Error::Busy(id.into()))
}

fn unknown_or(id: &str, other: impl FnOnce(io::Error) -> Error) -> impl FnOnce(io::Error) -> Error {
    move |cause| if cause.kind() == ErrorKind::NotFound { Error::Unknown(id.into()) } else { other(cause) }
}

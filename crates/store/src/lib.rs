//! The journal: one append-only file of JSON lines for each thread. What the records mean is the engine's business.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

/// The version in every journal's first line.
pub const FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write the journal {}: {cause}. Make room or fix the permissions there, set WINDLASS_HOME to another \
     folder, or pass --ephemeral",
    path.display()
)]
pub struct Error {
    path: PathBuf,
    cause: io::Error,
}

/// The only writer of one thread's journal, for as long as it lives.
pub struct Journal {
    file: Arc<File>,
    path: PathBuf,
    length: u64,
}

#[derive(Serialize)]
struct Header<'a, T> {
    format: u32,
    thread: &'a T,
}

impl Journal {
    pub fn path_of(home: &Path, thread_id: &str) -> PathBuf {
        home.join("threads").join(format!("{thread_id}.jsonl"))
    }

    /// Starts a journal that only its owner can read, with `thread` as the description in its first line.
    pub fn create(path: PathBuf, thread: &impl Serialize) -> Result<Self, Error> {
        let open = || -> io::Result<File> {
            DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(&path))?;
            let file = File::options().append(true).create_new(true).mode(0o600).open(&path)?;
            file.try_lock()?;
            Ok(file)
        };
        let file = open().map_err(|cause| Error { path: path.clone(), cause })?;
        let mut journal = Self { file: Arc::new(file), path, length: 0 };
        journal.append(&Header { format: FORMAT, thread })?;
        Ok(journal)
    }

    /// Adds one record, whole or not at all. It survives the death of this process from here on.
    pub fn append(&mut self, record: &impl Serialize) -> Result<(), Error> {
        let mut line = serde_json::to_vec(record).map_err(|cause| self.error(cause.into()))?;
        line.push(b'\n');
        if let Err(cause) = (&*self.file).write_all(&line) {
            // If this fails too, readers skip the torn line.
            let _ = self.file.set_len(self.length);
            return Err(self.error(cause));
        }
        self.length += line.len() as u64;
        Ok(())
    }

    /// Returns the blocking work that makes every record so far survive a loss of power.
    pub fn sync(&self) -> impl FnOnce() -> Result<(), Error> + Send + use<> {
        let (file, path) = (Arc::clone(&self.file), self.path.clone());
        move || file.sync_data().map_err(|cause| Error { path, cause })
    }

    fn error(&self, cause: io::Error) -> Error {
        Error { path: self.path.clone(), cause }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_journal_is_versioned_private_and_locked() {
        let home = tempfile::tempdir().unwrap();
        let path = Journal::path_of(home.path(), "id");
        let mut journal = Journal::create(path.clone(), &json!({"id": "id"})).unwrap();
        journal.append(&json!({"note": "a\nb"})).unwrap();

        let expected = "{\"format\":1,\"thread\":{\"id\":\"id\"}}\n{\"note\":\"a\\nb\"}\n";
        assert_eq!(std::fs::read_to_string(&path).unwrap(), expected);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(File::open(&path).unwrap().try_lock().is_err());
        assert!(Journal::create(path, &()).is_err());
    }
}

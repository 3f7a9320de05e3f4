//! The output folder is the batch's whole state. A task is finished once its `result.json` is there, and is being
//! worked on while its `lock` is held, so any number of processes on any number of machines can share it.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use super::report::Finished;
use super::tasks::Spec;
use crate::Error;

const RESULT: &str = "result.json";
const CHECKOUT: &str = "checkout-";

pub(super) struct Folder(PathBuf);

/// The sole right to work on one task.
pub(super) struct Claim {
    folder: PathBuf,
    _lock: File,
}

impl Folder {
    pub(super) fn create(path: &Path) -> Result<Self, Error> {
        fs::create_dir_all(path).and_then(|()| path::absolute(path)?.canonicalize()).map(Self).map_err(unwritable(path))
    }

    pub(super) fn mirrors(&self) -> PathBuf {
        self.0.join(".repositories")
    }

    /// The task's result, if it has one that stands.
    pub(super) fn result(&self, spec: &Spec, retry_failed: bool) -> Result<Option<Finished>, String> {
        let path = self.0.join(&spec.id).join(RESULT);
        let refusal =
            |why: &dyn std::fmt::Display| format!("{} {why}. Remove it to run the task again", path.display());
        let finished: Finished = match fs::read(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| refusal(&format!("is damaged: {error}")))?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(refusal(&format!("cannot be read: {error}"))),
        };
        match finished {
            _ if retry_failed && !finished.is_completed() => Ok(None),
            _ if finished.task != spec.identity() => Err(refusal(&"is the result of another task with this id")),
            _ => Ok(Some(finished)),
        }
    }

    /// None if another process has the task.
    pub(super) async fn claim(&self, spec: &Spec) -> Result<Option<Claim>, Error> {
        let folder = self.0.join(&spec.id);
        let lock = fs::create_dir_all(&folder)
            .and_then(|()| File::create(folder.join("lock")))
            .map_err(unwritable(&folder))?;
        let claim = match lock.try_lock() {
            Ok(()) => Claim { folder, _lock: lock },
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(unwritable(&folder)(error)),
        };
        Ok(Some(claim))
    }
}

impl Claim {
    pub(super) fn open_log(&self) -> Result<File, Error> {
        File::options().append(true).create(true).open(self.folder.join("log")).map_err(unwritable(&self.folder))
    }

    /// A new name each time, so that nothing of an attempt that was killed can get into this one.
    pub(super) fn new_checkout(&self) -> PathBuf {
        self.folder.join(format!("{CHECKOUT}{:08x}", fastrand::u32(..)))
    }

    pub(super) async fn remove_checkouts(&self) {
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        let checkouts: Vec<_> =
            entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(CHECKOUT.as_bytes())).collect();
        // What cannot be removed costs room, and changes no result.
        let _ =
            tokio::task::spawn_blocking(move || checkouts.iter().for_each(|it| drop(fs::remove_dir_all(it.path()))))
                .await;
    }

    /// The result comes last, and whole or not at all.
    pub(super) async fn finish(&self, finished: Finished, patch: String) -> Result<Finished, Error> {
        let folder = self.folder.clone();
        let write = move || {
            let json = serde_json::to_string_pretty(&finished)? + "\n";
            for (name, text) in [("patch.diff", patch), ("result.new", json)] {
                let mut file = File::create(folder.join(name))?;
                file.write_all(text.as_bytes())?;
                file.sync_data()?;
            }
            fs::rename(folder.join("result.new"), folder.join(RESULT)).map(|()| finished)
        };
        tokio::task::spawn_blocking(write)
            .await
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(unwritable(&self.folder))
    }
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::OutputFile { what: "results", flag: "--output", path: path.into(), cause }
}

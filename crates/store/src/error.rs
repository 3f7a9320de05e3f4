use std::io;
use std::path::{Path, PathBuf};

use crate::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot write {}: {cause}. Make room or fix the permissions there, set WINDLASS_HOME to another folder, or \
         pass --ephemeral",
        path.display()
    )]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("thread not found: {0}. `windlass threads list` shows those that exist")]
    Unknown(String),
    #[error("thread {0} already has an active writer. Wait for that run to end, or fork the thread")]
    Busy(String),
    #[error(
        "{} has format version {format}, and this windlass reads up to version {FORMAT}. Upgrade windlass",
        path.display()
    )]
    Newer { path: PathBuf, format: u64 },
}

impl Error {
    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }

    pub(crate) fn reading(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Read { path: path.to_owned(), cause }
    }
}

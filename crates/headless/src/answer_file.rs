//! The file that `-o` names.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, open, openat, unlinkat};

use crate::Error;

/// Opened before the turn, so that no link that a command leaves in its place can lead the answer out of the sandbox.
pub struct AnswerFile {
    path: PathBuf,
    folder: OwnedFd,
    file: File,
}

impl AnswerFile {
    /// Empties the file, so that it holds no earlier answer however this run ends.
    pub fn create(path: &Path) -> Result<Self, Error> {
        let create = || {
            let path = path::absolute(path)?;
            let file = File::create(&path)?;
            let folder = open(path.parent().unwrap_or(&path), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            Ok(Self { path, folder, file })
        };
        create().map_err(|cause| Error::AnswerFile(path.into(), cause))
    }

    pub(crate) fn write(mut self, answer: &str) -> Result<(), Error> {
        self.prepare()
            .and_then(|()| self.file.write_all(answer.as_bytes()))
            .map_err(|cause| Error::AnswerFile(self.path, cause))
    }

    /// A command may have written to the file since it was opened, or removed or replaced it.
    fn prepare(&mut self) -> io::Result<()> {
        let opened = self.file.metadata()?;
        if !opened.is_file() {
            return Ok(());
        }
        let identity = |file: &Metadata| (file.dev(), file.ino());
        if fs::metadata(&self.path).is_ok_and(|named| identity(&named) == identity(&opened)) {
            return self.file.set_len(0);
        }
        let name = self.path.file_name().unwrap_or_default();
        // If something stays in the way, the next call says so.
        let _ = unlinkat(&self.folder, name, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        self.file = openat(&self.folder, name, flags, Mode::from_raw_mode(opened.mode() & 0o666))?.into();
        if identity(&fs::metadata(&self.path)?) != identity(&self.file.metadata()?) {
            return Err(io::Error::other("its folder was replaced during the turn"));
        }
        Ok(())
    }
}

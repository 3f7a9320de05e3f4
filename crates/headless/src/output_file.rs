//! The files that `-o` and `--summary` name.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, open, openat, unlinkat};

use crate::Error;

/// Opened before the turn, so that no link that a command leaves in its place can lead the answer out of the sandbox.
pub struct OutputFile {
    what: &'static str,
    flag: &'static str,
    path: PathBuf,
    folder: OwnedFd,
    file: File,
}

impl OutputFile {
    pub fn for_answer(path: &Path) -> Result<Self, Error> {
        Self::create(path, "answer", "-o")
    }

    pub fn for_summary(path: &Path) -> Result<Self, Error> {
        Self::create(path, "summary", "--summary")
    }

    /// Empties the file, so that it holds nothing earlier however this run ends.
    fn create(path: &Path, what: &'static str, flag: &'static str) -> Result<Self, Error> {
        let create = || {
            let path = path::absolute(path)?;
            let file = File::create(&path)?;
            let folder = open(path.parent().unwrap_or(&path), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
            Ok(Self { what, flag, path, folder, file })
        };
        create().map_err(|cause| Error::OutputFile { what, flag, path: path.into(), cause })
    }

    pub(crate) fn write(mut self, text: &str) -> Result<(), Error> {
        self.prepare().and_then(|()| self.file.write_all(text.as_bytes())).map_err(|cause| Error::OutputFile {
            what: self.what,
            flag: self.flag,
            path: self.path,
            cause,
        })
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
